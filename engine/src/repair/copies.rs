//! Entries that share a URN.

use foldhash::HashSet;

use super::{Case, Mend, sufferers};
use crate::base::text::count;
use crate::state::{Document, EntryId};
use crate::verify::Finding;

/// The live copies that a duplicate-URN finding is about, in the order of the file.
pub(super) fn live_copies(document: &Document, finding: &Finding) -> Vec<EntryId> {
    let mut copies: Vec<EntryId> = sufferers(finding).collect();
    copies.sort_unstable_by_key(|id| document.position(*id));
    copies
}

/// Removes each live copy that says exactly what an earlier one says.
pub(super) fn collapse(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let (mut removed, mut changes) = (Vec::new(), Vec::new());
    for finding in findings {
        let mut seen = HashSet::default();
        let mut repeats = live_copies(document, finding);
        repeats.retain(|id| !seen.insert(document[*id].to_value()));
        if !repeats.is_empty() {
            changes.push(Mend::mending(finding, format!("remove {}", count(repeats.len(), "identical duplicate"))));
            removed.extend(repeats);
        }
    }
    document.remove(&removed);
    changes
}

/// Forgets each old copy whose deletion would take the live copy's object with it.
pub(super) fn drop_shared(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let mut changes = Vec::new();
    for finding in findings {
        changes.push(Mend::mending(finding, "forget the old copy"));
    }
    document.remove(&findings.iter().flat_map(|finding| sufferers(finding)).collect::<Vec<_>>());
    changes
}
