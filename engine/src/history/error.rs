//! Why a past state cannot be had.

use super::VersionName;
use crate::base::names::StackId;
use crate::storage::StorageError;
use crate::store::Stack;
use crate::transaction::{FileRef, RecordId, TransactionError};
use crate::{Diagnostic, Digest, ErrorKind, Remedy};

/// Why a stack's past cannot be read or taken back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryError {
    #[error(transparent)]
    Apply(#[from] TransactionError),
    #[error("{stack} has no version {typed:?}")]
    NoSuchVersion { stack: StackId, typed: String, nearest: Vec<VersionName> },
    #[error("{typed:?} is the start of several versions of {stack}: {}", listed(.matches))]
    Ambiguous { stack: StackId, typed: String, matches: Vec<VersionName> },
    #[error("cannot read Pulumi's history record {file}: {problem}")]
    BadUpdate { file: String, problem: String },
    #[error("{0} has no transaction left to undo")]
    NothingToUndo(StackId),
    #[error("{} was written after `{}`, and undoing that would lose what was written", .0.stack, .0.summary)]
    Overwritten(Box<Overwritten>),
    #[error("{file} is not as `{summary}` left it, so that cannot be undone")]
    FileChanged { file: FileRef, summary: String },
    #[error("going back to the legacy layout would hide {0} from Pulumi")]
    LayoutInUse(StackId),
}

/// A stack that is no longer as the transaction to undo left it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Overwritten {
    pub stack: Stack,
    pub transaction: RecordId,
    pub summary: String,
    /// The hash of the checkpoint that the transaction left, unless it removed the stack.
    pub expected: Option<Digest>,
    /// What a later transaction of ours did to the stack.
    pub later: Option<String>,
}

fn listed(names: &[VersionName]) -> String {
    names.iter().map(VersionName::as_str).collect::<Vec<_>>().join(", ")
}

impl From<StorageError> for HistoryError {
    fn from(error: StorageError) -> Self {
        Self::Apply(error.into())
    }
}

impl Diagnostic for HistoryError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Apply(error) => error.kind(),
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Apply(error) => error.remedies(),
            Self::NoSuchVersion { stack, nearest, .. } => {
                let guess = (!nearest.is_empty()).then(|| Remedy::Advice(format!("did you mean {}?", listed(nearest))));
                guess.into_iter().chain([Remedy::ListVersions(stack.clone())]).collect()
            }
            Self::NothingToUndo(_) | Self::FileChanged { .. } => {
                vec![Remedy::RestoreInstead]
            }
            _ => Vec::new(),
        }
    }
}
