//! What a choice asks for, in terms that still hold when the state is loaded again.

use crate::ops::pending::Request;
use crate::repair::Others;
use crate::state::Resource;
use crate::state::urn::{ProviderRef, Urn};
use crate::verify::Fix;

/// The request that makes a [`Choice`](super::Choice).
#[derive(Clone, Debug)]
pub enum Action {
    /// What mends the finding.
    Fix(Fix),
    /// Keep the copy of `urn` that has the id or the `#position` in `which`. `others` is set where it matters.
    Keep { urn: Urn, which: String, others: Option<Others> },
    /// Delete this entry, even if it is protected, and keep its dependents.
    Forget(Resource),
    /// Remove the edges between two resources.
    Cut { from: Urn, to: Urn },
    /// Give the provider `to` to all that name `from`.
    Repoint { from: ProviderRef, to: ProviderRef },
    /// Make the missing providers again, as the program configures them.
    RecreateProviders,
    /// Bring a missing resource back from the past.
    Restore(Urn),
    /// Remove the edges to a missing resource.
    Drop(Urn),
    /// Add a component in a missing parent's place.
    StandIn(Urn),
    /// Move a missing parent's children under the root.
    MoveToRoot(Urn),
    /// Settle a pending operation. If `is_unconfirmed`, the cloud is not to be asked.
    Settle { request: Request, is_unconfirmed: bool },
    /// Repair with the cloud's answers.
    Refresh,
    /// Import the state again with the stack's own URNs.
    RewriteUrns,
    /// Have Pulumi update the stack.
    Update,
    /// Restore one resource, or the whole state, from a version.
    RestoreVersion { version: String, urn: Option<Urn> },
    /// Import an export that the user has.
    ImportExport,
    /// Copy a backup over this loose file.
    CopyBackup(String),
}
