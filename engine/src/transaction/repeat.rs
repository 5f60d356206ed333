//! Recognises a plan that is applied a second time.

use std::cell::LazyCell;

use super::{Journal, Record, Transaction, TransactionError};
use crate::Digest;

impl Transaction {
    /// Notes in the journal that the edits so far are the plan with this hash.
    pub(crate) fn set_plan(&mut self, plan: Digest) {
        let unchanged = self.slots.iter().filter(|slot| !slot.is_changed());
        self.plan = Some(with_unchanged(plan, unchanged.filter_map(|slot| slot.loaded.digest())));
    }

    /// The transaction that applied this plan to the same stacks, if each of them is still as that one left it.
    pub(crate) fn applied_before(&self, plan: Digest) -> Result<Option<Record>, TransactionError> {
        let Some(first) = self.targets().find_map(|target| target.stack()) else { return Ok(None) };
        // A record that cannot be read is no proof, and no reason to refuse the plan.
        let journal = Journal::on(&self.shelf(first)?, |id| id.stacks_hash() == self.id.stacks_hash())?;
        let digests = LazyCell::new(|| self.slots.iter().map(|slot| slot.loaded.digest()).collect::<Vec<_>>());
        Ok(journal.done().find(|record| record.plan.is_some() && self.is_result_of(record, plan, &digests)).cloned())
    }

    fn is_result_of(&self, record: &Record, plan: Digest, digests: &[Option<Digest>]) -> bool {
        // The same plan names the same stacks in the same order.
        let written = |index: usize| record.files.iter().filter(move |file| file.stack == Some(index));
        let result = |index| written(index).find_map(|file| file.after);
        let unchanged = (0..self.slots.len()).filter(|index| written(*index).next().is_none());
        record.plan == Some(with_unchanged(plan, unchanged.filter_map(|index| digests[index])))
            && (0..self.slots.len()).all(|index| written(index).next().is_none() || result(index) == digests[index])
    }
}

/// A record has no hash of a stack that was left as it was, so that goes into the plan's.
fn with_unchanged(plan: Digest, digests: impl Iterator<Item = Digest>) -> Digest {
    Digest::of_pieces([plan].into_iter().chain(digests).map(String::from))
}
