//! Why a past state cannot be had.

use super::VersionName;
use crate::apply::ApplyError;
use crate::backend::StorageError;
use crate::names::StackId;
use crate::{Diagnostic, ErrorKind};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryError {
    #[error(transparent)]
    Apply(#[from] ApplyError),
    #[error("{stack} has no version {typed:?}")]
    NoSuchVersion { stack: StackId, typed: String, nearest: Vec<VersionName> },
    #[error("{typed:?} is the start of several versions of {stack}: {}", listed(.matches))]
    Ambiguous { stack: StackId, typed: String, matches: Vec<VersionName> },
    #[error("cannot read Pulumi's history record {file}: {problem}")]
    BadUpdate { file: String, problem: String },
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
        if let Self::Apply(error) = self { error.kind() } else { ErrorKind::Failed }
    }

    fn hints(&self) -> Vec<String> {
        match self {
            Self::Apply(error) => error.hints(),
            Self::NoSuchVersion { stack, nearest, .. } => {
                let guess = (!nearest.is_empty()).then(|| format!("did you mean {}?", listed(nearest)));
                guess.into_iter().chain([format!("`suture state log -s {stack}` lists the versions")]).collect()
            }
            _ => Vec::new(),
        }
    }
}
