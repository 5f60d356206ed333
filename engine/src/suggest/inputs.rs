//! Whether two resources' inputs could be the same, given that a preview hides some of them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::preview::State;
use crate::state::{Signed, UNKNOWN_VALUE};

const MASKED_SECRET: &str = "[secret]";

pub(super) fn is_unknown(value: &Value) -> bool {
    value == UNKNOWN_VALUE
}

fn is_hidden(value: &Value) -> bool {
    let is_secret = || value.get(Signed::KEY).is_some() && value.get("ciphertext").or(value.get("plaintext")).is_some();
    is_unknown(value) || value == MASKED_SECRET || is_secret()
}

/// The URN in a resource reference.
fn referred(value: &Value) -> Option<&str> {
    value.get(Signed::KEY).and(value.get("urn"))?.as_str()
}

/// Whether `found` holds for the value or for any inside it.
pub(super) fn holds(value: &Value, found: &impl Fn(&Value) -> bool) -> bool {
    found(value)
        || match value {
            Value::Array(elements) => elements.iter().any(|element| holds(element, found)),
            Value::Object(members) => members.values().any(|member| holds(member, found)),
            _ => false,
        }
}

/// Whether the value can be compared as it stands.
pub(super) fn is_plain(value: &Value) -> bool {
    !holds(value, &|inner| is_hidden(inner) || referred(inner).is_some())
}

/// The inputs that the program chose and Pulumi compares. The others are the provider's, or are to be ignored.
pub(super) fn chosen(state: &State) -> impl Iterator<Item = (&str, &Value)> {
    let all = state.inputs.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    all.filter(|(key, value)| !key.starts_with("__") && !value.is_null() && !is_excused(state, key))
}

pub(super) fn is_excused(state: &State, key: &str) -> bool {
    state.inputs["__defaults"].as_array().is_some_and(|defaults| defaults.iter().any(|default| default == key))
        || state.ignore_changes.iter().flatten().any(|ignored| ignored == key)
        || state.inputs[key].as_str().is_some_and(|text| is_auto_name(text, state.urn.name()))
}

/// Providers name an object after its resource and add seven or eight random hex digits.
fn is_auto_name(text: &str, name: &str) -> bool {
    let suffix = text.strip_prefix(name).map(|suffix| suffix.strip_prefix('-').unwrap_or(suffix));
    suffix.is_some_and(|suffix| (7..=8).contains(&suffix.len()) && suffix.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The inputs that certainly differ. `may_become` says whether a reference to one URN may now be to another.
pub(super) fn differences<'a>(old: &'a State, new: &'a State, may_become: &dyn Fn(&str, &str) -> bool) -> Vec<&'a str> {
    let keys: BTreeSet<&str> = chosen(old).chain(chosen(new)).map(|(key, _)| key).collect();
    let is_ignored = |key: &str| old.ignore_changes.iter().chain(&new.ignore_changes).flatten().any(|it| it == key);
    let differs = |key: &&str| !is_ignored(key) && !may_equal(&old.inputs[*key], &new.inputs[*key], may_become);
    keys.into_iter().filter(differs).collect()
}

fn may_equal(old: &Value, new: &Value, may_become: &dyn Fn(&str, &str) -> bool) -> bool {
    if let Some((old, new)) = referred(old).zip(referred(new)) {
        return may_become(old, new);
    }
    match (old, new) {
        _ if is_unknown(new) => true,
        (Value::Null, _) | (_, Value::Null) => old == new,
        _ if is_hidden(old) || is_hidden(new) => true,
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| may_equal(old, new, may_become))
        }
        (Value::Object(old_members), Value::Object(new_members)) => {
            let mut keys = old_members.keys().chain(new_members.keys().filter(|key| !old_members.contains_key(*key)));
            keys.all(|key| key.starts_with("__") || may_equal(&old[key], &new[key], may_become))
        }
        _ => old == new,
    }
}

/// Appends a text that is the same for plain values that [`differences`] takes for equal.
pub(super) fn write_canonical(value: &Value, text: &mut String) {
    match value {
        Value::Array(elements) => elements.iter().for_each(|element| write_canonical(element, text)),
        Value::Object(members) => {
            let mut members: Vec<_> =
                members.iter().filter(|(key, it)| !key.starts_with("__") && !it.is_null()).collect();
            members.sort_by_key(|(key, _)| *key);
            members.into_iter().for_each(|(_, member)| write_canonical(member, text));
        }
        scalar => text.push_str(&scalar.to_string()),
    }
    text.push(',');
}
