//! The ids that the object of an interrupted create may have.

use foldhash::HashMap;
use serde_json::Value;

use crate::state::{Document, Field, Resource, Signed};

/// Each costs a call to the cloud.
const MOST_CANDIDATES: usize = 8;
/// Resources of one type seldom show more than a few ways to make an id.
const MOST_EXAMPLES: usize = 50;
/// A shorter input turns up in ids by chance.
const SHORTEST_PART: usize = 3;

const KUBERNETES: &str = "kubernetes:";

/// The resources of a state by type, as examples of how ids follow from inputs.
pub struct Candidates<'a>(HashMap<&'a str, Vec<&'a Resource>>);

impl<'a> Candidates<'a> {
    pub fn new(document: &'a Document) -> Self {
        let mut examples = HashMap::<_, Vec<_>>::default();
        for resource in document.resources().filter(|resource| resource.id().is_some()) {
            examples.entry(resource.resource_type()).or_default().push(resource);
        }
        Self(examples)
    }

    /// The likeliest first. The record's own id, if it has one, plays no part.
    pub fn ids_for(&self, record: &Resource) -> Vec<String> {
        let inputs = text_inputs(record);
        let examples = self.0.get(record.resource_type()).into_iter().flatten().take(MOST_EXAMPLES);
        let by_example = examples.filter_map(|example| like(example, &inputs));
        let mut ids = Vec::new();
        for id in names(record, &inputs).into_iter().chain(by_example) {
            if !ids.contains(&id) && ids.len() < MOST_CANDIDATES {
                ids.push(id);
            }
        }
        ids
    }
}

/// The inputs that are plain text, as `key` or `key.member`. No secret is among them.
fn text_inputs(record: &Resource) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (key, value) in record.property_map(Field::Inputs) {
        match value {
            _ if key.starts_with("__") => {}
            Value::String(text) => found.push((key, text)),
            Value::Object(members) if !members.contains_key(Signed::KEY) => {
                let texts = members.iter().filter_map(|(member, value)| Some((member, value.as_str()?)));
                found.extend(texts.map(|(member, text)| (format!("{key}.{member}"), text.to_owned())));
            }
            _ => {}
        }
    }
    found.retain(|(_, text)| !text.is_empty());
    found
}

fn input<'i>(inputs: &'i [(String, String)], key: &str) -> Option<&'i str> {
    inputs.iter().find(|(other, _)| other == key).map(|(_, text)| text.as_str())
}

/// The inputs that providers commonly use as the id.
fn names(record: &Resource, inputs: &[(String, String)]) -> Vec<String> {
    if record.resource_type().starts_with(KUBERNETES) {
        let Some(name) = input(inputs, "metadata.name") else { return Vec::new() };
        let namespace = input(inputs, "metadata.namespace").unwrap_or("default");
        return vec![format!("{namespace}/{name}"), name.to_owned()];
    }
    let kind = record.resource_type().rsplit(':').next().unwrap_or_default().to_lowercase();
    let is_name = |(key, text): &&(String, String)| {
        let key = key.to_lowercase();
        let subject = key.strip_suffix("name").or(key.strip_suffix("identifier")).unwrap_or(&key);
        kind.ends_with(subject) || ["bucket", "family"].contains(&subject) || has_random_suffix(text, record.name())
    };
    inputs.iter().filter(is_name).map(|(_, text)| text.clone()).collect()
}

/// The example's id, with each of its inputs that shows in it replaced by the same one of `inputs`.
fn like(example: &Resource, inputs: &[(String, String)]) -> Option<String> {
    let mut parts = text_inputs(example);
    parts.retain(|(_, text)| text.len() >= SHORTEST_PART);
    parts.sort_by_key(|(_, text)| std::cmp::Reverse(text.len()));
    let (mut rest, mut id) = (example.id()?, String::new());
    while let Some(next) = rest.chars().next() {
        match parts.iter().find(|(_, text)| rest.starts_with(text)) {
            Some((key, text)) => {
                id += input(inputs, key)?;
                rest = &rest[text.len()..];
            }
            None => {
                id.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    // An id that comes out the same is the example's own object.
    (Some(id.as_str()) != example.id()).then_some(id)
}

/// Whether `id` holds a name that the provider made up for this very create, so that no other object can have it.
pub(super) fn has_generated_name(record: &Resource, id: &str) -> bool {
    let properties = record.property_map(Field::Inputs);
    // Where a provider says which inputs it filled in, that decides.
    let is_filled_in = |key: &str| match properties.get("__defaults").and_then(Value::as_array) {
        Some(defaults) => defaults.iter().any(|default| default == key),
        None if record.resource_type().starts_with(KUBERNETES) => {
            properties.get("metadata").and_then(|it| it.pointer("/annotations/pulumi.com~1autonamed")).is_some()
        }
        None => true,
    };
    let comes_from_a_resource = |key: &str| {
        let sources = record.field(Field::PropertyDependencies).and_then(|map| map.get(key));
        sources.is_some_and(|list| !list.is_empty())
    };
    text_inputs(record).iter().any(|(key, text)| {
        id.contains(text) && has_random_suffix(text, record.name()) && is_filled_in(key) && !comes_from_a_resource(key)
    })
}

/// Providers generate the resource's name followed by seven or eight hex digits, and may drop what the cloud forbids.
fn has_random_suffix(text: &str, name: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    let (text, name) = (letters(text), letters(name));
    let Some(suffix) = text.strip_prefix(&name) else { return false };
    let could_be_a_date = suffix.len() == 8 && suffix.bytes().all(|byte| byte.is_ascii_digit());
    matches!(suffix.len(), 7 | 8) && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()) && !could_be_a_date
}
