//! Finishes, drops or rolls back one unfinished transaction, whose stacks are all locked.

use std::sync::Arc;

use bytes::Bytes;

use super::Outcome;
use crate::Digest;
use crate::base::names::StackId;
use crate::storage::{Object, Precondition, StorageError};
use crate::store::Backend;
use crate::transaction::journal::{Archive, Reading, Status};
use crate::transaction::locks::Locks;
use crate::transaction::publish::{Opened, read_other};
use crate::transaction::{Conflict, FileChange, FileRef, Options, Record, TransactionError};

/// Which content a file has now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Old,
    New,
    Other,
}

struct Settling<'a> {
    opened: Opened,
    /// The archives whose copy of the record is still to be closed.
    open: Vec<Arc<dyn Archive>>,
    /// In step with the record's files, as is `states`.
    live: Vec<Option<Object>>,
    states: Vec<State>,
    locks: &'a Locks,
    options: &'a Options,
}

/// The index of a file, and what it is to hold.
type Step = (usize, Option<Vec<Bytes>>);

/// [`Outcome::Abandoned`] means that another stack's copy was abandoned, and that the caller is to follow.
pub(super) fn settle(
    record: Record,
    backends: Vec<Backend>,
    locks: &Locks,
    options: &Options,
) -> Result<Outcome, TransactionError> {
    let opened = Opened::new(record, backends, &[])?;
    let (id, mut open, mut is_done) = (opened.record.id.clone(), Vec::new(), false);
    for archive in &opened.archives {
        match archive.closed_as(&id)? {
            Some(Status::Abandoned) => return Ok(Outcome::Abandoned),
            Some(Status::Done) => is_done = true,
            None => open.extend(archive.storage().head(&archive.active_key(&id))?.map(|_| archive.clone())),
        }
    }
    let live: Vec<_> = opened
        .record
        .files
        .iter()
        .map(|file| live(&opened, file, options.limits.max_size))
        .collect::<Result<_, _>>()?;
    let states = opened.record.files.iter().zip(&live).map(|(file, live)| state(file, live.as_ref())).collect();
    let mut settling = Settling { opened, open, live, states, locks, options };
    if is_done {
        settling.close().map_err(|error| settling.unfinished(error))?;
        return Ok(Outcome::Finished);
    }

    let is_recorded = settling.open.len() == settling.opened.archives.len();
    let is_untouched = !settling.states.is_empty() && settling.files_in(State::Old).len() == settling.states.len();
    if is_untouched || (!is_recorded && settling.files_in(State::New).is_empty()) {
        settling.opened.discard(&settling.open)?;
        return Ok(Outcome::Dropped);
    }
    settling.opened.read_moves()?;
    if !settling.files_in(State::Other).is_empty() {
        return Err(settling.conflict(&settling.files_in(State::Other), false));
    }
    if options.roll_back { settling.roll_back() } else { settling.roll_forward() }
}

impl Settling<'_> {
    fn files_in(&self, state: State) -> Vec<usize> {
        (0..self.states.len()).filter(|index| self.states[*index] == state).collect()
    }

    /// Everything is read before anything is written.
    fn roll_forward(&self) -> Result<Outcome, TransactionError> {
        let (mut steps, mut lost): (Vec<Step>, _) = (Vec::new(), Vec::new());
        for index in self.files_in(State::Old) {
            let file = &self.opened.record.files[index];
            let Some(after) = file.after else {
                steps.push((index, None));
                continue;
            };
            let storage = self.opened.archive_of(index).storage();
            match storage.get_within(&self.opened.staged_key(index), self.options.limits.max_size)? {
                Some(staged) if Digest::of(&staged.bytes) == after => steps.push((index, Some(vec![staged.bytes]))),
                _ if file.before == file.after => {}
                // It was published, and then someone put the old content back.
                _ => lost.push(index),
            }
        }
        if !lost.is_empty() {
            return Err(self.conflict(&lost, true));
        }
        let finish = || {
            self.claim(&steps)?;
            for (index, content) in &steps {
                let staged = (content.as_deref(), &self.opened.staged_key(*index));
                self.opened.publish(*index, staged, &self.when(*index), self.locks)?;
            }
            self.opened.follow_up(self.options)?;
            Ok(self.finish(|_| true)?)
        };
        finish().map_err(|error: TransactionError| self.unfinished(error))?;
        Ok(Outcome::Finished)
    }

    /// Goes in the opposite order, so that here too a crash leaves a resource in two stacks rather than in none.
    fn roll_back(&self) -> Result<Outcome, TransactionError> {
        let (opened, mut steps): (_, Vec<Step>) = (&self.opened, Vec::new());
        for index in self.files_in(State::New).into_iter().rev() {
            let file = &opened.record.files[index];
            // A checkpoint in another compression that Pulumi passed over would come back as the newest.
            let is_checkpoint = matches!(&file.file, FileRef::Key(key) if StackId::of_checkpoint(key).is_some());
            if file.stack.is_none() && file.after.is_none() && is_checkpoint {
                continue;
            }
            let how = Reading {
                limit: self.options.limits.max_size,
                at_hand: file.after.zip(self.live[index].as_ref().map(|live| &live.bytes)),
                keys: opened.stacks.get(file.kept_by()).map(|stack| (&self.options.keyring, stack)),
            };
            steps.push((index, opened.before(index, how)?.map(|bytes| vec![bytes])));
        }
        let take_back = || {
            self.claim(&steps)?;
            for stack in &opened.stacks {
                stack.backend().store().retract_write(stack, opened.record.time, opened.record.id.as_str())?;
            }
            opened.move_files_back(self.options)?;
            for (index, content) in &steps {
                let archive = opened.archive_of(*index);
                let (storage, id) = (archive.storage(), &opened.record.id);
                let copy = archive.folder().join(format_args!("{id}.{index}.back"));
                if let Some(content) = content.as_deref().filter(|_| !storage.is_remote()) {
                    let like = archive.whole(id, *index).and_then(|whole| storage.path_of(&whole));
                    let like = like.or_else(|| storage.path_of(&self.live[*index].as_ref()?.metadata.key));
                    storage.put_copy(&copy, content, like.as_deref())?;
                }
                opened.publish(*index, (content.as_deref(), &copy), &self.when(*index), self.locks)?;
            }
            Ok(opened.discard(&self.open)?)
        };
        take_back().map_err(|error: TransactionError| self.unfinished(error))?;
        Ok(Outcome::RolledBack)
    }

    fn claim(&self, steps: &[Step]) -> Result<(), StorageError> {
        let stack_at = |index: usize| self.opened.stack_of(&self.opened.record.files[index]).cloned();
        let written = steps.iter().filter_map(|(index, _)| Some((stack_at(*index)?, self.when(*index))));
        self.locks.claim(&written.collect::<Vec<_>>(), &self.opened.record.operations)
    }

    /// For a transaction that was done but for the closing. A stack that was written since keeps its `.bak`.
    fn close(&self) -> Result<(), StorageError> {
        self.finish(|index| self.states[index] == State::New)
    }

    fn finish(&self, gets_bak: impl Fn(usize) -> bool) -> Result<(), StorageError> {
        let (opened, files) = (&self.opened, 0..self.states.len());
        let whole = |index| opened.archive_of(index).whole(&opened.record.id, index).filter(|_| gets_bak(index));
        opened.finish(&files.clone().map(whole).collect::<Vec<_>>(), &self.open)?;
        opened.tidy(files)
    }

    fn when(&self, index: usize) -> Precondition {
        let live = self.live[index].as_ref();
        live.map_or(Precondition::Absent, |live| Precondition::Unchanged(live.metadata.revision.clone()))
    }

    fn conflict(&self, strange: &[usize], can_roll_back: bool) -> TransactionError {
        let conflict = Conflict::describe(&self.opened, &self.live, strange, &self.options.limits);
        TransactionError::Conflict(Box::new(Conflict { can_roll_back, ..conflict }))
    }

    fn unfinished(&self, cause: impl Into<TransactionError>) -> TransactionError {
        TransactionError::Unfinished { id: self.opened.record.id.clone(), source: Box::new(cause.into()) }
    }
}

/// What Pulumi would read in the file's place, which for a checkpoint may be another variant by now.
fn live(opened: &Opened, file: &FileChange, limit: u64) -> Result<Option<Object>, StorageError> {
    match opened.stack_of(file) {
        Some(stack) => stack.read_live(limit),
        None => read_other(&opened.backends[file.backend], &file.file),
    }
}

fn state(file: &FileChange, live: Option<&Object>) -> State {
    let is_in_place = live.is_none_or(|live| !matches!(&file.file, FileRef::Key(key) if *key != live.metadata.key));
    match live.map(|live| Digest::of(&live.bytes)) {
        digest if is_in_place && digest == file.before => State::Old,
        digest if is_in_place && digest == file.after => State::New,
        _ => State::Other,
    }
}
