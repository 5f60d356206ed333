//! Keys derived from a passphrase, as Pulumi derives them.

use std::num::NonZeroU32;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::pbkdf2;
use zeroize::Zeroizing;

use super::{DataKey, Passphrase, data_key};
use crate::state::secrets::{Crypter, KeyServiceError};

const ROUNDS: NonZeroU32 = NonZeroU32::new(1_000_000).expect("it is not zero");
const SALT_LENGTH: usize = 8;
/// What a salt string's check value decrypts to under the right passphrase.
const CHECK: &str = "pulumi";

/// A salt string, `v1:SALT:CHECK`.
pub(super) struct Salt<'a> {
    bytes: Vec<u8>,
    check: &'a str,
}

impl<'a> Salt<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (bytes, check) = text.strip_prefix("v1:")?.split_once(':')?;
        data_key::split(check)?;
        Some(Self { bytes: BASE64.decode(bytes).ok()?, check })
    }

    /// The key, if the passphrase is right.
    pub fn unlock(&self, passphrase: &Passphrase) -> Option<DataKey> {
        let key = derive(passphrase, &self.bytes);
        let opened = key.decrypt(&[self.check]).ok()?;
        (opened[0].as_str() == CHECK).then_some(key)
    }
}

/// A new salt string and its key.
pub(super) fn generate(passphrase: &Passphrase) -> Result<(String, DataKey), KeyServiceError> {
    let bytes = data_key::random::<SALT_LENGTH>()?;
    let key = derive(passphrase, &bytes);
    let check = key.encrypt(&[Zeroizing::new(CHECK.to_owned())])?;
    Ok((format!("v1:{}:{}", BASE64.encode(bytes), check[0]), key))
}

fn derive(passphrase: &Passphrase, salt: &[u8]) -> DataKey {
    let mut key = Zeroizing::new([0; 32]);
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, passphrase.as_bytes(), key.as_mut_slice());
    DataKey::new(key)
}
