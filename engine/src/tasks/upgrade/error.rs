//! Why a state is left as it is.

use super::Difference;
use crate::base::names::{ProjectName, StackId, StackName};
use crate::transaction::TransactionError;
use crate::{Diagnostic, ErrorKind};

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
    #[error("its resources belong to the project {found}, not {wanted}")]
    OtherProject { found: ProjectName, wanted: ProjectName },
    #[error("{stack} exists too, and is not the same:{difference}")]
    InBothLayouts { stack: StackId, difference: Box<Difference> },
}

impl Diagnostic for UpgradeError {
    fn kind(&self) -> ErrorKind {
        if let Self::Apply(error) = self { error.kind() } else { ErrorKind::Failed }
    }

    fn hints(&self) -> Vec<String> {
        vec![match self {
            Self::Apply(error) => return error.hints(),
            Self::Unversioned => "`suture state repair` gives it a version".to_owned(),
            Self::HasSecrets(_) => "if a current Pulumi wrote it, set its `version` to 3".to_owned(),
            Self::NoProject(stack) => format!("pass --project {stack}=PROJECT"),
            Self::OtherProject { .. } => "upgrade it without --project, then use `suture stack rename`".to_owned(),
            Self::InBothLayouts { stack, .. } => format!(
                "choose with --keep {0}=legacy or --keep {0}=project; the other stays in `suture state log`",
                stack.name
            ),
        }]
    }
}
