//! Encrypts a state's secrets, and its stack's secure values, with a new key.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::settings::SettingsFile;
use super::{TaskError, secrets, within};
use crate::history::{Source, Timeline};
use crate::keys::{KeyRequest, NewKey, NewPassphrase};
use crate::state::secrets::{Census, SecretsProvider, rekey, seal, set_provider};
use crate::store::Stack;
use crate::transaction::{OtherFile, Target, Transaction, fixed_key};
use crate::workspace::StackSettings;

/// What a change of key did.
#[derive(Debug)]
#[non_exhaustive]
pub struct KeyChanged {
    /// The new key.
    pub provider: SecretsProvider,
    /// How many secrets the state has.
    pub secrets: usize,
    /// How many secure values the settings file has, if there is a file to change.
    pub secure_values: Option<usize>,
    /// If there was a key before, the number of earlier states in each folder of the backend, or under `None` in a
    /// service. They keep their keys.
    pub old_copies: Option<BTreeMap<Option<String>, usize>>,
}

/// Whether [`change_key`] would use its `passphrase`.
pub fn needs_new_passphrase(target: &Target, key: Option<&NewKey>) -> bool {
    match key {
        _ if target.stack().and_then(Stack::framework).is_some() => false,
        Some(key) => *key == NewKey::Passphrase,
        None => target.stack().and_then(Stack::default_key).is_none(),
    }
}

/// Gives the target a new key. Without a `key`, that is the one of its store if there is one, and otherwise a passphrase.
pub fn change_key(
    transaction: &mut Transaction,
    target: &Target,
    key: Option<&NewKey>,
    passphrase: NewPassphrase,
) -> Result<KeyChanged, TaskError> {
    if let Some(stack) = target.stack().filter(|stack| stack.framework().is_some()) {
        return Err(fixed_key(stack).into());
    }
    let keyring = transaction.keyring().clone();
    let census = Census::of(transaction.document(target)?);
    let old = secrets::provider(&keyring, target, transaction.document(target)?)?;
    // A settings file left with the old key would make the next update fail, or go back to that key.
    let (mut file, mut remote) = (None, None);
    if let Some(stack) = target.stack() {
        remote = remote_settings(transaction, stack)?;
        if remote.is_none() {
            file = Some(SettingsFile::require(transaction, stack)?);
        }
    }

    // The old keys come first, so that nobody types a new passphrase in vain.
    let document = transaction.document_mut(target)?;
    let old_key = if census.encrypted > 0 { Some(secrets::key(&keyring, target, document)?) } else { None };
    if let Some(file) = &file {
        file.key(&keyring, old.as_ref())?;
    }
    let provider = match (key, target.stack().and_then(Stack::default_key)) {
        (None, Some(usual)) => usual,
        _ => keyring.create(key.unwrap_or(&NewKey::Passphrase), &target.to_string(), passphrase)?.0,
    };
    let new = KeyRequest::new(provider, target.to_string());
    let new_key = keyring.open(&new)?;

    match old_key {
        Some(old_key) => rekey(document, &*old_key, &*new_key, &|_| None).map_err(within(target))?,
        None => seal(document, &*new_key).map_err(within(target))?,
    }
    set_provider(document, Some(&new.provider));
    if let Some(file) = &file {
        file.write(transaction, file.rekeyed(&keyring, old.as_ref(), &new)?)?;
    }
    if let Some((place, content)) = remote {
        transaction.write_file(&place, Some(StackSettings::remote_rekeyed(&content, &new.provider)?.into()))?;
    }
    transaction.describe(format!("change the secrets provider to {}", new.provider));
    Ok(KeyChanged {
        provider: new.provider,
        secrets: census.total(),
        secure_values: file.map(|file| file.secure_values().len()),
        old_copies: if old.is_some() { Some(old_copies(target)?) } else { None },
    })
}

/// The settings that Pulumi Cloud keeps for the stack, if it does. Pulumi then ignores the file.
fn remote_settings(transaction: &mut Transaction, stack: &Stack) -> Result<Option<(OtherFile, Bytes)>, TaskError> {
    // Only a store that has keys has settings, and to any other that file means nothing.
    if stack.default_key().is_none() {
        return Ok(None);
    }
    let place = OtherFile::Stored(stack.backend().clone(), stack.remote_settings_key());
    Ok(transaction.read_file(&place)?.map(|content| (place, content)))
}

/// None is read, since there may be thousands.
fn old_copies(target: &Target) -> Result<BTreeMap<Option<String>, usize>, TaskError> {
    let mut folders = BTreeMap::new();
    let Some(stack) = target.stack() else { return Ok(folders) };
    for version in Timeline::of(stack)?.versions() {
        if !matches!(version.source, Source::Live | Source::Previous) {
            let folder = version.key.as_ref().and_then(|key| key.folder());
            *folders.entry(folder.map(|folder| folder.to_string())).or_default() += 1;
        }
    }
    Ok(folders)
}
