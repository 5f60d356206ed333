//! What leaves the source.

use foldhash::HashSet;

use super::{MoveError, MoveOptions};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Resource, Site, graph};

pub(super) struct Travellers {
    /// In the order of the file.
    pub entries: Vec<EntryId>,
    /// The indexes of the pending operations that go too, in order.
    pub pending: Vec<usize>,
    /// The providers that stay, but are copied to remain the parents of their children that leave.
    pub provider_parents: Vec<EntryId>,
    /// The excluded entries whose parents leave.
    pub orphans: Vec<EntryId>,
    urns: HashSet<Urn>,
    copied_parents: HashSet<Urn>,
}

impl Travellers {
    pub fn find(source: &Document, chosen: &[EntryId], options: &MoveOptions) -> Result<Self, MoveError> {
        let excluded: HashSet<&Urn> = options.excluded.iter().map(|id| source[*id].urn()).collect();
        let chosen: Vec<EntryId> = chosen.iter().copied().filter(|id| !excluded.contains(source[*id].urn())).collect();
        if let Some(provider) = chosen.iter().find(|id| source[**id].is_provider()) {
            return Err(MoveError::Provider(source[*provider].urn().clone()));
        }
        let mut waiting = chosen.clone();
        if options.include_parents {
            let ancestors = ancestors(source, &chosen, &excluded);
            waiting.extend(ancestors.filter(|id| !source[*id].is_root() && !source[*id].is_provider()));
        }
        let (mut entries, mut urns, mut seen) = (Vec::new(), HashSet::default(), HashSet::default());
        while let Some(id) = waiting.pop() {
            let urn = source[id].urn();
            if excluded.contains(urn) || !seen.insert(urn) {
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
        let orphans = options.excluded.iter().copied();
        let orphans = orphans.filter(|id| source[*id].parent().is_some_and(|parent| urns.contains(parent))).collect();
        let mut travellers =
            Self { entries, pending, orphans, urns, provider_parents: Vec::new(), copied_parents: HashSet::default() };
        travellers.check_views(source, &options.excluded)?;
        if options.parent.is_none() || options.include_parents {
            travellers.find_provider_parents(source);
        }
        Ok(travellers)
    }

    fn find_provider_parents(&mut self, source: &Document) {
        let parents: HashSet<&Urn> = self.records(source).filter_map(Resource::parent).collect();
        for parent in parents {
            if let Some(id) = source.main_copy(parent).filter(|id| source[*id].is_provider() && !self.has(parent)) {
                self.provider_parents.push(id);
                self.copied_parents.insert(parent.clone());
            }
        }
    }

    /// The parent that `record` still has in the destination, by its URN in the source.
    pub fn parent_of<'a>(&self, record: &'a Resource) -> Option<&'a Urn> {
        let parent = record.parent()?;
        let comes_along = self.has(parent) || (self.has(record.urn()) && self.copied_parents.contains(parent));
        if comes_along { Some(parent) } else { None }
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

    fn check_views(&self, source: &Document, excluded: &[EntryId]) -> Result<(), MoveError> {
        for record in excluded.iter().map(|id| &source[*id]) {
            if let Some(owner) = record.references().iter().find(|it| it.site == Site::ViewOf && self.has(&it.urn)) {
                return Err(MoveError::ExcludedView { view: record.urn().clone(), owner: owner.urn.clone() });
            }
        }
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

/// Each ancestor once, however many of `entries` share it, up to one that is excluded.
fn ancestors(
    source: &Document,
    entries: &[EntryId],
    excluded: &HashSet<&Urn>,
) -> impl Iterator<Item = EntryId> + use<> {
    let mut seen = HashSet::default();
    for id in entries {
        let mut next = graph::parent(source, *id);
        while let Some(parent) = next.filter(|parent| !excluded.contains(source[*parent].urn()) && seen.insert(*parent))
        {
            next = graph::parent(source, parent);
        }
    }
    seen.into_iter()
}
