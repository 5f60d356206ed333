//! The part of the conformance suite in which a `pulumi up` or an `sst deploy` arrives at every step of an edit.

use serde_json::{Value, json};
use suture_engine::storage::{Depth, Precondition, Storage};

use super::objects::{key, names, put, text};
use super::target::Target;
use crate::support::State;

const DEV: &str = "stacks/shop/dev.json";
const PULUMIS_LOCK: &str = "locks/organization/shop/dev/theirs.json";
const SSTS_LOCK: &str = "lock/shop/dev.json";

/// Locks as Pulumi or SST does, and gives the state that the update will save. `None` if the stack is locked.
fn begin_update(storage: &dyn Storage, lock: &str) -> Option<String> {
    if text(storage, lock).is_some() {
        return None;
    }
    put(storage, lock, "", &Precondition::Always).unwrap();
    if lock == PULUMIS_LOCK && names(storage, "locks/organization/shop/dev", Depth::Children) != [lock] {
        storage.delete(&key(lock)).unwrap();
        return None;
    }
    let mut checkpoint: Value = serde_json::from_str(&text(storage, DEV).unwrap()).unwrap();
    let theirs = json!({ "urn": State::new().urn("theirs"), "type": "demo:index:Thing" });
    checkpoint["checkpoint"]["latest"]["resources"].as_array_mut().unwrap().push(theirs);
    Some(checkpoint.to_string())
}

fn end_update(storage: &dyn Storage, lock: &str, state: &str) {
    put(storage, DEV, state, &Precondition::Always).unwrap();
    storage.delete(&key(lock)).unwrap();
}

pub fn an_update_at_any_step_loses_nothing(target: Target) {
    let target = target.with_two_stacks();
    let (storage, lock) = (target.open(), if target.is_sst() { SSTS_LOCK } else { PULUMIS_LOCK });
    let (original, mut admitted) = (text(&*storage, DEV).unwrap(), 0);
    for step in 0.. {
        for outlasts_us in [false, true] {
            // With an empty journal, each step is the same call as in the run before.
            names(&*storage, "suture", Depth::Descendants).iter().for_each(|path| storage.delete(&key(path)).unwrap());
            put(&*storage, DEV, &original, &Precondition::Always).unwrap();
            let Some(ours) = target.sandbox.pause_at(step, target.sandbox.words("state delete web")) else {
                return assert!(admitted > 0 && admitted < step * 2);
            };
            let (call, update) = (ours.call.clone(), begin_update(&*storage, lock));
            update.iter().filter(|_| !outlasts_us).for_each(|state| end_update(&*storage, lock, state));
            let outcome = ours.resume();
            update.iter().filter(|_| outlasts_us).for_each(|state| end_update(&*storage, lock, state));
            assert_eq!(target.has("dev", "theirs"), update.is_some(), "{call}");
            assert_eq!(
                outcome.status.code(),
                Some(if target.has("dev", "web") { 75 } else { 0 }),
                "{call}: {outcome:?}"
            );
            assert!(target.lock_ids().is_empty(), "{call}");
            admitted += usize::from(update.is_some());
            // One that is refused has no length.
            if update.is_none() {
                break;
            }
        }
    }
}
