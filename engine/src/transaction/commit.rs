//! From a verified transaction to durable files: plan the record, stage, write the record, publish, finish.

mod local;
mod plan;

use std::path::PathBuf;

use bytes::Bytes;

use super::interrupt::Progress;
use super::locks::Locks;
use super::publish::{Opened, read_other};
use super::{FileRef, Journal, RecordId, Transaction, TransactionError};
use crate::Digest;
use crate::storage::{Metadata, Precondition, StorageError};

/// Writes the transaction's stacks and other files through the journal.
pub(super) fn commit(transaction: &Transaction, locks: &mut Locks) -> Result<RecordId, TransactionError> {
    let (opened, writes) = plan::plan(transaction)?;
    let mut commit = Commit { transaction, opened, writes };
    let mut progress = transaction.options.interrupt.defer()?;
    // If the process dies from here on, its locks stay, and whoever takes them over finishes or clears what it left.
    locks.must_stay(&mut progress, true);
    let outcome = commit.run(locks, &mut progress);
    if !matches!(outcome, Err(TransactionError::Unfinished { .. })) {
        locks.must_stay(&mut progress, false);
    }
    outcome?;
    for backend in &commit.opened.backends {
        // The change is complete, and the next one prunes whatever this one cannot.
        let _ = Journal::of(backend).prune();
    }
    Ok(commit.opened.record.id)
}

struct Commit<'a> {
    transaction: &'a Transaction,
    opened: Opened,
    /// One for each of the record's files, in the same order.
    writes: Vec<Write>,
}

/// The content of one file before and after the transaction. `None` means that there is no such file.
struct Write {
    before: Option<Bytes>,
    after: Option<Vec<Bytes>>,
    when: Precondition,
}

fn precondition(file: Option<&Metadata>) -> Precondition {
    match file {
        Some(file) => Precondition::Unchanged(file.revision.clone()),
        None => Precondition::Absent,
    }
}

impl Commit<'_> {
    fn run(&mut self, locks: &Locks, progress: &mut Progress) -> Result<(), TransactionError> {
        if let Err(error) = self.stage(locks) {
            // Files that cannot be removed now have no record, so a later commit prunes them.
            let _ = self.opened.discard_files();
            return Err(error);
        }
        if let Err(error) = self.opened.write_record() {
            return Err(self.give_up(error.into()));
        }
        for (index, write) in self.writes.iter().enumerate() {
            let outcome = self.opened.publish(index, write.after.as_deref(), &write.when, locks);
            match outcome {
                Err(error) if index == 0 && has_changed_nothing(&error) => return Err(self.give_up(error)),
                _ => progress.has_written = true,
            }
            outcome.map_err(|error| self.unfinished(error))?;
        }
        progress.has_written = true;
        self.opened.finish(&self.transaction.options).map_err(|error| self.unfinished(error))
    }

    /// Takes back the record while nothing is published. If that fails too, recovery must decide.
    fn give_up(&self, cause: TransactionError) -> TransactionError {
        match self.opened.discard() {
            Ok(()) => cause,
            Err(_) => self.unfinished(cause),
        }
    }

    fn unfinished(&self, cause: TransactionError) -> TransactionError {
        TransactionError::Unfinished { id: self.opened.record.id.clone(), source: cause.into() }
    }

    /// Puts the new and the old content of every file into the journal. Writing the new is slow and so comes first,
    /// which leaves others the least time to change something between our checks and the commit point.
    fn stage(&mut self, locks: &Locks) -> Result<(), TransactionError> {
        self.check_writable()?;
        self.note_links()?;
        let originals: Vec<_> = (0..self.writes.len()).map(|index| self.original(index)).collect();
        // Writing mostly waits for the disk or the network, so the hashes are computed meanwhile.
        let (staged, digests) = crate::base::parallel::join(|| self.stage_new(&originals), || self.digests());
        staged?;
        for (file, (before, after)) in self.opened.record.files.iter_mut().zip(digests) {
            (file.before, file.after) = (before, after);
        }
        let changed = self.transaction.slots.iter().filter(|slot| slot.is_changed()).map(|slot| &slot.loaded);
        let written = changed.filter_map(|read| Some((read.target().stack()?.clone(), precondition(read.metadata()))));
        locks.claim(&written.collect::<Vec<_>>(), &self.opened.record.operations)?;
        self.check_unchanged()?;
        self.keep_old(&originals)?;
        locks.check()?;
        self.transaction.options.interrupt.check()
    }

    fn digests(&self) -> Vec<(Option<Digest>, Option<Digest>)> {
        let of = |write: &Write| match (&write.before, &write.after) {
            (Some(before), Some(after)) => {
                let (before, after) = Digest::of_versions(before, after);
                (Some(before), Some(after))
            }
            (before, after) => (before.as_deref().map(Digest::of), after.as_ref().map(Digest::of_pieces)),
        };
        self.writes.iter().map(of).collect()
    }

    fn stage_new(&self, originals: &[Option<PathBuf>]) -> Result<(), StorageError> {
        let Opened { record, backends } = &self.opened;
        for (index, file) in record.files.iter().enumerate() {
            if let Some(content) = &self.writes[index].after {
                let copy = Journal::new_key(&record.id, index);
                backends[file.backend].storage().put_copy(&copy, content, originals[index].as_deref())?;
            }
        }
        Ok(())
    }

    fn keep_old(&self, originals: &[Option<PathBuf>]) -> Result<(), TransactionError> {
        let Opened { record, backends } = &self.opened;
        for (index, file) in record.files.iter().enumerate() {
            let Some(bytes) = &self.writes[index].before else { continue };
            let (backend, copy) = (&backends[file.backend], Journal::old_key(&record.id, index));
            match &file.file {
                FileRef::Key(key) => {
                    backend.store().keep(key, bytes, &copy)?;
                    for purge in &self.transaction.purges {
                        purge.seal_copy(backend.storage(), &copy, &self.transaction.options)?;
                    }
                }
                FileRef::Settings(_) => {
                    backend.storage().put_copy(&copy, std::slice::from_ref(bytes), originals[index].as_deref())?;
                }
            }
        }
        Ok(())
    }

    /// Refuses if anything changed since it was read. Each checkpoint is then published only over the revision seen here.
    fn check_unchanged(&mut self) -> Result<(), TransactionError> {
        for (index, slot) in self.transaction.slots.iter().enumerate() {
            let Some(stack) = slot.loaded.target().stack() else { continue };
            let now = stack.checkpoint()?;
            if !slot.loaded.is_current(now.as_ref(), |key| stack.read(key))? {
                return Err(TransactionError::Changed(stack.to_string()));
            }
            if let Some(file) = self.opened.record.files.iter().position(|file| file.stack == Some(index)) {
                self.writes[file].when = precondition(now.as_ref());
            }
        }
        for other in &self.transaction.others {
            let (backend, file) = (other.file.backend().unwrap_or(&self.opened.backends[0]), other.file.reference());
            let now = read_other(backend, &file)?.map(|object| object.metadata.revision);
            if now.as_ref() != other.before.as_ref().map(|object| &object.metadata.revision) {
                return Err(TransactionError::Changed(file.to_string()));
            }
        }
        Ok(())
    }
}

/// Any other failure of a write leaves it open whether the write happened.
fn has_changed_nothing(error: &TransactionError) -> bool {
    matches!(error, TransactionError::Storage(StorageError::Changed { .. } | StorageError::Refused { .. }))
}
