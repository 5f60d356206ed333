//! Whether an edit made a state worse.

use foldhash::HashMap;

use super::{Anchor, Code, Finding, Scope, errors};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId};

/// Who suffers from an error, in terms that hold on both sides of an edit.
#[derive(PartialEq, Eq, Hash)]
enum Sufferer<'a> {
    Entry(EntryId),
    Urn(&'a Urn),
    Frame,
}

/// The errors of `after` that `before` did not have. An entry that was renamed or moved is still the same entry.
pub(crate) fn new_errors(before: Option<&Document>, after: &Document, scope: &Scope) -> Vec<Finding> {
    let mut found = errors(after, scope);
    let Some(before) = before.filter(|_| !found.is_empty()) else { return found };
    // While there is a cycle no order is valid, and breaking the cycle sorts the rest.
    if found.iter().any(|finding| finding.code == Code::Cycle) {
        found.retain(|finding| finding.code != Code::OutOfOrder);
    }
    let by_entry = after.shares_entries_with(before);

    let mut known: HashMap<(Code, Sufferer<'_>), usize> = HashMap::default();
    for finding in errors(before, scope) {
        // Breaking a cycle may leave its members out of order, which is better.
        let milder = (finding.code == Code::Cycle).then_some(Code::OutOfOrder);
        for code in milder.into_iter().chain([kind(finding.code)]) {
            for anchor in &finding.affected {
                *known.entry((code, sufferer(before, *anchor, by_entry))).or_default() += 1;
            }
        }
    }
    found.retain(|finding| {
        let mut is_new = false;
        for anchor in &finding.affected {
            match known.get_mut(&(kind(finding.code), sufferer(after, *anchor, by_entry))) {
                Some(count @ 1..) => *count -= 1,
                _ => is_new = true,
            }
        }
        is_new
    });
    found
}

/// A missing resource is reported as a parent only while some entry has it as one.
fn kind(code: Code) -> Code {
    if code == Code::MissingParent { Code::MissingDependency } else { code }
}

fn sufferer(document: &Document, anchor: Anchor, by_entry: bool) -> Sufferer<'_> {
    match anchor {
        Anchor::Entry(id) if by_entry => Sufferer::Entry(id),
        Anchor::Entry(id) => Sufferer::Urn(document[id].urn()),
        Anchor::Frame | Anchor::Pending(_) => Sufferer::Frame,
    }
}
