//! From a verified transaction to durable files: plan the record, stage, write the record, publish, finish.

mod keep;
mod local;
mod plan;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::interrupt::Progress;
use super::journal::{Archive, Shelf};
use super::locks::Locks;
use super::open::{OtherSlot, Slot};
use super::publish::{Opened, read_other};
use super::{RecordId, Transaction, TransactionError};
use crate::base::parallel::{join, join_if};
use crate::storage::{Metadata, ObjectKey, Precondition, StorageError, together};

/// Writes the transaction's stacks and other files through the journal.
pub(super) fn commit(transaction: &Transaction, locks: &mut Locks) -> Result<RecordId, TransactionError> {
    // The record tells what the old states held, which can be worked out while the new ones are compressed and written.
    let changed = transaction.slots.iter().filter(|slot| slot.is_changed());
    join(|| write(transaction, locks), || changed.for_each(|slot| _ = slot.loaded.health())).0
}

fn write(transaction: &Transaction, locks: &mut Locks) -> Result<RecordId, TransactionError> {
    let (opened, writes) = plan::plan(transaction)?;
    let mut commit = Commit { transaction, opened, writes, wholes: Vec::new(), recorded: Mutex::default() };
    let mut progress = transaction.options.interrupt.defer()?;
    // If the process dies from here on, its locks stay, and whoever takes them over finishes or clears what it left.
    locks.must_stay(&mut progress, true);
    let outcome = commit.run(locks, &mut progress);
    if !matches!(outcome, Err(TransactionError::Unfinished { .. })) {
        locks.must_stay(&mut progress, false);
    }
    outcome?;
    // The change is complete, and the next one removes whatever this one cannot.
    let progress = &mut *progress;
    let _ = join_if(commit.opened.is_remote(), || commit.tidy(), || locks.release(progress, &[]));
    Ok(commit.opened.record.id)
}

struct Commit<'a> {
    transaction: &'a Transaction,
    opened: Opened,
    /// One for each of the record's files, in the same order.
    writes: Vec<Write>,
    /// Likewise, the whole copies of their old content.
    wholes: Vec<Option<ObjectKey>>,
    /// The archives that a copy of the record may have reached.
    recorded: Mutex<Vec<Arc<dyn Archive>>>,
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
        self.check_writable()?;
        self.note_links();
        let originals: Vec<_> = (0..self.writes.len()).map(|index| self.original(index)).collect();
        let prepared = match self.opened.is_remote() {
            true => self.prepare_remotely(&originals, locks),
            false => self.prepare_locally(&originals, locks),
        };
        prepared.map_err(|error| self.give_up(error))?;
        for (index, write) in self.writes.iter().enumerate() {
            let staged = (write.after.as_deref(), &self.opened.staged_key(index));
            let outcome = self.opened.publish(index, staged, &write.when, locks);
            match outcome {
                Err(error) if index == 0 && has_changed_nothing(&error) => return Err(self.give_up(error)),
                _ => progress.has_written = true,
            }
            outcome.map_err(|error| self.unfinished(error))?;
        }
        progress.has_written = true;
        let finish = || {
            self.opened.follow_up(&self.transaction.options)?;
            self.opened.finish(&self.wholes, &self.opened.archives)
        };
        finish().map_err(|error| self.unfinished(error.into()))
    }

    /// Writing the new content is slow and so comes first, which leaves others the least time to change something
    /// between our checks and the commit point. It mostly waits for the disk, so the files are studied meanwhile.
    fn prepare_locally(&mut self, originals: &[Option<PathBuf>], locks: &Locks) -> Result<(), TransactionError> {
        let (staged, studies) = join(|| self.stage_new(originals), || self.study());
        staged?;
        self.note(&studies);
        self.claim(locks)?;
        self.expect(self.check_unchanged()?);
        self.wholes = self.keep_old(&studies, originals)?;
        locks.check()?;
        self.transaction.options.interrupt.check()?;
        Ok(self.write_record()?)
    }

    /// Over a network, one round trip writes everything and the next checks everything. The record may arrive first,
    /// because recovery drops one of which nothing is published.
    fn prepare_remotely(&mut self, originals: &[Option<PathBuf>], locks: &Locks) -> Result<(), TransactionError> {
        let studies = self.study();
        self.note(&studies);
        self.claim(locks)?;
        let (wholes, (staged, recorded)) =
            join(|| self.keep_old(&studies, originals), || join(|| self.stage_new(originals), || self.write_record()));
        // A copy fails if its file is gone, of which the checks give the better account.
        let (found, held) = join(|| self.check_unchanged(), || locks.check());
        self.expect(found?);
        held?;
        self.wholes = wholes?;
        staged.and(recorded)?;
        self.transaction.options.interrupt.check()
    }

    fn claim(&self, locks: &Locks) -> Result<(), StorageError> {
        let changed = self.transaction.slots.iter().filter(|slot| slot.is_changed()).map(|slot| &slot.loaded);
        let written = changed.filter_map(|read| Some((read.target().stack()?.clone(), precondition(read.metadata()))));
        locks.claim(&written.collect::<Vec<_>>(), &self.opened.record.operations)
    }

    /// Recovery never publishes the first file, since before that there is nothing to finish. A disk stages it all the
    /// same, in order to rename it.
    fn staged(&self) -> impl Iterator<Item = usize> {
        let is_needed = |index: &usize| *index > 0 || !self.opened.archive_of(0).storage().is_remote();
        (0..self.writes.len()).filter(|index| self.writes[*index].after.is_some()).filter(is_needed)
    }

    fn stage_new(&self, originals: &[Option<PathBuf>]) -> Result<(), StorageError> {
        let stage = |index: usize| {
            let (storage, content) = (self.opened.archive_of(index).storage(), self.writes[index].after.as_deref());
            storage.put_copy(&self.opened.staged_key(index), content.unwrap_or_default(), originals[index].as_deref())
        };
        together(self.opened.is_remote(), self.staged(), stage).map(drop)
    }

    /// Each stack gets a copy. A transaction counts only if all are there.
    fn write_record(&self) -> Result<(), StorageError> {
        let write = |(stack, archive): (usize, &Arc<dyn Archive>)| {
            let outcome = archive.open(&self.opened.record.copy_for(stack));
            if !matches!(outcome, Err(StorageError::Refused { .. })) {
                self.recorded.lock().unwrap_or_else(PoisonError::into_inner).push(archive.clone());
            }
            outcome
        };
        together(self.opened.is_remote(), self.opened.archives.iter().enumerate(), write).map(drop)
    }

    /// Takes back the record while nothing is published. If that fails too, recovery must decide.
    fn give_up(&self, cause: TransactionError) -> TransactionError {
        match self.opened.discard(&self.recorded.lock().unwrap_or_else(PoisonError::into_inner)) {
            Ok(()) => cause,
            Err(_) => self.unfinished(cause),
        }
    }

    fn unfinished(&self, cause: TransactionError) -> TransactionError {
        TransactionError::Unfinished { id: self.opened.record.id.clone(), source: cause.into() }
    }

    /// Refuses if anything changed since it was read. Returns each stack's checkpoint as it is now.
    fn check_unchanged(&self) -> Result<Vec<Option<Metadata>>, TransactionError> {
        let check_stack = |slot: &Slot| {
            let Some(stack) = slot.loaded.target().stack() else { return Ok(None) };
            let now = stack.checkpoint()?;
            let is_current = slot.loaded.is_current(now.as_ref(), |key| stack.read(key))?;
            if is_current { Ok(now) } else { Err(TransactionError::Changed(stack.to_string())) }
        };
        let check_other = |other: &OtherSlot| {
            let (backend, file) = (other.file.backend().unwrap_or(&self.opened.backends[0]), other.file.reference());
            let now = read_other(backend, &file)?.map(|object| object.metadata.revision);
            let is_current = now.as_ref() == other.before.as_ref().map(|object| &object.metadata.revision);
            if is_current { Ok(()) } else { Err(TransactionError::Changed(file.to_string())) }
        };
        let (is_remote, Transaction { slots, others, .. }) = (self.opened.is_remote(), self.transaction);
        let (stacks, others) =
            join_if(is_remote, || together(is_remote, slots, check_stack), || together(is_remote, others, check_other));
        stacks.and_then(|stacks| others.map(|_| stacks))
    }

    /// Each checkpoint is published only over the revision that was last seen.
    fn expect(&mut self, checkpoints: Vec<Option<Metadata>>) {
        for (file, write) in self.opened.record.files.iter().zip(&mut self.writes) {
            if let Some(stack) = file.stack {
                write.when = precondition(checkpoints[stack].as_ref());
            }
        }
    }

    fn tidy(&self) -> Result<(), StorageError> {
        let prune = |(stack, shelf): (usize, &Arc<Shelf>)| {
            let files = self.opened.record.files.iter().zip(&self.wholes);
            let added: Vec<_> = files.filter(|(file, _)| file.kept_by() == stack).flat_map(|(_, it)| it).collect();
            match self.transaction.purges.is_empty() {
                true => shelf.prune(&self.opened.record, &added),
                false => Shelf::list(shelf.stack())?.prune(&self.opened.record, &added),
            }
        };
        let (is_remote, shelves) = (self.opened.is_remote(), self.transaction.shelves.iter().enumerate());
        let (tidied, pruned) =
            join_if(is_remote, || self.opened.tidy(self.staged()), || together(is_remote, shelves, prune));
        pruned.and(tidied)
    }
}

/// Any other failure of a write leaves it open whether the write happened.
fn has_changed_nothing(error: &TransactionError) -> bool {
    matches!(error, TransactionError::Storage(StorageError::Changed { .. } | StorageError::Refused { .. }))
}
