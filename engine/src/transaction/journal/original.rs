//! What brings back the very bytes of a kept copy whose values were sealed. It is encrypted, and a storage format.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::archive::get_within;
use crate::Digest;
use crate::keys::{DataKey, Keyring, SecretsError};
use crate::state::secrets::{Crypter, KeyServiceError, SecretsProvider};
use crate::storage::{LARGEST_NOTE, ObjectKey, Storage, StorageError};
use crate::store::Stack;
use crate::transaction::{KeyError, Need, OpenKey, TransactionError};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::transaction) struct Original {
    format: u32,
    /// In a journal of format 1, the hashes that the copy has had since, one for each time that it was sealed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sealed: Vec<Digest>,
    secrets_provider: serde_json::Value,
    /// A key of this file's own, encrypted with the provider's, so that no key service is sent a whole state.
    key: String,
    /// The original bytes, or a patch that gives them, in base64 and encrypted with that key.
    content: String,
}

impl Original {
    /// One that is damaged, or in another format, counts as absent. `limit` is that of the content.
    pub fn read(storage: &dyn Storage, file: &ObjectKey, limit: u64) -> Result<Option<Self>, TransactionError> {
        // The content is in base64 twice over.
        let bytes = get_within(storage, file, limit.saturating_mul(2).saturating_add(LARGEST_NOTE))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).filter(|it: &Self| it.format == FORMAT))
    }

    pub fn new(bytes: &[u8], key: &OpenKey) -> Result<Self, KeyServiceError> {
        let own_key = DataKey::random_bytes()?;
        let encrypt = |key: &dyn Crypter, bytes: &[u8]| Ok(key.encrypt(&[BASE64.encode(bytes).into()])?.concat());
        Ok(Self {
            format: FORMAT,
            sealed: Vec::new(),
            secrets_provider: serde_json::from_str(&key.provider.to_json()).unwrap_or_default(),
            key: encrypt(&*key.crypter, &*own_key)?,
            content: encrypt(&DataKey::new(own_key), bytes)?,
        })
    }

    /// The file gets the access of `like`.
    pub fn write(&self, storage: &dyn Storage, file: &ObjectKey, like: Option<&Path>) -> Result<(), StorageError> {
        storage.put_copy(file, &[serde_json::to_vec(self).expect("it holds only text").into()], like)
    }

    pub fn open(&self, keyring: &Keyring, owner: &Stack) -> Result<Bytes, TransactionError> {
        let open = || {
            let provider = SecretsProvider::from_json(&self.secrets_provider.to_string())?;
            let key = keyring.open(&owner.key_request(provider))?;
            self.decrypt(&*key).map_err(|source| SecretsError::Service { stack: owner.to_string(), source })
        };
        open().map_err(|source| Box::new(KeyError { need: Need::OpenCopy, source, can_do_without: false }).into())
    }

    fn decrypt(&self, key: &dyn Crypter) -> Result<Bytes, KeyServiceError> {
        let damaged = || KeyServiceError::new("the journal's encrypted copy is damaged", None);
        let decrypt = |key: &dyn Crypter, text: &str| {
            let encoded = key.decrypt(&[text])?.pop().ok_or_else(damaged)?;
            BASE64.decode(encoded.as_bytes()).map(Zeroizing::new).map_err(|_| damaged())
        };
        let own_key: [u8; 32] = decrypt(key, &self.key)?.as_slice().try_into().map_err(|_| damaged())?;
        decrypt(&DataKey::new(own_key.into()), &self.content).map(Bytes::from_owner)
    }
}
