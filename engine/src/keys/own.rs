//! The values of a stack's own secrets, in order to look for them elsewhere.

use super::settings_of;
use crate::Environment;
use crate::base::names::StackId;
use crate::state::Document;
use crate::state::secrets::{Crypter, Exposure, Plaintext, ciphertexts};

/// The secrets of the state, and the secure values of its stack's settings file.
pub(crate) fn own_secrets(
    document: &Document,
    stack: Option<&StackId>,
    key: &dyn Crypter,
    environment: &Environment,
) -> Exposure {
    let mut exposure = Exposure::default();
    let texts: Vec<_> = ciphertexts(document).collect();
    exposure.add_secrets(&those_that_open(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>(), key), document);
    if let Some(Ok(Some((_, settings)))) = stack.map(|stack| settings_of(stack, environment)) {
        for value in those_that_open(&settings.secure_values(), key) {
            exposure.add_if_telling(&value);
        }
    }
    exposure
}

pub(crate) fn has_secure_values(stack: &StackId, environment: &Environment) -> bool {
    matches!(settings_of(stack, environment), Ok(Some((_, settings))) if !settings.secure_values().is_empty())
}

/// One damaged secret is no reason to overlook the others.
fn those_that_open(ciphertexts: &[&str], key: &dyn Crypter) -> Vec<Plaintext> {
    if ciphertexts.is_empty() {
        return Vec::new();
    }
    let one_by_one = |_| ciphertexts.iter().flat_map(|text| key.decrypt(&[text]).unwrap_or_default()).collect();
    key.decrypt(ciphertexts).unwrap_or_else(one_by_one)
}
