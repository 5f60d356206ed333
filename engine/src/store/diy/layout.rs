//! Where Pulumi's self-managed backend has each file. The journal knows a stack's parts by these keys in any store.

use serde::Deserialize;

use crate::Environment;
use crate::base::names::StackId;
use crate::state::Compression;
use crate::storage::{Depth, LARGEST_NOTE, ObjectKey, Storage, StorageError};
use crate::store::{Backend, BackendError, Stack};

/// How a self-managed backend arranges its stacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// `stacks/PROJECT/STACK.json`.
    Project,
    /// `stacks/STACK.json`, from before Pulumi 3.61.
    Legacy,
}

pub(super) fn detect(storage: &dyn Storage, environment: &Environment) -> Result<Layout, BackendError> {
    match storage.get_within(&Backend::marker_key(), LARGEST_NOTE)? {
        Some(marker) => read_marker(&marker.bytes)
            .map_err(|problem| BackendError::Marker { location: storage.location().clone(), problem }),
        None if Backend::switch(environment, "LEGACY_LAYOUT") => Ok(Layout::Legacy),
        None if stacks_in(storage, Layout::Legacy)?.is_empty() => Ok(Layout::Project),
        None => Ok(Layout::Legacy),
    }
}

fn read_marker(bytes: &[u8]) -> Result<Layout, String> {
    #[derive(Deserialize)]
    struct Marker {
        version: u32,
    }
    let text = crate::base::text::decode(bytes.to_vec()).map_err(|error| format!("cannot be read: {error}"))?;
    match serde_saphyr::from_str(&text) {
        Ok(Marker { version: 0 }) => Ok(Layout::Legacy),
        Ok(Marker { version: 1 }) => Ok(Layout::Project),
        Ok(Marker { version }) => Err(format!("has version {version}, and only 0 and 1 are known")),
        Err(_) => Err("states no version".to_owned()),
    }
}

pub(super) fn stacks_in(storage: &dyn Storage, layout: Layout) -> Result<Vec<StackId>, StorageError> {
    let depth = if layout == Layout::Legacy { Depth::Children } else { Depth::Descendants };
    let files = storage.list(&ObjectKey::trusted("stacks"), depth)?;
    let ids = files.iter().filter_map(|file| StackId::of_checkpoint(&file.key));
    let mut ids: Vec<StackId> = ids.filter(|id| id.project.is_none() == (layout == Layout::Legacy)).collect();
    ids.sort();
    ids.dedup();
    Ok(ids)
}

impl StackId {
    /// `PROJECT/STACK`, or `STACK` in the legacy layout. In Pulumi Cloud the organization comes first.
    pub(crate) fn path(&self) -> String {
        let (organization, project) = (self.organization.as_ref(), self.project.as_ref());
        let parts =
            [organization.map(|name| name.as_str()), project.map(|name| name.as_str()), Some(self.name.as_str())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    /// The stack whose checkpoint has this key, in either layout.
    pub(crate) fn of_checkpoint(key: &ObjectKey) -> Option<Self> {
        let path = key.as_str().strip_prefix("stacks/")?;
        let path =
            Compression::ALL.iter().find_map(|variant| path.strip_suffix(variant.suffix())?.strip_suffix(".json"))?;
        match path.split_once('/') {
            Some((project, name)) => Some(Self::new(project.parse().ok()?, name.parse().ok()?)),
            None => Some(Self::legacy(path.parse().ok()?)),
        }
    }
}

impl Backend {
    /// What Pulumi writes to [`Backend::marker_key`] for the project layout.
    pub(crate) const PROJECT_LAYOUT_MARKER: &str = "version: 1\n";

    /// Whether `PULUMI_DIY_BACKEND_<name>` is on, or its older name if it is unset.
    pub(crate) fn switch(environment: &Environment, name: &str) -> bool {
        let current = format!("PULUMI_DIY_BACKEND_{name}");
        environment.is_true(&if environment.raw(&current).is_some() {
            current
        } else {
            format!("PULUMI_SELF_MANAGED_STATE_{name}")
        })
    }

    /// The file that says which layout a backend has.
    pub(crate) fn marker_key() -> ObjectKey {
        ObjectKey::trusted("meta.yaml")
    }
}

impl Stack {
    pub(in crate::store) fn path(&self) -> String {
        self.id().path()
    }

    /// The stack's own part of the journal. Pruning leaves alone any file there whose name is not one of the journal's.
    pub(crate) fn journal_folder(&self) -> ObjectKey {
        ObjectKey::trusted(format!("suture/stacks/{}", self.path()))
    }

    /// The checkpoint in one compression, whether or not it exists.
    pub fn checkpoint_key(&self, compression: Compression) -> ObjectKey {
        ObjectKey::trusted(format!("stacks/{}.json{}", self.path(), self.backend().store().suffix(compression)))
    }

    pub(crate) fn tags_key(&self) -> ObjectKey {
        ObjectKey::trusted(format!("stacks/{}.pulumi-tags", self.path()))
    }

    /// What a transaction calls the stack's [remote settings](Stack::remote_settings).
    pub(crate) fn remote_settings_key(&self) -> ObjectKey {
        ObjectKey::trusted(format!("settings/{}.json", self.path()))
    }

    pub(crate) fn history_folder(&self) -> ObjectKey {
        self.backend().store().history_folder(self)
    }

    pub(crate) fn backups_folder(&self) -> ObjectKey {
        ObjectKey::trusted(format!("backups/{}", self.path()))
    }
}
