//! The file in which Pulumi remembers a project's selected stack.

use std::path::PathBuf;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Map, Value, json};

use super::{Project, WorkspaceError, file};
use crate::Environment;
use crate::backend::BackendUrl;
use crate::names::{StackId, StackRef};

/// The selection for every backend, and the only key that Pulumi reads before 3.256.
const ANY_BACKEND: &str = "stack";
const BY_BACKEND: &str = "stacks";

pub(super) struct Selection {
    path: PathBuf,
}

impl Selection {
    pub fn of(project: &Project, environment: &Environment) -> Result<Self, WorkspaceError> {
        let hash = hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, project.path().as_os_str().as_encoded_bytes()));
        let home = environment.pulumi_home().ok_or(WorkspaceError::NoHome)?;
        Ok(Self { path: home.join("workspaces").join(format!("{}-{hash}-workspace.json", project.name())) })
    }

    pub fn get(&self, backend: &BackendUrl) -> Result<Option<StackRef>, WorkspaceError> {
        let damaged = |reason| WorkspaceError::Selection { path: self.path.clone(), reason };
        let members = match file::read_object(&self.path) {
            Err(WorkspaceError::Malformed { reason, .. }) => return Err(damaged(reason)),
            other => other?,
        };
        let for_backend = members.get(BY_BACKEND).and_then(|stacks| stacks.get(backend.as_given()));
        let mut names = for_backend.into_iter().chain(members.get(ANY_BACKEND)).filter_map(Value::as_str);
        let name = names.find(|name| !name.is_empty());
        name.map(str::parse::<StackRef>).transpose().map_err(|error| damaged(error.to_string()))
    }

    pub fn set(&self, backend: &BackendUrl, stack: &StackId) -> Result<(), WorkspaceError> {
        let mut members = match file::read_object(&self.path) {
            // Selecting is how a damaged file is mended.
            Err(WorkspaceError::Malformed { .. }) => Map::new(),
            other => other?,
        };
        members.insert(ANY_BACKEND.to_owned(), stack.to_string().into());
        let stacks = members.entry(BY_BACKEND).or_insert(Value::Null);
        if !stacks.is_object() {
            *stacks = json!({});
        }
        stacks[backend.as_given()] = stack.to_string().into();
        file::write_private(&self.path, format!("{:#}\n", Value::Object(members)).as_bytes())
            .map_err(|source| WorkspaceError::Write { path: self.path.clone(), source })
    }
}
