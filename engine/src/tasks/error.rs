//! Why a task was refused, or failed.

use std::fmt::Display;
use std::path::PathBuf;

use super::import::ForeignKey;
use crate::base::names::{StackId, StackName};
use crate::history::HistoryError;
use crate::keys::SecretsError;
use crate::ops::bring_back::BringBackError;
use crate::ops::{Collision, ForeignState, MoveError};
use crate::state::secrets::{KeyServiceError, SecretsProvider, Unsealable};
use crate::state::select::SelectError;
use crate::state::urn::Urn;
use crate::storage::{Location, StorageError};
use crate::transaction::{RecordId, TransactionError};
use crate::workspace::SettingsError;
use crate::{Diagnostic, ErrorKind, Remedy};

/// What a task returns when it fails. Its transaction may then hold half of the edits, and must be dropped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TaskError {
    /// A state could not be read or written.
    #[error(transparent)]
    Transaction(Box<TransactionError>),
    /// A key could not be had.
    #[error(transparent)]
    Secrets(#[from] SecretsError),
    /// A key failed on a secret.
    #[error(transparent)]
    Key(#[from] KeyServiceError),
    /// A settings file could not be read or edited.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// A secret in the clear cannot be encrypted.
    #[error(transparent)]
    Unsealable(#[from] Box<Unsealable>),
    /// Two resources would get one URN.
    #[error(transparent)]
    Collision(#[from] Collision),
    /// The state is another stack's.
    #[error(transparent)]
    Foreign(#[from] ForeignState),
    /// The resources cannot move.
    #[error(transparent)]
    Move(#[from] MoveError),
    /// The resources cannot come back.
    #[error(transparent)]
    BringBack(#[from] BringBackError),
    /// The past does not allow it.
    #[error(transparent)]
    History(Box<HistoryError>),
    /// A selector does not mean what is needed.
    #[error(transparent)]
    Select(SelectError),
    /// Another error, and the stack, file or version in which it happened.
    #[error("{place}: {source}")]
    Within { place: String, source: Box<TaskError> },

    /// The stack to be made is there already.
    #[error("a stack named {0} already exists")]
    StackExists(StackId),
    /// The task needs the stack's settings file.
    #[error("this is not the project of {0}, so its settings file cannot be found")]
    OutsideProject(StackId),
    /// The stack whose settings are to be copied has none.
    #[error("{0} has no settings file in this project")]
    NoSettings(StackId),
    /// The new stack has settings of its own.
    #[error("{} exists, and the source's settings would overwrite it", .0.display())]
    SettingsExist(PathBuf),
    /// The secure values of this settings file cannot be opened.
    #[error("{} has secure values, but names no key", .0.display())]
    SettingsWithoutKey(PathBuf),
    /// Anyone may have written a loose file, so the key service that it names is not trusted.
    #[error("its key is with {0}, which is not contacted for a loose file")]
    KeyOfLooseFile(Box<SecretsProvider>),

    /// A move was asked for within one stack.
    #[error("{0} is both the source and the destination")]
    SameStack(StackId),
    /// A selector in [`MoveRequest::providers`](super::MoveRequest::providers) does not mean one provider.
    #[error(transparent)]
    ProviderChoice(SelectError),
    /// A move needs the keys of both stacks, and could not get one of them.
    #[error(transparent)]
    TwoKeys(SecretsError),

    /// The state is no longer the one that was exported.
    #[error("{0} has changed since the export with that hash")]
    ChangedSinceExport(String),
    /// The state that an import would replace cannot be read.
    #[error(transparent)]
    ImportOverDamage(Box<TransactionError>),
    /// All of this many imported secrets are null.
    #[error(
        "every secret in the imported state is null ({0} of them), as in an export that was made with a wrong passphrase"
    )]
    NullSecrets(usize),
    /// The imported secrets have a key that is neither the stack's nor at hand.
    #[error("{0}")]
    ForeignKey(Box<ForeignKey>),
    /// The backend to migrate to has a stack of that name.
    #[error("{location} already has a stack {stack}")]
    AlreadyThere { location: Location, stack: StackId },

    /// An earlier version is damaged.
    #[error("{0}")]
    UnusableVersion(Box<TransactionError>),
    /// A resource that is to come back to `from` has its object in another stack.
    #[error("the object of {} is tracked by {to} now", urn.name())]
    MovedAway { urn: Urn, from: Box<StackId>, to: Box<StackId> },
    /// Another transaction than the expected one would be undone.
    #[error("the next to undo is not {expected} but {next}: {summary}")]
    NotNext { expected: RecordId, next: RecordId, summary: String },

    /// A renamed stack's settings file cannot get its new name.
    #[error("{} is in the way of {}", new.display(), old.display())]
    SettingsInTheWay { old: PathBuf, new: PathBuf },
    /// Moving a link and changing what it leads to are two steps, and a crash could come between them.
    #[error("{} is a link, so its name and its keys cannot change at once", path.display())]
    SettingsAreLink { path: PathBuf, name: StackName },
}

impl TaskError {
    /// For an error in reading an earlier version, where the remedies for a damaged checkpoint are no help.
    pub fn of_version(error: TransactionError) -> Self {
        if error.is_damage() || matches!(error, TransactionError::Journal { .. }) {
            Self::UnusableVersion(error.into())
        } else {
            error.into()
        }
    }
}

/// Says where an error happened.
pub(super) fn within<E: Into<TaskError>>(place: impl Display) -> impl FnOnce(E) -> TaskError {
    move |error| TaskError::Within { place: place.to_string(), source: Box::new(error.into()) }
}

impl From<TransactionError> for TaskError {
    fn from(error: TransactionError) -> Self {
        Self::Transaction(Box::new(error))
    }
}

impl From<HistoryError> for TaskError {
    fn from(error: HistoryError) -> Self {
        Self::History(Box::new(error))
    }
}

impl From<StorageError> for TaskError {
    fn from(error: StorageError) -> Self {
        TransactionError::from(error).into()
    }
}

impl Diagnostic for TaskError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Transaction(error) | Self::ImportOverDamage(error) => error.kind(),
            Self::History(error) => error.kind(),
            Self::Secrets(error) | Self::TwoKeys(error) => error.kind(),
            Self::Select(error) | Self::ProviderChoice(error) => error.kind(),
            Self::UnusableVersion(_) => ErrorKind::Unreadable,
            Self::Within { source, .. } => source.kind(),
            Self::ChangedSinceExport(_) => ErrorKind::TryAgain,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Transaction(error) | Self::ImportOverDamage(error) => error.remedies(),
            Self::Secrets(error) | Self::TwoKeys(error) => error.remedies(),
            Self::Key(error) => error.remedies(),
            Self::Settings(error) => error.remedies(),
            Self::Unsealable(error) => error.remedies(),
            Self::Collision(error) => error.remedies(),
            Self::Foreign(error) => error.remedies(),
            Self::Move(error) => error.remedies(),
            Self::BringBack(error) => error.remedies(),
            Self::History(error) => error.remedies(),
            Self::Select(error) | Self::ProviderChoice(error) => error.remedies(),
            Self::Within { source, .. } => source.remedies(),
            Self::OutsideProject(_) => vec![Remedy::NameProjectFolder],
            Self::UnusableVersion(_) => vec![Remedy::FindReadableVersion],
            Self::MovedAway { urn, from, to } => {
                vec![Remedy::MoveBack { urn: urn.to_string(), from: to.clone(), to: from.clone() }]
            }
            Self::SettingsInTheWay { .. } => {
                vec![Remedy::advice("remove the one that is not this stack's; either may hold the only copy of a key")]
            }
            _ => Vec::new(),
        }
    }
}
