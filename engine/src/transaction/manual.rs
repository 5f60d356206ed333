//! Locks that a person takes or removes, outside any transaction.

use jiff::Timestamp;

use super::locks::remove_dead;
use super::recover::lock_and_recover;
use super::{Options, RecordId, TransactionError, Unfinished};
use crate::base::names::StackId;
use crate::base::text::bullets;
use crate::storage::StorageError;
use crate::store::{Liveness, Lock, LockId, Stack};
use crate::{Diagnostic, ErrorKind, Remedy};

/// Why a stack was not locked or unlocked by hand.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LockError {
    #[error(transparent)]
    Apply(#[from] TransactionError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("{0} is in Pulumi Cloud, whose lock cannot outlast a command")]
    Hosted(StackId),
    #[error("{stack} is locked by a process that is still running:{}", bullets(.locks.iter()))]
    Alive { stack: StackId, locks: Vec<Lock> },
    /// `unproven` are the locks that recovery takes over only when told to.
    #[error("the transaction {id} is unfinished and may have left {stack} half-written; the lock keeps Pulumi off it")]
    Unfinished { stack: StackId, id: RecordId, unproven: Vec<LockId> },
}

impl Diagnostic for LockError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Apply(error) => error.kind(),
            Self::Storage(error) => error.kind(),
            Self::Alive { .. } => ErrorKind::TryAgain,
            Self::Hosted(_) | Self::Unfinished { .. } => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Apply(error) => error.remedies(),
            Self::Storage(error) => error.remedies(),
            Self::Hosted(_) => vec![Remedy::UsePlan],
            Self::Alive { .. } => {
                vec![Remedy::StopHolder]
            }
            Self::Unfinished { stack, unproven, .. } => {
                let locks = unproven.iter().map(LockId::to_string).collect();
                vec![Remedy::RecoverToUnlock { stack: stack.clone(), locks }, Remedy::UnlockAsItIs]
            }
        }
    }
}

/// Locks a stack until someone [releases](release) it. Only transactions that have the id among their
/// [`Options::shared_locks`] get past. Like a transaction, it first finishes what a dead process left.
pub fn hold(stack: &Stack, options: &Options) -> Result<LockId, LockError> {
    if !stack.backend().store().locks_out_pulumi() {
        return Err(LockError::Hosted(stack.id().clone()));
    }
    // Two people's locks on one stack would each keep the other's commands out.
    let options = Options { shared_locks: Vec::new(), ..options.clone() };
    let stacks = std::slice::from_ref(stack);
    Ok(lock_and_recover(stacks, &RecordId::new(Timestamp::now(), stacks), &options, || ())?.0.hand_over(stack)?)
}

/// Removes some of a stack's locks. Unless forced it removes none if a holder is alive, or if that would free a stack
/// that an unfinished transaction may have left half-written.
pub fn release(stack: &Stack, locks: &[Lock], force: bool) -> Result<(), LockError> {
    // A dead lock stays seized until it is gone, so that no recovery starts under it meanwhile.
    let holds = locks.iter().map(|lock| stack.seize_if_dead(lock)).collect::<Result<Vec<_>, _>>()?;
    if !force {
        let unproven = locks.iter().zip(&holds).filter(|(_, hold)| hold.is_none()).map(|(lock, _)| lock);
        check_release(stack, locks, &unproven.collect::<Vec<_>>())?;
    }
    for (lock, hold) in locks.iter().zip(holds) {
        if hold.is_some() { remove_dead(stack, lock) } else { stack.break_lock(lock) }?;
    }
    Ok(())
}

fn check_release(stack: &Stack, locks: &[Lock], unproven: &[&Lock]) -> Result<(), LockError> {
    let mut alive = Vec::new();
    for &lock in unproven {
        alive.extend((stack.liveness(lock)? == Liveness::Alive).then(|| lock.clone()));
    }
    if !alive.is_empty() {
        return Err(LockError::Alive { stack: stack.id().clone(), locks: alive });
    }
    let staying = stack.backend().store().locks(stack, locks)?;
    if locks.is_empty() || staying.iter().any(|lock| lock.transaction().is_some()) {
        return Ok(());
    }
    let Some(unfinished) = Unfinished::on(std::slice::from_ref(stack))?.pop() else { return Ok(()) };
    let unproven = unproven.iter().map(|lock| lock.id.clone()).collect();
    Err(LockError::Unfinished { stack: stack.id().clone(), id: unfinished.id, unproven })
}
