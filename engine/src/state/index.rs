//! Finds entries by name and by what they mention, so that the thousandth edit costs no more than the first.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering};

use foldhash::HashMap;

use super::entries::Entries;
use super::{EntryId, Resource};
use crate::state::urn::{Urn, short_hash};

/// Building an index costs about this many scans of the list, and most commands look up less.
const SCANS_PER_INDEX: u8 = 3;

#[derive(Clone, Copy)]
pub(super) enum By<'a> {
    Urn(&'a Urn),
    Name(&'a str),
    Mention(&'a Urn),
}

/// The hashes of an entry's own keys. They are kept side by side, since visiting each record is what costs time.
#[derive(Clone, Copy)]
pub(super) struct Label {
    urn: u32,
    name: u32,
}

impl Label {
    pub fn of(resource: &Resource) -> Self {
        Self { urn: resource.urn().short_hash(), name: short_hash(resource.name().as_bytes()) }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Urn,
    Name,
    Mention,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Urn, Self::Name, Self::Mention];

    fn hashes(self, entries: &Entries, id: EntryId, mut found: impl FnMut(u32)) {
        match self {
            Self::Urn => found(entries.label(id).urn),
            Self::Name => found(entries.label(id).name),
            Self::Mention => entries.get(id).references().iter().for_each(|it| found(it.urn.short_hash())),
        }
    }
}

impl By<'_> {
    fn kind_and_hash(self) -> (Kind, u32) {
        match self {
            Self::Urn(urn) => (Kind::Urn, urn.short_hash()),
            Self::Name(name) => (Kind::Name, short_hash(name.as_bytes())),
            Self::Mention(urn) => (Kind::Mention, urn.short_hash()),
        }
    }

    fn matches(self, resource: &Resource) -> bool {
        match self {
            Self::Urn(urn) => resource.urn() == urn,
            Self::Name(name) => resource.name() == name,
            Self::Mention(urn) => resource.references().iter().any(|reference| reference.urn == *urn),
        }
    }
}

/// Candidates by the hash of a key, each linked to the one before it. Nothing is ever taken out: a lookup checks each.
#[derive(Default)]
struct Table {
    latest: HashMap<u32, u32>,
    links: Vec<(EntryId, u32)>,
}

impl Table {
    /// Beyond all links.
    const NONE: u32 = u32::MAX;

    fn add(&mut self, kind: Kind, entries: &Entries, id: EntryId) {
        kind.hashes(entries, id, |hash| {
            let latest = self.latest.entry(hash).or_insert(Self::NONE);
            if self.links.get(*latest as usize).is_none_or(|(known, _)| *known != id) {
                self.links.push((id, std::mem::replace(latest, self.links.len() as u32)));
            }
        });
    }

    fn candidates(&self, hash: u32) -> impl Iterator<Item = EntryId> {
        let link = |at: &u32| self.links.get(*at as usize);
        std::iter::successors(self.latest.get(&hash).and_then(link), move |(_, before)| link(before)).map(|(id, _)| *id)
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
    pub fn find(&self, entries: &Entries, by: By<'_>) -> Vec<EntryId> {
        let matches = |id: &EntryId| by.matches(entries.get(*id));
        let (kind, hash) = by.kind_and_hash();
        let table = &self.tables[kind as usize];
        if table.get().is_none() && self.scans[kind as usize].fetch_add(1, Ordering::Relaxed) < SCANS_PER_INDEX {
            let mut found = Vec::new();
            for id in entries.order() {
                kind.hashes(entries, *id, |other| found.extend((other == hash).then_some(*id)));
            }
            found.dedup();
            found.retain(matches);
            return found;
        }
        let table = table.get_or_init(|| {
            let mut table = Table::default();
            table.latest.reserve(entries.order().len());
            entries.order().iter().for_each(|id| table.add(kind, entries, *id));
            table
        });
        let mut found: Vec<EntryId> = table.candidates(hash).filter(|id| entries.position(*id).is_some()).collect();
        found.sort_unstable_by_key(|id| entries.position(*id));
        found.dedup();
        found.retain(matches);
        found
    }

    /// Call after each entry is added or replaced.
    pub fn add(&mut self, entries: &Entries, id: EntryId) {
        for (kind, table) in Kind::ALL.into_iter().zip(&mut self.tables) {
            if let Some(table) = table.get_mut() {
                table.add(kind, entries, id);
            }
        }
    }
}
