//! A settings file whose key does not open its own secure values, as after a merge that overwrote its salt.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{KeyRequest, Keyring, settings_of};
use crate::Environment;
use crate::base::names::StackId;
use crate::state::Document;
use crate::state::secrets::{Crypter, SecretsProvider, provider_of};

#[non_exhaustive]
pub(crate) struct WrongSettingsKey {
    pub path: PathBuf,
    /// How many secure values the file's key does not open.
    pub unopened: usize,
    /// The file under the state's key, if that opens any of them.
    pub mended: Option<Vec<u8>>,
}

impl WrongSettingsKey {
    /// Uses only keys that are at hand, so without them it finds nothing.
    pub(crate) fn find(
        state: &Document,
        stack: &StackId,
        keyring: &Keyring,
        environment: &Environment,
    ) -> Option<Self> {
        let (path, settings) = settings_of(stack, environment).ok()??;
        let values = settings.secure_values();
        if values.is_empty() {
            return None;
        }
        let at_hand =
            |provider: &SecretsProvider| keyring.open_unasked(&KeyRequest::new(provider.clone(), stack.to_string()));
        let opens = |key: &dyn Crypter, value: &str| key.decrypt(&[value]).is_ok();
        let own_key = settings.secrets_provider().and_then(|provider| at_hand(&provider));
        let unopened: Vec<&str> =
            values.iter().copied().filter(|value| !own_key.as_deref().is_some_and(|key| opens(key, value))).collect();
        if unopened.is_empty() {
            return None;
        }

        // Two salts never give one key, whereas two key services may hold the same.
        let provider = provider_of(state).ok().flatten().filter(|it| matches!(it, SecretsProvider::Passphrase { .. }));
        let state_key = provider.as_ref().and_then(at_hand).filter(|key| unopened.iter().any(|it| opens(&**key, it)));
        let (Some(provider), Some(state_key)) = (provider, state_key) else {
            return own_key.map(|_| Self { path, unopened: unopened.len(), mended: None });
        };
        // A value that was added since the salt changed must move to the state's key.
        let mut ciphertexts = HashMap::new();
        for value in &values {
            let new = match own_key.as_ref().and_then(|key| key.decrypt(&[value]).ok()) {
                Some(plain) => state_key.encrypt(&plain).ok()?.concat(),
                None => (*value).to_owned(),
            };
            ciphertexts.insert((*value).to_owned(), new);
        }
        Some(Self { path, unopened: unopened.len(), mended: settings.rekeyed(&provider, &ciphertexts).ok() })
    }
}
