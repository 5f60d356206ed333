//! Makes a new stack, and gives it a key.

use std::path::Path;

use super::TaskError;
use super::settings::SettingsFile;
use crate::keys::{KeyRequest, NewKey, NewPassphrase, Passphrase};
use crate::state::secrets::{SecretsProvider, set_provider};
use crate::store::Stack;
use crate::transaction::{Target, Transaction, fixed_key};

/// Creates an empty stack, whose key goes into its state and its settings file.
///
/// A key that the settings file holds already is kept, unless `key` asks for another kind. With `settings_from`, the
/// file starts as a copy of that stack's, with the secure values encrypted anew.
pub fn init(
    transaction: &mut Transaction,
    stack: &Stack,
    key: Option<&NewKey>,
    settings_from: Option<&Stack>,
) -> Result<(), TaskError> {
    if transaction.exists(&Target::Stack(stack.clone()))? {
        return Err(TaskError::StackExists(stack.id().clone()));
    }
    transaction.create_stack(stack)?;
    let original = settings_from.map(|other| settings_to_copy(transaction, other, stack)).transpose()?;
    let provider = give_key(transaction, stack, key, None)?;
    if let Some(original) = original {
        let copy = original.rekeyed(transaction.keyring(), None, &KeyRequest::new(provider, stack.to_string()))?;
        SettingsFile::require(transaction, stack)?.write(transaction, copy)?;
    }
    transaction.describe(format!("create {stack}"));
    Ok(())
}

/// Gives a stack that has no secrets the key in its settings file or, if that has none of the `wanted` kind, a new one.
pub(super) fn give_key(
    transaction: &mut Transaction,
    stack: &Stack,
    wanted: Option<&NewKey>,
    passphrase_file: Option<&Path>,
) -> Result<SecretsProvider, TaskError> {
    if let Some(provider) = frameworks_key(transaction, stack, wanted)? {
        if passphrase_file.is_some() {
            return Err(fixed_key(stack).into());
        }
        set_provider(transaction.document_mut(&Target::Stack(stack.clone()))?, Some(&provider));
        return Ok(provider);
    }
    let file = SettingsFile::read(transaction, stack)?;
    let named = file.as_ref().and_then(|file| file.settings.as_ref()?.key_service());
    let wanted = match wanted {
        Some(wanted) => Some(wanted.clone()),
        None => named.map(str::parse::<NewKey>).transpose()?,
    };
    let present = file.as_ref().and_then(SettingsFile::provider);
    let existing = match &wanted {
        Some(wanted) => present.filter(|present| is_of_kind(present, wanted)),
        None => present.or_else(|| stack.default_key()),
    };
    let provider = match existing {
        Some(provider) => provider,
        None => {
            let passphrase = match passphrase_file {
                Some(path) => NewPassphrase::Given(Passphrase::from_file(path)?),
                None => NewPassphrase::Usual,
            };
            let (keyring, name) = (transaction.keyring(), stack.to_string());
            let (provider, _) = keyring.create(&wanted.unwrap_or(NewKey::Passphrase), &name, passphrase)?;
            if let Some(file) = file {
                let content = file.rekeyed(keyring, None, &KeyRequest::new(provider.clone(), name))?;
                file.write(transaction, content)?;
            }
            provider
        }
    };
    set_provider(transaction.document_mut(&Target::Stack(stack.clone()))?, Some(&provider));
    Ok(provider)
}

/// A new key for a framework's stack, which can have no other kind than its own passphrase.
pub(super) fn frameworks_key(
    transaction: &mut Transaction,
    stack: &Stack,
    wanted: Option<&NewKey>,
) -> Result<Option<SecretsProvider>, TaskError> {
    if stack.framework().is_some() && wanted.is_some_and(|wanted| *wanted != NewKey::Passphrase) {
        return Err(fixed_key(stack).into());
    }
    Ok(transaction.key_from_framework(stack)?)
}

fn is_of_kind(provider: &SecretsProvider, kind: &NewKey) -> bool {
    match kind {
        NewKey::Passphrase => matches!(provider, SecretsProvider::Passphrase { .. }),
        NewKey::Cloud(wanted) => matches!(provider, SecretsProvider::KeyService { url, .. } if url == wanted),
    }
}

/// The settings of `other`, if they can become `stack`'s without overwriting any.
fn settings_to_copy(transaction: &mut Transaction, other: &Stack, stack: &Stack) -> Result<SettingsFile, TaskError> {
    let own = SettingsFile::require(transaction, stack)?;
    if own.settings.is_some() {
        return Err(TaskError::SettingsExist(own.path));
    }
    match SettingsFile::read(transaction, other)? {
        Some(original) if original.settings.is_some() => Ok(original),
        _ => Err(TaskError::NoSettings(other.id().clone())),
    }
}
