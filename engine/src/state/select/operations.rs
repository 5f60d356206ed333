//! Selectors among pending operations.

use super::{Filter, SelectError, Selector, select};
use crate::json::Style;
use crate::state::{Document, EntryId};

/// A state's pending operations, ready for many selections.
pub(crate) struct Operations {
    records: Document,
    /// For each record, its operation's index. The entries rise.
    indexes: Vec<(EntryId, usize)>,
}

impl Operations {
    pub(crate) fn of(document: &Document) -> Self {
        let (mut records, mut indexes) = (Document::empty_export(&Style::minified()), Vec::new());
        for (index, operation) in document.pending().iter().enumerate() {
            if let Some(record) = &operation.resource {
                indexes.push((records.push(record), index));
            }
        }
        Self { records, indexes }
    }

    /// The indexes of the operations that match, and whether a pattern found them.
    pub fn select(&self, selector: &Selector) -> Result<(Vec<usize>, bool), SelectError> {
        let matches = select(&self.records, Some(selector), &Filter::default())?;
        let place = |entry: &EntryId| self.indexes.binary_search_by_key(entry, |(entry, _)| *entry).ok();
        Ok((matches.entries.iter().filter_map(place).map(|at| self.indexes[at].1).collect(), matches.is_pattern))
    }
}
