//! One stack's folder in the journal, with its closed records and kept copies.
//!
//! A transaction keeps each file that it replaces whole, which is a link or a copy within the server, and also as a patch
//! of what replaces it. Once the next transaction has kept that, the whole copy goes. So a file depends only on those of
//! later transactions, and the oldest can always be pruned.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::archive::{owner_of, read_record};
use super::kept::{Content, Form, Kept, Owner};
use super::{Archive, CopyOf, Format1, Journal, Reading, Status, unfinished};
use crate::Digest;
use crate::state::LoadError;
use crate::storage::{ObjectKey, Storage, StorageError, together};
use crate::store::Stack;
use crate::transaction::{Record, RecordId, TransactionError};

/// How many finished transactions are kept for each stack.
pub const KEPT_RECORDS: usize = 50;

/// The folder as it was when it was listed.
#[derive(Debug)]
pub(crate) struct Shelf {
    stack: Stack,
    /// Newest first.
    records: Vec<Numbered>,
    /// The newest transaction's first.
    pub(super) kept: Vec<Kept>,
    /// Staged and temporary files.
    litter: Vec<ObjectKey>,
    /// The content that was last rebuilt. Versions are mostly read newest first, and each is a patch of the one before.
    pub(super) recent: Mutex<Option<(Content, Bytes)>>,
}

/// A closed record. Whoever closes one holds the stack's lock and gives it the next number, so no clock orders them.
#[derive(Debug)]
struct Numbered {
    number: u64,
    id: RecordId,
    status: Status,
}

impl Numbered {
    fn parse(name: &str) -> Option<Self> {
        let (number, rest) = name.strip_suffix(".json")?.split_once('-')?;
        let (id, status) = rest.strip_suffix(".abandoned").map_or((rest, Status::Done), |id| (id, Status::Abandoned));
        Some(Self { number: number.parse().ok()?, id: id.parse().ok()?, status })
    }
}

impl Shelf {
    pub fn list(stack: &Stack) -> Result<Self, StorageError> {
        let (mut records, mut kept, mut litter) = (Vec::new(), Vec::new(), Vec::new());
        for file in stack.storage().keys(&stack.journal_folder())? {
            records.extend(Numbered::parse(file.name()));
            kept.extend(Kept::parse(file.name()));
            litter.extend([".new", ".back", ".tmp"].iter().any(|end| file.name().ends_with(end)).then_some(file));
        }
        records.sort_by_key(|record| Reverse(record.number));
        kept.sort_by_cached_key(|file| records.iter().position(|record| record.id == file.owner.id));
        Ok(Self { stack: stack.clone(), records, kept, litter, recent: Mutex::default() })
    }

    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    pub(super) fn key(&self, file: &Kept) -> ObjectKey {
        self.folder().join(file)
    }

    pub(super) fn status_of(&self, id: &RecordId) -> Option<Status> {
        self.records.iter().find(|record| record.id == *id).map(|record| record.status)
    }

    fn next_number(&self) -> u64 {
        self.records.first().map_or(1, |last| last.number.saturating_add(1))
    }

    /// The records on this shelf that `is_wanted` accepts, without any of format 1.
    pub fn journal(self: &Arc<Self>, is_wanted: impl Fn(&RecordId) -> bool) -> Result<Journal, TransactionError> {
        let wanted: Vec<&Numbered> = self.records.iter().filter(|record| is_wanted(&record.id)).collect();
        let records = together(self.storage().is_remote(), &wanted, |Numbered { id, status, .. }| {
            Ok::<_, TransactionError>(read_record(self.storage(), &self.closed_key(id, *status), id, Record::FORMAT))
        })?;
        let mut journal = Journal::default();
        for (record, listed) in records.into_iter().zip(wanted) {
            journal.add(record, listed.status, self.clone())?;
        }
        Ok(journal)
    }

    /// Where a transaction is to keep the whole of one of its files.
    pub(in crate::transaction) fn whole_key(&self, id: &RecordId, file: usize, content: Digest) -> ObjectKey {
        self.key(&Kept { owner: Owner { id: id.clone(), file }, content: content.into(), form: Form::Whole })
    }

    /// Keeps the patch that makes a file's content `before` from its content `after`, with the access of `like`.
    pub(in crate::transaction) fn put_patch(
        &self,
        (id, file): (&RecordId, usize),
        (before, after): (Digest, Digest),
        patch: Bytes,
        like: Option<&Path>,
    ) -> Result<(), StorageError> {
        let (owner, form) = (Owner { id: id.clone(), file }, Form::Patch(after.into()));
        self.storage().put_copy(&self.key(&Kept { owner, content: before.into(), form }), &[patch], like)
    }

    /// Removes what is not needed now that `record`'s transaction is done, and has added the whole copies `added`. No
    /// other transaction may have been unfinished when the shelf was listed.
    pub(in crate::transaction) fn prune(&self, record: &Record, added: &[&ObjectKey]) -> Result<(), StorageError> {
        let done = self.records.iter().filter(|other| other.status == Status::Done && other.id != record.id);
        // Someone who is going back must not lose the far end of the way.
        let most = if record.undoes.is_some() { usize::MAX } else { KEPT_RECORDS - 1 };
        let surplus: Vec<&RecordId> = done.skip(most).map(|other| &other.id).collect();
        let mut unwanted: Vec<ObjectKey> = surplus.iter().map(|id| self.closed_key(id, Status::Done)).collect();
        unwanted.extend(self.litter.iter().cloned());

        let mut later: Vec<Content> = added.iter().filter_map(|key| Some(Kept::parse(key.name())?.content)).collect();
        for files in self.kept.chunk_by(|one, other| one.owner == other.owner) {
            let status = self.status_of(&files[0].owner.id);
            if status.is_none() || surplus.contains(&&files[0].owner.id) {
                unwanted.extend(files.iter().map(|file| self.key(file)));
            } else if status == Some(Status::Done) {
                let has_patch = |whole: &Kept| {
                    let mut patches = files.iter().filter(|it| it.content == whole.content && !it.is_sealed());
                    patches.any(|patch| patch.base().is_some_and(|base| later.contains(&base)))
                };
                unwanted
                    .extend(files.iter().filter(|it| it.form == Form::Whole && has_patch(it)).map(|it| self.key(it)));
                later.extend(files.iter().filter(|file| !file.is_sealed()).map(|file| file.content));
            }
        }
        together(self.storage().is_remote(), &unwanted, |file| self.storage().delete(file))?;
        // By now any older records of format 1 are surplus too. Those folders are shared, and so seldom looked at.
        let is_due = record.undoes.is_none() && self.next_number().is_multiple_of(KEPT_RECORDS as u64);
        if let Some(oldest) = self.records.last().filter(|_| is_due) {
            Format1::of(self.stack.backend()).prune(&self.stack, &oldest.id)?;
        }
        Ok(())
    }
}

impl Archive for Shelf {
    fn storage(&self) -> &dyn Storage {
        self.stack.storage()
    }

    fn folder(&self) -> ObjectKey {
        self.stack.journal_folder()
    }

    fn active_key(&self, id: &RecordId) -> ObjectKey {
        unfinished::key_of(self.stack.id(), id)
    }

    fn closed_key(&self, id: &RecordId, status: Status) -> ObjectKey {
        let closed = self.records.iter().find(|record| record.id == *id);
        let number = closed.map_or_else(|| self.next_number(), |record| record.number);
        let status = if status == Status::Abandoned { ".abandoned" } else { "" };
        self.folder().join(format_args!("{number:06}-{id}{status}.json"))
    }

    fn closed_as(&self, id: &RecordId) -> Result<Option<Status>, StorageError> {
        Ok(self.status_of(id))
    }

    fn whole(&self, id: &RecordId, file: usize) -> Option<ObjectKey> {
        let is_wanted = |it: &&Kept| it.form == Form::Whole && it.owner.id == *id && it.owner.file == file;
        self.kept.iter().find(is_wanted).map(|whole| self.key(whole))
    }

    fn has(&self, copy: &CopyOf) -> Result<bool, StorageError> {
        Ok(self.kept.iter().any(|it| it.owner.id == copy.id && it.content == copy.digest.into() && !it.is_sealed()))
    }

    fn read(&self, copy: &CopyOf, how: Reading<'_>) -> Result<Bytes, TransactionError> {
        if copy.was.is_some_and(|was| was.size > how.limit) {
            let target = format!("the journal's copy of {}", self.stack);
            return Err(TransactionError::Unreadable { target, error: LoadError::TooLarge(how.limit) });
        }
        self.rebuild(copy.digest.into(), how)
    }

    /// New content joins the kept copies. An old copy may still be a link to the live file, and needs bytes of its own.
    fn preserve(&self, file: &ObjectKey, bytes: Bytes) -> Result<(), StorageError> {
        let like = self.storage().path_of(file);
        let staged = file.name().strip_suffix(".new").and_then(|name| name.rsplit_once('.')?.1.parse().ok());
        let Some((index, id)) = staged.zip(owner_of(file).parse().ok()) else {
            return self.storage().put_copy(file, &[bytes], like.as_deref());
        };
        self.storage().put_copy(&self.whole_key(&id, index, Digest::of(&bytes)), &[bytes], like.as_deref())?;
        self.storage().delete(file)
    }
}
