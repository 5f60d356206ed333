//! The journal: a record of each transaction, and the files that it replaced. It lives in `.pulumi/suture/`, which Pulumi
//! ignores.

mod archive;
mod format1;
mod kept;
mod original;
mod patch;
mod rebuild;
mod reseal;
mod shelf;
mod unfinished;

use std::sync::Arc;

pub(crate) use archive::{Archive, CopyOf, Reading, Side, Status};
pub(super) use format1::Format1;
pub(super) use original::Original;
pub(super) use patch::Patch;
pub(super) use reseal::Sealer;
pub use shelf::KEPT_RECORDS;
pub(crate) use shelf::Shelf;
pub use unfinished::Unfinished;

use super::{Record, RecordId, TransactionError};
use crate::base::parallel::join_if;
use crate::store::Stack;

/// The closed transactions that locked one stack.
#[derive(Debug, Default)]
pub struct Journal {
    /// Newest first.
    pub(crate) entries: Vec<Entry>,
    /// Why records that may concern the stack were passed over.
    pub(crate) unreadable: Vec<TransactionError>,
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub record: Arc<Record>,
    pub status: Status,
    pub archive: Arc<dyn Archive>,
}

impl Journal {
    /// Reads the stack's records, and none of the copies that they keep.
    pub(crate) fn of(stack: &Stack) -> Result<Self, TransactionError> {
        Self::merged(stack, || Arc::new(Shelf::list(stack)?).journal(|_| true), |_| true)
    }

    /// Those that `is_wanted` accepts, from a shelf that is listed already.
    pub(crate) fn on(
        shelf: &Arc<Shelf>,
        is_wanted: impl Fn(&RecordId) -> bool + Sync,
    ) -> Result<Self, TransactionError> {
        Self::merged(shelf.stack(), || shelf.journal(&is_wanted), &is_wanted)
    }

    /// The finished transactions, newest first.
    pub(crate) fn done(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().filter(|entry| entry.status == Status::Done).map(|entry| &*entry.record)
    }

    /// Records of format 1 have no number. While a team has both releases, they come between those that have one.
    fn merged(
        stack: &Stack,
        numbered: impl FnOnce() -> Result<Self, TransactionError>,
        is_wanted: impl Fn(&RecordId) -> bool + Send + Sync,
    ) -> Result<Self, TransactionError> {
        let earlier = || Format1::of(stack.backend()).journal(stack.id(), is_wanted);
        let (numbered, earlier) = join_if(stack.storage().is_remote(), numbered, earlier);
        let (mut journal, earlier) = (numbered?, earlier?);
        journal.unreadable.extend(earlier.unreadable);

        let follows = |later: &Record, earlier: &Record| {
            let hashes = |record: &Record| record.checkpoint_of(stack.id()).map(|(_, file)| (file.before, file.after));
            hashes(later).zip(hashes(earlier)).is_some_and(|((before, _), (_, after))| before == after)
        };
        let is_newer = |one: &Record, other: &Record| match (follows(one, other), follows(other, one)) {
            (true, false) => true,
            (false, true) => false,
            _ => one.time > other.time,
        };
        let mut earlier = earlier.entries.into_iter().peekable();
        for entry in std::mem::take(&mut journal.entries) {
            journal.entries.extend(std::iter::from_fn(|| earlier.next_if(|it| is_newer(&it.record, &entry.record))));
            journal.entries.push(entry);
        }
        journal.entries.extend(earlier);
        Ok(journal)
    }

    /// Adds what reading a record gave. One that is gone was pruned meanwhile.
    fn add(
        &mut self,
        read: Result<Option<Record>, TransactionError>,
        status: Status,
        archive: Arc<dyn Archive>,
    ) -> Result<(), TransactionError> {
        match read {
            Ok(record) => self.entries.extend(record.map(|it| Entry { record: Arc::new(it), status, archive })),
            Err(error @ TransactionError::Journal { .. }) => self.unreadable.push(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
