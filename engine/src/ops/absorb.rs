//! Takes over what a refresh learned of one object.

use jsonptr::{Pointer, PointerBuf};
use serde_json::{Map, Value};
use zeroize::Zeroizing;

use super::pending::{as_secret, holds_secret};
use crate::json::Node;
use crate::state::{Field, Resource, Signed};

/// One resource as the state has it and as the cloud does, both with their secrets decrypted.
pub(crate) struct Reading {
    pub recorded: Resource,
    pub actual: Resource,
}

/// The places in a record that keep their recorded values.
pub(crate) struct Ignored(Vec<PointerBuf>);

impl Ignored {
    /// A provider repeats most inputs as outputs, so a property is ignored in both, whether its pointer starts with
    /// `/inputs`, with `/outputs` or with neither.
    pub fn new(pointers: &[PointerBuf]) -> Self {
        let mut places = Vec::new();
        for pointer in pointers {
            let property = match pointer.split_front() {
                Some((first, rest)) if ["id", "inputs", "outputs"].contains(&first.encoded()) => rest,
                _ => pointer,
            };
            if property.is_root() {
                places.push(pointer.clone());
            } else {
                places.extend(["inputs", "outputs"].map(|field| PointerBuf::from_tokens([field]).concat(property)));
            }
        }
        Self(places)
    }

    fn covers(&self, place: &Pointer) -> bool {
        self.0.iter().any(|ignored| place.starts_with(ignored))
    }

    fn reaches_into(&self, place: &Pointer) -> bool {
        self.0.iter().any(|ignored| ignored.starts_with(place))
    }
}

impl Reading {
    /// `stored`, which is the recorded resource with or without its ciphertext, with the id, inputs and outputs that
    /// differ in the cloud. All else keeps its bytes: Pulumi also rewrites times and edges, encrypts every secret anew,
    /// and drops the fields that it does not know.
    pub fn absorbed_into(&self, stored: &Resource, ignored: &Ignored) -> Resource {
        let mut record = stored.clone();
        for field in [Field::Id, Field::Inputs, Field::Outputs] {
            let [stored, recorded, actual] = [stored, &self.recorded, &self.actual].map(|it| match field {
                Field::Id => it.id().map(Value::from),
                _ => Some(Value::Object(it.property_map(field))),
            });
            let sides = [&stored, &recorded, &actual].map(Option::as_ref);
            let merged = merge(sides, &mut PointerBuf::from_tokens([field.name()]), ignored);
            if let Some(merged) = merged.filter(|merged| Some(merged) != stored.as_ref()) {
                let text = Zeroizing::new(merged.to_string());
                record = match record.field(field) {
                    Some(old) => record.spliced(|_, splice| splice.reconcile(old, Node::whole(&text))),
                    None => record.with_field(field, Some(Node::whole(&text))),
                };
            }
        }
        record
    }
}

/// The members of a map. A secret or another special value is only ever taken whole.
fn members(value: Option<&Value>) -> Option<&Map<String, Value>> {
    value?.as_object().filter(|members| !members.contains_key(Signed::KEY))
}

fn merge(sides: [Option<&Value>; 3], place: &mut PointerBuf, ignored: &Ignored) -> Option<Value> {
    let [stored, recorded, actual] = sides;
    if recorded == actual || ignored.covers(place) {
        return stored.cloned();
    }
    // A map that comes or goes may hold nothing but what is ignored.
    let is_map = |side: Option<&Value>| members(side).is_some() || (side.is_none() && ignored.reaches_into(place));
    if is_map(recorded) && is_map(actual) {
        let (old, new) = (members(recorded).into_iter().flatten(), members(actual).into_iter().flatten());
        let mut merged = Map::new();
        for (key, _) in old.chain(new.filter(|(key, _)| recorded.and_then(|it| it.get(key)).is_none())) {
            place.push_back(key.as_str());
            let value = merge(sides.map(|side| side?.get(key)), place, ignored);
            merged.extend(value.map(|value| (key.clone(), value)));
            place.pop_back();
        }
        return (!merged.is_empty() || (recorded.is_some() && actual.is_some())).then_some(Value::Object(merged));
    }
    match (recorded, actual?) {
        (Some(Value::Array(old)), Value::Array(new)) if old.len() == new.len() => {
            let element = |index: usize| {
                place.push_back(index);
                let value = merge(sides.map(|side| side?.get(index)), place, ignored);
                place.pop_back();
                value
            };
            (0..old.len()).map(element).collect()
        }
        // What was secret stays so, even if the provider does not know that.
        (Some(old), new) if holds_secret(old) && !holds_secret(new) => Some(as_secret(new)),
        (_, new) => Some(new.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::Secret;

    fn absorbed([stored, recorded, actual]: [Value; 3], ignored: &[&str]) -> Value {
        let [stored, recorded, actual] = [stored, recorded, actual].map(|record| Resource::from_value(&record));
        let ignored: Vec<_> = ignored.iter().map(|pointer| PointerBuf::parse(*pointer).unwrap()).collect();
        Reading { recorded, actual }.absorbed_into(&stored, &Ignored::new(&ignored)).to_value()
    }

    #[test]
    fn only_what_the_cloud_said_and_is_not_ignored_is_taken() {
        let both = |id: &str, values: Value| json!({ "id": id, "inputs": values, "outputs": values });
        let recorded = both("1", json!({ "a": 1, "b": [1, { "c": 1 }], "gone": 1 }));
        let mut actual = both("2", json!({ "a": 2, "b": [2, { "c": 2 }], "tags": { "by": "robot" } }));
        let sides = |actual: &Value| [recorded.clone(), recorded.clone(), actual.clone()];
        assert_eq!(absorbed(sides(&actual), &[]), actual);
        actual["modified"] = json!("now");
        let ignored = ["/outputs/a", "/inputs/b/1/c", "/tags/by", "/id"];
        assert_eq!(absorbed(sides(&actual), &ignored), both("1", json!({ "a": 1, "b": [2, { "c": 1 }] })));
        assert_eq!(absorbed(sides(&actual), &["/outputs"])["inputs"], actual["inputs"]);
    }

    #[test]
    fn an_unchanged_secret_keeps_its_ciphertext_and_a_changed_one_stays_secret() {
        let (sealed, open) =
            (Node::whole(&Secret::Ciphertext("v1:x".into()).to_json()).to_value(), as_secret(&json!("old")));
        let outputs = |same: &Value, other: &Value| json!({ "outputs": { "same": same, "other": other } });
        let sides = [outputs(&sealed, &sealed), outputs(&open, &open), outputs(&open, &json!("new"))];
        assert_eq!(absorbed(sides, &[]), outputs(&sealed, &as_secret(&json!("new"))));
    }
}
