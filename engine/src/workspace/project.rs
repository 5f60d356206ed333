//! The project file.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{WorkspaceError, file};
use crate::backend::BackendUrl;
use crate::names::{ProjectName, StackName};

/// In the order in which Pulumi tries them.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// What a project file says about the project's stacks.
#[derive(Clone, Debug)]
pub struct Project {
    name: ProjectName,
    directory: PathBuf,
    extension: &'static str,
    backend_url: Option<BackendUrl>,
    settings_directory: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProjectFile {
    name: ProjectName,
    backend: Option<Backend>,
    stack_config_dir: Option<String>,
    config: Option<Config>,
}

#[derive(Deserialize)]
struct Backend {
    url: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Config {
    /// The old spelling of `stackConfigDir`.
    Directory(String),
    Values(IgnoredAny),
}

impl Project {
    pub(super) fn find(start: &Path) -> Result<Option<Self>, WorkspaceError> {
        start
            .ancestors()
            .flat_map(|directory| EXTENSIONS.map(|extension| (directory, extension)))
            .find(|(directory, extension)| file_in(directory, extension).is_file())
            .map(|(directory, extension)| Self::load(directory, extension))
            .transpose()
    }

    fn load(directory: &Path, extension: &'static str) -> Result<Self, WorkspaceError> {
        let path = file_in(directory, extension);
        let text = file::read(&path)?;
        let parsed: Result<ProjectFile, _> = match extension {
            "json" => serde_json::from_str(&text).map_err(|error| error.to_string()),
            // A snippet could show the password in a backend's URL.
            _ => serde_saphyr::from_str(&text).map_err(|error| error.without_snippet().to_string()),
        };
        let file = parsed.map_err(|reason| WorkspaceError::Malformed { path, reason })?;
        let settings_directory = match (file.stack_config_dir, file.config) {
            (Some(folder), _) | (None, Some(Config::Directory(folder))) => directory.join(folder),
            (None, Some(Config::Values(_)) | None) => directory.into(),
        };
        let backend_url = file.backend.and_then(|backend| backend.url).filter(|url| !url.is_empty());
        Ok(Self {
            name: file.name,
            directory: directory.into(),
            extension,
            backend_url: backend_url.map(BackendUrl::new),
            settings_directory,
        })
    }

    pub fn name(&self) -> &ProjectName {
        &self.name
    }

    /// The folder that holds the project file.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The project file itself.
    pub fn path(&self) -> PathBuf {
        file_in(&self.directory, self.extension)
    }

    pub(super) fn backend_url(&self) -> Option<&BackendUrl> {
        self.backend_url.as_ref()
    }

    pub(super) fn settings_path(&self, stack: &StackName) -> PathBuf {
        self.settings_directory.join(format!("Pulumi.{stack}.{}", self.extension))
    }
}

fn file_in(directory: &Path, extension: &str) -> PathBuf {
    directory.join(format!("Pulumi.{extension}"))
}
