//! What a change by hand may have done unawares.

use std::collections::HashSet;

use crate::state::secrets::provider_of;
use crate::state::urn::Urn;
use crate::state::{Document, Field, Resource};
use crate::verify::{Anchor, Code, Finding, Scope, verify};

/// What the user should know of an edit, though none of it is an error.
#[derive(Default)]
#[non_exhaustive]
pub struct Consequences {
    /// What `verify` newly warns of.
    pub warnings: Vec<Finding>,
    /// The protected resources that are gone.
    pub removed_protected: Vec<Urn>,
    /// The state names another key, and no secret was encrypted again.
    pub changes_key: bool,
    /// The program must say the same, or the next update replaces the resource.
    pub changes_urns: bool,
}

impl Consequences {
    /// There are none if only values and options differ.
    pub fn of(before: &Document, after: &Document) -> Self {
        let is_same = |(old, new): (&Resource, &Resource)| !changes_structure(old, new);
        if before.ids() == after.ids()
            && before.frame().raw() == after.frame().raw()
            && before.resources().zip(after.resources()).all(is_same)
        {
            return Self::default();
        }
        let removed = before.entries().filter(|(id, it)| after.position(*id).is_none() && it.has(Field::Protect));
        Self {
            warnings: new_warnings(before, after),
            removed_protected: removed.map(|(_, resource)| resource.urn().clone()).collect(),
            changes_key: provider_of(before).is_ok_and(|old| old.is_some() && provider_of(after).ok() != Some(old)),
            changes_urns: !after.renames_since(before).is_empty(),
        }
    }
}

/// Whether more than values and options differ: something that ties resources together.
pub(crate) fn changes_structure(old: &Resource, new: &Resource) -> bool {
    fn structure(record: &Resource) -> impl PartialEq {
        let mentions: Vec<_> = record.references().iter().map(|reference| (reference.site, &reference.urn)).collect();
        (record.urn(), record.resource_type(), record.id(), record.is_live(), mentions)
    }
    !old.is_identical(new) && structure(old) != structure(new)
}

pub(crate) fn new_warnings(before: &Document, after: &Document) -> Vec<Finding> {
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
    found
}
