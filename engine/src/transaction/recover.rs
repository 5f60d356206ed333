//! Deals with what a dead process left: its locks, and a transaction that it did not finish.

use jiff::Timestamp;

use super::locks::Locks;
use super::publish::{Opened, read_other};
use super::{Conflict, FileChange, FileRef, Journal, Notice, Options, Record, RecordId, Status, TransactionError};
use crate::Digest;
use crate::storage::{Object, Precondition};
use crate::store::{Backend, Stack};

/// What became of an unfinished transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Some of it had been published, and now all of it is.
    Finished,
    /// None of it had been published, and it is gone.
    Dropped,
    /// It was closed as it stood, on request.
    Abandoned,
}

/// Does only what every transaction does first. The observer hears what was found.
pub fn recover(stacks: &[Stack], options: &Options) -> Result<(), TransactionError> {
    lock_and_recover(stacks, &RecordId::new(Timestamp::now(), stacks), options).map(drop)
}

pub(super) fn lock_and_recover(wanted: &[Stack], id: &RecordId, options: &Options) -> Result<Locks, TransactionError> {
    let (mut stacks, mut locking) = (wanted.to_vec(), options.clone());
    loop {
        let mut locks = Locks::take(&stacks, id, &locking)?;
        let unfinished = unfinished(&stacks, options)?;
        let involved = unfinished.iter().flat_map(|left| left.opened.record.open_stacks(&left.opened.backends));
        let mut unlocked: Vec<Stack> = involved.filter(|stack| !locks.covers(stack)).collect();
        // A process that died before it wrote its record, or after it closed it, has left nothing but locks.
        for (stack, lock) in locks.left_elsewhere()? {
            unlocked.push(stack);
            locking.take_over.push(lock);
        }
        // Locks are only ever taken in order, so a wider set means starting again.
        if !unlocked.is_empty() {
            stacks.extend(unlocked);
            continue;
        }
        for left in unfinished {
            let outcome = left.settle(&mut locks, options)?;
            (options.observer)(Notice::Recovered { record: &left.opened.record, outcome });
        }
        locks.release_inherited()?;
        locks.release_except(wanted);
        return Ok(locks);
    }
}

struct Unfinished {
    opened: Opened,
    /// Its other backends are out of reach, and the user asked to close it anyway.
    is_cut_off: bool,
}

fn unfinished(stacks: &[Stack], options: &Options) -> Result<Vec<Unfinished>, TransactionError> {
    let backends = Backend::each_of(stacks);
    let mut found: Vec<Unfinished> = Vec::new();
    for home in &backends {
        for record in Journal::of(home).records(Status::Active)? {
            let record = record?;
            let is_ours =
                stacks.iter().any(|stack| stack.backend() == home && record.stack_index(stack.id()).is_some());
            if !is_ours || found.iter().any(|known| known.opened.record.id == record.id) {
                continue;
            }
            found.push(match record.open_backends(home, &backends, &options.environment) {
                Ok(backends) => Unfinished { opened: Opened { record, backends }, is_cut_off: false },
                Err(_) if options.abandon => Unfinished::cut_off(record, home),
                Err(error) => return Err(error),
            });
        }
    }
    Ok(found)
}

enum State {
    Old(Precondition),
    New,
    Other,
}

impl Unfinished {
    /// Keeps only the home backend's stacks to lock. The record itself is closed from its stored form.
    fn cut_off(mut record: Record, home: &Backend) -> Self {
        record.stacks.retain(|stack| stack.backend == record.home);
        Self { opened: Opened { backends: vec![home.clone(); record.backends.len()], record }, is_cut_off: true }
    }

    fn settle(&self, locks: &mut Locks, options: &Options) -> Result<Outcome, TransactionError> {
        let (opened, id) = (&self.opened, &self.opened.record.id);
        let mut progress = options.interrupt.defer()?;
        if self.is_cut_off {
            let journal = Journal::of(&opened.backends[0]);
            self.unlink_copies(|file| file.backend == opened.record.home)?;
            journal.record(Status::Active, id)?.map_or(Ok(()), |record| journal.close(&record, Status::Abandoned))?;
            return Ok(Outcome::Abandoned);
        }
        for (status, outcome) in [(Status::Done, Outcome::Finished), (Status::Abandoned, Outcome::Abandoned)] {
            for backend in &opened.backends {
                if Journal::of(backend).has(status, id)? {
                    return opened.close(status).map(|()| outcome);
                }
            }
        }

        let is_committed = Journal::of(&opened.backends[0]).has(Status::Active, id)?;
        let live = opened.record.files.iter().filter(|_| is_committed).map(|file| self.live(file));
        let live = live.collect::<Result<Vec<_>, _>>()?;
        let states: Vec<State> =
            opened.record.files.iter().zip(&live).map(|(file, live)| state(file, live.as_ref())).collect();
        let only_moves = is_committed && states.is_empty();
        if !only_moves && states.iter().all(|state| matches!(state, State::Old(_))) {
            return Ok(opened.discard().map(|()| Outcome::Dropped)?);
        }

        // Everything is compared and read before anything is written.
        let (mut remaining, mut strange) = (Vec::new(), Vec::new());
        for (index, (file, state)) in opened.record.files.iter().zip(states).enumerate() {
            let staged = |after| opened.journal_of(file).copy(&Journal::new_key(id, index), after);
            match state {
                State::New => {}
                State::Other => strange.push(index),
                State::Old(when) => match file.after.map(staged).transpose() {
                    Ok(content) => remaining.push((index, content.map(|bytes| vec![bytes]), when)),
                    // It was published, and then someone put the old content back.
                    Err(TransactionError::Journal { .. }) => strange.push(index),
                    Err(error) => return Err(error),
                },
            }
        }
        if !strange.is_empty() && options.abandon {
            self.unlink_copies(|_| true)?;
            return opened.close(Status::Abandoned).map(|()| Outcome::Abandoned);
        } else if !strange.is_empty() {
            return Err(TransactionError::Conflict(Box::new(Conflict::describe(
                opened,
                &live,
                &strange,
                &options.limits,
            ))));
        }

        locks.must_stay(&mut progress, true);
        let finish = || {
            let stack_at = |index: usize| opened.stack_of(&opened.record.files[index]);
            let written = remaining.iter().filter_map(|(index, _, when)| Some((stack_at(*index)?, when.clone())));
            locks.claim(&written.collect::<Vec<_>>(), &opened.record.operations)?;
            for (index, content, when) in &remaining {
                opened.publish(*index, content.as_deref(), when, locks)?;
            }
            for backend in &opened.backends {
                Journal::of(backend).remove_files(id, ".new")?;
            }
            opened.finish(options)
        };
        finish().map_err(|error| TransactionError::Unfinished { id: id.clone(), source: error.into() })?;
        locks.must_stay(&mut progress, false);
        Ok(Outcome::Finished)
    }

    /// What Pulumi would read in the file's place, which for a checkpoint may be another variant by now.
    fn live(&self, file: &FileChange) -> Result<Option<Object>, TransactionError> {
        let Some(stack) = self.opened.stack_of(file) else {
            return Ok(read_other(&self.opened.backends[file.backend], &file.file)?);
        };
        match stack.checkpoint()? {
            Some(live) => Ok(stack.read(&live.key)?),
            None => Ok(None),
        }
    }

    /// An old copy of a file that was never replaced is still a link to it. One that is kept needs bytes of its own.
    fn unlink_copies(&self, is_reachable: impl Fn(&FileChange) -> bool) -> Result<(), TransactionError> {
        let Opened { record, backends } = &self.opened;
        for (index, file) in record.files.iter().enumerate().filter(|(_, file)| is_reachable(file)) {
            let (storage, key) = (backends[file.backend].storage(), Journal::old_key(&record.id, index));
            storage.get(&key)?.map_or(Ok(()), |copy| storage.put(&key, &[copy.bytes], &Precondition::Always))?;
        }
        Ok(())
    }
}

fn state(file: &FileChange, live: Option<&Object>) -> State {
    let is_in_place = live.is_none_or(|live| !matches!(&file.file, FileRef::Key(key) if *key != live.metadata.key));
    match live.map(|live| Digest::of(&live.bytes)) {
        digest if is_in_place && digest == file.after => State::New,
        digest if is_in_place && digest == file.before => State::Old(
            live.map_or(Precondition::Absent, |live| Precondition::Unchanged(live.metadata.revision.clone())),
        ),
        _ => State::Other,
    }
}
