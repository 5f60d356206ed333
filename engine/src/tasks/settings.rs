//! A stack's settings file, which holds its key and its secure values, as part of a transaction.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{TaskError, within};
use crate::keys::{KeyRequest, Keyring, settings_path};
use crate::state::secrets::{Crypter, SecretsProvider};
use crate::store::Stack;
use crate::transaction::{OtherFile, Transaction};
use crate::workspace::StackSettings;

pub(super) struct SettingsFile {
    owner: Stack,
    pub path: PathBuf,
    /// Absent if there is no such file yet.
    pub settings: Option<StackSettings>,
}

impl SettingsFile {
    /// Returns `None` outside the stack's project, and for a framework's stack, which has no such file.
    pub fn read(transaction: &mut Transaction, stack: &Stack) -> Result<Option<Self>, TaskError> {
        let path = settings_path(stack.id(), transaction.environment())?.filter(|_| stack.framework().is_none());
        let Some(path) = path else { return Ok(None) };
        let bytes = transaction.read_file(&OtherFile::Settings(path.clone()))?;
        let settings = bytes.map(|bytes| StackSettings::parse(&bytes)).transpose().map_err(within(path.display()))?;
        Ok(Some(Self { owner: stack.clone(), path, settings }))
    }

    /// As [`SettingsFile::read`], for a task that must run in the stack's project.
    pub fn require(transaction: &mut Transaction, stack: &Stack) -> Result<Self, TaskError> {
        Self::read(transaction, stack)?.ok_or_else(|| match stack.framework() {
            Some(_) => TaskError::NoSettings(stack.id().clone()),
            None => TaskError::OutsideProject(stack.id().clone()),
        })
    }

    pub fn write(&self, transaction: &mut Transaction, content: Vec<u8>) -> Result<(), TaskError> {
        Ok(transaction.write_file(&OtherFile::Settings(self.path.clone()), Some(content.into()))?)
    }

    pub fn provider(&self) -> Option<SecretsProvider> {
        self.settings.as_ref()?.secrets_provider()
    }

    pub fn secure_values(&self) -> Vec<&str> {
        self.settings.as_ref().map(StackSettings::secure_values).unwrap_or_default()
    }

    /// The key of the secure values, if there are any: the one that the file names, or else `otherwise`.
    pub fn key(
        &self,
        keyring: &Keyring,
        otherwise: Option<&SecretsProvider>,
    ) -> Result<Option<Arc<dyn Crypter>>, TaskError> {
        if self.secure_values().is_empty() {
            return Ok(None);
        }
        let provider = self.provider().or_else(|| otherwise.cloned()).or_else(|| self.owner.default_key());
        let provider = provider.ok_or_else(|| TaskError::SettingsWithoutKey(self.path.clone()))?;
        Ok(Some(keyring.open(&KeyRequest::new(provider, self.owner.to_string()))?))
    }

    /// The file's content under the `new` key. The other arguments are those of [`SettingsFile::key`].
    pub fn rekeyed(
        &self,
        keyring: &Keyring,
        otherwise: Option<&SecretsProvider>,
        new: &KeyRequest,
    ) -> Result<Vec<u8>, TaskError> {
        let Some(settings) = &self.settings else { return Ok(StackSettings::new_file(&self.path, &new.provider)) };
        let mut replacements = HashMap::new();
        if let Some(old) = self.key(keyring, otherwise)? {
            let (ciphertexts, new) = (settings.secure_values(), keyring.open(new)?);
            let sealed = old.decrypt(&ciphertexts).and_then(|values| new.encrypt(&values));
            let sealed = sealed.map_err(within(self.path.display()))?;
            replacements.extend(ciphertexts.into_iter().map(str::to_owned).zip(sealed));
        }
        settings.rekeyed(&new.provider, &replacements).map_err(within(self.path.display()))
    }
}
