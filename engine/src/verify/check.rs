//! What the rules share: the document, its entries by URN, and the findings so far.

use std::cell::OnceCell;
use std::hash::Hash;

use foldhash::HashMap;

use super::{Anchor, Code, Finding, Fix, Scope, Severity};
use crate::base::text::count;
use crate::state::graph::Copies;
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Field, Resource};

/// A byte in the frame or in one record.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub anchor: Anchor,
    pub offset: usize,
}

impl Place {
    pub fn in_frame(offset: usize) -> Self {
        Self { anchor: Anchor::Frame, offset }
    }

    pub fn in_entry(id: EntryId, offset: usize) -> Self {
        Self { anchor: Anchor::Entry(id), offset }
    }

    /// A field's value, or the whole record if it lacks the field.
    pub fn of_field(anchor: Anchor, resource: &Resource, field: Field) -> Self {
        Self { anchor, offset: resource.field(field).map_or(0, |value| value.span().start) }
    }
}

/// How much is reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    Errors,
    OneOutOfOrder,
}

pub(super) struct Check<'a> {
    pub document: &'a Document,
    pub scope: &'a Scope,
    pub extent: Extent,
    copies: OnceCell<Copies<'a>>,
    findings: Vec<Finding>,
}

impl<'a> Check<'a> {
    pub fn new(document: &'a Document, scope: &'a Scope, extent: Extent) -> Self {
        Self { document, scope, extent, copies: OnceCell::new(), findings: Vec::new() }
    }

    pub fn copies(&self, urn: &Urn) -> impl Iterator<Item = EntryId> + use<'_, 'a> {
        self.by_urn().of(urn).map(|position| self.document.ids()[position])
    }

    /// The copies of each URN that has several.
    pub fn shared_urns(&self) -> Vec<Vec<EntryId>> {
        self.by_urn().shared().map(|copies| copies.map(|position| self.document.ids()[position]).collect()).collect()
    }

    fn by_urn(&self) -> &Copies<'a> {
        self.copies.get_or_init(|| Copies::new(self.document))
    }

    /// The entries and the records of pending operations.
    pub fn records(&self) -> impl Iterator<Item = (Anchor, &'a Resource)> + use<'a> {
        let entries = self.document.entries().map(|(id, resource)| (Anchor::Entry(id), resource));
        let pending = self.document.pending().iter().enumerate();
        entries.chain(pending.filter_map(|(index, op)| Some((Anchor::Pending(index), op.resource.as_ref()?))))
    }

    pub fn with_warnings(&self) -> bool {
        self.extent != Extent::Errors
    }

    pub fn has_reported(&self, code: Code) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }

    /// `web` or `web and 2 other resources`.
    pub fn sufferers(&self, places: &[Place]) -> String {
        let anchors = affected(places);
        let Some(Anchor::Entry(first)) = anchors.first() else { return String::new() };
        match anchors.len() - 1 {
            0 => self.document[*first].name().to_owned(),
            others => format!("{} and {}", self.document[*first].name(), count(others, "other resource")),
        }
    }

    /// Opens the part at `anchor`, or the whole state if no URN finds that part.
    pub fn edit(&self, anchor: Anchor) -> Fix {
        match anchor {
            Anchor::Entry(id) if !self.document[id].urn().is_empty() => {
                Fix::Edit(Some(self.document[id].urn().clone()))
            }
            _ => Fix::Edit(None),
        }
    }

    pub fn report(&mut self, code: Code, place: Place, message: String, fix: Fix) {
        self.report_all(code, &[place], message, fix);
    }

    /// One finding, at the first of the `places` that show its cause.
    pub fn report_all(&mut self, code: Code, places: &[Place], message: String, fix: Fix) {
        let severity = code.severity();
        let Some(&Place { anchor, offset }) =
            places.first().filter(|_| self.with_warnings() || severity == Severity::Error)
        else {
            return;
        };
        let document = self.document;
        let resource = match anchor {
            Anchor::Frame => None,
            Anchor::Entry(id) => Some(&document[id]),
            Anchor::Pending(index) => document.pending()[index].resource.as_ref(),
        };
        let urn = resource.map(|resource| resource.urn().clone()).filter(|urn| !urn.is_empty());
        let affected = affected(places);
        self.findings.push(Finding {
            code,
            severity,
            urn,
            pointer: String::new(),
            message,
            fix,
            anchor,
            offset,
            affected,
        });
    }

    pub fn absorb(&mut self, other: Self) {
        self.findings.extend(other.findings);
    }

    /// The findings, in order.
    pub fn finish(mut self) -> Vec<Finding> {
        self.findings.sort_by_cached_key(|finding| {
            let part = match finding.anchor {
                Anchor::Frame => (0, None),
                Anchor::Entry(id) => (1, self.document.position(id)),
                Anchor::Pending(index) => (2, Some(index)),
            };
            (finding.severity, part, finding.offset)
        });
        super::pointers::fill_in(self.document, &mut self.findings);
        self.findings
    }
}

/// The distinct records among places that are in the order of the file.
pub(super) fn affected(places: &[Place]) -> Vec<Anchor> {
    let mut anchors: Vec<Anchor> = places.iter().map(|place| place.anchor).collect();
    anchors.dedup();
    anchors
}

/// Values gathered by cause, in the order in which the causes were first seen.
pub(super) struct Groups<K, V> {
    indexes: HashMap<K, usize>,
    groups: Vec<(K, Vec<V>)>,
}

impl<K: Clone + Eq + Hash, V> Groups<K, V> {
    pub fn new() -> Self {
        Self { indexes: HashMap::default(), groups: Vec::new() }
    }

    pub fn add(&mut self, cause: K, value: V) {
        let index = *self.indexes.entry(cause.clone()).or_insert(self.groups.len());
        if index == self.groups.len() {
            self.groups.push((cause, Vec::new()));
        }
        self.groups[index].1.push(value);
    }

    pub fn contains(&self, cause: &K) -> bool {
        self.indexes.contains_key(cause)
    }

    pub fn into_groups(self) -> Vec<(K, Vec<V>)> {
        self.groups
    }
}
