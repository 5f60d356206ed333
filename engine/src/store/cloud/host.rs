//! The old way to ask Pulumi Cloud, until its last user is gone.

use super::{Cloud, mirror};
use crate::base::names::{OrganizationName, StackId};
use crate::state::Limits;
use crate::state::secrets::SecretsProvider;
use crate::storage::StorageError;
use crate::store::{Activity, Host, HostedStack, Mirror, StackStore};

impl Host for Cloud {
    fn default_organization(&self) -> Result<OrganizationName, StorageError> {
        self.usual_organization()
    }
    fn organization_of_selection(&self) -> Result<OrganizationName, StorageError> {
        self.own_organization()
    }
    fn console_url(&self, stack: &StackId) -> Option<String> {
        StackStore::console_url(self, stack)
    }
    fn activity(&self, stack: &StackId) -> Result<Activity, StorageError> {
        self.activity_of(stack)
    }
    fn stacks(&self) -> Result<Vec<HostedStack>, StorageError> {
        Ok(self
            .list()?
            .into_iter()
            .map(|(id, it)| HostedStack {
                id,
                last_update: it.last_update,
                resource_count: it.resource_count,
                is_updating: it.is_updating,
            })
            .collect())
    }
    fn key_of(&self, stack: &StackId) -> SecretsProvider {
        self.default_key(stack).expect("the service has a key for every stack")
    }
    fn reserve(&self, stack: &StackId) -> Result<(), StorageError> {
        self.checkpoint(stack).reserve()
    }
    fn release(&self, stack: &StackId) -> Result<(), StorageError> {
        self.checkpoint(stack).release()
    }
    fn rename(&self, from: &StackId, to: &StackId) -> Result<(), StorageError> {
        self.rename_stack(from, to)
    }
    fn mirror(&self, limits: &Limits) -> Result<Box<dyn Mirror>, StorageError> {
        Ok(Box::new(mirror::Running::start(self.client.clone(), *limits)?))
    }
}
