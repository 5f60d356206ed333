//! Finds values that should be secret where they are stored in the clear, and encrypts them in place.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use jsonptr::{Pointer, PointerBuf};
use memchr::memmem;
use zeroize::Zeroizing;

use super::{Crypter, KeyServiceError, Plaintext, reveal, seal};
use crate::json::{Kind, Node, Style, quote, same_meaning};
use crate::state::{Document, Field, Resource, Secret, Signed};

/// A shorter text turns up by chance, so it is looked for only on request, or in its own place.
const SHORTEST_TEXT: usize = 6;
/// A secret object also holds names, types and the like, so its strings must be longer to count.
const SHORTEST_PART: usize = 12;

/// What follows the kind of key in the first and last lines of PEM and OpenPGP files.
const PRIVATE_KEY: &str = "PRIVATE KEY";

/// The values to look for.
#[derive(Clone, Default)]
pub(crate) struct Exposure {
    /// These count in any string that holds them.
    texts: Vec<Plaintext>,
    /// These count only in the same place of the same resource.
    values: Vec<(Resource, PointerBuf)>,
    private_keys: bool,
    matcher: OnceLock<Option<AhoCorasick>>,
}

impl Exposure {
    pub fn of_private_keys() -> Self {
        Self { private_keys: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.values.is_empty() && !self.private_keys
    }

    pub fn add_text(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        self.matcher.take();
        self.texts.push(text.to_owned().into());
        // A string may hold JSON, as Kubernetes' last applied configuration does.
        let quoted = Zeroizing::new(quote(text));
        if quoted.len() > text.len() + 2 {
            self.texts.push(quoted[1..quoted.len() - 1].to_owned().into());
        }
    }

    /// Adds the value that `record` has in the clear at `pointer`. `state` is where it has become a secret.
    pub fn add_value(&mut self, record: &Resource, pointer: &Pointer, state: &Document) {
        let Some(value) = record.node().locate(pointer).filter(|value| !value.is_empty()) else { return };
        if matches!(Signed::read(value), Some(Signed::Secret(_))) {
            return;
        }
        self.values.push((record.clone(), pointer.to_buf()));
        self.add_strings(value, &|part| state.records().any(|record| record.text().contains(part)));
    }

    /// Adds the values of secrets, each as JSON. A part of one that names a resource of `state` is no secret.
    pub fn add_secrets(&mut self, values: &[Plaintext], state: &Document) {
        let names: HashSet<&str> =
            state.records().flat_map(|it| [it.urn().as_str(), it.name(), it.id().unwrap_or_default()]).collect();
        for value in values.iter().filter_map(|json| Node::parse_within(json, Secret::DEEPEST).ok()) {
            self.add_strings(value, &|part| names.contains(part));
        }
    }

    /// Adds a value that is text already, unless it is too short to tell.
    pub fn add_if_telling(&mut self, text: &str) {
        if text.trim().len() >= SHORTEST_TEXT {
            self.add_text(text.trim());
        }
    }

    fn add_strings(&mut self, value: Node<'_>, is_public: &dyn Fn(&str) -> bool) {
        if let Some(text) = value.as_str() {
            return self.add_if_telling(&text);
        }
        let mut waiting = vec![value];
        while let Some(value) = waiting.pop() {
            match value.as_str() {
                Some(part) if part.len() >= SHORTEST_PART && !is_public(&part) => self.add_text(&part),
                None if Signed::read(value).is_none() => waiting.extend(value.children().map(|(_, child)| child)),
                _ => {}
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.matcher.take();
        self.texts.extend(other.texts);
        self.values.extend(other.values);
        self.private_keys |= other.private_keys;
    }

    pub fn is_in(&self, text: &str) -> bool {
        (self.private_keys && has_private_key(text)) || self.matcher().is_some_and(|matcher| matcher.is_match(text))
    }

    /// Building fails only for more than 2 GB of patterns, which is past the limit on a state.
    fn matcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            if self.texts.is_empty() { None } else { AhoCorasick::new(self.texts.iter().map(|it| it.as_bytes())).ok() }
        };
        self.matcher.get_or_init(build).as_ref()
    }

    /// Whether a string or a key at or below `value` holds one of the values.
    pub fn is_within(&self, value: Node<'_>) -> bool {
        if !self.may_be_in(value.raw()) {
            return false;
        }
        match value.as_str() {
            Some(text) => self.is_in(&text),
            None => value.children().any(|(key, child)| key.into_iter().chain([child]).any(|it| self.is_within(it))),
        }
    }

    /// A quick look at JSON text, which may say yes wrongly.
    fn may_be_in(&self, json: &str) -> bool {
        (self.private_keys && memmem::find(json.as_bytes(), PRIVATE_KEY.as_bytes()).is_some())
            || self.matcher().is_some_and(|matcher| json.contains('\\') || matcher.is_match(json))
    }

    /// The values of `record` that are to be encrypted. None is inside another.
    pub fn places<'a>(&self, record: &'a Resource) -> Vec<Node<'a>> {
        let mut places = Vec::new();
        for (original, pointer) in self.values.iter().filter(|(original, _)| is_same_resource(original, record)) {
            if let (Some(known), Some(found)) = (original.node().locate(pointer), record.node().locate(pointer))
                && same_meaning(known, found)
            {
                places.push(found);
            }
        }
        if self.may_be_in(record.text()) {
            for member in record.node().members() {
                match Field::named(&member.name()) {
                    Some(Field::Inputs | Field::Outputs) => {
                        member.value.members().for_each(|property| self.find(property.value, &mut places));
                    }
                    Some(Field::ReplacementTrigger) | None => self.find(member.value, &mut places),
                    Some(_) => {}
                }
            }
        }
        places.sort_by_key(|place| place.span().start);
        places.dedup_by(|later, earlier| later.span().end <= earlier.span().end);
        places
    }

    fn find<'a>(&self, value: Node<'a>, places: &mut Vec<Node<'a>>) {
        if !self.may_be_in(value.raw()) {
            return;
        }
        let signed = Signed::read(value);
        let is_in_a_key = || value.members().any(|member| self.is_in(&member.name()));
        match (signed, value.kind()) {
            (Some(Signed::Secret(_)), _) => {}
            (None, Kind::Array | Kind::Object) if !is_in_a_key() => {
                value.children().for_each(|(_, child)| self.find(child, places));
            }
            // Pulumi cannot load an asset or a reference of which only a part is secret.
            _ if self.is_within(value) => places.push(value),
            _ => {}
        }
    }

    /// The fields of `record` that hold one of the values and cannot be secret, such as `id`.
    pub fn places_outside_properties<'a>(&self, record: &'a Resource) -> Vec<(Field, Node<'a>)> {
        if !self.may_be_in(record.text()) {
            return Vec::new();
        }
        let fields = [Field::Id, Field::ImportId, Field::InitErrors];
        let values = fields.into_iter().filter_map(|field| Some((field, record.field(field)?)));
        values.filter(|(_, value)| self.is_within(*value)).collect()
    }

    /// `bytes` with a mask in place of each text, for a file that is no longer JSON.
    pub fn masked(&self, bytes: &[u8]) -> Vec<u8> {
        let Some(matcher) = self.matcher() else { return bytes.to_vec() };
        matcher.replace_all_bytes(bytes, &vec![MASK; self.texts.len()])
    }
}

pub(crate) const MASK: &str = "[secret]";

fn is_same_resource(one: &Resource, other: &Resource) -> bool {
    one.urn() == other.urn()
        || (one.id().is_some() && (one.id(), one.resource_type()) == (other.id(), other.resource_type()))
}

/// A heading alone, as in a schema's description or a pattern, is no key.
fn has_private_key(text: &str) -> bool {
    text.split("-----BEGIN ").skip(1).any(|block| {
        let Some((kind, rest)) = block.split_once("-----") else { return false };
        let longest_run = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).map(str::len).max();
        kind.contains(PRIVATE_KEY) && !kind.contains("ENCRYPTED") && longest_run >= Some(48)
    })
}

/// `record` with `places`, which are values in it, as `plaintext` secrets. The key opens any secrets inside them.
pub(crate) fn concealed(
    record: &Resource,
    places: &[Node<'_>],
    key: &dyn Crypter,
) -> Result<Resource, KeyServiceError> {
    let mut secrets = Vec::new();
    for place in places {
        // Pulumi does not encrypt twice, so a secret inside a secret must be opened first.
        let holder = Resource::parse(format!(r#"{{"inputs":{{"value":{}}}}}"#, place.raw()));
        let mut holder = holder.map_err(|error| KeyServiceError::new(error.to_string(), None))?;
        reveal(&mut holder, key)?;
        let value = holder.field(Field::Inputs).and_then(|inputs| inputs.get("value")).unwrap_or(*place);
        let json = Zeroizing::new(Style::minified().format(value, ""));
        secrets.push(Zeroizing::new(Secret::Plaintext(json.as_str().into()).to_json()));
    }
    Ok(record.spliced(|root, splice| {
        for (place, secret) in places.iter().zip(&secrets) {
            splice.replace(Node::checked(root.text(), place.span()), Node::whole(secret));
        }
    }))
}

/// Encrypts what `places` gives for each record, and every `plaintext` secret. On an error, nothing changes.
pub(crate) fn seal_places(
    document: &mut Document,
    places: impl for<'a> Fn(&'a Resource) -> Vec<Node<'a>>,
    key: &dyn Crypter,
) -> Result<(), KeyServiceError> {
    let records: Result<Vec<Resource>, _> = document.records().map(|it| concealed(it, &places(it), key)).collect();
    let mut records = records?;
    seal(&mut records, key)?;
    let mut records = records.into_iter();
    document.edit_records(|record| records.next().unwrap_or_else(|| record.clone()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pointers(exposure: &Exposure, outputs: serde_json::Value) -> Vec<String> {
        let record = Resource::from_value(&json!({ "urn": "u", "outputs": outputs }));
        exposure.places(&record).iter().map(|place| record.node().pointer_to(place.span().start).to_string()).collect()
    }

    #[test]
    fn a_value_is_found_however_it_is_embedded_and_sealed_where_pulumi_allows() {
        let mut exposure = Exposure::default();
        exposure.add_text("pa\"ss");
        let asset = json!({ Signed::KEY: "c44067f5952c0a294b673a41bacd8c17", "text": "x=pa\"ss" });
        let outputs = json!({
            "asset": asset, "json": json!({ "p": "pa\"ss" }).to_string(), "keys": { "pa\"ss": 1 },
            "list": ["no", "db://me:pa\"ss@host"], "other": "pass\n",
        });
        assert_eq!(
            pointers(&exposure, outputs),
            ["/outputs/asset", "/outputs/json", "/outputs/keys", "/outputs/list/1"]
        );
    }

    #[test]
    fn a_private_key_needs_a_body_and_no_passphrase_of_its_own() {
        let pem = |kind: &str, body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
        let body = "QUJD".repeat(16);
        let outputs = json!({
            "certificate": pem("CERTIFICATE", &body), "example": pem("PRIVATE KEY", "..."),
            "locked": pem("ENCRYPTED PRIVATE KEY", &body), "pgp": pem("PGP PRIVATE KEY BLOCK", &body),
            "rsa": pem("RSA PRIVATE KEY", &body),
        });
        assert_eq!(pointers(&Exposure::of_private_keys(), outputs), ["/outputs/pgp", "/outputs/rsa"]);
    }
}
