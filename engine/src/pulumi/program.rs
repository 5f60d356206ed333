//! Which folder holds a stack's program.

use std::path::{Path, PathBuf};

use super::subject::Subject;
use super::{Pulumi, PulumiError};
use crate::Environment;
use crate::base::names::{ProjectName, StackId, StackRef};
use crate::workspace::{Workspace, working_directory};

/// Where the program of a stack is, if not in the working directory's project.
#[derive(Clone, Debug)]
pub struct ProgramFolder {
    pub stack: StackRef,
    pub folder: PathBuf,
}

/// A project on disk, as one stack sees it.
pub(super) struct Program {
    pub folder: PathBuf,
    pub project: Option<ProjectName>,
    /// Where the stack's settings file is or would be.
    pub settings: PathBuf,
}

impl Program {
    /// The subject's project among `folders`, or else that of the working directory.
    pub fn of(pulumi: &Pulumi<'_>, subject: &Subject<'_>, folders: &[ProgramFolder]) -> Result<Self, PulumiError> {
        pulumi.require_for_program(subject.target, "this")?;
        Self::find(pulumi.environment, &subject.stack, folders)
    }

    fn find(environment: &Environment, stack: &StackId, folders: &[ProgramFolder]) -> Result<Self, PulumiError> {
        for ProgramFolder { stack: named, folder } in folders {
            let folder = working_directory(Some(&environment.directory().join(folder)))
                .map_err(PulumiError::io(format!("find the program in {}", folder.display())))?;
            let workspace = Workspace::discover(&Environment::new(&folder)).map_err(Box::new)?;
            if workspace.project().is_none() {
                return Err(PulumiError::NoProjectIn(folder));
            }
            let is_its_project = named.project.is_none() || stack.project.is_none() || named.project == stack.project;
            if named.name == stack.name
                && is_its_project
                && let Some(program) = Self::in_workspace(&workspace, stack)
            {
                return Ok(program);
            }
        }
        let workspace = Workspace::discover(environment).map_err(Box::new)?;
        Self::in_workspace(&workspace, stack).ok_or_else(|| PulumiError::NoProject(stack.clone()))
    }

    /// The project of `workspace`, if it is the stack's.
    fn in_workspace(workspace: &Workspace, stack: &StackId) -> Option<Self> {
        let project =
            workspace.project().filter(|project| stack.project.as_ref().is_none_or(|it| project.name() == Ok(it)))?;
        let settings = workspace.settings_path(&stack.name)?;
        Some(Self { folder: project.directory().into(), project: project.name().ok().cloned(), settings })
    }

    /// A project of only a name, in `folder`. It is enough for a refresh, unless a provider needs the user's code.
    pub fn bare(folder: &Path, stack: &StackId, project: ProjectName) -> Result<Self, PulumiError> {
        let content = serde_json::json!({ "name": project.as_str(), "runtime": "yaml" }).to_string();
        std::fs::write(folder.join("Pulumi.yaml"), content).map_err(PulumiError::io("write a scratch project"))?;
        let settings = folder.join(format!("Pulumi.{}.yaml", stack.name));
        Ok(Self { folder: folder.into(), project: Some(project), settings })
    }
}
