//! The one way to a target's key. Nothing here opens a key until a secret's value is needed.

use std::cell::LazyCell;
use std::sync::Arc;

use super::{TaskError, within};
use crate::keys::{KeyRequest, Keyring, SecretsError};
use crate::state::secrets::{self, Census, Crypter, KeyServiceError, Records, SecretsProvider};
use crate::state::{Document, EntryId, Resource};
use crate::store::provider_for;
use crate::transaction::Target;

/// The provider in the target's state or, if the stack was never deployed, in its settings file or with its store.
pub fn provider(keyring: &Keyring, target: &Target, document: &Document) -> Result<Option<SecretsProvider>, TaskError> {
    provider_for(document, target.stack(), keyring.environment()).map_err(|error| match error {
        SecretsError::Provider(_) => within(target)(error),
        error => error.into(),
    })
}

/// As [`provider`], for a caller that cannot do without.
pub fn request(keyring: &Keyring, target: &Target, document: &Document) -> Result<KeyRequest, TaskError> {
    Ok(request_for(target, provider(keyring, target, document)?)?)
}

pub(super) fn request_for(target: &Target, provider: Option<SecretsProvider>) -> Result<KeyRequest, SecretsError> {
    match provider {
        Some(provider) => Ok(target.key_request(provider)),
        None => Err(SecretsError::NoProvider { owner: target.to_string(), stack: target.stack_id().cloned() }),
    }
}

/// Opens the target's key, which may prompt or contact a key service.
pub fn key(keyring: &Keyring, target: &Target, document: &Document) -> Result<Arc<dyn Crypter>, TaskError> {
    Ok(keyring.open(&request(keyring, target, document)?)?)
}

/// Opens the target's key when an edit asks for it. A loose export that shows its secrets stays in plaintext.
pub fn key_for_edits<'a>(
    keyring: &'a Keyring,
    target: &'a Target,
    document: &'a Document,
) -> impl Fn() -> Result<Option<Arc<dyn Crypter>>, KeyServiceError> + 'a {
    let is_plain = LazyCell::new(move || target.stack().is_none() && secrets::is_revealed(document));
    move || (!*is_plain).then(|| key(keyring, target, document)).transpose().map_err(|it| KeyServiceError::because(&it))
}

/// The target's `document`, with the secrets of these entries decrypted.
pub fn with_revealed(
    keyring: &Keyring,
    target: &Target,
    document: &Document,
    entries: &[EntryId],
) -> Result<Document, TaskError> {
    let records: Vec<Resource> = entries.iter().map(|id| document[*id].clone()).collect();
    let mut shown = document.clone();
    for (id, record) in entries.iter().zip(revealed(keyring, target, document, records)?) {
        shown.replace(*id, record);
    }
    Ok(shown)
}

/// Decrypts `records`, which are a copy of `document` or of some of its records.
pub fn revealed<R: Records>(
    keyring: &Keyring,
    target: &Target,
    document: &Document,
    mut records: R,
) -> Result<R, TaskError> {
    if Census::of(&records).encrypted > 0 {
        secrets::reveal(&mut records, &*key(keyring, target, document)?).map_err(within(target))?;
    }
    Ok(records)
}

/// The target's `document` as it may be exported. A secret that is stored unencrypted leaves as ciphertext, as in Pulumi.
pub fn sealed_for_export(keyring: &Keyring, target: &Target, mut document: Document) -> Result<Document, TaskError> {
    secrets::check_sealable(&document)?;
    if Census::of(&document).plaintext > 0 && target.stack().is_none() {
        let provider = request(keyring, target, &document)?.provider;
        if !matches!(provider, SecretsProvider::Passphrase { .. }) {
            return Err(TaskError::KeyOfLooseFile(provider.into()));
        }
    }
    seal(keyring, target, &mut document)?;
    Ok(document)
}

/// Encrypts the `plaintext` secrets of the target's `document`, which then names the provider that was used.
pub(super) fn seal(keyring: &Keyring, target: &Target, document: &mut Document) -> Result<(), TaskError> {
    if Census::of(document).plaintext > 0 {
        let request = request(keyring, target, document)?;
        secrets::seal(document, &*keyring.open(&request)?).map_err(within(target))?;
        secrets::set_provider(document, Some(&request.provider));
    }
    Ok(())
}
