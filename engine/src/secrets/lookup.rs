//! Finds out which key is a stack's.

use std::io;
use std::path::PathBuf;

use super::{KeyServiceError, SecretsError, SecretsProvider, provider_of};
use crate::Environment;
use crate::backend::Stack;
use crate::checkpoint::Document;
use crate::names::StackId;
use crate::workspace::{StackSettings, Workspace};

/// The provider that the state names or, if its stack was never deployed, that of its settings file or Pulumi Cloud's.
pub fn provider_for(
    document: &Document,
    stack: Option<&Stack>,
    environment: &Environment,
) -> Result<Option<SecretsProvider>, SecretsError> {
    let stack = match (provider_of(document)?, stack) {
        (None, Some(stack)) => stack,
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
        _ => Ok(stack.backend().host().map(|host| host.key_of(stack.id()))),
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

/// A stack's settings file, if the working directory is in its project and it has one.
pub(crate) fn settings_of(
    stack: &StackId,
    environment: &Environment,
) -> Result<Option<(PathBuf, StackSettings)>, SecretsError> {
    let workspace = Workspace::discover(environment).map_err(Box::new)?;
    if stack.project.is_some() && workspace.project().and_then(|project| project.name().ok()) != stack.project.as_ref()
    {
        return Ok(None);
    }
    let Some(path) = workspace.settings_path(&stack.name) else { return Ok(None) };
    let bytes = match crate::workspace::read_small_file(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(source) => return Err(SecretsError::SettingsFile { path, source }),
    };
    match StackSettings::parse(&bytes) {
        Ok(settings) => Ok(Some((path, settings))),
        Err(source) => Err(SecretsError::Settings { path, source }),
    }
}
