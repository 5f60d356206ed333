//! A backend as a whole: which store it is, and which stacks it has.

use std::sync::Arc;

use super::diy::Diy;
use super::sst::Sst;
use super::{BackendError, Layout, Mirror, Stack, StackStore};
use crate::base::names::{OrganizationName, ProjectName, StackId, StackRef};
use crate::state::Limits;
use crate::storage::{LocalStorage, Location, ObjectKey, Storage, StorageError};
use crate::{BackendUrl, Environment};

/// An open backend. Opening and reading write nothing.
#[derive(Clone, Debug)]
pub struct Backend {
    store: Arc<dyn StackStore>,
}

impl PartialEq for Backend {
    fn eq(&self, other: &Self) -> bool {
        self.location() == other.location()
    }
}

impl Eq for Backend {}

impl Backend {
    /// Opens a folder, a bucket, a database, Pulumi Cloud or one of SST's homes.
    pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, BackendError> {
        environment.note_backend(url);
        let storage: Arc<dyn Storage> = match url.scheme() {
            #[cfg(feature = "cloud")]
            Some("http" | "https") => {
                return Ok(Self { store: Arc::new(super::cloud::Cloud::open(url, environment)?) });
            }
            Some(scheme) if scheme.starts_with("sst") => {
                return Ok(Self { store: Arc::new(Sst::open(url, environment)?) });
            }
            Some("file") => Arc::new(LocalStorage::open(url, environment)?),
            _ => crate::storage::remote::open(url, environment)?,
        };
        Self::over(with_faults(storage, environment), environment)
    }

    /// Pulumi's self-managed layout in any storage.
    pub(crate) fn over(storage: Arc<dyn Storage>, environment: &Environment) -> Result<Self, BackendError> {
        Ok(Self { store: Arc::new(Diy::open(storage, environment)?) })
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
            if !backends.contains(backend) {
                backends.push(backend.clone());
            }
        }
        backends
    }

    pub(crate) fn any_is_remote(backends: &[Self]) -> bool {
        backends.iter().any(|backend| backend.storage().is_remote())
    }

    pub(crate) fn store(&self) -> &Arc<dyn StackStore> {
        &self.store
    }

    /// Where the journal is. A self-managed backend has its stacks there too.
    pub(crate) fn storage(&self) -> &dyn Storage {
        self.store.storage()
    }

    /// The backend's URL, without credentials.
    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Where in the backend a person would look for one of its files.
    pub fn file_name(&self, key: &ObjectKey) -> String {
        self.store.file_name(key)
    }

    /// A backend that [has no layouts](Backend::has_layouts) knows projects, as the project layout does.
    pub fn layout(&self) -> Layout {
        self.store.layout().unwrap_or(Layout::Project)
    }

    /// Whether its stacks are files in one of Pulumi's layouts, which an upgrade can change.
    pub fn has_layouts(&self) -> bool {
        self.store.layout().is_some()
    }

    /// The name of whoever keeps the stacks' history out of our reach, and so renames them for us.
    pub fn custodian(&self) -> Option<&'static str> {
        self.store.custodian()
    }

    /// The organization of a stack that is named without one, if the backend has organizations.
    pub fn default_organization(&self) -> Result<Option<OrganizationName>, StorageError> {
        self.store.default_organization()
    }

    /// The organization of a stack that is selected without one, if the backend has organizations.
    pub fn organization_of_selection(&self) -> Result<Option<OrganizationName>, StorageError> {
        self.store.organization_of_selection()
    }

    /// A stand-in for the backend in a rehearsal, if a scratch folder will not do.
    pub(crate) fn mirror(&self, limits: &Limits) -> Result<Option<Box<dyn Mirror>>, StorageError> {
        self.store.mirror(limits)
    }

    /// A handle on a stack, which need not exist.
    pub fn stack(&self, id: StackId) -> Stack {
        Stack::new(self.clone(), id)
    }

    /// The stack that a user means by `reference` when standing in `project`.
    pub fn resolve(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<Stack, BackendError> {
        Ok(self.stack(self.store.identify(reference, project)?))
    }

    /// The stacks that Pulumi would list, in name order.
    pub fn stacks(&self) -> Result<Vec<Stack>, StorageError> {
        self.stacks_in(self.layout())
    }

    /// The stacks whose files lie where `layout` has them, whatever the backend's own layout is.
    pub fn stacks_in(&self, layout: Layout) -> Result<Vec<Stack>, StorageError> {
        Ok(self.store.stacks(layout)?.into_iter().map(|(id, _)| self.stack(id)).collect())
    }

    /// The stacks that have a lock, whether or not they exist.
    pub fn locked_stacks(&self) -> Result<Vec<Stack>, StorageError> {
        Ok(self.store.locked_stacks()?.into_iter().map(|id| self.stack(id)).collect())
    }
}

pub(super) fn project_of(reference: &StackRef, current: Option<&ProjectName>) -> Result<ProjectName, BackendError> {
    reference.project.as_ref().or(current).cloned().ok_or_else(|| BackendError::NoProject(reference.clone()))
}

#[cfg_attr(not(feature = "fault-injection"), expect(unused_variables, reason = "only tests ask for faults"))]
pub(super) fn with_faults(storage: Arc<dyn Storage>, environment: &Environment) -> Arc<dyn Storage> {
    #[cfg(feature = "fault-injection")]
    let storage = crate::storage::faults::inject(storage, environment);
    storage
}
