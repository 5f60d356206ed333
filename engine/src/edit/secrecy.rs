//! Secrets in records that are being edited.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::json::{Node, same_meaning};
use crate::state::secrets::{self, Crypter, KeyServiceError};
use crate::state::{Resource, Secret, Signed};

/// Gets the state's key, and is called only when a secret's value is needed. With no key, new secrets stay `plaintext`.
pub(crate) type Key<'a> = &'a dyn Fn() -> Result<Option<Arc<dyn Crypter>>, KeyServiceError>;

/// What `value` holds, if it is a secret.
pub(super) fn secret_in(value: &Value) -> Option<Secret<'static>> {
    value.get(Signed::KEY)?;
    let text = zeroize::Zeroizing::new(value.to_string());
    match Signed::read(Node::parse(&text).ok()?)? {
        Signed::Secret(Secret::Ciphertext(text)) => Some(Secret::Ciphertext(text.into_owned().into())),
        Signed::Secret(Secret::Plaintext(text)) => Some(Secret::Plaintext(text.into_owned().into())),
        _ => None,
    }
}

/// `value` as a `plaintext` secret, unless it is a secret already.
pub(super) fn made_secret(value: Value) -> Value {
    if secret_in(&value).is_some() {
        return value;
    }
    let json = zeroize::Zeroizing::new(Secret::Plaintext(value.to_string().into()).to_json());
    Node::whole(&json).to_value()
}

pub(super) fn holds_secret(value: &Value) -> bool {
    match value {
        Value::Array(elements) => elements.iter().any(holds_secret),
        Value::Object(members) => secret_in(value).is_some() || members.values().any(holds_secret),
        _ => false,
    }
}

/// Encrypts the `plaintext` secrets of `new`, which replaces `stored`. `shown` is `stored` with some secrets opened.
/// A value that one of those had gets its stored form back, so that it needs no key and does not count as a change.
pub(super) fn sealed(new: &Resource, old: Option<[&Resource; 2]>, key: Key<'_>) -> Result<Resource, KeyServiceError> {
    let mut known = Vec::new();
    if let Some([stored, shown]) = old {
        // Opening a secret neither adds nor removes a signed value, so the two are in step.
        for ((stored, _), (node, value)) in stored.signed_values().zip(shown.signed_values()) {
            if let Signed::Secret(Secret::Plaintext(text)) = value {
                known.push((shown.node().pointer_to(node.span().start), text, stored));
            }
        }
    }
    let by_place: HashMap<_, _> = known.iter().map(|(place, text, stored)| (place, (text, *stored))).collect();
    let by_text: HashMap<&str, _> = known.iter().map(|(_, text, stored)| (text.as_ref(), *stored)).collect();
    let is_same = |a: &str, b: &str| match [a, b].map(|text| Node::parse_within(text, Secret::DEEPEST)) {
        [Ok(a), Ok(b)] => same_meaning(a, b),
        _ => a == b,
    };

    let mut needs_key = false;
    let stored_form = |(node, value): (Node<'_>, Signed<'_>)| {
        let Signed::Secret(Secret::Plaintext(text)) = value else { return None };
        let in_place = by_place.get(&new.node().pointer_to(node.span().start)).filter(|(old, _)| is_same(old, &text));
        let stored = in_place.map(|(_, stored)| *stored).or_else(|| by_text.get(text.as_ref()).copied());
        needs_key |= stored.is_none();
        stored
    };
    let stored_forms: Vec<Option<Node<'_>>> = new.signed_values().map(stored_form).collect();

    let mut sealed = new.clone();
    if needs_key && let Some(key) = key()? {
        secrets::seal(&mut sealed, &*key)?;
    }
    Ok(sealed.spliced(|_, splice| {
        for ((node, _), stored) in sealed.signed_values().zip(stored_forms) {
            stored.into_iter().for_each(|stored| splice.replace(node, stored));
        }
    }))
}
