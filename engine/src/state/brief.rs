//! Short views of records, for someone who must choose between them. No secret's value is in one.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::state::{Field, Resource, Signed};

const LONGEST_VALUE: usize = 60;

fn holds_signed(value: &Value) -> bool {
    let mut waiting = vec![value];
    while let Some(value) = waiting.pop() {
        match value {
            Value::Object(members) if members.contains_key(Signed::KEY) => return true,
            Value::Object(members) => waiting.extend(members.values()),
            Value::Array(items) => waiting.extend(items),
            _ => {}
        }
    }
    false
}

fn short(value: &Value) -> String {
    if holds_signed(value) {
        return "[not shown]".to_owned();
    }
    let text = value.to_string();
    text.char_indices().nth(LONGEST_VALUE).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// Each input as `key: value`.
pub(crate) fn inputs(resource: &Resource) -> Vec<String> {
    let members = resource.properties(Field::Inputs);
    let lines: Vec<_> =
        members.iter().map(|input| format!("{}: {}", input.name(), short(&input.value.to_value()))).collect();
    if lines.is_empty() { vec!["no inputs".to_owned()] } else { lines }
}

/// Each input that differs, as `key: old -> new`. Those that hold secrets cannot be compared, and are left out.
pub(crate) fn changed_inputs(old: &Resource, new: &Resource) -> Vec<String> {
    let (old, new) = (old.property_map(Field::Inputs), new.property_map(Field::Inputs));
    let mut lines = Vec::new();
    for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
        let values = [old.get(key), new.get(key)];
        if values[0] != values[1] && !values.iter().all(|value| value.is_some_and(holds_signed)) {
            let [before, after] = values.map(|value| value.map_or("absent".to_owned(), short));
            lines.push(format!("{key}: {before} -> {after}"));
        }
    }
    if lines.is_empty() { vec!["no input changes, unless inside a secret".to_owned()] } else { lines }
}

/// A record's fields, with each property as a field of its own.
fn flattened(resource: &Resource) -> BTreeMap<String, Value> {
    let Value::Object(record) = resource.to_value() else { return BTreeMap::new() };
    let parts = |(name, value): (String, Value)| match value {
        Value::Object(properties) if matches!(name.as_str(), "inputs" | "outputs") => {
            properties.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)).collect()
        }
        value => vec![(name, value)],
    };
    record.into_iter().flat_map(parts).collect()
}

/// For each copy, its values of the fields on which the copies disagree.
pub(crate) fn differences(copies: &[&Resource]) -> Vec<Vec<String>> {
    let copies: Vec<_> = copies.iter().map(|copy| flattened(copy)).collect();
    let mut names: Vec<&String> = copies.iter().flat_map(BTreeMap::keys).collect();
    names.sort_unstable();
    names.dedup();
    names.retain(|name| copies.iter().any(|copy| copy.get(*name) != copies[0].get(*name)));
    let lines = |copy: &BTreeMap<String, Value>| {
        names.iter().map(|name| format!("{name}: {}", copy.get(*name).map_or("absent".into(), short))).collect()
    };
    copies.iter().map(lines).collect()
}
