//! Says why Pulumi would replace a resource, and whether another provider may stand for its present one.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::Value;

use super::preview::{State, Step};
use super::{Doubt, DoubtKind, inputs};
use crate::state::urn::Urn;

/// These say which plugin runs, not which account it reaches.
const PLUGIN_INPUTS: [&str; 2] = ["version", "pluginDownloadURL"];

/// The inputs to which two providers give different values. One that a provider leaves out may come from its
/// environment, so it tells nothing.
pub(super) fn conflicts(old: &Value, new: &Value) -> Vec<String> {
    let mut conflicts = Vec::new();
    for (key, value) in old.as_object().into_iter().flatten() {
        let is_known = |value: &Value| !value.is_null() && inputs::is_plain(value);
        let is_setting = !key.starts_with("__") && !PLUGIN_INPUTS.contains(&key.as_str());
        if is_setting && is_known(value) && is_known(&new[key]) && as_text(value) != as_text(&new[key]) {
            conflicts.push(key.clone());
        }
    }
    conflicts
}

/// A default provider has each setting as a string, where an explicit one may have a number or a boolean.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The replacement that `step` plans, unless its only cause is a change of provider that `is_settled`.
/// `saved` are the resources that the plan keeps from being recreated, by their new URNs.
pub(super) fn doubt(step: &Step, is_settled: bool, saved: &HashSet<&Urn>) -> Option<Doubt> {
    let mut causes: BTreeSet<&str> = step.replace_reasons.iter().flatten().map(String::as_str).collect();
    if is_settled && causes.remove("provider") && causes.is_empty() {
        return None;
    }
    let causes = Vec::from_iter(causes);
    let mut reason = match causes[..] {
        [] => "Pulumi names no input, as for a taint, a trigger or an interrupted replacement".to_owned(),
        ["provider"] => "its provider is replaced, or changes".to_owned(),
        _ => format!("it cannot be updated in {}", causes.join(", ")),
    };
    let sources = step.new_state.iter().flat_map(|state: &State| state.dependencies.iter().flatten());
    if let Some(source) = sources.into_iter().find(|urn| saved.contains(urn)) {
        reason += &format!("; it depends on {}, so this plan may save it too", source.name());
    }
    Some(Doubt::new(DoubtKind::Replaced, vec![step.urn.clone()], Vec::new(), reason))
}
