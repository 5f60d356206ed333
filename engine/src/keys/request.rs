//! What a caller asks of a keyring.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use super::{Passphrase, PassphraseKeeper, SecretsError};
use crate::BackendUrl;
use crate::state::secrets::SecretsProvider;

const KEY_SERVICE_SCHEMES: [&str; 4] = ["awskms", "azurekeyvault", "gcpkms", "hashivault"];

/// A key that exists.
#[derive(Clone, Debug)]
pub struct KeyRequest {
    pub provider: SecretsProvider,
    /// The stack's name, for prompts and errors.
    pub stack: String,
    /// Wins over Pulumi's variables and the prompt.
    pub passphrase_file: Option<PathBuf>,
    /// Is tried before Pulumi's variables, which may be set for another stack.
    pub(crate) keeper: Option<Arc<dyn PassphraseKeeper>>,
}

impl KeyRequest {
    /// A request for the key of `provider`. Prompts and errors call its owner `stack`.
    pub fn new(provider: SecretsProvider, stack: impl Into<String>) -> Self {
        Self { provider, stack: stack.into(), passphrase_file: None, keeper: None }
    }
}

/// A key to be made, as `--secrets-provider` names it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NewKey {
    /// `passphrase`, or `default` as a self-managed backend understands it.
    Passphrase,
    /// The URL of a key in a key service.
    Cloud(String),
}

impl NewKey {
    /// Reads Pulumi's name for a provider. `default` is no choice, and leaves that to the stack and its store.
    pub fn unless_default(name: &str) -> Result<Option<Self>, SecretsError> {
        if name == "default" { Ok(None) } else { name.parse().map(Some) }
    }
}

impl FromStr for NewKey {
    type Err = SecretsError;

    fn from_str(name: &str) -> Result<Self, SecretsError> {
        match name.split_once("://") {
            None if matches!(name, "passphrase" | "default") => Ok(Self::Passphrase),
            Some((scheme, _)) if KEY_SERVICE_SCHEMES.contains(&scheme) => Ok(Self::Cloud(name.to_owned())),
            _ => Err(SecretsError::UnknownProviderName(BackendUrl::new(name).to_string())),
        }
    }
}

/// Where the passphrase of a new key comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum NewPassphrase {
    /// Pulumi's variables, else the prompt: for a new stack.
    Usual,
    /// Only the prompt: for a change of key, when the variables hold the old passphrase.
    Asked,
    Given(Passphrase),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn providers_are_named_as_in_pulumi() {
        assert_eq!("default".parse::<NewKey>().unwrap(), NewKey::Passphrase);
        assert_eq!("hashivault://k".parse::<NewKey>().unwrap(), NewKey::Cloud("hashivault://k".to_owned()));
        for name in ["", "b64", "awskms", "https://example.com"] {
            assert!(name.parse::<NewKey>().is_err(), "{name}");
        }
    }
}
