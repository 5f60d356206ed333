//! The secrets in a state. Whatever opens or seals one is given a [`Crypter`].

mod crypter;
mod exposure;
mod nested;
mod provider;
mod records;
mod unencrypted;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
pub(crate) use exposure::{Exposure, MASK, concealed, seal_places};
pub use nested::NewUrn;
pub use provider::{ProviderError, SecretsProvider, provider_of, set_provider};
pub(crate) use records::could_hold_reference;
pub use records::{Census, Records, ciphertexts, drop_encrypted, follow, rekey, reveal, seal, unusable_plaintext};
pub use unencrypted::{Unsealable, are_all_null, check_sealable, is_revealed};
pub(crate) use unencrypted::{unencrypted_in, unencrypted_outside_records};
