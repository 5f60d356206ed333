//! The old way to ask Pulumi Cloud, until its last user is gone.

use super::{Activity, Mirror};
use crate::base::names::{OrganizationName, StackId};
use crate::state::Limits;
use crate::state::secrets::SecretsProvider;
use crate::storage::StorageError;
use jiff::Timestamp;

/// A stack as the service lists it, without its state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostedStack {
    pub id: StackId,
    pub last_update: Option<Timestamp>,
    pub resource_count: Option<usize>,
    pub is_updating: bool,
}

/// The service behind a [`Backend`](super::Backend). Its stacks are read and written as any others are.
pub trait Host: Send + Sync {
    /// The organization of a stack that is named without one.
    fn default_organization(&self) -> Result<OrganizationName, StorageError>;

    /// The organization of a stack that is selected without one: the user's own choice, else their own name.
    /// The service's choice does not count, since such a selection may be older than that.
    fn organization_of_selection(&self) -> Result<OrganizationName, StorageError>;

    /// Where the console shows a stack, if that can be told.
    fn console_url(&self, stack: &StackId) -> Option<String>;

    /// What the service says of a stack's updates.
    fn activity(&self, stack: &StackId) -> Result<Activity, StorageError>;

    /// Every stack that the user may see, in name order.
    fn stacks(&self) -> Result<Vec<HostedStack>, StorageError>;

    /// The key that the service keeps for a stack. It works only once the stack exists or is reserved.
    fn key_of(&self, stack: &StackId) -> SecretsProvider;

    /// Creates a stack that counts as absent until a state is written to it, so that its key can be used for that state.
    fn reserve(&self, stack: &StackId) -> Result<(), StorageError>;

    /// Removes a stack that is still only reserved.
    fn release(&self, stack: &StackId) -> Result<(), StorageError>;

    /// Has the service rename a stack, which keeps its history, key and permissions. No journal records it.
    fn rename(&self, from: &StackId, to: &StackId) -> Result<(), StorageError>;

    fn mirror(&self, limits: &Limits) -> Result<Box<dyn Mirror>, StorageError>;
}
