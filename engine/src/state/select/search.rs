//! Where in a record some text is.

use jsonptr::PointerBuf;
use memchr::memmem::Finder;
use zeroize::Zeroizing;

use crate::json::{Kind, Node};
use crate::state::{Resource, Secret, Signed};

/// Looks for a text in the strings, numbers and property names of records, however their files spell it.
pub struct Search {
    finder: Finder<'static>,
    needs_escape: bool,
    looks_into_secrets: bool,
}

/// One place that holds the text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// Relative to the record. It goes on into a secret as if that were a plain value.
    pub pointer: PointerBuf,
    /// The whole value, or the property's name if that is what matched.
    pub text: String,
}

impl Search {
    /// Ciphertext is never searched, and a secret that is decrypted or stored in the clear only if `looks_into_secrets`.
    pub fn new(text: &str, looks_into_secrets: bool) -> Self {
        let needs_escape = text.contains(|c: char| matches!(c, '"' | '\\') || c.is_control());
        Self { finder: Finder::new(text).into_owned(), needs_escape, looks_into_secrets }
    }

    /// In the order of the record's text.
    pub fn hits(&self, record: &Resource) -> Vec<Hit> {
        let mut hits = Vec::new();
        if self.may_be_in(record.text()) {
            for field in record.node().members() {
                let mut pointer = PointerBuf::from_tokens([&*field.name()]);
                self.walk(field.value, &mut pointer, Secret::DEEPEST, &mut hits);
            }
        }
        hits
    }

    /// Nearly every record lacks the text, and a look at its bytes is much faster than a walk. Only an escape can hide
    /// the text from that: one that any character may have, or one that a character of the text must have.
    fn may_be_in(&self, json: &str) -> bool {
        let json = json.as_bytes();
        let hides = |backslash: usize| self.needs_escape || matches!(json.get(backslash + 1), Some(b'u' | b'/'));
        self.finder.find(json).is_some() || memchr::memchr_iter(b'\\', json).any(hides)
    }

    fn is_in(&self, text: &str) -> bool {
        self.finder.find(text.as_bytes()).is_some()
    }

    fn note(&self, text: &str, pointer: &PointerBuf, hits: &mut Vec<Hit>) {
        if self.is_in(text) {
            hits.push(Hit { pointer: pointer.clone(), text: text.to_owned() });
        }
    }

    fn walk(&self, value: Node<'_>, pointer: &mut PointerBuf, deepest_secret: usize, hits: &mut Vec<Hit>) {
        match (value.kind(), Signed::read(value)) {
            (_, Some(Signed::Secret(Secret::Plaintext(text)))) => {
                let text = Zeroizing::new(text.into_owned());
                if self.looks_into_secrets
                    && let Ok(inner) = Node::parse_within(&text, deepest_secret)
                {
                    self.walk(inner, pointer, deepest_secret / 2, hits);
                }
            }
            // A malformed secret may still hold a value.
            (_, Some(Signed::Secret(_) | Signed::Malformed(_))) | (Kind::Null | Kind::Bool, _) => {}
            (Kind::String, _) => self.note(&value.as_str().unwrap_or_default(), pointer, hits),
            (Kind::Number, _) => self.note(value.raw(), pointer, hits),
            (Kind::Array, _) => {
                for (index, element) in value.elements().enumerate() {
                    pointer.push_back(index);
                    self.walk(element, pointer, deepest_secret, hits);
                    pointer.pop_back();
                }
            }
            (Kind::Object, _) => {
                for member in value.members().filter(|member| member.name() != Signed::KEY) {
                    pointer.push_back(&*member.name());
                    self.note(&member.name(), pointer, hits);
                    self.walk(member.value, pointer, deepest_secret, hits);
                    pointer.pop_back();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(inputs: &str, text: &str, looks_into_secrets: bool) -> Vec<String> {
        let record = Resource::parse(format!(r#"{{"id":"vpc-80","inputs":{inputs}}}"#)).unwrap();
        Search::new(text, looks_into_secrets).hits(&record).iter().map(|hit| hit.pointer.to_string()).collect()
    }

    #[test]
    fn text_is_found_however_it_is_spelt() {
        let inputs = r#"{"ports":[22,8080],"a/80":{},"html":"\u003cb\u003e \"x\""}"#;
        assert_eq!(places(inputs, "80", false), ["/id", "/inputs/ports/1", "/inputs/a~180"]);
        assert_eq!(places(inputs, "<b> \"x", false), ["/inputs/html"]);
        assert_eq!(places(r#"{"a":"x\/y","b":"1\n2"}"#, "x/y", false), ["/inputs/a"]);
        assert_eq!(places(r#"{"b":"1\n2"}"#, "1\n2", false), ["/inputs/b"]);
        assert_eq!([places(inputs, "u003c", false), places(inputs, "inputs", false)].concat(), [""; 0]);
    }

    #[test]
    fn a_secret_is_searched_only_on_request_and_ciphertext_never() {
        let plain = Secret::Plaintext(r#"{"pin":"a\"needle"}"#.into()).to_json();
        let inputs = format!(r#"{{"a":{plain},"b":{}}}"#, Secret::Ciphertext("a\"needle".into()).to_json());
        assert_eq!(places(&inputs, "needle", false), [""; 0]);
        assert_eq!(places(&inputs, "a\"needle", true), ["/inputs/a/pin"]);
    }
}
