//! What keeps Pulumi from loading a special value.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};

use super::{Secret, Signed, UNKNOWN_VALUE};
use crate::json::scan::{DEEPEST, Scanner};
use crate::json::{Kind, Node};

/// Each level of secrets within secrets is read again, so only this many are looked into.
const NESTED_SECRETS: usize = 16;

/// Decodes as Go does, which overlooks line breaks and spare bits.
pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    LENIENT.decode(text).or_else(|_| LENIENT.decode(text.replace(['\r', '\n'], ""))).ok()
}

impl Secret<'_> {
    /// Why Pulumi could not load this secret's value, if that can be seen without a key.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Plaintext(text) => fault_in_secret(text, NESTED_SECRETS),
            Self::Ciphertext(_) => None,
        }
    }
}

fn fault_in_secret(text: &str, levels_left: usize) -> Option<&'static str> {
    let (mut scanner, mut starts) = (Scanner::new(text, 0, DEEPEST), Vec::new());
    if scanner.value_noting_signed(|start| starts.push(start)).and_then(|_| scanner.end()).is_err() {
        return Some("a secret's `plaintext` must be JSON text, in which a string keeps its quotes");
    }
    if scanner.saw_huge_number {
        return Some("a secret holds a number that is too large; if it is meant as text, put it in quotes");
    }
    for node in starts.into_iter().filter_map(|start| Node::starting_at(text, start)) {
        let Some(value) = Signed::read(node) else { continue };
        let is_unreadable = match &value {
            _ if value.fault_in_members(node).is_some() => true,
            // A secret inside another is not encrypted again, so either member holds JSON text.
            Signed::Secret(Secret::Plaintext(inner) | Secret::Ciphertext(inner)) if levels_left > 0 => {
                fault_in_secret(inner, levels_left - 1).is_some()
            }
            _ => false,
        };
        if is_unreadable {
            return Some("a secret holds a special value that Pulumi cannot read");
        }
    }
    None
}

impl Signed<'_> {
    /// Why Pulumi could not load this value, which was read from `node`, if that can be seen without a key.
    pub(crate) fn fault(&self, node: Node<'_>) -> Option<&'static str> {
        match self {
            Self::Secret(secret) => self.fault_in_members(node).or_else(|| secret.fault()),
            _ => self.fault_in_members(node),
        }
    }

    fn fault_in_members(&self, node: Node<'_>) -> Option<&'static str> {
        let are_text = |names: &[&str]| names.iter().all(|name| node.get(name).is_none_or(is_text));
        let value = || node.get("value").and_then(|value| value.as_str());
        match self {
            Self::Malformed(reason) => Some(reason),
            Self::Secret(_) if ["ciphertext", "plaintext"].iter().all(|name| node.get(name).is_some_and(is_text)) => {
                Some("a secret cannot have both `ciphertext` and `plaintext`, even if one is empty")
            }
            Self::Asset if !are_text(&["hash", "text", "path", "uri"]) => {
                Some("an asset's `hash`, `text`, `path` and `uri` must be strings")
            }
            Self::Archive if !are_text(&["hash", "path", "uri"]) => {
                Some("an archive's `hash`, `path` and `uri` must be strings")
            }
            Self::Archive if !node.get("assets").is_none_or(are_assets) => {
                Some("an archive's `assets` must be an object of assets and archives")
            }
            Self::Reference { .. } if !are_text(&["urn", "packageVersion"]) => {
                Some("a resource reference's `urn` and `packageVersion` must be strings")
            }
            Self::Reference { .. } if !node.get("id").is_none_or(is_id) => {
                Some("a resource reference's `id` must be a string")
            }
            Self::Float if value().is_some_and(|bits| bits.starts_with('+')) => {
                Some("a float's `value` must be hex digits, with no sign")
            }
            Self::ByteString if value().and_then(|text| decode_base64(&text)).is_none() => {
                Some("a byte string needs its bytes in `value`, as base64")
            }
            _ => None,
        }
    }
}

/// Pulumi turns the placeholder for an unknown value into something else before it looks at the members.
fn is_text(node: Node<'_>) -> bool {
    node.as_str().is_some_and(|text| text != UNKNOWN_VALUE)
}

fn is_plain_object(node: Node<'_>) -> bool {
    node.kind() == Kind::Object && node.get(Signed::KEY).is_none()
}

fn are_assets(node: Node<'_>) -> bool {
    is_plain_object(node)
        && node.members().all(|member| matches!(Signed::read(member.value), Some(Signed::Asset | Signed::Archive)))
}

/// Some old versions of Pulumi wrapped the id in an object, as `V`.
fn is_id(node: Node<'_>) -> bool {
    let is_wrapped = |id: Node<'_>| id.is_null() || is_text(id) || is_plain_object(id);
    is_text(node) || (is_plain_object(node) && node.get("V").is_none_or(is_wrapped))
}
