//! What leaves the source.

use foldhash::HashSet;

use super::MoveError;
use crate::checkpoint::{Document, EntryId, Resource, Site};
use crate::graph;
use crate::urn::Urn;

pub(super) struct Travellers {
    /// In the order of the file.
    pub entries: Vec<EntryId>,
    /// The indexes of the pending operations that go too, in order.
    pub pending: Vec<usize>,
    urns: HashSet<Urn>,
}

impl Travellers {
    pub fn find(source: &Document, chosen: &[EntryId], include_parents: bool) -> Result<Self, MoveError> {
        if let Some(provider) = chosen.iter().find(|id| source[**id].is_provider()) {
            return Err(MoveError::Provider(source[*provider].urn().clone()));
        }
        let mut waiting = chosen.to_vec();
        if include_parents {
            waiting.extend(ancestors(source, chosen).filter(|id| !source[*id].is_root() && !source[*id].is_provider()));
        }
        let (mut entries, mut urns, mut seen) = (Vec::new(), HashSet::default(), HashSet::default());
        while let Some(id) = waiting.pop() {
            let urn = source[id].urn();
            if !seen.insert(urn) {
                continue;
            }
            if !source[id].is_root() {
                urns.insert(urn.clone());
                entries.extend(source.copies(urn));
            }
            // The root stays, and so do its providers: those in use are copied.
            let goes_along = |other: &Resource| {
                owners(other).any(|owner| owner == urn) && !(source[id].is_root() && other.is_provider())
            };
            waiting.extend(source.referrers(urn).into_iter().filter(|other| goes_along(&source[*other])));
        }
        if entries.is_empty() {
            return Err(MoveError::Nothing);
        }
        entries.sort_unstable_by_key(|id| source.position(*id));

        let mut pending = Vec::new();
        for (index, operation) in source.pending().iter().enumerate() {
            let Some(record) = &operation.resource else { continue };
            // A resource that was being created has no entry, so only its parent can take it along.
            let is_new_child =
                || source.copies(record.urn()).is_empty() && owners(record).any(|owner| seen.contains(owner));
            if urns.contains(record.urn()) || is_new_child() {
                pending.push(index);
                urns.insert(record.urn().clone());
                seen.insert(record.urn());
            }
        }
        let travellers = Self { entries, pending, urns };
        travellers.check_views(source)?;
        Ok(travellers)
    }

    pub fn has(&self, urn: &Urn) -> bool {
        self.urns.contains(urn)
    }

    pub fn pending_records<'a>(&self, source: &'a Document) -> impl Iterator<Item = &'a Resource> {
        self.pending.iter().filter_map(|index| source.pending()[*index].resource.as_ref())
    }

    pub fn records<'a>(&self, source: &'a Document) -> impl Iterator<Item = &'a Resource> {
        self.entries.iter().map(|id| &source[*id]).chain(self.pending_records(source))
    }

    fn check_views(&self, source: &Document) -> Result<(), MoveError> {
        for record in self.records(source) {
            let mut owners = record.references().iter().filter(|reference| reference.site == Site::ViewOf);
            if let Some(owner) = owners.find(|owner| !self.has(&owner.urn) && !source.copies(&owner.urn).is_empty()) {
                return Err(MoveError::View { view: record.urn().clone(), owner: owner.urn.clone() });
            }
        }
        Ok(())
    }
}

/// The resources that take `record` along when they move.
fn owners(record: &Resource) -> impl Iterator<Item = &Urn> {
    let owning = record.references().iter().filter(|reference| matches!(reference.site, Site::Parent | Site::ViewOf));
    owning.map(|reference| &reference.urn)
}

/// Each ancestor once, however many of `entries` share it.
fn ancestors(source: &Document, entries: &[EntryId]) -> impl Iterator<Item = EntryId> {
    let mut seen = HashSet::default();
    for id in entries {
        let mut next = graph::parent(source, *id);
        while let Some(parent) = next.filter(|parent| seen.insert(*parent)) {
            next = graph::parent(source, parent);
        }
    }
    seen.into_iter()
}
