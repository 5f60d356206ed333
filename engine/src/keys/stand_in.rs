//! A throwaway key in place of one that does not exist yet.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::{DataKey, KeyRequest, SecretsError, dispatch};
use crate::Environment;
use crate::state::secrets::{Crypter, KeyServiceError, Plaintext};

/// What it seals can be opened only by this process, so it must be sealed again before it is stored.
pub(crate) struct StandIn {
    own: DataKey,
    real: OnceLock<Arc<dyn Crypter>>,
}

impl StandIn {
    pub(super) fn new() -> Result<Self, KeyServiceError> {
        Ok(Self { own: DataKey::new(DataKey::random_bytes()?), real: OnceLock::new() })
    }

    /// From now on it seals with the real key, and opens what either key sealed.
    pub fn give_way(&self, real: &KeyRequest, environment: &Environment) -> Result<(), SecretsError> {
        let key = dispatch::open(real, environment)?;
        self.real.get_or_init(|| key);
        Ok(())
    }

    /// The value, if the throwaway key sealed it.
    pub fn open_own(&self, ciphertext: &str) -> Option<Plaintext> {
        let text = String::from_utf8(BASE64.decode(ciphertext).ok()?).ok()?;
        self.own.decrypt(&[&text]).ok()?.pop()
    }
}

impl Crypter for StandIn {
    fn encrypt(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, KeyServiceError> {
        match self.real.get() {
            Some(real) => real.encrypt(plaintexts),
            // Pulumi Cloud's ciphertext is plain base64, and a state that holds any other does not verify.
            None => Ok(self.own.encrypt(plaintexts)?.iter().map(|text| BASE64.encode(text)).collect()),
        }
    }

    fn decrypt(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, KeyServiceError> {
        let own: Vec<Option<Plaintext>> = ciphertexts.iter().map(|text| self.open_own(text)).collect();
        let others: Vec<&str> = ciphertexts.iter().zip(&own).filter(|(_, own)| own.is_none()).map(|it| *it.0).collect();
        let mut opened = match self.real.get() {
            Some(real) => real.decrypt(&others)?.into_iter(),
            None => Vec::new().into_iter(),
        };
        let values: Option<Vec<Plaintext>> = own.into_iter().map(|value| value.or_else(|| opened.next())).collect();
        values.ok_or_else(|| KeyServiceError::new("the value was not encrypted with the new stack's key", None))
    }
}
