//! Rules about the form of a stack's key and of the ciphertext that it makes.

use ring::aead::{MAX_TAG_LEN, NONCE_LEN};

use super::check::{Check, Place};
use super::{Anchor, Code};
use crate::json::Node;
use crate::state::secrets::SecretsProvider;
use crate::state::{Shape, decode_base64};

pub(super) fn check(check: &mut Check<'_>) {
    let Some(provider) = check.document.deployment_field("secrets_providers") else { return };
    if provider.string_field("type").is_some()
        && let Some(message) = provider_fault(provider)
    {
        let place = Place::in_frame(provider.span().start);
        check.report(Code::BadSecretsProvider, place, message, check.edit(Anchor::Frame));
    }
}

fn provider_fault(provider: Node<'_>) -> Option<String> {
    let has_shape = |name: &str, shape: Shape| {
        provider.field("state").and_then(|state| state.field(name)).is_none_or(|value| shape.accepts(value))
    };
    let fault = match SecretsProvider::from_json(provider.raw()) {
        Err(error) => return Some(error.to_string()),
        Ok(SecretsProvider::Passphrase { salt }) if !is_salt(&salt) => {
            "`salt` is not of the form v1:SALT:v1:NONCE:DATA"
        }
        Ok(SecretsProvider::KeyService { encrypted_key, .. }) if decode_base64(&encrypted_key).is_none() => {
            "`encryptedkey` is not base64"
        }
        Ok(SecretsProvider::KeyService { url, .. }) if !url.contains("://") => "`url` is not the URL of a key",
        Ok(SecretsProvider::Service { .. }) if !has_shape("url", Shape::Text) => "`url` is not a string",
        Ok(SecretsProvider::Service { .. }) if !has_shape("insecure", Shape::Bool) => "`insecure` is not true or false",
        Ok(_) => return None,
    };
    Some(format!("the secrets provider's {fault}"))
}

/// Why a secrets provider of this type cannot have made `ciphertext`.
pub(super) fn ciphertext_fault(provider_type: &str, ciphertext: &str) -> Option<&'static str> {
    match provider_type {
        "passphrase" | "cloud" if plaintext_length(ciphertext).is_none_or(|length| length == 0) => {
            Some("a secret's `ciphertext` is not of the form v1:NONCE:DATA that this stack's key makes")
        }
        "service" if decode_base64(ciphertext).is_none() => {
            Some("a secret's `ciphertext` is not the base64 that Pulumi Cloud makes")
        }
        _ => None,
    }
}

fn is_salt(text: &str) -> bool {
    let Some((salt, check)) = text.strip_prefix("v1:").and_then(|rest| rest.split_once(':')) else { return false };
    decode_base64(salt).is_some() && plaintext_length(check) == Some("pulumi".len())
}

/// The length of the value in a well-formed ciphertext.
fn plaintext_length(ciphertext: &str) -> Option<usize> {
    let (nonce, data) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
    if decode_base64(nonce)?.len() != NONCE_LEN {
        return None;
    }
    decode_base64(data)?.len().checked_sub(MAX_TAG_LEN)
}
