//! What differs between two states, by resource and by property.
//!
//! Making a [`Diff`] only pairs and sorts the entries; [`Diff::properties`] looks inside one when it is asked to.

mod frame;
mod pairing;
mod renames;
mod secrets;
#[cfg(test)]
mod tests;
mod values;

pub use frame::PendingChange;
use pairing::Pairing;
use renames::Renames;
use schemars::JsonSchema;
use serde::Serialize;
pub(crate) use values::is_secret;
pub use values::{Loss, PropertyChange, PropertyKind};

use crate::state::{Document, Field, Resource};

/// In the order in which a reader should see them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ResourceKind {
    /// The state no longer knows it.
    Forgotten,
    Added,
    /// Its name, its type or an ancestor's type differs, and perhaps more.
    Renamed,
    Changed,
    /// Only the ciphertext of secrets differs, which says nothing about their values.
    Reencrypted,
}

/// One entry that differs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ResourceChange<'a> {
    pub kind: ResourceKind,
    pub before: Option<&'a Resource>,
    pub after: Option<&'a Resource>,
    /// As it is afterwards, or as it was if it is forgotten.
    pub resource: &'a Resource,
}

impl ResourceChange<'_> {
    /// Whether a [`Loss`] shows without looking inside the records.
    fn loses(&self) -> bool {
        self.before.zip(self.after).is_some_and(|(old, new)| {
            [Field::Protect, Field::RetainOnDelete, Field::External].iter().any(|it| old.has(*it) && !new.has(*it))
                || (old.is_live() && !new.is_live())
                || (old.id().is_some() && old.id() != new.id())
                || old.edges().count() > new.edges().count()
        })
    }
}

/// Layout, key order, the envelope and the manifest are no differences.
pub struct Diff<'a> {
    before: Option<&'a Document>,
    after: Option<&'a Document>,
    renames: Renames<'a>,
    resources: Vec<ResourceChange<'a>>,
    followers: usize,
    reordered: usize,
}

impl<'a> Diff<'a> {
    /// An absent side counts as a state with nothing in it.
    pub fn between(before: Option<&'a Document>, after: Option<&'a Document>) -> Self {
        let pairing = Pairing::of(before, after);
        let renames = Renames::of(pairing.pairs());
        let mut resources = Vec::new();
        let mut add = |kind, before, after, resource| resources.push(ResourceChange { kind, before, after, resource });
        pairing.only_before().for_each(|old| add(ResourceKind::Forgotten, Some(old), None, old));
        pairing.only_after().for_each(|new| add(ResourceKind::Added, None, Some(new), new));
        let mut followers = 0;
        for (old, new) in pairing.pairs().filter(|(old, new)| !old.is_identical(new)) {
            match classify(old, new, &renames) {
                Verdict::Differs(kind) => add(kind, Some(old), Some(new), new),
                Verdict::Follows => followers += 1,
                Verdict::Same => {}
            }
        }
        resources.sort_by_cached_key(|change| (change.kind != ResourceKind::Forgotten, !change.loses(), change.kind));
        Self { before, after, renames, resources, followers, reordered: pairing.out_of_order() }
    }

    /// The forgotten come first, then those that lose something.
    pub fn resources(&self) -> &[ResourceChange<'a>] {
        &self.resources
    }

    /// How a resource that is on both sides differs, apart from its URN and from references that follow a rename.
    pub fn properties(&self, change: &ResourceChange<'a>) -> Vec<PropertyChange<'a>> {
        let both = change.before.zip(change.after);
        both.map(|(old, new)| values::compare_records(old, new, &self.renames).changes).unwrap_or_default()
    }

    /// How many resources differ only in following a rename.
    pub fn followers(&self) -> usize {
        self.followers
    }

    /// The fewest entries that must change places to turn one order into the other.
    pub fn reordered(&self) -> usize {
        self.reordered
    }

    /// `STACK::PROJECT` before and after, if URNs differ in that part.
    pub fn rehomed(&self) -> Option<(&'a str, &'a str)> {
        self.renames.home
    }

    /// Whether the two states mean the same.
    pub fn is_empty(&self) -> bool {
        self.resources.is_empty()
            && self.followers + self.reordered == 0
            && self.pending().is_empty()
            && self.settings().is_empty()
    }
}

enum Verdict {
    Same,
    Follows,
    Differs(ResourceKind),
}

/// Looks inside the records only when their small fields do not tell.
fn classify(old: &Resource, new: &Resource, renames: &Renames<'_>) -> Verdict {
    if renames::local_part(old.urn()) != renames::local_part(new.urn()) {
        return Verdict::Differs(ResourceKind::Renamed);
    }
    if renames.explain(old, new) {
        return Verdict::Follows;
    }
    let flags = [Field::Protect, Field::Taint, Field::Delete, Field::RetainOnDelete];
    if old.id() != new.id() || flags.iter().any(|flag| old.has(*flag) != new.has(*flag)) {
        return Verdict::Differs(ResourceKind::Changed);
    }
    let found = values::compare_records(old, new, renames);
    match found.changes.as_slice() {
        [] if found.has_followed || old.urn() != new.urn() => Verdict::Follows,
        [] => Verdict::Same,
        changes if changes.iter().all(|change| change.kind == PropertyKind::Reencrypted) => {
            Verdict::Differs(ResourceKind::Reencrypted)
        }
        _ => Verdict::Differs(ResourceKind::Changed),
    }
}
