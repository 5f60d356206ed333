//! What a caller decides about a transaction, and what it is told along the way.

use std::sync::Arc;
use std::time::Duration;

use super::{Interrupt, KeyUse, Outcome, RecordId};
use crate::Environment;
use crate::keys::Keyring;
use crate::state::Limits;
use crate::storage::StorageError;
use crate::store::{Lock, LockId, Stack};

/// What a transaction tells its observer on the way.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    Waiting {
        stack: &'a Stack,
        locks: &'a [Lock],
    },
    /// A transaction that a dead process left was dealt with.
    Recovered {
        id: &'a RecordId,
        /// Empty if its record cannot be read.
        operations: &'a [String],
        outcome: Outcome,
    },
    ReleasedDeadLock {
        stack: &'a Stack,
        lock: &'a Lock,
    },
    /// Progress in moving files, such as a stack's history.
    MovedFiles {
        done: usize,
        total: usize,
    },
    /// None of the stacks has this one of [`Options::shared_locks`], so nothing kept others out until now.
    SharedLockMissing(&'a LockId),
    /// The work is done, but a lock of ours is still there and keeps Pulumi out.
    UnlockFailed {
        stack: &'a Stack,
        error: &'a StorageError,
    },
}

/// How a transaction locks, recovers and gets keys.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// For opening the other backends of an unfinished transaction.
    pub environment: Environment,
    /// Take no lock and recover nothing. The transaction cannot be committed.
    pub dry_run: bool,
    pub lock_timeout: Duration,
    /// What the lock files say that we are doing.
    pub reason: String,
    /// Locks that the user holds and lets us work under.
    pub shared_locks: Vec<LockId>,
    /// Locks whose holders the user knows to be dead.
    pub take_over: Vec<LockId>,
    /// Close an unfinished transaction that cannot be finished, instead of refusing.
    pub abandon: bool,
    /// Take back what an unfinished transaction has written, instead of writing the rest.
    pub roll_back: bool,
    /// In Pulumi Cloud, import instead of writing under the update lease. A racing update can then be overwritten.
    pub without_update_lease: bool,
    pub limits: Limits,
    /// By default it cannot prompt, and finds passphrases in the environment.
    pub keyring: Keyring,
    pub key_use: KeyUse,
    pub interrupt: Interrupt,
    pub observer: Arc<dyn Fn(Notice<'_>) + Send + Sync>,
}

impl Options {
    /// The defaults: it writes, waits for no lock, and cannot prompt.
    pub fn new(environment: Environment) -> Self {
        Self {
            keyring: Keyring::new(environment.clone(), None),
            key_use: KeyUse::default(),
            environment,
            dry_run: false,
            lock_timeout: Duration::ZERO,
            reason: String::new(),
            shared_locks: Vec::new(),
            take_over: Vec::new(),
            abandon: false,
            roll_back: false,
            without_update_lease: false,
            limits: Limits::default(),
            interrupt: Interrupt::default(),
            observer: Arc::new(|_| {}),
        }
    }
}
