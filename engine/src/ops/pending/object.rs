//! Gives a record the properties of its cloud object.

use serde_json::{Map, Value};
use zeroize::Zeroizing;

use crate::json::Node;
use crate::state::{Field, Resource, Secret, Signed};

/// A record that has no outputs gets its inputs as those. Without any, Pulumi replaces it, and a dynamic provider,
/// whose code is one of them, cannot even read it.
pub(crate) fn with_outputs_started(record: &Resource) -> Resource {
    if record.has(Field::Outputs) {
        return record.clone();
    }
    let mut outputs = record.property_map(Field::Inputs);
    outputs.shift_remove("__defaults");
    with_map(record, Field::Outputs, outputs)
}

/// The entry with the inputs of `update`. An output that repeats an input follows it.
pub(super) fn with_inputs_of(entry: &Resource, update: &Resource) -> Resource {
    let (old, mut outputs) = (entry.property_map(Field::Inputs), entry.property_map(Field::Outputs));
    let mut updated = entry.with_field(Field::Inputs, update.field(Field::Inputs));
    let mut has_followed = false;
    for (key, new) in update.property_map(Field::Inputs) {
        if let Some(output) = outputs.get_mut(&key).filter(|output| old.get(&key) == Some(output) && **output != new) {
            (*output, has_followed) = (new, true);
        }
    }
    if has_followed {
        updated = with_map(&updated, Field::Outputs, outputs);
    }
    updated
}

/// The entry with the id, inputs and outputs that were read. What the entry or `operation` had as a secret stays one.
pub(crate) fn with_object(entry: &Resource, object: &Resource, operation: &Resource) -> Resource {
    let mut secret_keys = Vec::new();
    for record in [entry, operation] {
        let properties = record.property_map(Field::Inputs).into_iter().chain(record.property_map(Field::Outputs));
        secret_keys.extend(properties.filter(|(_, value)| holds_secret(value)).map(|(key, _)| key));
        // Pulumi applies this option in an update, but not in a refresh.
        let listed = record.field(Field::AdditionalSecretOutputs).into_iter().flat_map(|list| list.elements());
        secret_keys.extend(listed.filter_map(|key| Some(key.as_str()?.into_owned())));
    }
    let mut updated = entry.with_field(Field::Id, object.field(Field::Id));
    for field in [Field::Inputs, Field::Outputs] {
        let mut properties = object.property_map(field);
        for (key, value) in &mut properties {
            if secret_keys.contains(key) && !holds_secret(value) {
                *value = as_secret(value);
            }
        }
        updated = with_map(&updated, field, properties);
    }
    updated.with_field(Field::InitErrors, object.field(Field::InitErrors))
}

fn with_map(record: &Resource, field: Field, properties: Map<String, Value>) -> Resource {
    if properties.is_empty() {
        return record.with_field(field, None);
    }
    let text = Zeroizing::new(Value::Object(properties).to_string());
    record.with_field(field, Some(Node::whole(&text)))
}

/// The value as a secret in the clear, which its transaction encrypts.
pub(crate) fn as_secret(value: &Value) -> Value {
    Node::whole(&Zeroizing::new(Secret::Plaintext(value.to_string().into()).to_json())).to_value()
}

pub(crate) fn holds_secret(value: &Value) -> bool {
    let is_secret = |members: &Map<String, Value>| {
        members.contains_key(Signed::KEY) && (members.contains_key("ciphertext") || members.contains_key("plaintext"))
    };
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        match value {
            Value::Object(members) if is_secret(members) => return true,
            Value::Object(members) => waiting.extend(members.values()),
            Value::Array(items) => waiting.extend(items),
            _ => {}
        }
    }
    false
}
