//! The entries of every URN, for work that follows each edge once.

use std::num::NonZeroU32;

use foldhash::HashMap;

use crate::state::Document;
use crate::state::urn::Urn;

/// Entries are given by their positions, in the order of the file.
pub(crate) struct Copies<'a> {
    first: HashMap<&'a Urn, u32>,
    next: Vec<Option<NonZeroU32>>,
}

impl<'a> Copies<'a> {
    pub fn new(document: &'a Document) -> Self {
        let (mut first, mut next) = (HashMap::default(), vec![None; document.len()]);
        first.reserve(document.len());
        for (position, resource) in document.resources().enumerate().rev() {
            next[position] = first.insert(resource.urn(), position as u32).and_then(NonZeroU32::new);
        }
        Self { first, next }
    }

    pub(crate) fn of(&self, urn: &Urn) -> impl Iterator<Item = usize> + use<'_> {
        self.from(self.first.get(urn).copied())
    }

    /// Those of each URN that has several.
    pub(crate) fn shared(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let shared = self.first.iter().filter(|(urn, first)| self.next[**first as usize].is_some() && !urn.is_empty());
        shared.map(|(_, first)| self.from(Some(*first)))
    }

    fn from(&self, first: Option<u32>) -> impl Iterator<Item = usize> + use<'_> {
        std::iter::successors(first, |position| self.next[*position as usize].map(u32::from)).map(|it| it as usize)
    }
}
