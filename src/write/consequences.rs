//! What `verify` would newly warn of after a change by hand.

use std::collections::HashSet;

use suture_engine::state::{Document, Resource};
use suture_engine::verify::{Anchor, Code, Finding, Scope, verify};

use crate::ui::hints::findings;

/// Whether more than values and options differ: something that ties resources together.
pub fn changes_structure(old: &Resource, new: &Resource) -> bool {
    fn structure(record: &Resource) -> impl PartialEq {
        let mentions: Vec<_> = record.references().iter().map(|reference| (reference.site, &reference.urn)).collect();
        (record.urn(), record.resource_type(), record.id(), record.is_live(), mentions)
    }
    !old.is_identical(new) && structure(old) != structure(new)
}

pub fn new_warnings(before: &Document, after: &Document) -> Vec<String> {
    let warnings = |document: &Document| -> Vec<Finding> {
        // The version and features follow when the change is verified.
        let counts = |finding: &Finding| !finding.is_error() && finding.code != Code::WrongFeatures;
        verify(document, &Scope::default()).into_iter().filter(counts).collect()
    };
    let cause =
        |finding: &Finding| (finding.code, Some(finding.anchor).filter(|anchor| matches!(anchor, Anchor::Entry(_))));
    let mut found = warnings(after);
    if !found.is_empty() {
        let known: HashSet<_> = warnings(before).iter().map(cause).collect();
        found.retain(|finding| !known.contains(&cause(finding)));
    }
    let mut messages: Vec<String> = found.iter().map(findings::message).collect();
    messages.dedup();
    messages
}
