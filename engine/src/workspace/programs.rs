//! The projects of stacks that are not the working directory's.

use std::path::Path;

use super::{Project, Workspace, WorkspaceError, working_directory};
use crate::Environment;
use crate::base::names::{StackId, StackRef};

impl Workspace {
    /// Says that the program and the settings of `stack` are in `folder`, for `environment` and all its copies.
    /// Returns the stack's name with that folder's project.
    pub fn name_program(
        environment: &Environment,
        stack: &StackRef,
        folder: &Path,
    ) -> Result<StackRef, WorkspaceError> {
        let directory = working_directory(Some(&environment.directory().join(folder)))
            .map_err(|source| WorkspaceError::Read { path: folder.into(), source })?;
        let project = Project::find(&directory)?.ok_or_else(|| WorkspaceError::NoProjectIn(folder.into()))?;
        let project = project.name().ok().cloned();
        if let Some(named) = stack.project.as_ref().filter(|named| project.as_ref() != Some(named)) {
            return Err(WorkspaceError::OtherProject { folder: folder.into(), wanted: named.clone() });
        }
        let stack = StackRef { project, ..stack.clone() };
        environment.note_program(stack.clone(), directory);
        Ok(stack)
    }

    /// The workspace that has the stack's project: the one that was named for it, or else the working directory's.
    pub(crate) fn of_stack(stack: &StackId, environment: &Environment) -> Result<Option<Self>, WorkspaceError> {
        let folder = environment.program_of(stack);
        let project = Project::find(folder.as_deref().unwrap_or(environment.directory()))?;
        let project = project.filter(|project| stack.project.as_ref().is_none_or(|it| project.name() == Ok(it)));
        Ok(project.is_some().then(|| Self { environment: environment.clone(), project }))
    }
}
