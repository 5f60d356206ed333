//! Which entry of one state is which of the other.

use std::hash::Hash;

use foldhash::HashMap;

use super::renames::local_part;
use crate::state::{Document, Resource};

/// Entries are addressed by their positions.
pub(super) struct Pairing<'a> {
    before: Vec<&'a Resource>,
    after: Vec<&'a Resource>,
    /// For each entry before, its place after.
    partners: Vec<Option<usize>>,
    /// For each entry after, whether it has a partner.
    is_taken: Vec<bool>,
    paired: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Ties {
    /// Entries with the same key are paired in their order.
    InOrder,
    /// The key is only a clue, so it must single out one entry on each side.
    Unpaired,
}

impl<'a> Pairing<'a> {
    pub fn of(before: Option<&'a Document>, after: Option<&'a Document>) -> Self {
        let list = |side: Option<&'a Document>| side.map(|it| it.resources().collect::<Vec<_>>()).unwrap_or_default();
        let (old, new) = (list(before), list(after));
        let (partners, is_taken) = (vec![None; old.len()], vec![false; new.len()]);
        let mut pairing = Self { before: old, after: new, partners, is_taken, paired: 0 };
        if let Some((before, after)) = before.zip(after).filter(|(before, after)| before.shares_entries_with(after)) {
            for (old, id) in before.ids().iter().enumerate() {
                after.position(*id).into_iter().for_each(|new| pairing.join(old, new));
            }
        }
        pairing.by(Ties::InOrder, |it| Some((local_part(it.urn()), it.id(), it.is_live())));
        pairing.by(Ties::InOrder, |it| Some((local_part(it.urn()), it.id())));
        // The id comes before the URN, so that two resources that swap names are two renames.
        pairing.by(Ties::Unpaired, |it| Some((it.id()?, it.resource_type())));
        pairing.by(Ties::Unpaired, |it| Some((it.id()?, it.name())));
        pairing.by(Ties::InOrder, |it| Some((local_part(it.urn()), it.is_live())));
        pairing.by(Ties::Unpaired, |it| it.is_root().then_some(()));
        pairing.by_children();
        pairing.by(Ties::Unpaired, |it| it.id().is_none().then(|| (it.name(), it.resource_type())));
        pairing.by(Ties::Unpaired, |it| it.id().is_none().then(|| it.name()));
        pairing
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&'a Resource, &'a Resource)> {
        self.before.iter().zip(&self.partners).filter_map(|(old, new)| Some((*old, self.after[(*new)?])))
    }

    pub fn only_before(&self) -> impl Iterator<Item = &'a Resource> {
        self.free_before().map(|(_, resource)| resource)
    }

    pub fn only_after(&self) -> impl Iterator<Item = &'a Resource> {
        self.free_after().map(|(_, resource)| resource)
    }

    /// The pairs that are not in the longest run that keeps its order.
    pub fn out_of_order(&self) -> usize {
        let mut run: Vec<usize> = Vec::with_capacity(self.paired);
        for place in self.partners.iter().flatten().copied() {
            if run.last().is_none_or(|last| *last < place) {
                run.push(place);
            } else {
                let length = run.partition_point(|end| *end < place);
                run[length] = place;
            }
        }
        self.paired - run.len()
    }

    fn free_before(&self) -> impl Iterator<Item = (usize, &'a Resource)> {
        self.before.iter().copied().enumerate().filter(|(place, _)| self.partners[*place].is_none())
    }

    fn free_after(&self) -> impl Iterator<Item = (usize, &'a Resource)> {
        self.after.iter().copied().enumerate().filter(|(place, _)| !self.is_taken[*place])
    }

    fn is_complete(&self) -> bool {
        self.paired == self.before.len().min(self.after.len())
    }

    fn join(&mut self, old: usize, new: usize) {
        (self.partners[old], self.is_taken[new]) = (Some(new), true);
        self.paired += 1;
    }

    fn by<K: Hash + Eq>(&mut self, ties: Ties, key: impl Fn(&'a Resource) -> Option<K>) {
        if self.is_complete() {
            return;
        }
        let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
        for (place, key) in self.free_before().filter_map(|(place, resource)| Some((place, key(resource)?))) {
            groups.entry(key).or_default()[0].push(place);
        }
        for (place, key) in self.free_after().filter_map(|(place, resource)| Some((place, key(resource)?))) {
            groups.entry(key).and_modify(|[_, new]| new.push(place));
        }
        for [old, new] in groups.into_values() {
            if ties == Ties::InOrder || (old.len(), new.len()) == (1, 1) {
                old.into_iter().zip(new).for_each(|(old, new)| self.join(old, new));
            }
        }
    }

    /// A component has no id, but its children tell where it went. Going backwards reaches children before parents.
    fn by_children(&mut self) {
        if self.is_complete() {
            return;
        }
        let component =
            |(place, resource): (usize, &'a Resource)| resource.id().is_none().then_some((resource.urn(), place));
        let old_components: HashMap<_, _> = self.free_before().filter_map(component).collect();
        let new_components: HashMap<_, _> = self.free_after().filter_map(component).collect();
        for child in (0..self.before.len()).rev() {
            let old = self.before[child].parent().and_then(|parent| old_components.get(parent));
            let new = self.partners[child].and_then(|child| new_components.get(self.after[child].parent()?));
            if let Some((&old, &new)) = old.zip(new)
                && self.partners[old].is_none()
                && !self.is_taken[new]
                && (self.before[old].resource_type() == self.after[new].resource_type()
                    || self.before[old].name() == self.after[new].name())
            {
                self.join(old, new);
            }
        }
    }
}
