//! A backend as a whole: its layout, and which stacks it has.

use std::sync::Arc;

use serde::Deserialize;

use super::{Host, Stack};
use crate::base::names::{ProjectName, SELF_MANAGED_ORGANIZATION, StackId, StackRef};
use crate::state::Compression;
use crate::storage::{Depth, LARGEST_NOTE, LocalStorage, Location, ObjectKey, Storage, StorageError};
use crate::{BackendUrl, Diagnostic, Environment, ErrorKind, Remedy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// `stacks/PROJECT/STACK.json`.
    Project,
    /// `stacks/STACK.json`, from before Pulumi 3.61.
    Legacy,
}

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
}

impl Diagnostic for BackendError {
    fn kind(&self) -> ErrorKind {
        if let Self::Storage(error) = self { error.kind() } else { ErrorKind::Failed }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::Storage(error) => return error.remedies(),
            Self::Marker { .. } => Remedy::advice("Pulumi writes `version: 1` there"),
            Self::LegacyLayout(stack) => Remedy::UseLegacyName(stack.name.clone()),
            Self::Organization(StackRef { project: Some(project), name, .. }) => {
                Remedy::Advice(format!("write organization/{project}/{name}"))
            }
            Self::Organization(stack) => {
                Remedy::Advice(format!("if that starts with the project, write organization/{stack}"))
            }
            Self::NoProject(stack) => {
                Remedy::Advice(format!("run in the project's folder, or write organization/PROJECT/{}", stack.name))
            }
        }]
    }
}

/// An open backend. Opening and reading write nothing.
#[derive(Clone, Debug)]
pub struct Backend {
    storage: Arc<dyn Storage>,
    layout: Layout,
    host: Option<Arc<dyn Host>>,
}

impl PartialEq for Backend {
    fn eq(&self, other: &Self) -> bool {
        self.location() == other.location()
    }
}

impl Eq for Backend {}

impl Backend {
    /// What Pulumi writes to [`Backend::marker_key`] for the project layout.
    pub const PROJECT_LAYOUT_MARKER: &str = "version: 1\n";

    pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, BackendError> {
        environment.note_backend(url);
        let (storage, host): (Arc<dyn Storage>, Option<Arc<dyn Host>>) = match url.scheme() {
            Some("file") => (Arc::new(LocalStorage::open(url, environment)?), None),
            #[cfg(feature = "cloud")]
            Some("http" | "https") => {
                let cloud = super::cloud::Cloud::open(url, environment)?;
                (cloud.clone(), Some(cloud))
            }
            _ => (crate::storage::remote::open(url, environment)?, None),
        };
        #[cfg(feature = "fault-injection")]
        let storage = crate::storage::faults::inject(storage, environment);
        if host.is_some() {
            Ok(Self { storage, layout: Layout::Project, host })
        } else {
            Self::over(storage, environment)
        }
    }

    /// Opens a backend that a journal names, which the user may never have chosen.
    pub(crate) fn reopen(location: &Location, environment: &Environment) -> Result<Self, BackendError> {
        let url = BackendUrl::new(location.as_str());
        crate::storage::remote::admit(&url, environment)?;
        Self::open(&url, environment)
    }

    /// The backends of `stacks`, each once, in the order in which they first appear.
    pub(crate) fn each_of<'a>(stacks: impl IntoIterator<Item = &'a Stack>) -> Vec<Self> {
        let mut backends: Vec<Self> = Vec::new();
        for backend in stacks.into_iter().map(Stack::backend) {
            backends.extend((!backends.contains(backend)).then(|| backend.clone()));
        }
        backends
    }

    /// Pulumi Cloud, unless the backend is self-managed.
    pub fn host(&self) -> Option<&dyn Host> {
        self.host.as_deref()
    }

    /// Pulumi's self-managed layout in any storage.
    pub fn over(storage: Arc<dyn Storage>, environment: &Environment) -> Result<Self, BackendError> {
        let layout = match storage.get_within(&Self::marker_key(), LARGEST_NOTE)? {
            Some(marker) => read_marker(&marker.bytes)
                .map_err(|problem| BackendError::Marker { location: storage.location().clone(), problem })?,
            None if Self::switch(environment, "LEGACY_LAYOUT") => Layout::Legacy,
            None if stacks_in(&*storage, Layout::Legacy)?.is_empty() => Layout::Project,
            None => Layout::Legacy,
        };
        Ok(Self { storage, layout, host: None })
    }

    /// Whether `PULUMI_DIY_BACKEND_<name>` is on, or its older name if it is unset.
    pub fn switch(environment: &Environment, name: &str) -> bool {
        let current = format!("PULUMI_DIY_BACKEND_{name}");
        environment.is_true(&if environment.raw(&current).is_some() {
            current
        } else {
            format!("PULUMI_SELF_MANAGED_STATE_{name}")
        })
    }

    pub fn marker_key() -> ObjectKey {
        ObjectKey::trusted("meta.yaml")
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    pub fn location(&self) -> &Location {
        self.storage.location()
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// A handle on a stack, which need not exist.
    pub fn stack(&self, id: StackId) -> Stack {
        Stack::new(self.clone(), id)
    }

    /// The stack that a user means by `reference` when standing in `project`.
    pub fn resolve(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<Stack, BackendError> {
        let (organization, name) = (reference.organization.as_ref(), reference.name.clone());
        let id = match self.layout {
            Layout::Legacy if organization.is_some() => return Err(BackendError::LegacyLayout(reference.clone())),
            Layout::Legacy => StackId::legacy(name),
            Layout::Project
                if self.host.is_none()
                    && organization.is_some_and(|name| name.as_str() != SELF_MANAGED_ORGANIZATION) =>
            {
                return Err(BackendError::Organization(reference.clone()));
            }
            Layout::Project => {
                let project = reference.project.as_ref().or(project);
                let project = project.ok_or_else(|| BackendError::NoProject(reference.clone()))?.clone();
                match (self.host(), organization) {
                    (None, _) => StackId::new(project, name),
                    (Some(_), Some(organization)) => StackId::hosted(organization.clone(), project, name),
                    (Some(host), None) => StackId::hosted(host.default_organization()?, project, name),
                }
            }
        };
        Ok(self.stack(id))
    }

    /// The stacks that Pulumi would list, in name order.
    pub fn stacks(&self) -> Result<Vec<Stack>, StorageError> {
        self.stacks_in(self.layout)
    }

    /// The stacks that have a lock, whether or not they exist.
    pub fn locked_stacks(&self) -> Result<Vec<Stack>, StorageError> {
        let id = |lock: &ObjectKey| {
            let StackRef { organization, project, name } =
                lock.folder()?.as_str().strip_prefix("locks/")?.parse().ok()?;
            let organization = organization.filter(|name| name.as_str() != SELF_MANAGED_ORGANIZATION);
            Some(StackId { organization, project, name })
        };
        let locks = self.storage.list(&ObjectKey::trusted("locks"), Depth::Descendants)?;
        let mut ids: Vec<StackId> = locks.iter().filter_map(|lock| id(&lock.key)).collect();
        ids.dedup();
        Ok(ids.into_iter().map(|id| self.stack(id)).collect())
    }

    /// The stacks whose files lie where `layout` has them, whatever the backend's own layout is.
    pub fn stacks_in(&self, layout: Layout) -> Result<Vec<Stack>, StorageError> {
        let ids = match self.host() {
            Some(host) if layout == Layout::Project => host.stacks()?.into_iter().map(|stack| stack.id).collect(),
            _ => stacks_in(self.storage(), layout)?,
        };
        Ok(ids.into_iter().map(|id| self.stack(id)).collect())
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

fn stacks_in(storage: &dyn Storage, layout: Layout) -> Result<Vec<StackId>, StorageError> {
    let depth = if layout == Layout::Legacy { Depth::Children } else { Depth::Descendants };
    let files = storage.list(&ObjectKey::trusted("stacks"), depth)?;
    let ids = files.iter().filter_map(|file| StackId::of_checkpoint(&file.key));
    let mut ids: Vec<StackId> = ids.filter(|id| id.project.is_none() == (layout == Layout::Legacy)).collect();
    ids.sort();
    ids.dedup();
    Ok(ids)
}

impl StackId {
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
