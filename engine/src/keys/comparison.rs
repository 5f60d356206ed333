//! Opens two states' secrets, so that a diff can compare their values.

use super::{KeyRequest, Keyring};
use crate::diff::Diff;
use crate::state::Document;
use crate::state::secrets::{self, Census, SecretsProvider};

/// Both states with their secrets opened, so that a [`Diff`] of them tells a new value from new ciphertext. That is
/// done only if the ciphertext of some secret differs and both keys are at hand. `request` is given the index of a state.
pub fn with_secrets_opened(
    [before, after]: [&Document; 2],
    keyring: &Keyring,
    request: impl Fn(usize, SecretsProvider) -> KeyRequest,
) -> Option<[Document; 2]> {
    if secrets::ciphertexts(before).eq(secrets::ciphertexts(after)) {
        return None;
    }
    if !Diff::between(Some(before), Some(after)).has_new_ciphertext() {
        return None;
    }
    let opened = |side: usize, state: &Document| {
        let mut state = state.clone();
        if Census::of(&state).encrypted > 0 {
            let key = keyring.open_unasked(&request(side, secrets::provider_of(&state).ok()??))?;
            secrets::reveal(&mut state, &*key).ok()?;
        }
        Some(state)
    };
    Some([opened(0, before)?, opened(1, after)?])
}
