//! Finds the settings file that may hold a stack's key.

use std::io;
use std::path::PathBuf;

use super::SecretsError;
use crate::Environment;
use crate::base::names::StackId;
use crate::state::secrets::SecretsProvider;
use crate::workspace::{StackSettings, Workspace};

/// Where a stack's settings file is or would be, if its project is the working directory's or was named.
pub fn settings_path(stack: &StackId, environment: &Environment) -> Result<Option<PathBuf>, SecretsError> {
    let workspace = Workspace::of_stack(stack, environment).map_err(Box::new)?;
    Ok(workspace.and_then(|workspace| workspace.settings_path(&stack.name)))
}

/// The key that a stack's settings file names. A file that cannot be found or read names none.
pub(crate) fn key_in_settings(stack: &StackId, environment: &Environment) -> Option<SecretsProvider> {
    settings_of(stack, environment).ok()??.1.secrets_provider()
}

/// A stack's settings file, if its project is known and it has one.
pub(crate) fn settings_of(
    stack: &StackId,
    environment: &Environment,
) -> Result<Option<(PathBuf, StackSettings)>, SecretsError> {
    let Some(path) = settings_path(stack, environment)? else { return Ok(None) };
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
