//! What the cloud settles: pending operations, and entries without outputs.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::{Case, Mend, Unresolved, all_sufferers};
use crate::lookup::{self, Candidates, Inquiry, Question, Sighting, Verdict};
use crate::ops::pending::{self, Settled, with_object};
use crate::state::{Document, EntryId, Field, OperationKind, Resource};
use crate::verify::{Anchor, Code, Finding};

/// What to ask the cloud about every pending operation, and about the findings that a repair has left.
pub(crate) fn questions(document: &Document, left: &[Unresolved]) -> Vec<Question> {
    let candidates = LazyCell::new(|| Candidates::new(document));
    let operations = (0..document.pending().len()).filter_map(|index| about_operation(document, &candidates, index));
    let entries = left.iter().filter_map(|left| match (left.finding.code, left.finding.anchor) {
        (Code::MissingOutputs, Anchor::Entry(entry)) => Inquiry::about_entry(document, entry),
        _ => None,
    });
    operations.chain(entries).flat_map(|inquiry| inquiry.questions()).collect()
}

fn about_operation(document: &Document, candidates: &Candidates<'_>, index: usize) -> Option<Inquiry> {
    let operation = document.pending().get(index)?;
    let record = operation.resource.as_ref()?;
    let ids = match operation.kind {
        OperationKind::Creating => candidates.ids_for(record),
        OperationKind::Importing => {
            let given = record.field(Field::ImportId).and_then(|id| id.as_str());
            Vec::from_iter(record.id().or(given.as_deref()).map(str::to_owned))
        }
        _ => Vec::new(),
    };
    Inquiry::about_operation(document, index, &ids)
}

/// Weighs the cloud's answers about pending operations.
pub(super) struct Judge<'a> {
    document: &'a Document,
    case: &'a Case<'a>,
    candidates: Candidates<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(document: &'a Document, case: &'a Case<'a>) -> Self {
        Self { document, case, candidates: Candidates::new(document) }
    }

    pub fn verdict(&self, index: usize) -> Verdict {
        let sighting = self
            .case
            .options
            .cloud
            .as_ref()
            .and_then(|answers| Some(about_operation(self.document, &self.candidates, index)?.sighting(answers)));
        let last_success = self.case.options.past.last_success.as_ref();
        lookup::verdict(self.document, index, sighting.unwrap_or(Sighting::Unread), last_success)
    }
}

pub(super) fn settle(document: &mut Document, case: &Case<'_>, _: &[&Finding]) -> Vec<Mend> {
    let judge = Judge::new(document, case);
    let (mut settlements, mut reasons, mut adopted) = (Vec::new(), Vec::new(), HashSet::default());
    for (index, operation) in document.pending().iter().enumerate() {
        if let Verdict::Settled(settlement, reason) = judge.verdict(index) {
            // A second create of one URN is judged again once the first is live.
            let is_adoption = matches!(settlement, pending::Settlement::Adopt { .. });
            if !is_adoption || adopted.insert(operation.resource.as_ref().map(|record| record.urn().clone())) {
                settlements.push((index, settlement));
                reasons.push(reason);
            }
        }
    }
    // What cannot be settled so stays pending, and comes back as a choice.
    let settled = pending::settle(document, &settlements).unwrap_or_default();
    settled.into_iter().zip(reasons).map(|(settled, reason)| change(settled, &reason)).collect()
}

pub(super) fn change(settled: Settled, reason: &str) -> Mend {
    let caution = (!settled.warnings.is_empty()).then(|| settled.warnings.join("; "));
    Mend { caution, ..Mend::new(Code::PendingOperation, Some(&settled.urn), settled.action(), reason) }
}

/// The entry's object, if the cloud was asked and has it.
pub(super) fn read(document: &Document, case: &Case<'_>, entry: EntryId) -> Option<Resource> {
    let answers = case.options.cloud.as_ref()?;
    match Inquiry::about_entry(document, entry)?.sighting(answers) {
        Sighting::Found(mut objects) => objects.pop(),
        Sighting::Echoed(object) => Some(object),
        _ => None,
    }
}

pub(super) fn fill_outputs(document: &mut Document, case: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let mut changes = Vec::new();
    for entry in all_sufferers(document, findings) {
        let Some(object) = read(document, case, entry).filter(|object| object.has(Field::Outputs)) else { continue };
        let record = document[entry].clone();
        document.replace(entry, with_object(&record, &object, &record));
        let action = format!("give {} the inputs and outputs that it has in the cloud", record.name());
        changes.push(Mend::new(Code::MissingOutputs, Some(record.urn()), action, "it had no outputs"));
    }
    changes
}
