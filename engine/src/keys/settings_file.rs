//! Finds the settings file that may hold a stack's key.

use std::io;
use std::path::PathBuf;

use super::SecretsError;
use crate::Environment;
use crate::base::names::StackId;
use crate::workspace::{StackSettings, Workspace};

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
