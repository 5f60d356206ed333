//! Why a backend or a stack of it cannot be used.

use crate::base::names::{ProjectName, StackName, StackRef};
use crate::storage::{Location, StorageError};
use crate::{Diagnostic, ErrorKind, Remedy};

/// Why a backend cannot be opened, or a name found in it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BackendError {
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("the `.pulumi/meta.yaml` of {location} {problem}")]
    Marker { location: Location, problem: String },
    #[error("{0} names a project or an organization, but this backend has the legacy layout, which knows neither")]
    LegacyLayout(StackRef),
    #[error("{0} is not a stack of this backend, whose only organization is the word `organization`")]
    Organization(StackRef),
    #[error("there is no Pulumi.yaml here or above to say which project {0} belongs to")]
    NoProject(StackRef),
    /// `apps` have a stage of that name.
    #[error("only sst.config.ts says which app the stage {stage} belongs to, and suture does not run that file")]
    NoApp { stage: StackName, apps: Vec<ProjectName> },
    #[error("both PULUMI_DIY_BACKEND_GZIP and PULUMI_DIY_BACKEND_ZSTD are set")]
    TwoCompressions,
}

impl Diagnostic for BackendError {
    fn kind(&self) -> ErrorKind {
        if let Self::Storage(error) = self { error.kind() } else { ErrorKind::Failed }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::Storage(error) => return error.remedies(),
            Self::TwoCompressions => Remedy::advice("unset one"),
            Self::Marker { .. } => Remedy::advice("Pulumi writes `version: 1` there"),
            Self::LegacyLayout(stack) => Remedy::UseLegacyName(stack.name.clone()),
            Self::Organization(StackRef { project: Some(project), name, .. }) => {
                Remedy::Advice(format!("write organization/{project}/{name}"))
            }
            Self::Organization(stack) => {
                Remedy::Advice(format!("if that starts with the project, write organization/{stack}"))
            }
            Self::NoApp { stage, apps } if apps.is_empty() => Remedy::Advice(format!("write APP/{stage}")),
            Self::NoApp { stage, apps } => {
                let names: Vec<String> = apps.iter().map(|app| format!("{app}/{stage}")).collect();
                Remedy::Advice(format!("write {}", names.join(" or ")))
            }
            Self::NoProject(stack) => {
                Remedy::Advice(format!("run in the project's folder, or write organization/PROJECT/{}", stack.name))
            }
        }]
    }
}
