//! Finds out which key is a stack's.

use super::Stack;
use crate::Environment;
use crate::keys::{SecretsError, settings_of};
use crate::state::Document;
use crate::state::secrets::{KeyServiceError, SecretsProvider, provider_of};
use crate::workspace::StackSettings;

/// The provider that the state names or, if its stack was never deployed, that of its settings file or Pulumi Cloud's.
pub(crate) fn provider_for(
    document: &Document,
    stack: Option<&Stack>,
    environment: &Environment,
) -> Result<Option<SecretsProvider>, SecretsError> {
    let stack = match (provider_of(document)?, stack) {
        (None, Some(stack)) if stack.framework().is_none() => stack,
        (named, _) => return Ok(named),
    };
    let settings = match remote_settings_of(stack)? {
        Some(remote) => Some(remote),
        None => settings_of(stack.id(), environment)?.map(|(_, settings)| settings),
    };
    match settings {
        Some(settings) if settings.secrets_provider().is_some() || settings.key_service().is_some() => {
            Ok(settings.secrets_provider())
        }
        _ => Ok(stack.default_key()),
    }
}

/// The settings that Pulumi Cloud keeps for a stack, in place of its file.
fn remote_settings_of(stack: &Stack) -> Result<Option<StackSettings>, SecretsError> {
    let failed = |error: &dyn std::error::Error| SecretsError::Service {
        stack: stack.to_string(),
        source: KeyServiceError::new(error.to_string(), None),
    };
    let remote = stack.remote_settings().map_err(|error| failed(&error))?;
    remote.map(|bytes| StackSettings::parse(&bytes).map_err(|error| failed(&error))).transpose()
}
