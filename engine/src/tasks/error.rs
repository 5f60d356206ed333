//! Why a task was refused, or failed.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use super::StepError;
use super::import::ForeignKey;
use crate::base::names::{StackId, StackName};
use crate::history::HistoryError;
use crate::keys::SecretsError;
use crate::lookup::Objection;
use crate::pulumi::PulumiError;
use crate::state::secrets::SecretsProvider;
use crate::state::select::SelectError;
use crate::state::urn::Urn;
use crate::storage::{Location, StorageError};
use crate::transaction::{RecordId, TransactionError};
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
    /// The request does not fit the state.
    #[error(transparent)]
    Step(Box<StepError>),
    /// An operation was refused, or failed.
    #[error(transparent)]
    Refused(Refusal),
    /// Pulumi could not be asked.
    #[error(transparent)]
    Pulumi(Box<PulumiError>),
    /// The past does not allow it.
    #[error(transparent)]
    History(Box<HistoryError>),
    /// Another error, and the stack, file or version in which it happened.
    #[error("{place}: {source}")]
    Within { place: String, source: Box<TaskError> },
    /// Another error, with one more remedy that only its task knows of.
    #[error("{source}")]
    Remediable { source: Box<TaskError>, remedy: Box<Remedy> },
    /// The [user](super::User) cancelled a question, or the answer could not be read.
    #[error("{0}")]
    Unanswered(String),
    /// The cloud denies a claim about a pending operation, or could not be asked, for the reason in `cause`.
    #[error("{objection}")]
    Unconfirmed {
        objection: Box<Objection>,
        #[source]
        cause: Option<Arc<PulumiError>>,
    },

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
    /// A selector in [`MoveRequest::exclude`](super::MoveRequest::exclude) matches nothing.
    #[error(transparent)]
    Exclusion(SelectError),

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

    pub(super) fn or_try(self, remedy: Remedy) -> Self {
        Self::Remediable { source: Box::new(self), remedy: Box::new(remedy) }
    }

    fn inner(&self) -> Option<&dyn Diagnostic> {
        Some(match self {
            Self::Transaction(error) | Self::ImportOverDamage(error) => &**error,
            Self::Secrets(error) => error,
            Self::Step(error) => &**error,
            Self::Refused(error) => &*error.0,
            Self::Pulumi(error) => &**error,
            Self::History(error) => &**error,
            Self::Within { source, .. } | Self::Remediable { source, .. } => &**source,
            Self::Unconfirmed { cause: Some(cause), .. } => &**cause,
            Self::Unconfirmed { objection, .. } => &**objection,
            Self::ProviderChoice(error) | Self::Exclusion(error) => error,
            _ => return None,
        })
    }
}

/// The error of an operation, of which a caller needs only what [`Diagnostic`] tells.
#[derive(Debug)]
pub struct Refusal(Box<dyn Diagnostic + Send + Sync>);

impl Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Display::fmt(&self.0, f)
    }
}

impl std::error::Error for Refusal {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

macro_rules! refusals {
    ($($error:ty),* $(,)?) => {$(
        impl From<$error> for TaskError {
            fn from(error: $error) -> Self {
                Self::Refused(Refusal(Box::new(error)))
            }
        }
    )*};
}

refusals!(
    crate::edit::PatchError,
    crate::ops::Collision,
    crate::ops::DeleteError,
    crate::ops::ForeignState,
    crate::ops::MoveError,
    crate::ops::RenameError,
    crate::ops::ReparentError,
    crate::ops::ReplaceProviderError,
    crate::ops::RetypeError,
    crate::ops::bring_back::BringBackError,
    crate::ops::pending::PendingError,
    crate::repair::DecisionError,
    crate::state::FormatError,
    crate::state::secrets::KeyServiceError,
    crate::state::secrets::Unsealable,
    crate::state::select::NoSuchCapture,
    crate::state::select::SelectError,
    crate::storage::ObjectKeyError,
    crate::suggest::ForeignPreview,
    crate::tasks::migrations::MigrationError,
    crate::tasks::steps::AdoptError,
    crate::workspace::SettingsError,
);

impl From<StepError> for TaskError {
    fn from(error: StepError) -> Self {
        Self::Step(Box::new(error))
    }
}

impl From<PulumiError> for TaskError {
    fn from(error: PulumiError) -> Self {
        Self::Pulumi(Box::new(error))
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
            Self::UnusableVersion(_) => ErrorKind::Unreadable,
            Self::ChangedSinceExport(_) => ErrorKind::TryAgain,
            Self::SameStack(_) => ErrorKind::Usage,
            _ => self.inner().map_or(ErrorKind::Failed, Diagnostic::kind),
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        let inner = self.inner().map(Diagnostic::remedies).unwrap_or_default();
        match self {
            Self::Remediable { remedy, .. } => [inner, vec![(**remedy).clone()]].concat(),
            Self::Unconfirmed { .. } => [inner, vec![Remedy::SkipCloud]].concat(),
            Self::OutsideProject(_) => vec![Remedy::NameProjectFolder],
            Self::UnusableVersion(_) => vec![Remedy::FindReadableVersion],
            Self::MovedAway { urn, from, to } => {
                vec![Remedy::MoveBack { urn: urn.to_string(), from: to.clone(), to: from.clone() }]
            }
            Self::SettingsInTheWay { .. } => {
                vec![Remedy::advice("remove the one that is not this stack's; either may hold the only copy of a key")]
            }
            _ => inner,
        }
    }
}
