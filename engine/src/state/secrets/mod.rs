//! The secrets in a state. Whatever opens or seals one is given a [`Crypter`].

mod crypter;
mod exposure;
mod nested;
mod provider;
mod records;
mod unencrypted;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
pub(crate) use exposure::{Exposure, MASK, concealed, seal_places};
pub(crate) use provider::set_provider;
pub use provider::{ProviderError, SecretsProvider, provider_of};
pub(crate) use records::could_hold_reference;
pub use records::{Census, Records, ciphertexts};
pub(crate) use records::{drop_encrypted, follow, rekey, reveal, seal, unusable_plaintext};
pub(crate) use unencrypted::are_all_null;
pub use unencrypted::{Unsealable, check_sealable, is_revealed};
pub(crate) use unencrypted::{unencrypted_in, unencrypted_outside_records};
