//! What `pulumi login` has stored.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{WorkspaceError, file};
use crate::Environment;

pub(super) const FILE: &str = "credentials.json";

/// The top-level key of a credentials file that Pulumi has encrypted.
const ENCRYPTED_CREDENTIALS: &str = "$pulumiSecureStore";

pub(super) fn folder(environment: &Environment) -> Option<PathBuf> {
    let named = environment.get("PULUMI_CREDENTIALS_PATH").map(|path| environment.directory().join(path));
    named.or_else(|| environment.pulumi_home())
}

/// The members of `credentials.json`.
pub(super) fn credentials(environment: &Environment) -> Result<Map<String, Value>, WorkspaceError> {
    let Some(folder) = folder(environment) else {
        return Ok(Map::new());
    };
    let path = folder.join(FILE);
    let credentials = file::read_object(&path)?;
    if credentials.contains_key(ENCRYPTED_CREDENTIALS) {
        return Err(WorkspaceError::EncryptedCredentials { path });
    }
    Ok(credentials)
}
