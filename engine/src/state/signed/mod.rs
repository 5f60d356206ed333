//! Pulumi's special property values: objects that carry a signature.

mod faults;

use std::borrow::Cow;

pub(crate) use faults::decode_base64;

use crate::json::scan::SIGNATURE_KEY;
use crate::json::{Node, quote};

/// The string that stands for a value, or a provider's id, that is not known yet.
pub const UNKNOWN_VALUE: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";

/// The content of a secret. The plaintext is the value's JSON text.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret<'a> {
    Ciphertext(Cow<'a, str>),
    Plaintext(Cow<'a, str>),
}

impl Secret<'_> {
    /// A plaintext nested deeper is taken as mere text, since no limit on the file has looked inside it. Whoever goes on
    /// into a secret within a secret halves this, which bounds the sum.
    pub const DEEPEST: usize = 500;

    /// The object that holds this secret in a state.
    pub(crate) fn to_json(&self) -> String {
        let (member, text) = match self {
            Self::Ciphertext(text) => ("ciphertext", text),
            Self::Plaintext(text) => ("plaintext", text),
        };
        format!(r#"{{"{SIGNATURE_KEY}":"{SECRET}","{member}":{}}}"#, *zeroize::Zeroizing::new(quote(text)))
    }
}

/// A value that Pulumi marks with a signature, such as a secret or a resource reference.
#[derive(Clone)]
#[non_exhaustive]
pub enum Signed<'a> {
    Secret(Secret<'a>),
    Asset,
    Archive,
    /// A resource reference, with the string that holds its URN.
    Reference {
        urn: Node<'a>,
    },
    /// NaN or an infinity.
    Float,
    ByteString,
    /// Pulumi cannot load a state that holds this value, for the reason given.
    Malformed(&'static str),
}

impl<'a> Signed<'a> {
    /// The key that makes an object special.
    pub(crate) const KEY: &'static str = SIGNATURE_KEY;

    /// What `value` is, if it is special.
    pub fn read(value: Node<'a>) -> Option<Self> {
        // A state has thousands of secrets, so the members are read in one pass.
        let [mut signature, mut ciphertext, mut plaintext, mut urn, mut bits] = [None; 5];
        for member in value.members() {
            *match &*member.name() {
                SIGNATURE_KEY => &mut signature,
                "ciphertext" => &mut ciphertext,
                "plaintext" => &mut plaintext,
                "urn" => &mut urn,
                "value" => &mut bits,
                _ => continue,
            } = Some(member.value);
        }
        let text = |member: Option<Node<'a>>| member?.as_str().filter(|text| !text.is_empty());
        Some(match &*signature?.as_str().unwrap_or_default() {
            SECRET => match (text(ciphertext), text(plaintext)) {
                (Some(ciphertext), None) => Self::Secret(Secret::Ciphertext(ciphertext)),
                (None, Some(plaintext)) => Self::Secret(Secret::Plaintext(plaintext)),
                _ => Self::Malformed("a secret needs exactly one of `ciphertext` and `plaintext`, as a string"),
            },
            "c44067f5952c0a294b673a41bacd8c17" => Self::Asset,
            "0def7320c3a5731c473e5ecbe6d01bc7" => Self::Archive,
            "5cf8f73096256a8f31e491e813e4eb8e" => match urn.filter(|urn| urn.as_str().is_some()) {
                Some(urn) => Self::Reference { urn },
                None => Self::Malformed("a resource reference needs a `urn` string"),
            },
            "8ad145fe-0d11-4827-bfd7-1abcbf086f5c" => match text(bits).map(|bits| u64::from_str_radix(&bits, 16)) {
                Some(Ok(_)) => Self::Float,
                _ => Self::Malformed("a float needs its bits in `value`, as hex digits"),
            },
            "803fd3297a5875dc03ca845dda5d2a98" => Self::ByteString,
            "d0e6a833031e9bbcd3f4e8bde6ca49a4" => Self::Malformed("an output value cannot be stored in a state"),
            _ => Self::Malformed("Pulumi does not know this signature"),
        })
    }
}
