//! Locks a transaction's stacks: waits for others, and takes over from the dead.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::interrupt::Progress;
use super::journal::{Archive, Format1, Shelf};
use super::{Notice, Options, RecordId, TransactionError};
use crate::storage::{Hold, Precondition, StorageError, together};
use crate::store::{self, Backend, Claim, Holder, Lease, Lock, LockId, Stack};

/// Two racers can both give way. Then nobody holds the lock, so even a caller that will not wait tries again.
const RACES_TO_RETRY: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Our locks on some stacks. Dropping them unlocks, unless the stacks may be half-written.
pub(super) struct Locks {
    held: Vec<Held>,
    options: Options,
    /// Those of all the stacks, so that whoever finds one of our locks dead can find the rest.
    backends: Vec<Backend>,
    must_stay: bool,
}

struct Held {
    stack: Stack,
    lease: Arc<dyn Lease>,
    /// Dead holders' locks. They stay in place, held by us, until their transactions are dealt with.
    inherited: Vec<(Lock, Option<Hold>)>,
}

enum Attempt {
    Won(Held),
    Blocked(Vec<Lock>),
    LostRace(Vec<Lock>),
}

/// Paces the retries until a deadline.
pub(super) struct Patience {
    deadline: Option<Instant>,
    pause: Duration,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(timeout), pause: Duration::from_millis(10) }
    }

    pub fn is_over(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Sleeps for a random time, so that racers fall out of step.
    pub fn pause(&mut self) {
        std::thread::sleep(self.pause.mul_f64(0.25 + fastrand::f64()));
        self.pause = (self.pause * 3 / 2).min(LONGEST_PAUSE);
    }
}

impl Locks {
    /// Locks in name order, so that two transactions over the same stacks cannot wait for each other.
    pub fn take(stacks: &[Stack], transaction: &RecordId, options: &Options) -> Result<Self, TransactionError> {
        let mut stacks = stacks.to_vec();
        stacks.sort_by_cached_key(|stack| (stack.id().clone(), stack.backend().location().clone()));
        stacks.dedup();
        let take_over = with_siblings(&options.take_over, &stacks)?;
        let (own_options, backends) = (Options { take_over, ..options.clone() }, Backend::each_of(&stacks));
        let mut locks = Self { held: Vec::new(), options: own_options, backends, must_stay: false };
        let mut patience = Patience::new(options.lock_timeout);
        let mut shared_seen = Vec::new();
        for stack in stacks {
            let (mut races, mut has_told) = (0, false);
            let held = loop {
                let blockers = match locks.attempt(&stack, transaction, &mut shared_seen)? {
                    Attempt::Won(held) => break held,
                    Attempt::LostRace(_) if races < RACES_TO_RETRY => {
                        races += 1;
                        patience.pause();
                        continue;
                    }
                    Attempt::Blocked(blockers) | Attempt::LostRace(blockers) => blockers,
                };
                if patience.is_over() {
                    return Err(TransactionError::Locked { stack: stack.id().clone(), locks: blockers });
                }
                if !std::mem::replace(&mut has_told, true) {
                    (options.observer)(Notice::Waiting { stack: &stack, locks: &blockers });
                }
                patience.pause();
            };
            locks.held.push(held);
        }
        for id in options.shared_locks.iter().filter(|id| !shared_seen.contains(*id)) {
            (options.observer)(Notice::SharedLockMissing(id));
        }
        Ok(locks)
    }

    fn attempt(
        &self,
        stack: &Stack,
        transaction: &RecordId,
        shared_seen: &mut Vec<LockId>,
    ) -> Result<Attempt, TransactionError> {
        let options = &self.options;
        options.interrupt.check()?;
        let known = stack.locks()?;
        // Only a person's lock can be shared: a running transaction's never is.
        let is_shared = |lock: &Lock| options.shared_locks.contains(&lock.id) && lock.is_manual();
        let (shared, others): (Vec<Lock>, Vec<Lock>) = known.iter().cloned().partition(is_shared);
        shared_seen.extend(shared.into_iter().map(|lock| lock.id));

        let mut inherited = Vec::new();
        for lock in &others {
            match stack.seize_if_dead(lock)? {
                None if lock.shows_life() || !options.take_over.contains(&lock.id) => {
                    return Ok(Attempt::Blocked(others));
                }
                hold => inherited.push((lock.clone(), hold)),
            }
        }

        let mut holder = Holder::here(&options.environment, &options.reason);
        if let Some(mark) = &mut holder.suture {
            (mark.os_lock, mark.transaction) = (stack.storage().proves_death(), Some(transaction.to_string()));
            if self.backends.len() > 1 {
                mark.backends = self.backends.iter().map(|backend| backend.location().clone()).collect();
            }
        }
        let mut progress = options.interrupt.defer()?;
        match stack.backend().store().clone().lock(stack, &holder, &known)? {
            store::Attempt::Won(lease) => {
                progress.leases.push(lease.clone());
                Ok(Attempt::Won(Held { stack: stack.clone(), lease, inherited }))
            }
            store::Attempt::Lost(rivals) => Ok(Attempt::LostRace(rivals)),
        }
    }

    pub fn lease(&self, stack: &Stack) -> Result<&Arc<dyn Lease>, TransactionError> {
        let held = self.held.iter().find(|held| held.stack == *stack);
        held.map(|held| &held.lease).ok_or_else(|| TransactionError::NotLocked(stack.to_string()))
    }

    /// Makes the lock on `stack` a person's, which outlives this process.
    pub fn hand_over(mut self, stack: &Stack) -> Result<LockId, TransactionError> {
        let (lease, options) = (self.lease(stack)?.clone(), &self.options);
        let mut progress = options.interrupt.defer()?;
        lease.hand_over(&Holder::here(&options.environment, &options.reason))?;
        progress.leases.retain(|other| other.id() != lease.id());
        self.held.retain(|held| held.stack != *stack);
        Ok(lease.id().clone())
    }

    pub fn covers(&self, stack: &Stack) -> bool {
        self.held.iter().any(|held| held.stack == *stack)
    }

    /// The locks that the dead holders whom we took over from left on other stacks.
    pub fn left_elsewhere(&self) -> Result<Vec<(Stack, LockId)>, StorageError> {
        let (mut left, mut seen) = (Vec::new(), BTreeSet::new());
        for held in &self.held {
            let home = held.stack.backend();
            for mark in held.inherited.iter().filter_map(|(lock, _)| lock.mark()) {
                let Some(transaction) = mark.transaction.as_deref().filter(|id| seen.insert(*id)) else { continue };
                match locks_of(transaction, home) {
                    // A role that is limited to some stacks cannot look further.
                    Err(StorageError::Refused { .. }) => {}
                    found => left.extend(found?),
                }
                // A lock in a copy of a backend says nothing of those in the original's neighbours.
                if !mark.backends.contains(home.location()) {
                    continue;
                }
                for location in mark.backends.iter().filter(|location| *location != home.location()) {
                    let open = self.backends.iter().find(|backend| backend.location() == location).cloned();
                    // One that is out of reach keeps its lock until it is recovered itself.
                    if let Some(backend) = open.or_else(|| Backend::reopen(location, &self.options.environment).ok()) {
                        left.extend(locks_of(transaction, &backend).unwrap_or_default());
                    }
                }
            }
        }
        left.retain(|(stack, _)| !self.covers(stack));
        Ok(left)
    }

    /// [Claims](Lease::claim) the stacks that are about to be written, each with the revision that was read.
    pub fn claim(&self, written: &[(Stack, Precondition)], operations: &[String]) -> Result<(), StorageError> {
        let without_update_lease = self.options.without_update_lease;
        for held in &self.held {
            if let Some((_, expected)) = written.iter().find(|(stack, _)| *stack == held.stack) {
                held.lease.claim(&Claim { expected, operations, without_update_lease })?;
            }
        }
        Ok(())
    }

    /// `pulumi cancel` removes a lock without telling its holder.
    pub fn check(&self) -> Result<(), TransactionError> {
        let check = |held: &Held| match held.lease.is_held()? {
            true => Ok(()),
            false => Err(TransactionError::LockLost(held.stack.id().clone())),
        };
        together(Backend::any_is_remote(&self.backends), &self.held, check).map(drop)
    }

    /// While this is on, the locks outlive any error, panic or signal, and keep Pulumi off half-written stacks.
    pub fn must_stay(&mut self, progress: &mut Progress, must_stay: bool) {
        self.must_stay = must_stay;
        progress.leases.retain(|lease| self.held.iter().all(|held| held.lease.id() != lease.id()));
        if !must_stay {
            progress.leases.extend(self.held.iter().map(|held| held.lease.clone()));
        }
    }

    /// Removes the dead holders' locks from the stacks that are not in `kept`.
    pub fn release_inherited(&mut self, kept: &[Stack]) -> Result<(), TransactionError> {
        for Held { stack, inherited, .. } in self.held.iter_mut().filter(|held| !kept.contains(&held.stack)) {
            for (lock, _hold) in inherited.drain(..) {
                remove_dead(stack, &lock)?;
                (self.options.observer)(Notice::ReleasedDeadLock { stack, lock: &lock });
            }
        }
        Ok(())
    }

    /// Unlocks the stacks that are not in `kept`.
    pub fn release_except(&mut self, kept: &[Stack]) {
        let interrupt = self.options.interrupt.clone();
        self.release(&mut interrupt.progress(), kept);
    }

    /// As [`Locks::release_except`], for a caller that keeps signals waiting.
    pub fn release(&mut self, progress: &mut Progress, kept: &[Stack]) {
        let going: Vec<Held> = self.held.extract_if(.., |held| !kept.contains(&held.stack)).collect();
        progress.leases.retain(|lease| going.iter().all(|held| held.lease.id() != lease.id()));
        let Ok(_) = together(Backend::any_is_remote(&self.backends), going, |Held { stack, lease, .. }| {
            if let Err(error) = lease.release() {
                (self.options.observer)(Notice::UnlockFailed { stack: &stack, error: &error });
            }
            Ok::<_, Infallible>(())
        });
    }
}

fn locks_of(transaction: &str, backend: &Backend) -> Result<Vec<(Stack, LockId)>, StorageError> {
    let mut found = Vec::new();
    for stack in backend.locked_stacks()? {
        let own = stack.locks()?.into_iter().filter(|lock| lock.transaction() == Some(transaction));
        found.extend(own.map(|lock| (stack.clone(), lock.id)));
    }
    Ok(found)
}

/// The locks that the user vouches for, and those on other stacks that the same transactions took.
fn with_siblings(vouched: &[LockId], stacks: &[Stack]) -> Result<Vec<LockId>, StorageError> {
    let mut locks = Vec::new();
    for stack in stacks.iter().filter(|_| !vouched.is_empty()) {
        locks.extend(stack.locks()?);
    }
    let dead: Vec<&str> =
        locks.iter().filter(|lock| vouched.contains(&lock.id)).filter_map(Lock::transaction).collect();
    let siblings = locks.iter().filter(|lock| lock.transaction().is_some_and(|id| dead.contains(&id)));
    Ok(vouched.iter().chain(siblings.map(|lock| &lock.id)).cloned().collect())
}

/// Removes a dead holder's lock, and what it had staged for a record that it never wrote.
pub(super) fn remove_dead(stack: &Stack, lock: &Lock) -> Result<(), StorageError> {
    if let Some(id) = lock.transaction().and_then(|id| id.parse().ok()) {
        Shelf::list(stack)?.remove_orphans(&id)?;
        Format1::of(stack.backend()).remove_orphans(&id)?;
    }
    stack.break_lock(lock)
}

impl Drop for Locks {
    fn drop(&mut self) {
        if !self.must_stay {
            self.release_except(&[]);
        }
    }
}
