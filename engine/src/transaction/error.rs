//! Why a state could not be read or written.

use super::{Conflict, KeyError, RecordId};
use crate::base::names::StackId;
use crate::base::text::{bullets, count};
use crate::state::secrets::Unsealable;
use crate::state::{FormatError, LoadError};
use crate::storage::{Location, StorageError};
use crate::store::{BackendError, Lock, Runner};
use crate::verify::Finding;
use crate::{Diagnostic, ErrorKind, Remedy};

/// Why a transaction did not begin, verify or commit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransactionError {
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Backend(#[from] BackendError),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error("there is no stack {stack}{}", if *.has_backup { ", though a .bak of its checkpoint remains" } else { "" })]
    NoSuchStack { stack: StackId, has_backup: bool },
    #[error("there is no file {0}")]
    NoSuchFile(String),
    #[error("cannot read {target}: {error}")]
    Unreadable { target: String, error: LoadError },
    #[error("{0} is not part of this transaction")]
    NotLocked(String),
    #[error("{stack} is locked by {}:{}", count(.locks.len(), "other"), bullets(.locks.iter()))]
    Locked { stack: StackId, locks: Vec<Lock> },
    #[error("another suture is editing {0}")]
    FileBusy(String),
    #[error("our lock on {0} was removed or overwritten by someone else")]
    LockLost(StackId),
    #[error("{0} changed after it was read")]
    Changed(String),
    #[error("the change would give {target} {}:{}", count(.findings.len(), "new error"), bullets(.findings.iter().map(|f| &f.message)))]
    NewErrors { target: String, findings: Vec<Finding> },
    #[error(transparent)]
    Key(#[from] Box<KeyError>),
    #[error(transparent)]
    Unsealable(#[from] Box<Unsealable>),
    #[error("{stack} cannot have another key: {runner} opens it only with the passphrase that it keeps for that name")]
    FixedKey { stack: StackId, runner: Runner },
    #[error("interrupted")]
    Interrupted,
    #[error("a dry run cannot be committed")]
    DryRun,
    #[error("a loose file can only be changed on its own")]
    Mixed,
    #[error("cannot read the journal's {object}: {problem}")]
    Journal { object: String, problem: String },
    #[error("the transaction {id} is unfinished and cannot be recovered: {problem}")]
    BadRecord { id: RecordId, problem: String },
    #[error(transparent)]
    Conflict(Box<Conflict>),
    #[error("the transaction {id} also involves {location}, which cannot be used, so its outcome is undecided")]
    Unreachable { id: RecordId, location: Location, source: Box<BackendError> },
    #[error(
        "the transaction {id} was made in {original} and reaches outside it, but this is another backend, or a copy"
    )]
    Copied { id: RecordId, original: Location },
    #[error("the transaction {id} may be partly written, and its stacks stay locked")]
    Unfinished { id: RecordId, source: Box<TransactionError> },
    #[error("the stack was renamed, but {left} could not follow")]
    Renamed { left: &'static str, source: Box<TransactionError> },
    #[error("the stack may or may not have its new name, and its settings file is good for either")]
    MaybeRenamed(#[source] StorageError),
}

impl TransactionError {
    /// Whether a checkpoint is lost or broken, so that an older copy may help.
    pub fn is_damage(&self) -> bool {
        match self {
            Self::Unreadable { error, .. } => error.is_damage(),
            Self::NoSuchStack { has_backup, .. } => *has_backup,
            _ => false,
        }
    }

    /// For an error of recovery, whether [`Options::abandon`](super::Options::abandon) may get past it.
    pub fn can_be_abandoned(&self) -> bool {
        !matches!(self, Self::Locked { .. } | Self::Interrupted)
    }

    /// Whether any checkpoint may have changed.
    pub fn may_have_written(&self) -> bool {
        matches!(self, Self::Unfinished { .. } | Self::Renamed { .. } | Self::MaybeRenamed(_))
    }
}

impl Diagnostic for TransactionError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Storage(error) => error.kind(),
            Self::Backend(error) => error.kind(),
            Self::NoSuchStack { .. } => ErrorKind::NoSuchStack,
            Self::Locked { .. } | Self::FileBusy(_) | Self::LockLost(_) | Self::Changed(_) => ErrorKind::TryAgain,
            Self::Key(error) => error.kind(),
            Self::Unreadable { .. } => ErrorKind::Unreadable,
            Self::NewErrors { .. } => ErrorKind::NewErrors,
            Self::Conflict(_)
            | Self::BadRecord { .. }
            | Self::Unreachable { .. }
            | Self::Copied { .. }
            | Self::Unfinished { .. } => ErrorKind::Unfinished,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Storage(error) => error.remedies(),
            Self::Backend(error) => error.remedies(),
            Self::Format(error) => error.remedies(),
            Self::Key(error) => error.remedies(),
            Self::NoSuchStack { has_backup: true, stack } => {
                vec![Remedy::RepairFromBackup(stack.clone())]
            }
            Self::NoSuchStack { .. } => vec![Remedy::ListStacks],
            Self::Unreadable { error, .. } if error.is_damage() => {
                [error.remedies(), vec![Remedy::RepairFromCopy]].concat()
            }
            Self::Unreadable { error, .. } => error.remedies(),
            Self::Locked { stack, locks } => {
                let mut remedies = vec![Remedy::WaitForLock];
                for lock in locks.iter().filter(|lock| !lock.shows_life()) {
                    let (stack, id) = (stack.clone(), lock.id.to_string());
                    remedies.push(match lock.mark().and_then(|mark| mark.transaction.as_ref()) {
                        Some(_) => Remedy::TakeOver { stack, lock: id },
                        None => Remedy::Unlock { stack, lock: id },
                    });
                }
                remedies
            }
            Self::MaybeRenamed(_) => vec![Remedy::ListStacks],
            Self::FileBusy(_) => vec![Remedy::WaitForLock],
            Self::LockLost(_) | Self::Changed(_) => vec![Remedy::TryAgain],
            Self::Conflict(conflict) if conflict.can_roll_back => vec![Remedy::RollBack, Remedy::Abandon],
            Self::Conflict(_) | Self::Copied { .. } => vec![Remedy::Abandon],
            Self::BadRecord { .. } => {
                vec![Remedy::advice("if a newer suture wrote the record, recover with that one"), Remedy::Abandon]
            }
            Self::Unreachable { source, .. } => [source.remedies(), vec![Remedy::RecoverLater]].concat(),
            Self::Unfinished { source, .. } => {
                let causes = if source.kind() == ErrorKind::TryAgain { Vec::new() } else { source.remedies() };
                [causes, vec![Remedy::Recover, Remedy::RollBack]].concat()
            }
            _ => Vec::new(),
        }
    }
}
