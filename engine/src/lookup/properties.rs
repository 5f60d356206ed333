//! Compares what a state recorded with what the cloud shows.

use serde_json::Value;

use crate::state::{Field, Resource, Signed};

/// The recorded inputs for which the object has another value. A provider need not give every input back, and
/// secrets cannot be compared without a key, so neither counts.
pub(super) fn differing_inputs(record: &Resource, object: &Resource) -> Vec<String> {
    let (inputs, outputs) = (object.property_map(Field::Inputs), object.property_map(Field::Outputs));
    let mut differing = Vec::new();
    for (key, recorded) in record.property_map(Field::Inputs) {
        // A provider that reads no inputs leaves the recorded ones, and then only the outputs can tell.
        let differs_in_outputs = || outputs.get(&key).is_some_and(|real| is_plain(real) && differs(&recorded, real));
        let differs_in_inputs = inputs.get(&key).is_some_and(|real| differs(&recorded, real));
        if !key.starts_with("__") && (differs_in_inputs || (is_plain(&recorded) && differs_in_outputs())) {
            differing.push(key);
        }
    }
    differing
}

/// Outputs often give a structured input back in another shape.
fn is_plain(value: &Value) -> bool {
    matches!(value, Value::Bool(_) | Value::Number(_) | Value::String(_))
}

fn differs(recorded: &Value, real: &Value) -> bool {
    match (recorded, real) {
        _ if recorded.get(Signed::KEY).or(real.get(Signed::KEY)).is_some() => false,
        (Value::Object(recorded), Value::Object(real)) => recorded
            .iter()
            .any(|(key, value)| !key.starts_with("__") && real.get(key).is_some_and(|real| differs(value, real))),
        (Value::Array(recorded), Value::Array(real)) => {
            recorded.len() != real.len() || recorded.iter().zip(real).any(|(recorded, real)| differs(recorded, real))
        }
        (Value::Number(recorded), Value::Number(real)) => recorded.as_f64() != real.as_f64(),
        _ => recorded != real,
    }
}
