//! What `pulumi login` has stored.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{WorkspaceError, file};
use crate::Environment;

/// The top-level key of a credentials file that Pulumi has encrypted.
const ENCRYPTED_CREDENTIALS: &str = "$pulumiSecureStore";

fn folder(environment: &Environment) -> Option<PathBuf> {
    let named = environment.get("PULUMI_CREDENTIALS_PATH").map(|path| environment.directory().join(path));
    named.or_else(|| environment.pulumi_home())
}

/// The members of `credentials.json`.
pub(super) fn credentials(environment: &Environment) -> Result<Map<String, Value>, WorkspaceError> {
    let Some(folder) = folder(environment) else {
        return Ok(Map::new());
    };
    let path = folder.join("credentials.json");
    let credentials = file::read_object(&path)?;
    if credentials.contains_key(ENCRYPTED_CREDENTIALS) {
        return Err(WorkspaceError::EncryptedCredentials { path });
    }
    Ok(credentials)
}

/// A login to Pulumi Cloud. Its refresh token is never used: using one can replace it, and log Pulumi out.
#[cfg(feature = "cloud")]
#[derive(Default)]
pub(crate) struct Account {
    pub(crate) token: Option<zeroize::Zeroizing<String>>,
    /// Whether the user chose not to verify the server's certificate.
    pub(crate) is_insecure: bool,
}

#[cfg(feature = "cloud")]
impl Account {
    /// The account under the first of these spellings of a URL that has one.
    pub(crate) fn stored(urls: &[&str], environment: &Environment) -> Result<Self, WorkspaceError> {
        let credentials = Value::Object(credentials(environment)?);
        let account = urls.iter().find_map(|url| {
            let account = &credentials["accounts"][url];
            let tokens = [&account["accessToken"], &credentials["accessTokens"][url]];
            let token = tokens.into_iter().filter_map(Value::as_str).find(|token| !token.is_empty())?;
            Some(Self { token: Some(token.to_owned().into()), is_insecure: account["insecure"] == true })
        });
        Ok(account.unwrap_or_default())
    }

    /// The organization that `pulumi org set-default` chose.
    pub(crate) fn default_organization(url: &str, environment: &Environment) -> Result<Option<String>, WorkspaceError> {
        if let Some(name) = environment.get("PULUMI_DEFAULT_ORGANIZATION") {
            return Ok(Some(name.to_owned()));
        }
        let Some(folder) = folder(environment) else {
            return Ok(None);
        };
        let config = Value::Object(file::read_object(&folder.join("config.json"))?);
        Ok(config["backends"][url]["defaultOrg"].as_str().filter(|name| !name.is_empty()).map(str::to_owned))
    }
}
