//! Which stack a state is, when Pulumi is asked about it.

use super::{Pulumi, PulumiError};
use crate::base::names::StackId;
use crate::state::Document;
use crate::state::secrets::{self, SecretsProvider};
use crate::store::Backend;
use crate::transaction::Target;
use crate::workspace::Workspace;

/// A state to try, and the stack that it belongs to.
pub(super) struct Subject<'a> {
    pub target: &'a Target,
    pub stack: StackId,
    pub document: &'a Document,
    has_backends_key: bool,
}

impl<'a> Subject<'a> {
    /// A loose file is the stack that its URNs name, in the organization that its key names.
    pub fn new(target: &'a Target, document: &'a Document) -> Result<Self, PulumiError> {
        let key_owner = match secrets::provider_of(document) {
            Ok(Some(SecretsProvider::Service { owner, .. })) => Some(owner),
            _ => None,
        };
        let named = || {
            let parts = document.resources().find_map(|resource| resource.urn().parts())?;
            let mut stack = StackId::new(parts.project.parse().ok()?, parts.stack.parse().ok()?);
            stack.organization = key_owner.as_ref().and_then(|owner| owner.parse().ok());
            Some(stack)
        };
        let stack =
            target.stack_id().cloned().or_else(named).ok_or_else(|| PulumiError::NoStack(target.to_string()))?;
        if key_owner.is_some() && stack.organization.is_none() {
            return Err(PulumiError::KeyOutOfReach(target.to_string()));
        }
        Ok(Self { target, stack, document, has_backends_key: key_owner.is_some() })
    }

    /// The backend that has the stacks which this one reads.
    pub fn backend(&self, pulumi: &Pulumi<'_>) -> Result<Backend, PulumiError> {
        if let Some(stack) = self.target.stack() {
            return Ok(stack.backend().clone());
        }
        let url = match &pulumi.backend {
            Some(url) => url.clone(),
            None => Workspace::discover(pulumi.environment).and_then(|it| it.backend_url()).map_err(Box::new)?,
        };
        Ok(Backend::open(&url, pulumi.environment).map_err(Box::new)?)
    }

    /// The stack's backend. A loose file has one only if it needs a key that a backend keeps.
    pub fn home(&self, pulumi: &Pulumi<'_>) -> Result<Option<Backend>, PulumiError> {
        if let Some(stack) = self.target.stack() {
            return Ok(Some(stack.backend().clone()));
        }
        if !self.has_backends_key {
            return Ok(None);
        }
        let backend = self.backend(pulumi)?;
        match backend.stack(self.stack.clone()).default_key() {
            Some(_) => Ok(Some(backend)),
            None => Err(PulumiError::KeyOutOfReach(self.target.to_string())),
        }
    }
}
