//! Property values as they are shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use suture_engine::json::{Kind, Node};
use suture_engine::state::{Field, Resource, Secret, Signed};

pub const MASK: &str = "[secret]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    /// Even those that are stored as plaintext.
    Masked,
    /// Those that have been decrypted give way to their values.
    Shown,
}

pub fn shown(value: Node<'_>, secrets: Secrets) -> Value {
    shown_within(value, secrets, Secret::DEEPEST)
}

fn shown_within(value: Node<'_>, secrets: Secrets, deepest_secret: usize) -> Value {
    let child = |child| shown_within(child, secrets, deepest_secret);
    match (value.kind(), Signed::read(value)) {
        (_, Some(Signed::Secret(Secret::Plaintext(text)))) if secrets == Secrets::Shown => {
            match Node::parse_within(&text, deepest_secret) {
                Ok(inner) => shown_within(inner, secrets, deepest_secret / 2),
                Err(error) if error.is_too_deep() => text.as_ref().into(),
                Err(_) => MASK.into(),
            }
        }
        // A malformed secret may still hold a value.
        (_, Some(Signed::Secret(_) | Signed::Malformed(_))) => MASK.into(),
        (_, Some(Signed::ByteString)) if let Some(text) = byte_string(value) => text.into(),
        (Kind::Array, _) => value.elements().map(child).collect(),
        (Kind::Object, _) => value.members().map(|member| (member.name(), child(member.value))).collect(),
        _ => value.to_value(),
    }
}

/// As Pulumi shows one: `b"BASE64"`, unless the bytes are text after all.
fn byte_string(value: Node<'_>) -> Option<String> {
    let encoded = value.string_field("value")?;
    Some(String::from_utf8(BASE64_STANDARD.decode(&*encoded).ok()?).unwrap_or_else(|_| format!("b\"{encoded}\"")))
}

/// `inputs` or `outputs`.
pub fn properties(resource: &Resource, field: Field, secrets: Secrets) -> Map<String, Value> {
    resource.properties(field).iter().map(|member| (member.name().into(), shown(member.value, secrets))).collect()
}

/// A string as it is, and anything else as JSON on one line.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
