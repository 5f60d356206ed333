//! The keys of stacks, and the secrets sealed with them.

mod crypter;
mod data_key;
mod dispatch;
mod error;
mod exposure;
mod keyring;
mod lookup;
mod nested;
mod own;
mod passphrase;
mod provider;
mod records;
#[cfg(feature = "net")]
mod remote;
mod request;
mod salt;
mod settings_key;
mod unencrypted;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
pub use data_key::DataKey;
pub use error::SecretsError;
pub(crate) use exposure::{Exposure, MASK, concealed, seal_places};
pub use keyring::Keyring;
pub use lookup::provider_for;
pub use nested::NewUrn;
pub(crate) use own::{has_secure_values, own_secrets};
pub use passphrase::{Passphrase, PassphrasePrompt, PassphrasePurpose, PassphraseSource};
pub use provider::{SecretsProvider, provider_of, set_provider};
pub(crate) use records::could_hold_reference;
pub use records::{Census, Records, ciphertexts, drop_encrypted, follow, rekey, reveal, seal, unusable_plaintext};
pub use request::{KeyRequest, NewKey, NewPassphrase};
pub use settings_key::WrongSettingsKey;
pub use unencrypted::{Unsealable, are_all_null, check_sealable, is_revealed};
pub(crate) use unencrypted::{unencrypted_in, unencrypted_outside_records};
