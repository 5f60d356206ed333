//! Copies a stack from one backend to another.

use std::path::PathBuf;

use super::settings::SettingsFile;
use super::{TaskError, init, secrets, within};
use crate::keys::{KeyRequest, Keyring, NewKey, NewPassphrase};
use crate::ops;
use crate::state::secrets::{Census, SecretsProvider, rekey, set_provider};
use crate::store::Stack;
use crate::transaction::{OtherFile, Target, Transaction, TransactionError};

/// What a migration did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Migrated {
    /// How many resources were copied.
    pub resources: usize,
    /// The new stack needs a settings file that could not be written, since this is not the project of both stacks.
    pub lacks_settings: bool,
    /// The settings file that the two stacks share, if it got the new key.
    pub rekeyed_settings: Option<PathBuf>,
}

/// Creates `to` with the state and the settings of `from`, whose own state stays as it is.
///
/// Without a `key`, the new stack gets that of its store if there is one, and otherwise keeps the source's.
pub fn migrate(
    transaction: &mut Transaction,
    from: &Stack,
    to: &Stack,
    key: Option<&NewKey>,
) -> Result<Migrated, TaskError> {
    let (source, destination) = (Target::Stack(from.clone()), Target::Stack(to.clone()));
    let (keyring, stored) = (transaction.keyring().clone(), transaction.document(&source)?.clone());
    if transaction.exists(&destination)? {
        return Err(TaskError::AlreadyThere { location: to.backend().location().clone(), stack: to.id().clone() });
    }
    stored.check_editable().map_err(TransactionError::from)?;

    let old = secrets::provider(&keyring, &source, &stored)?;
    // A framework's passphrase stays with it, so its key would be of no use elsewhere.
    let portable = old.as_ref().filter(|_| from.framework().is_none());
    let new = to.key_request(match init::frameworks_key(transaction, to, key)? {
        Some(provider) => provider,
        None => new_provider(&keyring, portable, to, key)?,
    });
    transaction.create_stack(to)?;
    let mut state = stored.clone();
    if old.as_ref() != Some(&new.provider) && Census::of(&state).encrypted > 0 {
        let (old_key, new_key) = (secrets::key(&keyring, &source, &state)?, keyring.open(&new)?);
        rekey(&mut state, &*old_key, &*new_key, &|_| None).map_err(within(&source))?;
    }
    set_provider(&mut state, Some(&new.provider));
    secrets::seal(&keyring, &destination, &mut state)?;

    let copy = transaction.document(&destination)?.with_deployment_of(&state);
    transaction.replace(&destination, copy)?;
    ops::rehome(transaction.document_mut(&destination)?, to.id())?;
    transaction.vouch_for_secrets(&destination, &stored)?;

    super::migrations::copy_record(transaction, from, to)?;

    let mut migrated = Migrated { resources: state.len(), ..Migrated::default() };
    match (SettingsFile::read(transaction, from)?, SettingsFile::read(transaction, to)?) {
        (Some(original), Some(copy)) => {
            migrated.rekeyed_settings = copy_settings(transaction, original, copy, old.as_ref(), &new)?;
        }
        _ if to.framework().is_some() => {}
        (None, Some(own)) if from.framework().is_some() => {
            own.write(transaction, own.rekeyed(&keyring, None, &new)?)?;
            migrated.rekeyed_settings = own.settings.is_some().then_some(own.path);
        }
        _ => migrated.lacks_settings = old.as_ref() != Some(&new.provider) || from.id().name != to.id().name,
    }
    transaction.describe(format!("migrate {from} from {}", from.backend().location()));
    Ok(migrated)
}

/// A stack that keeps its key needs no passphrase and no key service to migrate.
fn new_provider(
    keyring: &Keyring,
    old: Option<&SecretsProvider>,
    to: &Stack,
    key: Option<&NewKey>,
) -> Result<SecretsProvider, TaskError> {
    let portable = old.filter(|old| !matches!(old, SecretsProvider::Service { .. }));
    if key.is_none()
        && let Some(usual) = to.default_key().or_else(|| portable.cloned())
    {
        return Ok(usual);
    }
    Ok(keyring.create(key.unwrap_or(&NewKey::Passphrase), &to.to_string(), NewPassphrase::Usual)?.0)
}

/// Under the same name the two stacks share one settings file. Returns its path if that gives it a new key.
fn copy_settings(
    transaction: &mut Transaction,
    original: SettingsFile,
    copy: SettingsFile,
    old: Option<&SecretsProvider>,
    new: &KeyRequest,
) -> Result<Option<PathBuf>, TaskError> {
    if original.path != copy.path && copy.settings.is_some() {
        return Err(TaskError::SettingsExist(copy.path));
    }
    if original.provider().as_ref() == Some(&new.provider) {
        let content = transaction.read_file(&OtherFile::Settings(original.path))?;
        copy.write(transaction, content.unwrap_or_default().into())?;
        return Ok(None);
    }
    let content = original.rekeyed(transaction.keyring(), old, new)?;
    copy.write(transaction, content)?;
    Ok(if copy.settings.is_some() { Some(copy.path) } else { None })
}
