//! Why Pulumi could not be asked, or did not answer.

use std::io;
use std::process::ExitStatus;

use crate::base::names::StackId;
use crate::keys::SecretsError;
use crate::state::FormatError;
use crate::storage::StorageError;
use crate::store::{BackendError, Runner};
use crate::suggest::PreviewError;
use crate::transaction::TransactionError;
use crate::workspace::WorkspaceError;
use crate::{Diagnostic, ErrorKind, Remedy};

/// A failure to get an answer from Pulumi. Nothing of the user's has changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PulumiError {
    /// `purpose` is what needed it.
    #[error("{purpose} runs the Pulumi CLI, and there is no `pulumi` on PATH")]
    NotInstalled { purpose: String },
    #[error("Pulumi needs the project of {0}, and that is not in this folder or above")]
    NoProject(StackId),
    #[error("only {runner} can run the program of {stack}, and it cannot be pointed at a scratch copy of the state")]
    ProgramOutOfReach { stack: StackId, runner: Runner },
    #[error("{0} has no URN that says which stack it is")]
    NoStack(String),
    #[error("Pulumi cannot run on a copy of {0}: Pulumi Cloud holds the key, but is not the backend")]
    KeyOutOfReach(String),
    /// Each line of `said` starts on a new line, indented.
    #[error("`pulumi {verb}` failed on a scratch copy of {stack} ({status}):{said}")]
    Failed { verb: &'static str, stack: StackId, status: ExitStatus, said: String },
    #[error("Pulumi encrypted what it read with another key than that of {0}")]
    OtherKey(String),
    #[error("there is no copy of {0}")]
    NoCopy(StackId),
    #[error("cannot read the plan of `pulumi preview`")]
    Plan(#[from] serde_json::Error),
    #[error("pulumi preview")]
    Preview(#[from] PreviewError),
    #[error("cannot {action}")]
    Io { action: String, source: io::Error },
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Key(#[from] Box<SecretsError>),
    #[error(transparent)]
    Workspace(#[from] Box<WorkspaceError>),
    #[error(transparent)]
    Backend(#[from] Box<BackendError>),
    #[error(transparent)]
    Storage(#[from] Box<StorageError>),
    #[error(transparent)]
    Transaction(#[from] Box<TransactionError>),
}

impl PulumiError {
    /// For `map_err`. `action` reads like "read the plan".
    pub(super) fn io(action: impl std::fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.to_string(), source }
    }

    fn inner(&self) -> Option<&dyn Diagnostic> {
        Some(match self {
            Self::Preview(error) => error,
            Self::Format(error) => error,
            Self::Key(error) => &**error,
            Self::Workspace(error) => &**error,
            Self::Backend(error) => &**error,
            Self::Storage(error) => &**error,
            Self::Transaction(error) => &**error,
            _ => return None,
        })
    }

    /// Whether Pulumi's own output mentions this.
    pub(crate) fn says(&self, text: &str) -> bool {
        matches!(self, Self::Failed { said, .. } if said.contains(text))
    }
}

impl Diagnostic for PulumiError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NotInstalled { .. } | Self::Failed { .. } => ErrorKind::Pulumi,
            _ => self.inner().map_or(ErrorKind::Failed, Diagnostic::kind),
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::ProgramOutOfReach { stack, .. } => vec![Remedy::PreviewWithSst(stack.name.clone())],
            Self::NotInstalled { .. } => vec![Remedy::advice("install it, or add its folder to PATH")],
            Self::NoProject(_) => vec![Remedy::NameProjectFolder],
            Self::KeyOutOfReach(_) => vec![Remedy::NameKeyService, Remedy::ChangeKey],
            _ if self.says("passphrase") => vec![Remedy::advice(
                "Pulumi cannot prompt here: set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE",
            )],
            _ => self.inner().map(Diagnostic::remedies).unwrap_or_default(),
        }
    }
}
