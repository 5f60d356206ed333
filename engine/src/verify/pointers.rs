//! Turns the places of findings into JSON pointers. They are found together, so that no text is read again for each.

use std::cell::LazyCell;

use jsonptr::PointerBuf;

use super::{Anchor, Finding};
use crate::state::Document;

/// `findings` are in the order of the file within each severity.
pub(super) fn fill_in(document: &Document, findings: &mut [Finding]) {
    let resources = LazyCell::new(|| document.resources_pointer());
    let pending_records = LazyCell::new(|| {
        let records = document.pending_nodes().map(|operation| operation.field("resource").unwrap_or(operation));
        document.frame().pointers_to(&Vec::from_iter(records.map(|record| record.span().start)))
    });
    for neighbours in findings.chunk_by_mut(|a, b| (a.severity, a.anchor) == (b.severity, b.anchor)) {
        let (start, node) = match neighbours[0].anchor {
            Anchor::Frame => (PointerBuf::new(), document.frame()),
            Anchor::Entry(id) => {
                (resources.with_trailing_token(document.position(id).unwrap_or_default()), document[id].node())
            }
            Anchor::Pending(index) => {
                let Some(record) = &document.pending()[index].resource else { continue };
                (pending_records[index].clone(), record.node())
            }
        };
        let offsets: Vec<usize> = neighbours.iter().map(|finding| finding.offset).collect();
        for (finding, rest) in neighbours.iter_mut().zip(node.pointers_to(&offsets)) {
            finding.pointer = format!("{start}{rest}");
        }
    }
}
