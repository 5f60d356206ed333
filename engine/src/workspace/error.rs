//! Why the backend, project or stack could not be told.

use std::io;
use std::path::PathBuf;

use crate::base::names::{NameError, ProjectName};
use crate::base::text::EncodingError;
use crate::{Diagnostic, Remedy};

/// Why the project, the login or the selection cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorkspaceError {
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot read {}", path.display())]
    Encoding { path: PathBuf, source: EncodingError },
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is malformed: {reason}", path.display())]
    Malformed { path: PathBuf, reason: String },
    #[error("the selected stack cannot be read from {}: {reason}", path.display())]
    Selection { path: PathBuf, reason: String },
    #[error("PULUMI_STACK does not name a stack")]
    StackVariable(#[source] NameError),
    #[error("{} is encrypted, so the backend that you are logged in to cannot be read from it", path.display())]
    EncryptedCredentials { path: PathBuf },
    #[error("there is no Pulumi.yaml in {} or above it, and a stack is selected for one project", directory.display())]
    NoProject { directory: PathBuf },
    #[error("only {} says where this SST app's state is, and suture does not run that file", path.display())]
    SstApp { path: PathBuf },
    #[error("there is no Pulumi.yaml in {} or above", .0.display())]
    NoProjectIn(PathBuf),
    #[error("the project in {} is not {wanted}", folder.display())]
    OtherProject { folder: PathBuf, wanted: ProjectName },
    #[error("Pulumi's home folder cannot be found")]
    NoHome,
}

impl Diagnostic for WorkspaceError {
    fn remedies(&self) -> Vec<Remedy> {
        let remedy = match self {
            Self::Encoding { source, .. } => return source.remedies(),
            Self::Selection { .. } => Remedy::NameStack,
            Self::EncryptedCredentials { .. } => Remedy::NameBackend,
            Self::NoProject { .. } => Remedy::NameProjectFolder,
            Self::SstApp { .. } => Remedy::NameSstHome,
            Self::NoHome => Remedy::advice("set PULUMI_HOME"),
            _ => return Vec::new(),
        };
        vec![remedy]
    }
}
