//! What mends a finding.

use crate::state::Resource;
use crate::state::urn::Urn;

/// A step that changes no URN, and makes the next update delete or replace nothing.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Repair the state.
    Repair,
    /// Edit this resource by hand, or the whole state if no URN finds the place.
    Edit(Option<Urn>),
    /// Remove the value at `pointer` from `entry`.
    Unset { entry: Resource, pointer: String },
    /// Delete this entry, even if it is protected.
    Delete(Resource),
    /// Encrypt the secrets that are in the clear.
    Seal,
    /// Look for an earlier version of the state.
    ListVersions,
    /// Look for the stack that was meant.
    ListStacks,
    /// Give the stack's settings file the state's salt.
    RestoreSalt,
    /// Have Pulumi set the secure values of the settings file again.
    SetSecureValues,
}
