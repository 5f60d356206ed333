//! Sends requests for keys that are not derived from a passphrase to the service that holds them.

use std::sync::Arc;

use super::{Crypter, KeyRequest, SecretsError, SecretsProvider};
use crate::Environment;
use crate::backend::BackendUrl;

/// Opens the key of a `Cloud` or `Service` provider.
pub(super) fn open(request: &KeyRequest, _environment: &Environment) -> Result<Arc<dyn Crypter>, SecretsError> {
    Err(SecretsError::Unsupported { stack: request.stack.clone(), provider: request.provider.to_string() })
}

/// Makes a new data key and has the key service at `url` wrap it.
pub(super) fn create(
    url: &str,
    stack: &str,
    _environment: &Environment,
) -> Result<(SecretsProvider, Arc<dyn Crypter>), SecretsError> {
    Err(SecretsError::Unsupported { stack: stack.to_owned(), provider: BackendUrl::new(url).to_string() })
}
