//! URNs that are live more than once.

use foldhash::HashSet;

use super::{Change, sufferers};
use crate::checkpoint::{Document, EntryId};
use crate::text::count;
use crate::verify::{Finding, Scope};

/// The live copies that a duplicate-URN finding is about, in the order of the file.
pub(super) fn live_copies(document: &Document, finding: &Finding) -> Vec<EntryId> {
    let mut copies: Vec<EntryId> = sufferers(finding).collect();
    copies.sort_unstable_by_key(|id| document.position(*id));
    copies
}

/// Removes each live copy that says exactly what an earlier one says.
pub(super) fn collapse(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let (mut removed, mut changes) = (Vec::new(), Vec::new());
    for finding in findings {
        let mut seen = HashSet::default();
        let mut repeats = live_copies(document, finding);
        repeats.retain(|id| !seen.insert(document[*id].to_value()));
        if !repeats.is_empty() {
            changes.push(Change::mending(finding, format!("remove {}", count(repeats.len(), "identical duplicate"))));
            removed.extend(repeats);
        }
    }
    document.remove(&removed);
    changes
}
