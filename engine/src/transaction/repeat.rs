//! Recognises a plan that is applied a second time.

use super::open::Slot;
use super::{Journal, Record, Status, Transaction, TransactionError};
use crate::Digest;

/// How many of the latest transactions over the same stacks are looked at. Each costs a request to a remote backend.
const RECORDS_SEARCHED: usize = 10;

impl Transaction {
    /// Notes in the journal that the edits so far are the plan with this hash.
    pub fn set_plan(&mut self, plan: Digest) {
        self.plan = Some(with_unchanged(plan, self.slots.iter().filter(|slot| !slot.is_changed())));
    }

    /// The transaction that applied this plan to the same stacks, if each of them is still as that one left it.
    pub fn applied_before(&self, plan: Digest) -> Result<Option<Record>, TransactionError> {
        let Some(first) = self.targets().find_map(|target| target.stack()) else { return Ok(None) };
        let journal = Journal::of(first.backend());
        let ids = journal.ids(Status::Done)?;
        let ids = ids.iter().filter(|id| id.stacks_hash() == self.id.stacks_hash()).take(RECORDS_SEARCHED);
        // A record that cannot be read is no proof, and no reason to refuse the plan.
        let mut records = ids.filter_map(|id| journal.record(Status::Done, id).ok()?);
        Ok(records.find(|record| record.plan.is_some() && self.is_result_of(record, plan)))
    }

    fn is_result_of(&self, record: &Record, plan: Digest) -> bool {
        // The same plan names the same stacks in the same order.
        let written = |index: usize| record.files.iter().filter(move |file| file.stack == Some(index));
        let result = |index| written(index).find_map(|file| file.after);
        let unchanged = self.slots.iter().enumerate().filter(|(index, _)| written(*index).next().is_none());
        record.plan == Some(with_unchanged(plan, unchanged.map(|(_, slot)| slot)))
            && (self.slots.iter().enumerate())
                .all(|(index, slot)| written(index).next().is_none() || result(index) == slot.loaded.digest())
    }
}

/// A record has no hash of a stack that was left as it was, so that goes into the plan's.
fn with_unchanged<'a>(plan: Digest, unchanged: impl Iterator<Item = &'a Slot>) -> Digest {
    let digests = unchanged.filter_map(|slot| slot.loaded.digest());
    Digest::of_pieces([plan].into_iter().chain(digests).map(String::from))
}
