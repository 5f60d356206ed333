//! What the program would create, from the plan that `pulumi preview --save-plan` writes.
//!
//! Unlike the preview's own output, a plan shows default providers, and keeps secrets as ciphertext.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Past;
use crate::ops::bring_back::serving;
use crate::state::urn::Urn;
use crate::state::{Document, Field, Resource, graph, secrets};

/// The resources that the program has and a state lacks.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Intentions {
    #[serde(default)]
    resource_plans: HashMap<Urn, ResourcePlan>,
}

#[derive(Clone, Debug, Deserialize)]
struct ResourcePlan {
    goal: Option<Goal>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Goal {
    r#type: String,
    custom: bool,
    input_diff: InputDiff,
    parent: Option<Urn>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct InputDiff {
    adds: Map<String, Value>,
}

impl Intentions {
    /// The part of a broken state that Pulumi accepts, for the preview to run on.
    pub(crate) fn sound_part(document: &Document, past: &Past) -> Document {
        let (mut sorted, mut sound) = (document.clone(), document.emptied());
        graph::sort(&mut sorted);
        for resource in sorted.resources().filter(|resource| resource.is_live()) {
            let is_served = resource.edges().all(|edge| serving(&sound, resource, edge).is_some());
            if is_served && sound.copies(resource.urn()).is_empty() {
                sound.push(resource);
            }
        }
        if let Some((key, _)) = &past.key {
            secrets::set_provider(&mut sound, Some(key));
        }
        // A new document is always of a current version, which is all that this can fail on.
        let _ = sound.declare_features(&sound.needed_features());
        sound
    }

    pub fn parse(plan: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice(plan)
    }

    /// The record that the program would give a resource that the state lacks, without an id or outputs.
    pub(super) fn record(&self, urn: &Urn) -> Option<Resource> {
        let goal = self.resource_plans.get(urn)?.goal.as_ref()?;
        let record = Resource::from_value(&json!({ "urn": urn, "custom": goal.custom, "type": goal.r#type }));
        let inputs = Resource::from_value(&json!({ "inputs": goal.input_diff.adds }));
        let inputs = inputs.field(Field::Inputs).filter(|inputs| !inputs.is_empty());
        Some(record.with_field(Field::Inputs, inputs).with_parent(goal.parent.as_ref().filter(|it| !it.is_empty())))
    }
}
