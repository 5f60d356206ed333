//! The list of resources, in which each entry keeps its identity through edits.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use bytestring::ByteString;

use super::Resource;
use crate::json::Span;

/// One entry of a document's list. Unlike a URN it names exactly one copy, and it survives renames and reordering.
/// It means the same in a document and its clones, and nothing in any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(u32);

impl EntryId {
    fn slot(self) -> usize {
        self.0 as usize
    }
}

/// The list as it was loaded. The entry in slot N came from `spans[N]`.
#[derive(Default)]
pub(super) struct Origin {
    pub source: ByteString,
    /// Between the brackets.
    pub inside: Span,
    pub spans: Vec<Span>,
}

#[derive(Clone, Default)]
pub(super) struct Entries {
    pub origin: Arc<Origin>,
    /// A removed entry keeps its slot, so that its id can still be asked what it was.
    slots: Vec<Resource>,
    order: Vec<EntryId>,
    positions: OnceLock<Vec<Option<u32>>>,
}

impl Entries {
    pub fn new(origin: Origin, resources: Vec<Resource>) -> Self {
        let order = (0..).map(EntryId).take(resources.len()).collect();
        Self { origin: Arc::new(origin), slots: resources, order, positions: OnceLock::new() }
    }

    pub fn order(&self) -> &[EntryId] {
        &self.order
    }

    pub fn get(&self, id: EntryId) -> &Resource {
        &self.slots[id.slot()]
    }

    pub fn position(&self, id: EntryId) -> Option<usize> {
        let positions = self.positions.get_or_init(|| {
            let mut positions = vec![None; self.slots.len()];
            (0..).zip(&self.order).for_each(|(position, id)| positions[id.slot()] = Some(position));
            positions
        });
        positions.get(id.slot()).copied().flatten().map(|position| position as usize)
    }

    pub fn replace(&mut self, id: EntryId, resource: Resource) {
        self.slots[id.slot()] = resource;
    }

    pub fn insert(&mut self, position: usize, resource: Resource) -> EntryId {
        let id = EntryId(self.slots.len() as u32);
        self.slots.push(resource);
        match self.positions.get_mut() {
            Some(positions) if position == self.order.len() => positions.push(Some(position as u32)),
            _ => self.positions = OnceLock::new(),
        }
        self.order.insert(position, id);
        id
    }

    pub fn remove(&mut self, removed: &[EntryId]) {
        let mut is_removed = vec![false; self.slots.len()];
        removed.iter().for_each(|id| is_removed[id.slot()] = true);
        self.order.retain(|id| !is_removed[id.slot()]);
        self.positions = OnceLock::new();
    }

    /// Panics unless `order` has exactly the present entries, since anything else would lose or double a resource.
    pub fn reorder(&mut self, order: Vec<EntryId>) {
        let (mut old, mut new) = (self.order.clone(), order.clone());
        old.sort_unstable();
        new.sort_unstable();
        assert!(old == new, "a new order must have the same entries");
        self.order = order;
        self.positions = OnceLock::new();
    }

    /// Where an entry is in the loaded text, unless it is new or was edited.
    pub fn source_span(&self, id: EntryId) -> Option<Span> {
        let span = self.origin.spans.get(id.slot())?;
        std::ptr::eq(&self.origin.source.as_bytes()[span.clone()], self.get(id).shared_text().as_bytes())
            .then(|| span.clone())
    }

    /// Appends what goes between the list's brackets. Runs of untouched entries stay one piece of the loaded text.
    /// `gaps` is the white space before, between and after entries, for where the loaded list shows none.
    pub fn write(&self, gaps: [String; 3], pieces: &mut Vec<Bytes>) {
        let Origin { source, inside, spans } = &*self.origin;
        let mut output = Output { source, pieces, run: 0..0 };
        let [lead, between, trail] = gaps.map(|gap| Piece::New(gap.into()));
        let gap_before =
            |slot: usize| Some(Piece::Loaded(spans.get(slot.checked_sub(1)?)?.end..spans.get(slot)?.start));
        let between = gap_before(1).unwrap_or(between);

        for (position, id) in self.order.iter().enumerate() {
            output.push(match position {
                0 => spans.first().map_or(lead.clone(), |first| Piece::Loaded(inside.start..first.start)),
                _ => gap_before(id.slot()).unwrap_or_else(|| between.clone()),
            });
            let text = || Piece::New(self.get(*id).shared_text().to_bytes());
            output.push(self.source_span(*id).map_or_else(text, Piece::Loaded));
        }
        if !self.order.is_empty() {
            output.push(spans.last().map_or(trail, |last| Piece::Loaded(last.end..inside.end)));
        }
        output.end_run();
    }
}

#[derive(Clone)]
enum Piece {
    Loaded(Span),
    New(Bytes),
}

struct Output<'a> {
    source: &'a ByteString,
    pieces: &'a mut Vec<Bytes>,
    run: Span,
}

impl Output<'_> {
    fn push(&mut self, piece: Piece) {
        match piece {
            Piece::Loaded(span) if span.start == self.run.end => self.run.end = span.end,
            Piece::Loaded(span) => {
                self.end_run();
                self.run = span;
            }
            Piece::New(bytes) => {
                self.end_run();
                self.pieces.push(bytes);
            }
        }
    }

    fn end_run(&mut self) {
        let run = std::mem::take(&mut self.run);
        if !run.is_empty() {
            self.pieces.push(self.source.as_bytes().slice(run));
        }
    }
}
