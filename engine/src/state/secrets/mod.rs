//! The secrets in a state. Whatever opens or seals one is given a [`Crypter`].

mod crypter;
mod exposure;
mod nested;
mod provider;
mod records;
mod unencrypted;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
pub(crate) use exposure::{Exposure, MASK, concealed, seal_places};
pub(crate) use provider::provider_of;
pub(crate) use provider::set_provider;
pub use provider::{ProviderError, SecretsProvider};
pub(crate) use records::ciphertexts;
pub(crate) use records::could_hold_reference;
pub use records::{Census, Records};
pub(crate) use records::{drop_encrypted, follow, rekey, reveal, seal, unusable_plaintext};
pub(crate) use unencrypted::are_all_null;
pub(crate) use unencrypted::is_revealed;
pub use unencrypted::{Unsealable, check_sealable};
pub(crate) use unencrypted::{unencrypted_in, unencrypted_outside_records};
