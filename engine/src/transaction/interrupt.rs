//! Stops transactions from another thread, such as one that waits for signals.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::TransactionError;
use crate::store::Lease;

/// Shared by transactions and whoever may stop them.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_requested: AtomicBool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The leases that a stop releases.
    pub leases: Vec<Arc<dyn Lease>>,
    pub has_written: bool,
}

/// How far a transaction had come when it was interrupted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    NothingWritten,
    /// A transaction had passed its commit point. It has now finished, or failed and said so.
    AfterCommit,
}

impl Interrupt {
    /// Waits for any transaction that has passed its commit point, and unlocks all others. None writes afterwards.
    pub fn stop(&self) -> Stopped {
        self.0.is_requested.store(true, Ordering::SeqCst);
        let mut progress = self.progress();
        for lease in progress.leases.drain(..) {
            // The process is about to end, and a lock that stays will be provably dead.
            let _ = lease.release();
        }
        if progress.has_written { Stopped::AfterCommit } else { Stopped::NothingWritten }
    }

    /// Whether the transaction has been told to stop.
    pub fn is_requested(&self) -> bool {
        self.0.is_requested.load(Ordering::SeqCst)
    }

    pub(super) fn check(&self) -> Result<(), TransactionError> {
        if self.is_requested() { Err(TransactionError::Interrupted) } else { Ok(()) }
    }

    /// Makes a stop wait while the result lives.
    pub(super) fn defer(&self) -> Result<MutexGuard<'_, Progress>, TransactionError> {
        let progress = self.progress();
        self.check().map(|()| progress)
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
