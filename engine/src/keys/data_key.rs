//! A local AES-256-GCM key, and Pulumi's `v1:NONCE:DATA` ciphertext.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, MAX_TAG_LEN, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use zeroize::Zeroizing;

use crate::state::secrets::{Crypter, KeyServiceError, Plaintext};

/// The key that seals one stack's secrets, derived from a passphrase or unwrapped by a key service.
pub(crate) struct DataKey(Zeroizing<[u8; 32]>);

impl DataKey {
    pub fn new(bytes: Zeroizing<[u8; 32]>) -> Self {
        Self(bytes)
    }

    pub(crate) fn random_bytes() -> Result<Zeroizing<[u8; 32]>, KeyServiceError> {
        random().map(Zeroizing::new)
    }

    // ring never wipes an expanded key, so one lives only for the length of a call.
    fn expand(&self) -> LessSafeKey {
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, self.0.as_slice()).expect("an AES-256 key has 32 bytes"))
    }
}

impl fmt::Debug for DataKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DataKey").finish_non_exhaustive()
    }
}

impl Crypter for DataKey {
    fn encrypt(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, KeyServiceError> {
        let key = self.expand();
        plaintexts.iter().map(|plaintext| seal(&key, plaintext)).collect()
    }

    fn decrypt(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, KeyServiceError> {
        let key = self.expand();
        ciphertexts.iter().map(|ciphertext| open(&key, ciphertext)).collect()
    }
}

pub(super) fn random<const N: usize>() -> Result<[u8; N], KeyServiceError> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| failure("the operating system gave no random numbers"))?;
    Ok(bytes)
}

fn seal(key: &LessSafeKey, plaintext: &str) -> Result<String, KeyServiceError> {
    let nonce = random::<NONCE_LEN>()?;
    // Room for the tag, so that growing leaves no copy behind.
    let mut data = Zeroizing::new(Vec::with_capacity(plaintext.len() + MAX_TAG_LEN));
    data.extend_from_slice(plaintext.as_bytes());
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut *data)
        .map_err(|_| failure("a secret is too long to encrypt"))?;
    Ok(format!("v1:{}:{}", BASE64.encode(nonce), BASE64.encode(&*data)))
}

fn open(key: &LessSafeKey, ciphertext: &str) -> Result<Plaintext, KeyServiceError> {
    let (nonce, data) = split(ciphertext).ok_or_else(|| {
        failure("a secret's ciphertext is not of the form v1:NONCE:DATA: it is damaged, or of another secrets provider")
    })?;
    let mut data = Zeroizing::new(data);
    let plaintext = key
        .open_in_place(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut data)
        .map_err(|_| failure("a secret does not open with this key: it was encrypted with another, or is damaged"))?;
    let text = str::from_utf8(plaintext).map_err(|_| failure("a secret's value is not UTF-8 text"))?;
    Ok(Zeroizing::new(text.to_owned()))
}

/// The nonce and the sealed data of a well-formed ciphertext.
pub(super) fn split(ciphertext: &str) -> Option<([u8; NONCE_LEN], Vec<u8>)> {
    let (nonce, data) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
    Some((BASE64.decode(nonce).ok()?.try_into().ok()?, BASE64.decode(data).ok()?))
}

fn failure(message: &str) -> KeyServiceError {
    KeyServiceError::new(message, None)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(byte: u8) -> DataKey {
        DataKey::new(Zeroizing::new([byte; 32]))
    }

    #[test]
    fn equal_values_get_different_ciphertexts_that_open_in_order() {
        let values = ["\"clé\"", "\"clé\"", ""].map(|value| Zeroizing::new(value.to_owned()));
        let sealed = key(1).encrypt(&values).unwrap();
        assert_ne!(sealed[0], sealed[1]);
        assert_eq!(key(1).decrypt(&[&sealed[0], &sealed[1], &sealed[2]]).unwrap(), values);
    }

    #[test]
    fn another_key_and_damaged_ciphertext_are_errors() {
        let sealed = key(1).encrypt(&[Zeroizing::new("1".to_owned())]).unwrap().remove(0);
        assert!(key(2).decrypt(&[&sealed]).unwrap_err().message.contains("does not open"));
        for damaged in ["", "v1::", "v1:AAAA:AAAA", "v1:AAAAAAAAAAAAAAAA:", &sealed[1..], &sealed[..sealed.len() - 4]] {
            assert!(key(1).decrypt(&[damaged]).is_err(), "{damaged}");
        }
    }
}
