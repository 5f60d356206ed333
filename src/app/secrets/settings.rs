//! A stack's settings file, which holds its key and its secure values.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use suture_engine::base::names::StackId;
use suture_engine::keys::KeyRequest;
use suture_engine::state::secrets::{Crypter, SecretsProvider};
use suture_engine::store::Stack;
use suture_engine::transaction::OtherFile;
use suture_engine::workspace::StackSettings;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::write::Session;

/// Where a stack's settings file is or would be, if this is the stack's project.
pub fn settings_path(context: &Context, stack: &StackId) -> Result<Option<PathBuf>> {
    let is_its_project = stack.project.is_none() || context.project()? == stack.project.as_ref();
    Ok(context.workspace()?.settings_path(&stack.name).filter(|_| is_its_project))
}

/// A stack's settings, if this is its project and it has any.
pub fn settings(context: &Context, stack: &StackId) -> Result<Option<StackSettings>> {
    let Some(path) = settings_path(context, stack)? else { return Ok(None) };
    match suture_engine::workspace::read_small_file(&path) {
        Ok(bytes) => parse(&path, &bytes).map(Some),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::io(format_args!("read {}", path.display()), error)),
    }
}

fn parse(path: &Path, bytes: &[u8]) -> Result<StackSettings> {
    StackSettings::parse(bytes).map_err(|error| Failure::from(error).within(path.display()))
}

pub fn outside_project(stack: &Stack) -> Failure {
    Failure::new(format!("this is not the project of {stack}, so its settings file cannot be found"))
        .hint("run this in the project's folder, or name that folder with --cwd")
}

/// A settings file as part of a transaction.
pub struct SettingsFile {
    pub path: PathBuf,
    /// Absent if there is no such file yet.
    pub settings: Option<StackSettings>,
}

impl SettingsFile {
    /// Returns `None` outside the stack's project.
    pub fn read(session: &mut Session<'_>, stack: &StackId) -> Result<Option<Self>> {
        let Some(path) = settings_path(session.context, stack)? else { return Ok(None) };
        let bytes = session.transaction.read_file(&OtherFile::Settings(path.clone()))?;
        Ok(Some(Self { settings: bytes.map(|bytes| parse(&path, &bytes)).transpose()?, path }))
    }

    pub fn write(&self, session: &mut Session<'_>, content: Vec<u8>) -> Result<()> {
        Ok(session.transaction.write_file(&OtherFile::Settings(self.path.clone()), Some(content.into()))?)
    }

    /// The key of the secure values, if there are any: the one that the file names, or else `otherwise`.
    pub fn key(
        &self,
        context: &Context,
        owner: &Stack,
        otherwise: Option<&SecretsProvider>,
    ) -> Result<Option<Arc<dyn Crypter>>> {
        let Some(settings) = self.settings.as_ref().filter(|settings| !settings.secure_values().is_empty()) else {
            return Ok(None);
        };
        let hosted = || Some(owner.backend().host()?.key_of(owner.id()));
        let provider = settings.secrets_provider().or_else(|| otherwise.cloned()).or_else(hosted);
        let provider = provider
            .ok_or_else(|| Failure::new(format!("{} has secure values, but names no key", self.path.display())))?;
        Ok(Some(context.keyring().open(&KeyRequest::new(provider, owner.to_string()))?))
    }

    /// The file's content under the `new` key. The other arguments are those of [`SettingsFile::key`].
    pub fn rekeyed(
        &self,
        context: &Context,
        owner: &Stack,
        otherwise: Option<&SecretsProvider>,
        new: &KeyRequest,
    ) -> Result<Vec<u8>> {
        let Some(settings) = &self.settings else { return Ok(StackSettings::new_file(&self.path, &new.provider)) };
        let mut replacements = HashMap::new();
        if let Some(old) = self.key(context, owner, otherwise)? {
            let (ciphertexts, new) = (settings.secure_values(), context.keyring().open(new)?);
            let sealed = old.decrypt(&ciphertexts).and_then(|values| new.encrypt(&values));
            let sealed = sealed.map_err(|error| Failure::from(error).within(self.path.display()))?;
            replacements.extend(ciphertexts.into_iter().map(str::to_owned).zip(sealed));
        }
        settings.rekeyed(&new.provider, &replacements).map_err(|error| Failure::from(error).within(self.path.display()))
    }
}
