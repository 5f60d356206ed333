//! Brings an edit of an older record over to the present one.

use jsonptr::PointerBuf;
use serde_json::Value;

use crate::state::Signed;

/// `present` with the changes that made `typed` of `original`, and the places that both changed, where `typed` wins.
pub(super) fn merge(original: &Value, typed: &Value, present: &Value) -> (Value, Vec<PointerBuf>) {
    let mut conflicts = Vec::new();
    let merged = merge_at([original, typed, present].map(Some), &mut PointerBuf::new(), &mut conflicts);
    (merged.unwrap_or_default(), conflicts)
}

fn merge_at(sides: [Option<&Value>; 3], place: &mut PointerBuf, conflicts: &mut Vec<PointerBuf>) -> Option<Value> {
    let [original, typed, present] = sides;
    if typed == original || typed == present {
        return present.cloned();
    }
    let objects = sides.map(|side| side?.as_object().filter(|object| !object.contains_key(Signed::KEY)));
    let [Some(original_members), Some(typed_members), Some(present_members)] = objects else {
        conflicts.extend((present != original).then(|| place.clone()));
        return typed.cloned();
    };
    let keys = present_members.keys().chain(typed_members.keys().filter(|key| !present_members.contains_key(*key)));
    let member = |key: &String| {
        place.push_back(key.as_str());
        let merged =
            merge_at([original_members, typed_members, present_members].map(|side| side.get(key)), place, conflicts);
        place.pop_back();
        Some((key.clone(), merged?))
    };
    Some(keys.filter_map(member).collect())
}
