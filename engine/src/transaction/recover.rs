//! Deals with what a dead process left: its locks, and a transaction that it did not finish.

mod settle;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::locks::Locks;
use super::{Notice, Options, Record, RecordId, TransactionError, Unfinished};
use crate::base::parallel::join_if;
use crate::store::{Backend, Stack};

/// What became of an unfinished transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Some of it had been published, and now all of it is.
    Finished,
    /// None of it had been published, and it is gone.
    Dropped,
    /// What had been published was taken back, on request, and it is gone.
    RolledBack,
    /// It was closed as it stood, on request.
    Abandoned,
}

/// Does only what every transaction does first. The observer hears what was found.
///
/// A transaction that cannot be settled does not hold up the others, and its stacks keep the locks that they had.
pub fn recover(stacks: &[Stack], options: &Options) -> Result<(), TransactionError> {
    lock_and_recover(stacks, &RecordId::new(Timestamp::now(), stacks), options, || ()).map(drop)
}

/// Deals with unfinished records that cannot be read and whose stacks nothing tells, so that no write meets them.
pub fn recover_strays(backend: &Backend, options: &Options) -> Result<(), TransactionError> {
    for copy in Unfinished::in_backend(backend)?.into_iter().filter(|copy| copy.stacks.is_empty()) {
        let left = Left::new(copy.id.clone(), vec![copy], std::slice::from_ref(backend), options);
        match left.record {
            Err(error) if !options.abandon => return Err(error),
            _ => Unfinished::abandon(&left.copies)?,
        }
        (options.observer)(Notice::Recovered { id: &left.id, operations: &[], outcome: Outcome::Abandoned });
    }
    Ok(())
}

/// Also returns what `read` gives under the locks, once nothing is left to recover.
pub(super) fn lock_and_recover<T: Send>(
    wanted: &[Stack],
    id: &RecordId,
    options: &Options,
    read: impl Fn() -> T + Sync,
) -> Result<(Locks, T), TransactionError> {
    let (mut stacks, mut locking, mut may_widen) = (wanted.to_vec(), options.clone(), true);
    loop {
        let mut locks = match Locks::take(&stacks, id, &locking) {
            // Another stack is out of our reach for good. Its own recovery will follow what we decide for ours.
            Err(TransactionError::Storage(_)) if options.abandon && stacks.len() > wanted.len() => {
                (stacks, may_widen) = (wanted.to_vec(), false);
                continue;
            }
            locks => locks?,
        };
        // There is seldom anything to recover, so over a network the reading does not wait to hear that.
        let backends = Backend::each_of(&stacks);
        let is_remote = Backend::any_is_remote(&backends);
        let (copies, early) = join_if(is_remote, || Unfinished::on(&stacks), || is_remote.then(&read));
        let mut by_id: BTreeMap<RecordId, Vec<Unfinished>> = BTreeMap::new();
        copies?.into_iter().for_each(|copy| by_id.entry(copy.id.clone()).or_default().push(copy));
        let unfinished: Vec<_> = by_id.into_iter().map(|(id, it)| Left::new(id, it, &backends, options)).collect();

        let mut unlocked: Vec<Stack> =
            unfinished.iter().flat_map(Left::stacks).filter(|it| !locks.covers(it)).collect();
        let is_cut_off = !unlocked.is_empty();
        // A process that died before it wrote its record, or after it closed it, has left nothing but locks.
        for (stack, lock) in locks.left_elsewhere()? {
            unlocked.push(stack);
            locking.take_over.push(lock);
        }
        // Locks are only ever taken in order, so a wider set means starting again.
        if may_widen && !unlocked.is_empty() {
            stacks.extend(unlocked);
            continue;
        }

        let early = early.filter(|_| unfinished.is_empty());
        let (mut unsettled, mut first_error) = (Vec::new(), None);
        for left in unfinished {
            let its_stacks = left.stacks();
            if let Err(error) = left.settle(is_cut_off, &locks, options) {
                unsettled.extend(its_stacks);
                first_error.get_or_insert(error);
            }
        }
        locks.release_inherited(&unsettled)?;
        first_error.map_or(Ok(()), Err)?;
        locks.release_except(wanted);
        return Ok((locks, early.unwrap_or_else(read)));
    }
}

/// An unfinished transaction.
struct Left {
    id: RecordId,
    /// The copies of its record that the locked stacks have.
    copies: Vec<Unfinished>,
    /// With its backends.
    record: Result<(Record, Vec<Backend>), TransactionError>,
}

impl Left {
    fn new(id: RecordId, copies: Vec<Unfinished>, open: &[Backend], options: &Options) -> Self {
        let readable = copies.iter().filter_map(|copy| Some((copy.record.as_ref().ok()?, &copy.backend)));
        let record = match readable.min_by_key(|(record, _)| record.moves_in_first) {
            Some((record, home)) => {
                record.open_backends(home, open, &options.environment).map(|backends| (record.clone(), backends))
            }
            None => {
                let problem = copies.iter().find_map(|copy| copy.record.as_ref().err()).map(ToString::to_string);
                Err(TransactionError::BadRecord { id: id.clone(), problem: problem.unwrap_or_default() })
            }
        };
        Self { id, copies, record }
    }

    fn stacks(&self) -> Vec<Stack> {
        match &self.record {
            Ok((record, backends)) => record.open_stacks(backends),
            Err(_) => self.copies.iter().flat_map(|copy| copy.stacks.iter().cloned()).collect(),
        }
    }

    fn settle(self, is_cut_off: bool, locks: &Locks, options: &Options) -> Result<(), TransactionError> {
        let operations = self.copies.iter().find_map(|copy| Some(&copy.record.as_ref().ok()?.operations[..]));
        let _deferred = options.interrupt.defer()?;
        let settled = self.record.and_then(|(record, backends)| match is_cut_off {
            true => Ok(Outcome::Abandoned),
            false => settle::settle(record, backends, locks, options),
        });
        let outcome = if options.abandon { settled.unwrap_or(Outcome::Abandoned) } else { settled? };
        if outcome == Outcome::Abandoned {
            Unfinished::abandon(&self.copies)?;
        }
        (options.observer)(Notice::Recovered { id: &self.id, operations: operations.unwrap_or_default(), outcome });
        Ok(())
    }
}
