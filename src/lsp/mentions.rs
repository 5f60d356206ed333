//! Where URNs are in a text.

use suture_engine::json::Span;
use suture_engine::state::urn::{ProviderRef, Urn};
use suture_engine::state::{Document, EntryId, Field, Resource, Site};

use super::file::{Analysis, File};

/// A string that holds a URN.
pub struct Mention<'a> {
    pub span: Span,
    pub urn: Urn,
    /// The whole of a provider reference, which names one copy.
    pub provider: Option<&'a ProviderRef>,
    /// The entry whose own URN this is.
    pub declares: Option<EntryId>,
}

impl Mention<'_> {
    /// The entries that it names, the live one first.
    pub fn targets(&self, document: &Document) -> Vec<EntryId> {
        let mut copies = document.copies(&self.urn);
        let answers = |id: &EntryId| self.provider.is_none_or(|provider| document[*id].answers_to(provider));
        if copies.iter().any(answers) {
            copies.retain(answers);
        }
        copies.sort_by_key(|id| !document[*id].is_live());
        copies
    }
}

/// A document, and how far the offsets of its loaded text are from those of the file.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub document: &'a Document,
    pub shift: isize,
}

/// A record, with its entry unless it is pending, and its place in the file.
pub type Placed<'a> = (Option<EntryId>, &'a Resource, Span);

impl<'a> Source<'a> {
    pub fn of(file: &File, analysis: &'a Analysis) -> Self {
        Self { document: &analysis.own, shift: file.byte_order_mark() as isize - analysis.margins[0] as isize }
    }

    fn in_file(self, Span { start, end }: Span) -> Span {
        start.saturating_add_signed(self.shift)..end.saturating_add_signed(self.shift)
    }

    fn in_frame(self, span: Span) -> Span {
        let start = self.document.source_offset(span.start);
        self.in_file(start..start + span.len())
    }

    pub fn entry(self, id: EntryId) -> Option<Placed<'a>> {
        Some((Some(id), &self.document[id], self.in_file(self.document.source_span(id)?)))
    }

    pub fn records(self) -> impl Iterator<Item = Placed<'a>> {
        let pending = self.document.pending().iter().zip(self.document.pending_nodes());
        let pending = pending.filter_map(move |(operation, node)| {
            Some((None, operation.resource.as_ref()?, self.in_frame(node.field("resource")?.span())))
        });
        self.document.ids().iter().filter_map(move |id| self.entry(*id)).chain(pending)
    }

    fn in_snippets(self) -> impl Iterator<Item = Mention<'a>> {
        let mention = move |(node, urn): (suture_engine::json::Node<'_>, Urn)| Mention {
            span: self.in_frame(node.span()),
            urn,
            provider: None,
            declares: None,
        };
        self.document.snippet_references().map(mention)
    }

    pub fn mention_at(self, offset: usize) -> Option<Mention<'a>> {
        let record = self.records().find(|(_, _, span)| span.contains(&offset));
        record.into_iter().flat_map(mentions).chain(self.in_snippets()).find(|mention| mention.span.contains(&offset))
    }

    /// Every mention of `urn`, in the records that `is_wanted` lets through and in snippets.
    pub fn mentions_of(self, urn: &Urn, is_wanted: impl Fn(Option<EntryId>) -> bool) -> Vec<Mention<'a>> {
        let names =
            |record: &Resource| record.urn() == urn || record.references().iter().any(|other| other.urn == *urn);
        let records = self.records().filter(|(id, record, _)| is_wanted(*id) && names(record));
        let snippets = self.in_snippets().filter(|_| is_wanted(None));
        records.flat_map(mentions).chain(snippets).filter(|mention| mention.urn == *urn).collect()
    }
}

/// The string that holds a record's own URN.
pub fn declaration((_, record, place): &Placed<'_>) -> Option<Span> {
    let span = record.field(Field::Urn)?.span();
    Some(place.start + span.start..place.start + span.end)
}

fn mentions<'a>(placed: Placed<'a>) -> impl Iterator<Item = Mention<'a>> {
    let (declares, record, start) = (placed.0, placed.1, placed.2.start);
    let own = declaration(&placed).map(|span| Mention { span, urn: record.urn().clone(), provider: None, declares });
    own.into_iter().chain(record.references().iter().map(move |reference| Mention {
        span: start + reference.span().start..start + reference.span().end,
        urn: reference.urn.clone(),
        provider: record.provider().filter(|_| reference.site == Site::Provider),
        declares: None,
    }))
}
