//! Finds entries by name and by what they mention, so that the thousandth edit costs no more than the first.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::entries::Entries;
use super::{EntryId, Resource};

/// Building an index costs about this many scans of the list, and most commands look up less.
const SCANS_PER_INDEX: u8 = 6;

#[derive(Clone, Copy)]
pub(super) enum By {
    Urn,
    Name,
    Mention,
}

impl By {
    const ALL: [Self; 3] = [Self::Urn, Self::Name, Self::Mention];

    fn keys(self, resource: &Resource, mut found: impl FnMut(&str)) {
        match self {
            Self::Urn => found(resource.urn().as_str()),
            Self::Name => found(resource.name()),
            Self::Mention => resource.references().iter().for_each(|reference| found(reference.urn.as_str())),
        }
    }

    fn matches(self, resource: &Resource, key: &str) -> bool {
        match self {
            Self::Urn => resource.urn().as_str() == key,
            Self::Name => resource.urn().as_str().ends_with(key) && resource.name() == key,
            Self::Mention => resource.references().iter().any(|reference| reference.urn.as_str() == key),
        }
    }
}

/// Candidates by the hash of a key. Nothing is ever taken out: a lookup checks each candidate.
#[derive(Default)]
struct Table {
    hasher: RandomState,
    candidates: HashMap<u64, SmallVec<[EntryId; 4]>>,
}

impl Table {
    fn add(&mut self, by: By, id: EntryId, resource: &Resource) {
        by.keys(resource, |key| {
            let candidates = self.candidates.entry(self.hasher.hash_one(key)).or_default();
            if candidates.last() != Some(&id) {
                candidates.push(id);
            }
        });
    }
}

#[derive(Default)]
pub(super) struct Index {
    tables: [OnceLock<Table>; 3],
    scans: [AtomicU8; 3],
}

// A clone is usually a snapshot that nobody searches.
impl Clone for Index {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Index {
    /// The matching entries, in the order of the list.
    pub fn find(&self, entries: &Entries, by: By, key: &str) -> Vec<EntryId> {
        let matches = |id: &EntryId| by.matches(entries.get(*id), key);
        let table = &self.tables[by as usize];
        if table.get().is_none() && self.scans[by as usize].fetch_add(1, Ordering::Relaxed) < SCANS_PER_INDEX {
            return entries.order().iter().copied().filter(matches).collect();
        }
        let table = table.get_or_init(|| {
            let mut table = Table::default();
            table.candidates.reserve(entries.order().len());
            entries.order().iter().for_each(|id| table.add(by, *id, entries.get(*id)));
            table
        });
        let candidates = table.candidates.get(&table.hasher.hash_one(key)).into_iter().flatten().copied();
        let mut found: Vec<EntryId> = candidates.filter(|id| entries.position(*id).is_some()).collect();
        found.sort_unstable_by_key(|id| entries.position(*id));
        found.dedup();
        found.retain(matches);
        found
    }

    /// Call for each entry that is added or replaced.
    pub fn add(&mut self, id: EntryId, resource: &Resource) {
        for (by, table) in By::ALL.into_iter().zip(&mut self.tables) {
            if let Some(table) = table.get_mut() {
                table.add(by, id, resource);
            }
        }
    }
}
