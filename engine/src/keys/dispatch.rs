//! Sends requests for keys that are not derived from a passphrase to the service that holds them.

#![cfg_attr(not(feature = "net"), allow(unused_variables))]

use std::sync::Arc;

use super::{KeyRequest, SecretsError};
use crate::state::secrets::{Crypter, SecretsProvider};
use crate::{BackendUrl, Environment};

/// Opens the key of a `Cloud` or `Service` provider.
pub(super) fn open(request: &KeyRequest, environment: &Environment) -> Result<Arc<dyn Crypter>, SecretsError> {
    let stack = request.stack.clone();
    #[cfg(feature = "net")]
    if let Some(outcome) = super::remote::open(&request.provider, environment) {
        return outcome.map_err(|source| SecretsError::Service { stack, source });
    }
    Err(SecretsError::Unsupported { stack, provider: request.provider.to_string() })
}

/// Makes a new data key and has the key service at `url` wrap it.
pub(super) fn create(
    url: &str,
    stack: &str,
    environment: &Environment,
) -> Result<(SecretsProvider, Arc<dyn Crypter>), SecretsError> {
    let stack = stack.to_owned();
    #[cfg(feature = "net")]
    if let Some(outcome) = super::remote::create(url, environment) {
        let (provider, key) = outcome.map_err(|source| SecretsError::Service { stack, source })?;
        return Ok((provider, Arc::new(key)));
    }
    Err(SecretsError::Unsupported { stack, provider: BackendUrl::new(url).to_string() })
}
