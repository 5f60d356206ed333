//! The file in which Pulumi remembers a project's selected stack.

use std::path::{Path, PathBuf};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value, json};

use super::{WorkspaceError, file};
use crate::base::names::{StackId, StackRef};
use crate::{BackendUrl, Environment};

/// The selection for every backend, and the only key that Pulumi reads before 3.256.
const ANY_BACKEND: &str = "stack";
const BY_BACKEND: &str = "stacks";

/// Which Pulumi must follow a selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectionReader {
    /// It keeps one for each backend.
    Current,
    /// It keeps one for all backends, on which a newer Pulumi falls back wherever it has none.
    Old,
    /// Whichever wrote the file last.
    Unknown,
}

impl SelectionReader {
    /// By its major and minor number.
    pub fn of_version(version: Option<(u32, u32)>) -> Self {
        match version {
            Some(version) if version < (3, 256) => Self::Old,
            Some(_) => Self::Current,
            None => Self::Unknown,
        }
    }
}

pub(super) struct Selection {
    path: PathBuf,
}

impl Selection {
    /// `file` defines the project, whose name is `name`.
    pub(crate) fn of(name: &str, file: &Path, environment: &Environment) -> Result<Self, WorkspaceError> {
        let hash = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, file.as_os_str().as_encoded_bytes()));
        let home = environment.pulumi_home().ok_or(WorkspaceError::NoHome)?;
        // A project's name must not lead out of the folder.
        let name = name.replace(std::path::is_separator, "-");
        Ok(Self { path: home.join("workspaces").join(format!("{name}-{hash}-workspace.json")) })
    }

    pub(crate) fn get(&self, backend: &BackendUrl) -> Result<Option<StackRef>, WorkspaceError> {
        let damaged = |reason| WorkspaceError::Selection { path: self.path.clone(), reason };
        let members = match file::read_object(&self.path) {
            Err(WorkspaceError::Malformed { reason, .. }) => return Err(damaged(reason)),
            other => other?,
        };
        let for_backend = members.get(BY_BACKEND).and_then(|stacks| stacks.get(key_of(backend)));
        let name = for_backend.or(members.get(ANY_BACKEND)).and_then(Value::as_str).filter(|name| !name.is_empty());
        name.map(str::parse::<StackRef>).transpose().map_err(|error| damaged(error.to_string()))
    }

    /// Returns what an old Pulumi still takes for selected, if that is not `stack`.
    pub(crate) fn set(
        &self,
        backend: &BackendUrl,
        stack: &StackId,
        reader: SelectionReader,
    ) -> Result<Option<String>, WorkspaceError> {
        let (mut members, name) = (self.members_to_change()?, stack.to_string());
        let stays_old = reader == SelectionReader::Unknown
            && members.contains_key(ANY_BACKEND)
            && !members.contains_key(BY_BACKEND);
        if reader == SelectionReader::Old || stays_old {
            members.insert(ANY_BACKEND.to_owned(), name.as_str().into());
        }
        if !stays_old {
            let stacks = members.entry(BY_BACKEND).or_insert(Value::Null);
            if !stacks.is_object() {
                *stacks = json!({});
            }
            stacks[key_of(backend)] = name.as_str().into();
        }
        let old = members.get(ANY_BACKEND).and_then(Value::as_str);
        let stale = old.filter(|old| !["", &name, stack.name.as_str()].contains(old)).map(str::to_owned);
        self.write(members)?;
        Ok(stale)
    }

    /// Returns whether a stack was selected.
    pub(crate) fn clear(&self, backend: &BackendUrl) -> Result<bool, WorkspaceError> {
        if matches!(self.get(backend), Ok(None)) {
            return Ok(false);
        }
        let mut members = self.members_to_change()?;
        members.shift_remove(ANY_BACKEND);
        if let Some(Value::Object(stacks)) = members.get_mut(BY_BACKEND) {
            stacks.shift_remove(key_of(backend));
            if stacks.is_empty() {
                members.shift_remove(BY_BACKEND);
            }
        }
        self.write(members)?;
        Ok(true)
    }

    fn members_to_change(&self) -> Result<Map<String, Value>, WorkspaceError> {
        match file::read_object(&self.path) {
            // Selecting is how a damaged file is mended.
            Err(WorkspaceError::Malformed { .. }) => Ok(Map::new()),
            other => other,
        }
    }

    fn write(&self, members: Map<String, Value>) -> Result<(), WorkspaceError> {
        let written = if members.is_empty() {
            std::fs::remove_file(&self.path)
        } else {
            file::write_private(&self.path, format!("{:#}\n", Value::Object(members)).as_bytes())
        };
        written.map_err(|source| WorkspaceError::Write { path: self.path.clone(), source })
    }
}

/// Pulumi drops a final slash from the URL of Pulumi Cloud, and from no other.
fn key_of(backend: &BackendUrl) -> &str {
    let url = backend.as_given();
    if matches!(backend.scheme(), Some("http" | "https")) { url.strip_suffix('/').unwrap_or(url) } else { url }
}
