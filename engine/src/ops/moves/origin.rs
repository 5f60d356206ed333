//! Tells whether a value came from the resources that move. A state does not record that, so it goes by the value.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use zeroize::Zeroizing;

use crate::json::{Kind, Node};
use crate::state::{Field, Resource, Secret, Signed};

/// A shorter word within a text, such as a region or an account, is shared by too many resources to prove anything.
const TELLING_LENGTH: usize = 16;

/// The ids, URNs and outputs of the resources that move. They are kept as hashes, since some are secrets' values.
#[derive(Default)]
pub(super) struct Origin {
    hasher: RandomState,
    identities: HashSet<u64>,
    outputs: HashSet<u64>,
}

/// What a value holds.
#[derive(Default)]
pub(super) struct Verdict {
    /// Some part of it came from the resources that move.
    pub is_theirs: bool,
    /// A secret in it holds more than they do.
    pub has_other_secret: bool,
    /// A secret in it was not opened.
    pub has_ciphertext: bool,
}

enum Part<'a> {
    Text(&'a str),
    Number(&'a str),
    Ciphertext,
}

impl Origin {
    /// An output that only repeats the id of one of the `others` came from that one.
    pub fn of<'a>(moving: &[Resource], others: impl Iterator<Item = &'a Resource>) -> Self {
        let mut origin = Self::default();
        for record in moving {
            for identity in record.id().into_iter().chain([record.urn().as_str()]) {
                origin.identities.insert(origin.hasher.hash_one(identity));
            }
            for output in record.properties(Field::Outputs).iter().filter(|output| !output.name().starts_with("__")) {
                parts(output.value, false, Secret::DEEPEST, &mut |part, _| {
                    if let Part::Text(text) | Part::Number(text) = part {
                        origin.outputs.insert(origin.hasher.hash_one(text));
                    }
                });
            }
        }
        for identity in others.flat_map(|other| other.id().into_iter().chain([other.urn().as_str()])) {
            origin.outputs.remove(&origin.hasher.hash_one(identity));
        }
        origin
    }

    pub fn judge(&self, value: Node<'_>) -> Verdict {
        let mut verdict = Verdict::default();
        parts(value, false, Secret::DEEPEST, &mut |part, is_secret| {
            let (Part::Text(text) | Part::Number(text)) = part else { return verdict.has_ciphertext = true };
            verdict.has_other_secret |= is_secret && !self.has(text);
            verdict.is_theirs |= match part {
                // A number among other things is too likely to match by chance.
                Part::Number(_) => value.kind() == Kind::Number && self.has(text),
                _ => self.has(text) || self.is_named_in(text),
            };
        });
        verdict
    }

    fn has(&self, text: &str) -> bool {
        let hash = self.hasher.hash_one(text);
        self.identities.contains(&hash) || self.outputs.contains(&hash)
    }

    /// As a host is in a URL.
    fn is_named_in(&self, text: &str) -> bool {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
        words.any(|word| {
            let is_id = || word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
            (word.len() >= TELLING_LENGTH && self.has(word))
                || (self.identities.contains(&self.hasher.hash_one(word)) && is_id())
        })
    }
}

/// Gives each string and number in `value`, and whether it is inside a secret. A resource reference counts as its URN.
fn parts(value: Node<'_>, is_secret: bool, deepest_secret: usize, each: &mut dyn FnMut(Part<'_>, bool)) {
    match (value.kind(), Signed::read(value)) {
        (_, Some(Signed::Secret(Secret::Plaintext(text)))) => {
            let text = Zeroizing::new(text.into_owned());
            match Node::parse_within(&text, deepest_secret) {
                Ok(inner) => parts(inner, true, deepest_secret / 2, each),
                Err(_) => each(Part::Text(&text), true),
            }
        }
        (_, Some(Signed::Secret(Secret::Ciphertext(_)))) => each(Part::Ciphertext, true),
        (_, Some(Signed::Reference { urn })) => parts(urn, is_secret, deepest_secret, each),
        (_, Some(_)) => each(Part::Text(&Zeroizing::new(value.to_value().to_string())), is_secret),
        (Kind::Array | Kind::Object, None) => {
            value.children().for_each(|(_, child)| parts(child, is_secret, deepest_secret, each));
        }
        (Kind::String, None) if !value.is_empty() => {
            each(Part::Text(&Zeroizing::new(value.as_str().unwrap_or_default().into_owned())), is_secret);
        }
        (Kind::Number, None) => each(Part::Number(value.raw()), is_secret),
        _ => {}
    }
}
