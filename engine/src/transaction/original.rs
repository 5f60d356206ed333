//! A journal's copy whose secrets were sealed afterwards. The copy stays a state that loads without a key, and a file
//! beside it holds the original bytes, encrypted, for undo. This is a storage format.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::OpenKey;
use crate::Digest;
use crate::keys::{DataKey, SecretsError};
use crate::state::secrets::{Crypter, KeyServiceError, SecretsProvider};
use crate::storage::{ObjectKey, Storage, StorageError};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Original {
    format: u32,
    /// The hashes that the copy has had since, one for each time that it was sealed.
    pub sealed: Vec<Digest>,
    secrets_provider: serde_json::Value,
    /// A key of this file's own, encrypted with the provider's, so that no key service is sent a whole state.
    key: String,
    /// The original bytes in base64, encrypted with that key.
    content: String,
}

impl Original {
    pub fn key_beside(copy: &ObjectKey) -> ObjectKey {
        copy.with_suffix(".sealed")
    }

    /// One that is damaged, or in another format, counts as absent, and its copy then fails its hash.
    pub fn read(storage: &dyn Storage, copy: &ObjectKey) -> Result<Option<Self>, StorageError> {
        let original = storage.get(&Self::key_beside(copy))?.and_then(|file| serde_json::from_slice(&file.bytes).ok());
        Ok(original.filter(|original: &Self| original.format == FORMAT))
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

    pub fn write(&self, storage: &dyn Storage, copy: &ObjectKey) -> Result<(), StorageError> {
        let (key, json) = (Self::key_beside(copy), serde_json::to_vec(self).expect("it holds only text"));
        storage.put_copy(&key, &[json.into()], storage.path_of(copy).as_deref())
    }

    pub fn provider(&self) -> Result<SecretsProvider, SecretsError> {
        Ok(SecretsProvider::from_json(&self.secrets_provider.to_string())?)
    }

    pub fn open(&self, key: &dyn Crypter) -> Result<Bytes, KeyServiceError> {
        let damaged = || KeyServiceError::new("the journal's encrypted copy is damaged", None);
        let decrypt = |key: &dyn Crypter, text: &str| {
            let encoded = key.decrypt(&[text])?.pop().ok_or_else(damaged)?;
            BASE64.decode(encoded.as_bytes()).map(Zeroizing::new).map_err(|_| damaged())
        };
        let own_key: [u8; 32] = decrypt(key, &self.key)?.as_slice().try_into().map_err(|_| damaged())?;
        decrypt(&DataKey::new(own_key.into()), &self.content).map(Bytes::from_owner)
    }
}
