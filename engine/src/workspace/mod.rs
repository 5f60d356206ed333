//! Which backend, project and stack are meant.

#[cfg(feature = "cloud")]
mod account;
mod credentials;
mod directory;
mod error;
mod file;
mod outline;
mod programs;
mod project;
mod selection;
mod settings;

use std::path::PathBuf;

use serde_json::Value;

#[cfg(feature = "cloud")]
pub(crate) use account::{Account, Login};
pub use directory::working_directory;
pub use error::WorkspaceError;
pub use file::LARGEST_SMALL_FILE;
pub(crate) use file::read_small_file;
pub use project::Project;
use selection::Selection;
pub use selection::SelectionReader;
pub use settings::{SettingsError, StackSettings};

use crate::base::names::{StackId, StackName, StackRef};
use crate::{BackendUrl, Environment};

pub(crate) const PULUMI_CLOUD: &str = "https://api.pulumi.com";

/// What Pulumi would take from the working directory, its variables and its home folder.
#[derive(Clone, Debug)]
pub struct Workspace {
    environment: Environment,
    project: Option<Project>,
}

impl Workspace {
    /// Looks for a project file from the working directory upward. There need not be one.
    pub fn discover(environment: &Environment) -> Result<Self, WorkspaceError> {
        Ok(Self { environment: environment.clone(), project: Project::find(environment.directory())? })
    }

    /// The project in this folder or above.
    pub fn project(&self) -> Option<&Project> {
        self.project.as_ref()
    }

    /// `PULUMI_BACKEND_URL`, else the project's backend, else the one logged in to, else Pulumi Cloud.
    /// In an SST app the last two would be wrong, so there the backend must be named.
    pub fn backend_url(&self) -> Result<BackendUrl, WorkspaceError> {
        if let Some(url) = self.environment.get("PULUMI_BACKEND_URL") {
            return Ok(BackendUrl::new(url));
        }
        if let Some(url) = self.project().and_then(Project::backend_url) {
            return Ok(url.clone());
        }
        if let Some(path) = self.sst_config() {
            return Err(WorkspaceError::SstApp { path });
        }
        let cloud = || BackendUrl::new(self.environment.get("PULUMI_API").unwrap_or(PULUMI_CLOUD));
        Ok(self.login()?.unwrap_or_else(cloud))
    }

    /// `PULUMI_STACK` if it is set, else what `stack select` chose for this project.
    pub fn selected_stack(&self, backend: &BackendUrl) -> Result<Option<StackRef>, WorkspaceError> {
        match self.environment.raw("PULUMI_STACK") {
            Some(name) if name.is_empty() => Ok(None),
            Some(name) => name.to_string_lossy().parse().map(Some).map_err(WorkspaceError::StackVariable),
            None => self.stored_selection(backend),
        }
    }

    /// What `stack select` chose for this project, whatever the variables say.
    pub fn stored_selection(&self, backend: &BackendUrl) -> Result<Option<StackRef>, WorkspaceError> {
        if self.project.is_none() && !self.is_sst_app() { Ok(None) } else { self.selection()?.get(backend) }
    }

    /// Selects a stack for this project, for Pulumi as well. If an old Pulumi would still take another, returns its name.
    pub fn select(
        &self,
        backend: &BackendUrl,
        stack: &StackId,
        reader: SelectionReader,
    ) -> Result<Option<String>, WorkspaceError> {
        // No Pulumi reads the selection of an SST app.
        self.selection()?.set(backend, stack, if self.is_sst_app() { SelectionReader::Current } else { reader })
    }

    /// Returns whether a stack was selected.
    pub fn unselect(&self, backend: &BackendUrl) -> Result<bool, WorkspaceError> {
        self.selection()?.clear(backend)
    }

    fn selection(&self) -> Result<Selection, WorkspaceError> {
        match (self.project(), self.sst_config()) {
            (Some(project), _) => Selection::of(project.name_as_written(), &project.path(), &self.environment),
            (None, Some(config)) => Selection::of("sst", &config, &self.environment),
            (None, None) => Err(WorkspaceError::NoProject { directory: self.environment.directory().into() }),
        }
    }

    /// Whether the working directory is in an SST app, and in no Pulumi project.
    pub fn is_sst_app(&self) -> bool {
        self.project.is_none() && self.sst_config().is_some()
    }

    /// Where the stack's settings file is or would be, if there is a project.
    pub(crate) fn settings_path(&self, stack: &StackName) -> Option<PathBuf> {
        self.project().map(|project| project.settings_path(stack))
    }

    /// The nearest `sst.config.ts`, unless a Pulumi project is as near.
    fn sst_config(&self) -> Option<PathBuf> {
        let project = self.project().map(Project::directory);
        let folders = self.environment.directory().ancestors().take_while(|folder| Some(*folder) != project);
        folders.map(|folder| folder.join("sst.config.ts")).find(|path| path.is_file())
    }

    fn login(&self) -> Result<Option<BackendUrl>, WorkspaceError> {
        let credentials = credentials::credentials(&self.environment)?;
        Ok(credentials.get("current").and_then(Value::as_str).filter(|url| !url.is_empty()).map(BackendUrl::new))
    }
}

#[cfg(test)]
mod tests;
