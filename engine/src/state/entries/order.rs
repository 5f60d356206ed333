//! The order of a document's entries, from which taking one out costs little, however many there are.

use std::sync::OnceLock;

use super::EntryId;

const ABSENT: u32 = u32::MAX;
/// The gaps are closed once one place in this many is a gap, so each removal pays for a few entries only.
const PLACES_PER_GAP: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Order {
    /// A removed entry keeps its place here for a while, as a gap.
    places: Vec<EntryId>,
    /// The places that are gaps, sorted.
    gaps: Vec<u32>,
    /// For each entry's slot, its place or [`ABSENT`].
    by_slot: OnceLock<Vec<u32>>,
    without_gaps: OnceLock<Vec<EntryId>>,
}

impl Order {
    pub fn new(places: Vec<EntryId>) -> Self {
        Self { places, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.places.len() - self.gaps.len()
    }

    /// After a removal this costs a pass over all entries.
    #[inline]
    pub fn as_slice(&self) -> &[EntryId] {
        if self.gaps.is_empty() { &self.places } else { self.without_gaps.get_or_init(|| self.iter().collect()) }
    }

    pub fn iter(&self) -> impl Iterator<Item = EntryId> {
        self.places.iter().copied().filter(|id| self.gaps.is_empty() || self.place(*id).is_some())
    }

    pub fn position(&self, id: EntryId) -> Option<usize> {
        let place = self.place(id)?;
        Some(place as usize - self.gaps.partition_point(|gap| *gap < place))
    }

    fn place(&self, id: EntryId) -> Option<u32> {
        let by_slot = self.by_slot.get_or_init(|| {
            let mut by_slot = vec![ABSENT; self.places.iter().max().map_or(0, |last| last.slot() + 1)];
            for (place, id) in (0..).zip(&self.places) {
                by_slot[id.slot()] = place;
            }
            by_slot
        });
        by_slot.get(id.slot()).copied().filter(|place| *place != ABSENT)
    }

    /// `id` is newer than any other.
    pub fn insert(&mut self, position: usize, id: EntryId) {
        if position < self.len() {
            let mut places: Vec<EntryId> = self.iter().collect();
            places.insert(position, id);
            *self = Self::new(places);
            return;
        }
        if let Some(by_slot) = self.by_slot.get_mut() {
            by_slot.resize(id.slot(), ABSENT);
            by_slot.push(self.places.len() as u32);
        }
        self.places.push(id);
        self.without_gaps = OnceLock::new();
    }

    pub fn remove(&mut self, removed: &[EntryId]) {
        let keeps_gaps = (self.gaps.len() + removed.len()) * PLACES_PER_GAP < self.places.len();
        for id in removed {
            let (Some(place), Some(by_slot)) = (self.place(*id), self.by_slot.get_mut()) else { continue };
            by_slot[id.slot()] = ABSENT;
            if keeps_gaps {
                self.gaps.insert(self.gaps.partition_point(|gap| *gap < place), place);
            }
        }
        self.without_gaps = OnceLock::new();
        if !keeps_gaps {
            *self = Self::new(self.places.iter().copied().filter(|id| self.place(*id).is_some()).collect());
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::state;

    #[test]
    fn any_run_of_edits_keeps_the_order_of_a_plain_list() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut document = state(&(0..200).map(|number| format!("a{number} ")).collect::<String>());
        let (mut expected, mut known) = (document.ids().to_vec(), document.ids().to_vec());
        for _ in 0..400 {
            if random.u8(..3) == 0 {
                let position = if random.u8(..8) == 0 { random.usize(..=expected.len()) } else { expected.len() };
                let id = document.insert(position, &document[known[0]].clone());
                expected.insert(position, id);
                known.push(id);
            } else {
                let removed = [0, 1].map(|_| known[random.usize(..known.len())]);
                document.remove(&removed);
                expected.retain(|id| !removed.contains(id));
            }
            assert_eq!((document.ids(), document.len()), (&expected[..], expected.len()));
            assert!(expected.iter().enumerate().all(|(position, id)| document.position(*id) == Some(position)));
            assert_eq!(known.iter().filter(|id| document.position(**id).is_some()).count(), expected.len());
        }
    }
}
