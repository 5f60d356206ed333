//! Makes Pulumi forget resources.

use foldhash::HashSet;

use crate::checkpoint::{Document, EntryId, Field, Resource, Site};
use crate::text::{bullets, count};
use crate::urn::Urn;
use crate::{Diagnostic, graph};

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeleteOptions {
    /// Delete protected resources too.
    pub force: bool,
    pub with_dependents: bool,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deleted {
    pub resources: Vec<Resource>,
    /// Entries that still hold a resource reference to a deleted resource.
    pub left_dangling: Vec<Urn>,
    /// Pending operations on, or in need of, a deleted resource.
    pub left_pending: Vec<Urn>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeleteError {
    /// Each dependent with what it needs, and through which site.
    #[error("deleting would break {}:{}", count(.0.len(), "dependent resource"), bullets(.0.iter().map(describe)))]
    HasDependents(Vec<(Urn, Urn, Site)>),
    #[error("deleting would remove {}:{}", count(.0.len(), "protected resource"), bullets(.0.iter()))]
    Protected(Vec<Urn>),
}

fn describe((dependent, needs, site): &(Urn, Urn, Site)) -> String {
    format!("{dependent} (has {} in `{site}`)", needs.name())
}

impl Diagnostic for DeleteError {
    fn hints(&self) -> Vec<String> {
        vec![match self {
            Self::HasDependents(_) => "delete those first, or all together with --target-dependents".to_owned(),
            Self::Protected(_) => "run `suture state unprotect` first, or pass --force".to_owned(),
        }]
    }
}

/// Removes entries, all or none. As in Pulumi, it never cuts an edge, and pending operations stay.
pub fn delete(document: &mut Document, targets: &[EntryId], options: DeleteOptions) -> Result<Deleted, DeleteError> {
    let dependents = graph::dependents(document, targets);
    if !dependents.is_empty() && !options.with_dependents {
        let urn = |id: EntryId| document[id].urn().clone();
        return Err(DeleteError::HasDependents(
            dependents.iter().map(|d| (urn(d.entry), urn(d.needs), d.site)).collect(),
        ));
    }
    let mut doomed: Vec<EntryId> = targets.iter().copied().chain(dependents.iter().map(|d| d.entry)).collect();
    doomed.sort_unstable_by_key(|id| document.position(*id));
    doomed.dedup();
    let resources: Vec<Resource> = doomed.iter().map(|id| document[*id].clone()).collect();
    let protected = resources.iter().filter(|resource| resource.has(Field::Protect) && !options.force);
    let protected: Vec<Urn> = protected.map(|resource| resource.urn().clone()).collect();
    if !protected.is_empty() {
        return Err(DeleteError::Protected(protected));
    }
    document.remove(&doomed);

    let gone: HashSet<&Urn> =
        resources.iter().map(Resource::urn).filter(|urn| document.copies(urn).is_empty()).collect();
    let mentions_gone = |record: &&Resource| {
        record.references().iter().any(|reference| reference.site != Site::Alias && gone.contains(&reference.urn))
    };
    let mut holders: Vec<EntryId> = gone.iter().flat_map(|urn| document.referrers(urn)).collect();
    holders.sort_unstable();
    holders.dedup();
    let pending = document.pending_records();
    let pending = pending.filter(|record| gone.contains(record.urn()) || mentions_gone(record));
    Ok(Deleted {
        left_dangling: holders.iter().map(|id| &document[*id]).filter(mentions_gone).map(|r| r.urn().clone()).collect(),
        left_pending: pending.map(|record| record.urn().clone()).collect(),
        resources,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, names, state, urn};

    const CASCADE: DeleteOptions = DeleteOptions { force: false, with_dependents: true };

    fn left(entries: &str, position: usize, options: DeleteOptions) -> Result<String, DeleteError> {
        let mut document = state(entries);
        let target = document.ids()[position];
        delete(&mut document, &[target], options).map(|_| names(&document, document.ids()))
    }

    #[test]
    fn every_edge_blocks_and_cascades() {
        for edge in ["parent=P", "provider=P#1", "dep=P", "prop=P", "deletedWith=P", "replaceWith=P", "viewOf=P"] {
            let entries = format!("P(id=1) a({edge}) b(dep=a) other");
            assert!(
                matches!(left(&entries, 0, DeleteOptions::default()), Err(DeleteError::HasDependents(d)) if d.len() == 2)
            );
            assert_eq!(left(&entries, 0, CASCADE).unwrap(), "other", "{edge}");
        }
    }

    #[test]
    fn a_protected_dependent_stops_everything() {
        assert!(
            matches!(left("a b(dep=a,protect)", 0, CASCADE), Err(DeleteError::Protected(urns)) if urns == [urn("b")])
        );
        assert_eq!(left("a b(dep=a,protect)", 0, DeleteOptions { force: true, ..CASCADE }).unwrap(), "");
    }

    #[test]
    fn an_earlier_copy_stands_in_except_for_a_provider_id() {
        assert_eq!(left("a a(delete,id=2) b(dep=a)", 0, CASCADE).unwrap(), "a† b");
        assert_eq!(left("a b(dep=a) a(delete,id=2)", 0, CASCADE).unwrap(), "a†");
        assert_eq!(left("P(id=1) P(id=2,delete) a(provider=P#1) b(provider=P#2)", 1, CASCADE).unwrap(), "P a");
    }

    #[test]
    fn what_is_left_dangling_is_reported() {
        let mut document = state("a b(ref=a) c(aliases=a) n(dep=a,pending=creating)");
        let target = entry(&document, "a");
        let deleted = delete(&mut document, &[target], DeleteOptions::default()).unwrap();
        assert_eq!((deleted.left_dangling, deleted.left_pending), (vec![urn("b")], vec![urn("n")]));
    }
}
