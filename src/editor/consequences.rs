//! What a change by hand may have done unawares.

use suture_engine::checkpoint::{Document, Field, Resource};
use suture_engine::secrets::provider_of;
use suture_engine::verify::{Anchor, Code, Finding, Scope, verify};

use crate::write::Report;

/// If the structure changed, adds the warnings that `verify` would newly give, and those that no rule could.
pub fn warn_of_consequences(before: &Document, after: &Document, report: &mut Report) {
    // This keeps a plan of many `set`s from verifying the state once for each.
    if has_same_structure(before, after) {
        return;
    }
    let warnings = |document: &Document| -> Vec<Finding> {
        // The version and features follow when the change is verified.
        let counts = |finding: &Finding| !finding.is_error() && finding.code != Code::WrongFeatures;
        verify(document, &Scope::default()).into_iter().filter(counts).collect()
    };
    let cause =
        |finding: &Finding| (finding.code, Some(finding.anchor).filter(|anchor| matches!(anchor, Anchor::Entry(_))));
    let found = warnings(after);
    if !found.is_empty() {
        let known: std::collections::HashSet<_> = warnings(before).iter().map(cause).collect();
        found
            .iter()
            .filter(|finding| !known.contains(&cause(finding)))
            .for_each(|finding| report.warn(&finding.message));
    }

    for (_, resource) in before.entries().filter(|(id, _)| after.position(*id).is_none()) {
        if resource.has(Field::Protect) {
            report.warn(format!("this removes {}, which is protected", resource.name()));
        }
    }
    if provider_of(before).is_ok_and(|old| old.is_some() && provider_of(after).ok() != Some(old)) {
        report.warn("this changes the secrets provider, and no secret is encrypted again");
    }
    if !after.renames_since(before).is_empty() {
        report.hint("change the program to match the new URNs, or the next update replaces those resources");
    }
}

/// Whether at most values and options differ, and nothing that ties resources together.
fn has_same_structure(before: &Document, after: &Document) -> bool {
    fn structure(record: &Resource) -> impl PartialEq {
        let mentions: Vec<_> = record.references().iter().map(|reference| (reference.site, &reference.urn)).collect();
        (record.urn(), record.resource_type(), record.id(), record.is_live(), mentions)
    }
    let is_same = |(old, new): (&Resource, &Resource)| old.is_identical(new) || structure(old) == structure(new);
    before.ids() == after.ids()
        && before.frame().raw() == after.frame().raw()
        && before.resources().zip(after.resources()).all(is_same)
}
