//! A backend's stand-in for rehearsals.

use crate::BackendUrl;
use crate::base::names::StackId;
use crate::state::Document;

/// The service on a loopback port, for a Pulumi that may read it but not change it. Dropping it closes the port.
pub(crate) trait Mirror {
    /// The backend that Pulumi is to use.
    fn url(&self) -> BackendUrl;

    /// The access token that the mirror demands. It is good for nothing else.
    fn token(&self) -> &str;

    /// Shows Pulumi `document` in place of the stack's state.
    fn put(&self, stack: &StackId, document: Document);

    /// What was put, or what Pulumi has saved over it.
    fn get(&self, stack: &StackId) -> Option<Document>;
}
