//! Makes Pulumi forget resources.

use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashSet;

use super::precede::order_with_first;
use super::{SnippetError, snippets};
use crate::base::text::{bullets, count};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Field, Reference, Resource, Rewrite, Site, graph};
use crate::{Diagnostic, ErrorKind, Remedy};

/// How far a deletion may go. By default it refuses whatever is protected or needed.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeleteOptions {
    /// Delete protected resources too.
    pub force: bool,
    pub with_dependents: bool,
    /// Drop the edges to what is deleted. A child keeps its URN, as the program still gives it that one.
    pub keep_dependents: bool,
}

/// An edge from one resource to another that it needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Edge {
    pub from: Urn,
    pub to: Urn,
    pub site: Site,
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {} ({})", self.from.name(), self.to.name(), self.site)
    }
}

impl Edge {
    /// Without its provider a resource would go to the default one, and a view is nothing without its owner.
    fn can_be_dropped(&self) -> bool {
        !matches!(self.site, Site::Provider | Site::ViewOf)
    }
}

/// What a deletion removed, and what it left behind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Deleted {
    pub resources: Vec<Resource>,
    pub dropped: Vec<Edge>,
    /// How many snippets went with their resources.
    pub snippets: usize,
    /// Entries that still hold a resource reference to a deleted resource.
    pub left_dangling: Vec<Urn>,
    /// Pending operations on, or in need of, a deleted resource.
    pub left_pending: Vec<Urn>,
}

/// Why nothing was deleted.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DeleteError {
    /// `fixed` is one of the edges to the named resources that cannot be dropped.
    #[error("deleting would break {}:{}", count(.edges.len(), "dependent resource"), bullets(.edges.iter().map(describe)))]
    HasDependents { edges: Vec<Edge>, fixed: Option<Edge> },
    #[error("deleting would remove {}:{}", count(.0.len(), "protected resource"), bullets(.0.iter()))]
    Protected(Vec<Urn>),
    #[error(transparent)]
    Snippet(#[from] SnippetError),
}

fn describe(Edge { from, to, site }: &Edge) -> String {
    format!("{from} (has {} in `{site}`)", to.name())
}

impl Diagnostic for DeleteError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::HasDependents { .. } => ErrorKind::HasDependents,
            Self::Protected(_) => ErrorKind::Protected,
            Self::Snippet(_) => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::HasDependents { fixed, .. } => {
                let mut remedies = match fixed {
                    None => vec![Remedy::KeepDependents],
                    Some(Edge { to, site: Site::Provider, .. }) => vec![Remedy::ReplaceProvider(to.to_string())],
                    Some(_) => Vec::new(),
                };
                remedies.push(Remedy::DeleteDependents);
                remedies
            }
            Self::Protected(_) => vec![Remedy::Unprotect],
            Self::Snippet(error) => error.remedies(),
        }
    }
}

/// Removes entries, all or none, with the snippets that declare them. Pending operations stay.
///
/// An edge passes to another copy of its URN if one survives, which is brought forward if it comes too late.
pub fn delete(document: &mut Document, targets: &[EntryId], options: DeleteOptions) -> Result<Deleted, DeleteError> {
    let old_order = bring_survivors_forward(document, targets);
    let outcome = remove(document, targets, options);
    if let (Err(_), Some(order)) = (&outcome, old_order) {
        document.reorder(order);
    }
    outcome
}

/// Returns the order as it was, if it had to change.
fn bring_survivors_forward(document: &mut Document, targets: &[EntryId]) -> Option<Vec<EntryId>> {
    let (doomed, mut old_order) = (targets.iter().copied().collect::<HashSet<_>>(), None);
    let urns: BTreeSet<Urn> = targets.iter().map(|id| document[*id].urn().clone()).collect();
    for urn in urns {
        let Some(survivor) = document.copies(&urn).into_iter().find(|copy| !doomed.contains(copy)) else { continue };
        let mut users = document.referrers(&urn);
        users.retain(|user| {
            let passes =
                |it: &Reference| it.urn == urn && it.site != Site::Provider && breaks(document, *user, it, &doomed);
            *user != survivor && !doomed.contains(user) && document[*user].references().iter().any(passes)
        });
        // In a cycle the copy cannot stand in, and the edge stays an obstacle.
        if let Ok(Some(order)) = order_with_first(document, survivor, &users) {
            old_order.get_or_insert_with(|| document.ids().to_vec());
            document.reorder(order);
        }
    }
    old_order
}

/// Whether a reference of `holder` would lose its target, or be out of order for the first time.
fn breaks(document: &Document, holder: EntryId, reference: &Reference, doomed: &HashSet<EntryId>) -> bool {
    if !reference.site.is_edge() && reference.site != Site::ViewOf {
        return false;
    }
    let mut serving = document.copies(&reference.urn);
    serving.retain(|copy| document[holder].is_served_by(reference, &document[*copy]));
    let is_earlier = |copy: &EntryId| document.position(*copy) < document.position(holder);
    let (lost, left): (Vec<EntryId>, Vec<EntryId>) = serving.into_iter().partition(|copy| doomed.contains(copy));
    !lost.is_empty() && (left.is_empty() || (lost.iter().any(is_earlier) && !left.iter().any(is_earlier)))
}

/// The entries with edges that would break, each as it is without them, and those edges.
fn without_edges_to(document: &Document, targets: &[EntryId]) -> (Vec<(EntryId, Resource)>, Vec<Edge>) {
    let doomed: HashSet<EntryId> = targets.iter().copied().collect();
    let urns: HashSet<&Urn> = targets.iter().map(|id| document[*id].urn()).collect();
    let mut holders: Vec<EntryId> = urns.iter().flat_map(|urn| document.referrers(urn)).collect();
    holders.retain(|holder| !doomed.contains(holder));
    holders.sort_unstable_by_key(|holder| document.position(*holder));
    holders.dedup();
    let (mut freed, mut edges) = (Vec::new(), Vec::new());
    for holder in holders {
        let record = document[holder].with_references(|reference| {
            if !urns.contains(&reference.urn) || !breaks(document, holder, reference, &doomed) {
                return Rewrite::Keep;
            }
            edges.push(Edge { from: document[holder].urn().clone(), to: reference.urn.clone(), site: reference.site });
            Rewrite::Remove
        });
        freed.push((holder, record));
    }
    let mut seen = HashSet::default();
    edges.retain(|edge| seen.insert(edge.clone()));
    (freed, edges)
}

fn remove(document: &mut Document, targets: &[EntryId], options: DeleteOptions) -> Result<Deleted, DeleteError> {
    let mut doomed = targets.to_vec();
    let (freed, dropped) = if options.with_dependents {
        doomed.extend(graph::dependents(document, targets).iter().map(|dependent| dependent.entry));
        Default::default()
    } else {
        without_edges_to(document, targets)
    };
    let fixed: Vec<Edge> = dropped.iter().filter(|edge| !edge.can_be_dropped()).cloned().collect();
    if !dropped.is_empty() && !options.keep_dependents {
        let urn = |id: EntryId| document[id].urn().clone();
        let dependents = graph::dependents(document, targets);
        let edges = dependents.iter().map(|it| Edge { from: urn(it.entry), to: urn(it.needs), site: it.site });
        return Err(DeleteError::HasDependents { edges: edges.collect(), fixed: fixed.first().cloned() });
    }
    if !fixed.is_empty() {
        return Err(DeleteError::HasDependents { fixed: fixed.first().cloned(), edges: fixed });
    }
    doomed.sort_unstable_by_key(|id| document.position(*id));
    doomed.dedup();
    let resources: Vec<Resource> = doomed.iter().map(|id| document[*id].clone()).collect();
    let protected = resources.iter().filter(|resource| resource.has(Field::Protect) && !options.force);
    let protected: Vec<Urn> = protected.map(|resource| resource.urn().clone()).collect();
    if !protected.is_empty() {
        return Err(DeleteError::Protected(protected));
    }
    let spent = spent_snippets(document, &doomed)?;

    for (id, record) in freed {
        document.replace(id, record);
    }
    document.remove(&doomed);
    snippets::remove(document, &spent);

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
        dropped,
        snippets: spent.len(),
    })
}

/// The uuids of the snippets that would create the deleted resources again.
fn spent_snippets(document: &Document, doomed: &[EntryId]) -> Result<HashSet<String>, SnippetError> {
    let all: HashSet<EntryId> = doomed.iter().copied().collect();
    let has_twin = |urn: &Urn| document.copies(urn).iter().any(|copy| document[*copy].is_live() && !all.contains(copy));
    let mut declared: Vec<&Resource> = doomed.iter().map(|id| &document[*id]).collect();
    declared.retain(|record| snippets::uuid_in(record).is_some() && !has_twin(record.urn()));
    let spent = snippets::leaving_with(document, &declared)?;
    if !spent.is_empty() {
        let lost: HashSet<&Urn> = declared.iter().map(|record| record.urn()).collect();
        snippets::check_unused(document, &spent, |urn| lost.contains(urn))?;
    }
    Ok(spent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, names, state, urn};

    const CASCADE: DeleteOptions = DeleteOptions { force: false, with_dependents: true, keep_dependents: false };
    const KEEP: DeleteOptions = DeleteOptions { with_dependents: false, keep_dependents: true, ..CASCADE };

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
                matches!(left(&entries, 0, DeleteOptions::default()), Err(DeleteError::HasDependents { edges, .. }) if edges.len() == 2)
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
    fn another_copy_stands_in_except_for_a_provider_id() {
        assert_eq!(left("a a(delete,id=2) b(dep=a)", 0, CASCADE).unwrap(), "a† b");
        for options in [DeleteOptions::default(), CASCADE, KEEP] {
            assert_eq!(left("a b(dep=a) c a(delete,id=2,dep=c)", 0, options).unwrap(), "c a† b");
        }
        assert!(left("a b(dep=a) a(delete,id=2,dep=b)", 0, DeleteOptions::default()).is_err());
        assert_eq!(left("P(id=1) P(id=2,delete) a(provider=P#1) b(provider=P#2)", 1, CASCADE).unwrap(), "P a");
    }

    #[test]
    fn what_is_left_dangling_is_reported() {
        let mut document = state("a b(ref=a) c(aliases=a) n(dep=a,pending=creating)");
        let target = entry(&document, "a");
        let deleted = delete(&mut document, &[target], DeleteOptions::default()).unwrap();
        assert_eq!((deleted.left_dangling, deleted.left_pending), (vec![urn("b")], vec![urn("n")]));
    }

    #[test]
    fn a_refusal_leaves_the_order_as_it_was() {
        let entries = "a(protect) b(dep=a) a(delete,id=2)";
        let mut document = state(entries);
        let target = entry(&document, "a");
        assert!(delete(&mut document, &[target], DeleteOptions::default()).is_err());
        assert!(document.is_identical(&state(entries)));
    }

    #[test]
    fn kept_dependents_lose_their_edges_and_keep_their_urns() {
        let mut document = state("x a b(parent=a,dep=a,dep=x,prop=a,deletedWith=a,replaceWith=a) c(dep=b)");
        let (target, urn_of_b) = (entry(&document, "a"), document[entry(&document, "b")].urn().clone());
        assert_eq!(delete(&mut document, &[target], KEEP).unwrap().dropped.len(), 5);
        let b = &document[entry(&document, "b")];
        assert_eq!((b.urn(), b.edges().map(|edge| edge.urn.name()).collect()), (&urn_of_b, vec!["x"]));
        assert_eq!(names(&document, document.ids()), "x b c");
    }

    #[test]
    fn the_first_remedy_is_what_fits() {
        for (edge, expected) in
            [("dep=P", "KeepDependents"), ("provider=P#1", "ReplaceProvider"), ("viewOf=P", "DeleteDependents")]
        {
            let entries = format!("P(id=1) a({edge}) P2(id=2,dep=a) b(provider=P2#2)");
            let first = left(&entries, 0, DeleteOptions::default()).unwrap_err().remedies().remove(0);
            assert!(format!("{first:?}").starts_with(expected), "{edge}");
            assert_eq!(left(&entries, 0, KEEP).is_ok(), edge == "dep=P");
        }
    }
}
