//! Brings single resources back from an earlier version, and keeps all else.

use foldhash::{HashMap, HashSet};

use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Reference, Resource, Rewrite, Secret, Signed, Site};
use crate::{Diagnostic, Remedy};

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum BringBackError {
    #[error("{} was created again since, with the id {id}, and that object would be lost", .urn.name())]
    Recreated { urn: Urn, id: String },
    #[error("the object of {} is tracked as {tracked} now", .urn.name())]
    Renamed { urn: Urn, tracked: Urn },
    #[error("{provider}, the provider of {}, is neither in the state nor in that version", .urn.name())]
    NoProvider { urn: Urn, provider: ProviderRef },
}

impl Diagnostic for BringBackError {
    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::Recreated { urn, .. } => Remedy::GiveUpObject(urn.to_string()),
            Self::Renamed { .. } => Remedy::RenameBack,
            Self::NoProvider { .. } => Remedy::TryOtherVersion,
        }]
    }
}

/// What comes back along with a resource, if the state lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Along {
    /// Its parents and providers. Its other edges to what is missing are dropped.
    Needs,
    /// All that it has an edge to.
    Dependencies,
}

/// The records that would come back, worked out without changing the state.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Returning {
    /// Each comes before those that it needs.
    pub records: Vec<Resource>,
    /// The edges that lead to something that stays away, from and to.
    pub dropped: Vec<(Urn, Urn)>,
}

/// Compares the records of an earlier version with one state.
pub(crate) struct Earlier<'a> {
    earlier: &'a Document,
    /// The state's live objects by type and id.
    objects: HashMap<(String, String), Vec<EntryId>>,
}

impl<'a> Earlier<'a> {
    /// The other methods take the same `document`, which may have been edited in between.
    pub fn new(document: &Document, earlier: &'a Document) -> Self {
        let mut objects = HashMap::<_, Vec<_>>::default();
        for (entry, resource) in document.entries() {
            if let Some(id) = resource.id().filter(|_| resource.is_live()) {
                objects.entry((resource.resource_type().to_owned(), id.to_owned())).or_default().push(entry);
            }
        }
        Self { earlier, objects }
    }

    /// The entry that tracks the object of `lost` under another URN.
    ///
    /// An id alone does not prove it: every random password has the id `none`, and a name can repeat in each region.
    pub(crate) fn successor(&self, document: &Document, lost: &Resource) -> Option<EntryId> {
        let same_id = self.objects.get(&(lost.resource_type().to_owned(), lost.id()?.to_owned()))?;
        let is_successor = |entry: &&EntryId| {
            let other = &document[**entry];
            let coexisted = self.earlier.copies(other.urn()).iter().any(|copy| self.earlier[*copy].id() == other.id());
            let is_of_same_age = lost.created().zip(other.created()).is_none_or(|(one, other)| one == other);
            other.urn() != lost.urn() && !coexisted && is_of_same_age && have_like_providers(lost, other)
        };
        match same_id.iter().filter(is_successor).collect::<Vec<_>>()[..] {
            [only] => Some(*only),
            _ => None,
        }
    }

    /// What it takes to bring back these entries of the earlier version.
    pub fn plan(&self, document: &Document, chosen: &[EntryId], along: Along) -> Result<Returning, BringBackError> {
        let (mut queue, mut returning) = (chosen.to_vec(), Returning::default());
        let mut queued: HashSet<EntryId> = chosen.iter().copied().collect();
        let mut next = 0;
        while let Some(&entry) = queue.get(next) {
            next += 1;
            let old = &self.earlier[entry];
            let mut record = self.placed(document, old)?;
            let mut rewrites = HashMap::default();
            for edge in old.edges().filter(|edge| serving(document, old, edge).is_none()) {
                let target = serving(self.earlier, old, edge);
                if target.is_some_and(|target| queued.contains(&target)) {
                    continue;
                }
                let is_needed = along == Along::Dependencies || matches!(edge.site, Site::Parent | Site::Provider);
                let substitute = target.and_then(|target| self.substitute(document, &self.earlier[target]));
                match (substitute, target, old.provider()) {
                    (Some(live), ..) if edge.site == Site::Provider => {
                        record = record.with_provider(&document[live].provider_ref());
                    }
                    (Some(live), ..) => drop(rewrites.insert(&edge.urn, Rewrite::To(document[live].urn().clone()))),
                    (None, Some(target), _) if is_needed => {
                        queued.insert(target);
                        queue.push(target);
                    }
                    (None, None, Some(provider)) if edge.site == Site::Provider => {
                        return Err(BringBackError::NoProvider { urn: old.urn().clone(), provider: provider.clone() });
                    }
                    _ => drop(rewrites.insert(&edge.urn, Rewrite::Remove)),
                }
            }
            rewrites.retain(|urn, _| !self.earlier.copies(urn).iter().any(|copy| queued.contains(copy)));
            let dropped = rewrites.iter().filter(|(_, rewrite)| **rewrite == Rewrite::Remove);
            returning.dropped.extend(dropped.map(|(urn, _)| (old.urn().clone(), (*urn).clone())));
            returning.records.push(record.with_references(|reference| match reference.site {
                Site::Provider | Site::Alias => Rewrite::Keep,
                _ => rewrites.get(&reference.urn).cloned().unwrap_or(Rewrite::Keep),
            }));
        }
        returning.dropped.sort_unstable();
        Ok(returning)
    }

    /// The entry that does the job of `lost` now. A provider's id changes whenever Pulumi makes it again.
    fn substitute(&self, document: &Document, lost: &Resource) -> Option<EntryId> {
        let is_made_again = |live: &EntryId| lost.is_provider() && have_like_inputs(&document[*live], lost);
        document.live_copy(lost.urn()).filter(is_made_again).or_else(|| self.successor(document, lost))
    }

    /// The record as it can stand beside the copies that the state has of its URN.
    fn placed(&self, document: &Document, old: &Resource) -> Result<Resource, BringBackError> {
        let urn = old.urn().clone();
        if let Some(tracked) = self.successor(document, old) {
            return Err(BringBackError::Renamed { urn, tracked: document[tracked].urn().clone() });
        }
        let live = document.live_copy(&urn).map(|live| &document[live]);
        match live.filter(|live| !live.has(Field::PendingReplacement)) {
            Some(live) if live.id() == old.id() => Ok(old.with_flag(Field::Delete, false)),
            Some(_) if old.is_provider() || !old.is_live() => Ok(old.with_flag(Field::Delete, true)),
            Some(live) => Err(BringBackError::Recreated { urn, id: live.id().unwrap_or_default().to_owned() }),
            None => Ok(old.clone()),
        }
    }
}

impl Returning {
    /// Puts each record in place of its present copy, or else ahead of what needs it. The order may need sorting.
    pub(crate) fn apply(&self, document: &mut Document) {
        for record in &self.records {
            let is_its_copy = |copy: &EntryId| {
                document[*copy].id() == record.id()
                    || (record.is_live() && document[*copy].has(Field::PendingReplacement))
            };
            match document.copies(record.urn()).into_iter().find(is_its_copy) {
                Some(copy) => document.replace(copy, document.fitted(record)),
                None => drop(insert_before_dependents(document, record)),
            }
        }
    }
}

/// A live copy goes ahead of old ones, and every copy ahead of all that need it.
pub(crate) fn insert_before_dependents(document: &mut Document, record: &Resource) -> EntryId {
    let mut later = document.referrers(record.urn());
    later.retain(|id| document[*id].edges().any(|edge| document[*id].is_served_by(edge, record)));
    if record.is_live() {
        later.extend(document.copies(record.urn()));
    }
    let position = later.into_iter().filter_map(|id| document.position(id)).min();
    document.insert(position.unwrap_or(document.len()), record)
}

/// The entry of `document` at the other end of one of the record's edges. A live one is preferred.
pub(crate) fn serving(document: &Document, record: &Resource, edge: &Reference) -> Option<EntryId> {
    let copies = document.copies(&edge.urn).into_iter().filter(|copy| record.is_served_by(edge, &document[*copy]));
    copies.min_by_key(|copy| !document[*copy].is_live())
}

/// A default provider gets a new URN and id with each version of its package.
fn have_like_providers(one: &Resource, other: &Resource) -> bool {
    let Some((one, other)) = one.provider().zip(other.provider()) else { return true };
    let is_default = |provider: &ProviderRef| provider.urn().name().starts_with("default");
    one.urn() == other.urn() || one.id() == other.id() || (is_default(one) && is_default(other))
}

/// Whether the inputs agree as far as can be told without a key. Pulumi encrypts a secret anew at each save.
pub(crate) fn have_like_inputs(one: &Resource, other: &Resource) -> bool {
    let visible = |resource: &Resource| {
        let masked = resource.spliced(|_, splice| {
            for (node, value) in resource.signed_values() {
                if matches!(value, Signed::Secret(Secret::Ciphertext(_))) {
                    splice.replace_with_string(node.span(), "");
                }
            }
        });
        masked.property_map(Field::Inputs)
    };
    visible(one) == visible(other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, state};

    fn brought(now: &str, earlier: &str, name: &str, along: Along) -> Result<String, BringBackError> {
        let (mut document, earlier) = (state(now), state(earlier));
        let returning = Earlier::new(&document, &earlier).plan(&document, &[entry(&earlier, name)], along)?;
        returning.apply(&mut document);
        crate::state::graph::sort(&mut document);
        Ok(document.to_text())
    }

    #[track_caller]
    fn assert_brings(now: &str, earlier: &str, along: Along, expected: &str) {
        assert_eq!(brought(now, earlier, "a", along).unwrap(), state(expected).to_text());
    }

    #[test]
    fn parents_and_providers_come_along_and_dependencies_on_request() {
        let earlier = "P(id=1) C x a(parent=C,provider=P#1,dep=x) z";
        assert_brings("n", earlier, Along::Needs, "n C P(id=1) a(parent=C,provider=P#1)");
        assert_brings("P(id=1) C", earlier, Along::Dependencies, "P(id=1) C x a(parent=C,provider=P#1,dep=x)");
        assert_brings("", "C a(dep=C,parent=C)", Along::Needs, "C a(dep=C,parent=C)");
    }

    #[test]
    fn edges_go_to_what_does_the_job_now() {
        assert_brings("y(id=7)", "x(id=7) a(dep=x)", Along::Needs, "y(id=7) a(dep=y)");
        assert_brings("y(id=7)", "x(id=7) y(id=7) a(dep=x)", Along::Needs, "y(id=7) a");
        assert_brings("P(id=2)", "P(id=1) a(provider=P#1)", Along::Needs, "P(id=2) a(provider=P#2)");
        let (earlier, old_copy) = (r#"P(id=1,inputs:{"r":1}) a(provider=P#1)"#, r#"P(id=1,delete,inputs:{"r":1})"#);
        let values =
            |text: String| Document::parse(text).unwrap().resources().map(Resource::to_value).collect::<Vec<_>>();
        assert_eq!(
            values(brought("P(id=2)", earlier, "a", Along::Needs).unwrap()),
            values(state(&format!("P(id=2) {old_copy} a(provider=P#1)")).to_text())
        );
    }

    #[test]
    fn no_object_is_lost_or_tracked_twice() {
        assert!(matches!(brought("a(id=2)", "a(id=1)", "a", Along::Needs), Err(BringBackError::Recreated { .. })));
        assert!(matches!(brought("b(id=1)", "a(id=1)", "a", Along::Needs), Err(BringBackError::Renamed { .. })));
        assert_brings("a(id=1,protect)", "a(id=1)", Along::Needs, "a(id=1)");
    }
}
