//! Which stack a state is, when Pulumi is asked about it.

use suture_engine::base::names::StackId;
use suture_engine::state::Document;
use suture_engine::state::secrets::{self, SecretsProvider};
use suture_engine::store::Backend;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};

/// A state to try, and the stack that it belongs to.
pub struct Subject<'a> {
    pub target: &'a Target,
    pub stack: StackId,
    pub document: &'a Document,
}

impl<'a> Subject<'a> {
    /// A loose file is the stack that its URNs name, in the organization that its key names.
    pub fn new(target: &'a Target, document: &'a Document) -> Result<Self> {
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
        let stack = target.stack_id().cloned().or_else(named);
        let stack = stack.ok_or_else(|| Failure::new(format!("{target} has no URN that says which stack it is")))?;
        if key_owner.is_some() && stack.organization.is_none() {
            return Err(not_hosted(target));
        }
        Ok(Self { target, stack, document })
    }

    /// The backend that has the stacks which this one reads.
    pub fn backend(&self, context: &Context) -> Result<Backend> {
        self.target.stack().map_or_else(|| context.backend(), |stack| Ok(stack.backend().clone()))
    }

    /// That backend, if the stack is one of Pulumi Cloud.
    pub fn hosted_backend(&self, context: &Context) -> Result<Option<Backend>> {
        let hosted =
            |backend: Backend| backend.host().is_some().then_some(backend).ok_or_else(|| not_hosted(self.target));
        self.stack.organization.as_ref().map(|_| hosted(self.backend(context)?)).transpose()
    }
}

fn not_hosted(target: &Target) -> Failure {
    Failure::new(format!("Pulumi cannot run on a copy of {target}: Pulumi Cloud holds the key, but is not the backend"))
        .hint("for an exported file, name the service with --backend URL")
        .hint("for a stack, give it another key with `suture stack change-secrets-provider`")
}
