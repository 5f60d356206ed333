//! The keys of stacks, and the secrets sealed with them.

mod crypter;
mod data_key;
mod dispatch;
mod error;
mod keyring;
mod nested;
mod passphrase;
mod provider;
mod records;
#[cfg(feature = "net")]
mod remote;
mod request;
mod salt;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
pub use data_key::DataKey;
pub use error::SecretsError;
pub use keyring::Keyring;
pub use nested::NewUrn;
pub use passphrase::{Passphrase, PassphrasePrompt, PassphrasePurpose, PassphraseSource};
pub use provider::{SecretsProvider, provider_of, set_provider};
pub use records::{
    Census, Records, ciphertexts, drop_encrypted, follow, new_ciphertexts, rekey, reveal, seal, unusable_plaintext,
};
pub use request::{KeyRequest, NewKey, NewPassphrase};
