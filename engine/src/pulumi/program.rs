//! Which folder holds a stack's program.

use std::path::{Path, PathBuf};

use super::subject::Subject;
use super::{Pulumi, PulumiError};
use crate::base::names::{ProjectName, StackId};
use crate::workspace::Workspace;

/// A project on disk, as one stack sees it.
pub(super) struct Program {
    pub folder: PathBuf,
    pub project: Option<ProjectName>,
    /// Where the stack's settings file is or would be.
    pub settings: PathBuf,
}

impl Program {
    /// The project that was named for the subject, or else that of the working directory.
    pub fn of(pulumi: &Pulumi<'_>, subject: &Subject<'_>) -> Result<Self, PulumiError> {
        pulumi.require_for_program(subject.target, "this")?;
        let workspace = Workspace::of_stack(&subject.stack, pulumi.environment).map_err(Box::new)?;
        let program = workspace.and_then(|workspace| {
            let (project, settings) = (workspace.project()?, workspace.settings_path(&subject.stack.name)?);
            Some(Self { folder: project.directory().into(), project: project.name().ok().cloned(), settings })
        });
        program.ok_or_else(|| PulumiError::NoProject(subject.stack.clone()))
    }

    /// A project of only a name, in `folder`. It is enough for a refresh, unless a provider needs the user's code.
    pub fn bare(folder: &Path, stack: &StackId, project: ProjectName) -> Result<Self, PulumiError> {
        let content = serde_json::json!({ "name": project.as_str(), "runtime": "yaml" }).to_string();
        std::fs::write(folder.join("Pulumi.yaml"), content).map_err(PulumiError::io("write a scratch project"))?;
        let settings = folder.join(format!("Pulumi.{}.yaml", stack.name));
        Ok(Self { folder: folder.into(), project: Some(project), settings })
    }
}
