//! The list of resources, in which each entry keeps its identity through edits.

mod order;

use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;

use self::order::Order;
use super::Resource;
use super::index::Label;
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

/// The list as it was loaded. The entry in slot N is `resources[N]`.
#[derive(Default)]
pub(super) struct Origin {
    pub source: ByteString,
    /// Between the brackets.
    pub inside: Span,
    pub resources: Vec<Resource>,
    pub labels: Vec<Label>,
}

impl Origin {
    fn span(&self, slot: usize) -> Option<Span> {
        let text = self.resources.get(slot)?.shared_text().as_bytes();
        let start = text.as_ptr().addr() - self.source.as_ptr().addr();
        Some(start..start + text.len())
    }
}

#[derive(Clone, Default)]
pub(super) struct Entries {
    pub origin: Arc<Origin>,
    /// What is new or was edited, so that a clone touches no other record. A removed entry keeps its slot, and its id
    /// can still be asked what it was.
    slots: Arc<Vec<Option<Resource>>>,
    order: Order,
}

impl Entries {
    pub fn new(origin: Origin) -> Self {
        let order = (0..).map(EntryId).take(origin.resources.len()).collect();
        Self { origin: Arc::new(origin), slots: Arc::default(), order: Order::new(order) }
    }

    pub fn order(&self) -> &[EntryId] {
        self.order.as_slice()
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// Unlike a search of [`Entries::order`], this stays cheap between removals if the entry comes early.
    pub fn first(&self, is_wanted: impl Fn(&Resource) -> bool) -> Option<EntryId> {
        self.order.iter().find(|id| is_wanted(self.get(*id)))
    }

    #[inline]
    pub fn get(&self, id: EntryId) -> &Resource {
        self.edited(id).unwrap_or_else(|| &self.origin.resources[id.slot()])
    }

    #[inline]
    pub fn label(&self, id: EntryId) -> Label {
        self.edited(id).map_or_else(|| self.origin.labels[id.slot()], Label::of)
    }

    #[inline]
    fn edited(&self, id: EntryId) -> Option<&Resource> {
        self.slots.get(id.slot())?.as_ref()
    }

    fn slot_count(&self) -> usize {
        self.slots.len().max(self.origin.resources.len())
    }

    fn slots_mut(&mut self) -> &mut Vec<Option<Resource>> {
        let count = self.slot_count();
        let slots = Arc::make_mut(&mut self.slots);
        slots.resize(count, None);
        slots
    }

    pub fn position(&self, id: EntryId) -> Option<usize> {
        self.order.position(id)
    }

    pub fn replace(&mut self, id: EntryId, resource: Resource) {
        self.slots_mut()[id.slot()] = Some(resource);
    }

    pub fn insert(&mut self, position: usize, resource: Resource) -> EntryId {
        let id = EntryId(self.slot_count() as u32);
        self.slots_mut().push(Some(resource));
        self.order.insert(position, id);
        id
    }

    pub fn remove(&mut self, removed: &[EntryId]) {
        self.order.remove(removed);
    }

    /// Panics unless `order` has exactly the present entries, since anything else would lose or double a resource.
    pub fn reorder(&mut self, order: Vec<EntryId>) {
        let (mut old, mut new) = (self.order().to_vec(), order.clone());
        old.sort_unstable();
        new.sort_unstable();
        assert!(old == new, "a new order must have the same entries");
        self.order = Order::new(order);
    }

    /// Where an entry is in the loaded text, unless it is new or was edited.
    pub fn source_span(&self, id: EntryId) -> Option<Span> {
        let span = self.origin.span(id.slot())?;
        let is_loaded = |edited: &Resource| std::ptr::eq(&self.origin.source[span.clone()], edited.text());
        self.edited(id).is_none_or(is_loaded).then_some(span)
    }

    /// Appends what goes between the list's brackets. Runs of untouched entries stay one piece of the loaded text.
    /// `gaps` is the white space before, between and after entries, for where the loaded list shows none.
    pub fn write(&self, gaps: [String; 3], pieces: &mut Vec<Bytes>) {
        let origin @ Origin { source, inside, resources, .. } = &*self.origin;
        let mut output = Output { source, pieces, run: 0..0 };
        let [lead, between, trail] = gaps.map(|gap| Piece::New(gap.into()));
        let gap_before =
            |slot: usize| Some(Piece::Loaded(origin.span(slot.checked_sub(1)?)?.end..origin.span(slot)?.start));
        let between = gap_before(1).unwrap_or(between);

        let continues = |a: &EntryId, b: &EntryId| a.0 + 1 == b.0 && self.edited(*a).or(self.edited(*b)).is_none();
        for (count, run) in self.order().chunk_by(continues).enumerate() {
            let (first, last) = (run[0], run[run.len() - 1]);
            output.push(match count {
                0 => origin.span(0).map_or(lead.clone(), |first| Piece::Loaded(inside.start..first.start)),
                _ => gap_before(first.slot()).unwrap_or_else(|| between.clone()),
            });
            output.push(match self.source_span(first).zip(self.source_span(last)) {
                Some((first, last)) => Piece::Loaded(first.start..last.end),
                None => Piece::New(self.get(first).shared_text().to_bytes()),
            });
        }
        if !self.order().is_empty() {
            let last = resources.len().checked_sub(1).and_then(|slot| origin.span(slot));
            output.push(last.map_or(trail, |last| Piece::Loaded(last.end..inside.end)));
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
