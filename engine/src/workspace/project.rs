//! The project file.

use std::path::{Path, PathBuf};

use super::outline::{Content, Outline, ROOT};
use super::{SettingsError, WorkspaceError, file};
use crate::BackendUrl;
use crate::base::names::{NameError, ProjectName, StackName};

/// In the order in which Pulumi tries them.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// What a project file says about the project's stacks.
#[derive(Clone, Debug)]
pub struct Project {
    name_as_written: String,
    name: Result<ProjectName, NameError>,
    directory: PathBuf,
    extension: &'static str,
    backend_url: Option<BackendUrl>,
    settings_directory: PathBuf,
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
        let malformed = |reason: &str| WorkspaceError::Malformed { path: path.clone(), reason: reason.to_owned() };
        // Only four values matter, so nothing else in the file is converted or expanded, and nothing else can be wrong.
        let outline = Outline::parse(&file::read(&path)?).map_err(|error| match error {
            SettingsError::Syntax(reason) => malformed(&reason),
            _ => malformed("it is not a mapping of keys to values"),
        })?;
        let text = |mapping, key| outline.text(outline.value(mapping, key)?).filter(|text| !text.is_empty());
        let name = text(ROOT, "name").ok_or_else(|| malformed("it has no `name`"))?;
        let backend = outline.value(ROOT, "backend");
        if backend.is_some_and(|place| !matches!(outline.nodes[place].content, Content::Mapping | Content::Null)) {
            return Err(malformed("`backend` must be a mapping with a `url`"));
        }
        // A `config` that is text is the old spelling of `stackConfigDir`.
        let settings_folder = text(ROOT, "stackConfigDir").or(text(ROOT, "config"));
        Ok(Self {
            name_as_written: name.to_owned(),
            name: name.parse(),
            directory: directory.into(),
            extension,
            backend_url: backend.and_then(|backend| text(backend, "url")).map(BackendUrl::new),
            settings_directory: settings_folder.map_or_else(|| directory.into(), |folder| directory.join(folder)),
        })
    }

    /// Pulumi loads a project of any name, but only the legacy layout can hold the stacks of one such as `my app`.
    pub fn name(&self) -> Result<&ProjectName, &NameError> {
        self.name.as_ref()
    }

    pub(crate) fn name_as_written(&self) -> &str {
        &self.name_as_written
    }

    /// The folder that holds the project file.
    pub(crate) fn directory(&self) -> &Path {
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
