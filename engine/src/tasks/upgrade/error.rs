//! Why a state is left as it is.

use super::Difference;
use crate::base::names::{ProjectName, StackId, StackName};
use crate::transaction::TransactionError;
use crate::{Diagnostic, ErrorKind, Remedy};

/// Why a state or a backend was not upgraded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UpgradeError {
    #[error(transparent)]
    Apply(#[from] TransactionError),
    #[error("it states no `version`, yet is wrapped as only later versions are, so its format cannot be told")]
    Unversioned,
    #[error("it says that it is in format version {0}, which has no secrets, yet it holds some: the version is wrong")]
    HasSecrets(u8),
    #[error("it has no resource whose URN names its project")]
    NoProject(StackName),
    #[error("there is no stack {0} in either layout")]
    NoSuchStack(StackName),
    #[error("its resources belong to the project {found}, not {wanted}")]
    OtherProject { found: ProjectName, wanted: ProjectName },
    #[error("{stack} exists too, and is not the same:{difference}")]
    InBothLayouts { stack: StackId, difference: Box<Difference> },
}

impl Diagnostic for UpgradeError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Apply(error) => error.kind(),
            Self::NoSuchStack(_) => ErrorKind::NoSuchStack,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::Apply(error) => return error.remedies(),
            Self::NoSuchStack(_) => return Vec::new(),
            Self::Unversioned => Remedy::RepairVersion,
            Self::HasSecrets(_) => Remedy::advice("if a current Pulumi wrote it, set its `version` to 3"),
            Self::NoProject(stack) => Remedy::NameProject(stack.clone()),
            Self::OtherProject { .. } => Remedy::RenameAfterUpgrade,
            Self::InBothLayouts { stack, .. } => Remedy::ChooseLayout(stack.name.clone()),
        }]
    }
}
