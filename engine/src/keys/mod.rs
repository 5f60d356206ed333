//! The keys of stacks: passphrases and key services, each opened once and only when it is needed.

mod comparison;
mod data_key;
mod dispatch;
mod error;
mod keyring;
mod own;
mod passphrase;
#[cfg(feature = "net")]
mod remote;
mod request;
mod salt;
mod settings_file;
mod settings_key;
mod stand_in;

pub use comparison::with_secrets_opened;
pub(crate) use data_key::DataKey;
pub use error::SecretsError;
pub use keyring::Keyring;
pub(crate) use own::{has_secure_values, own_secrets};
pub(crate) use passphrase::PassphraseKeeper;
pub use passphrase::{Passphrase, PassphrasePrompt, PassphrasePurpose, PassphraseSource};
pub use request::{KeyRequest, NewKey, NewPassphrase};
pub(crate) use settings_file::key_in_settings;
pub(crate) use settings_file::settings_of;
pub use settings_file::settings_path;
pub(crate) use settings_key::WrongSettingsKey;
pub(crate) use stand_in::StandIn;
