//! Infers, from a preview of a refactored program, the edits after which Pulumi would not delete and create.

mod doubts;
mod inputs;
pub(crate) mod moves;
mod pairing;
mod preview;
mod replacements;
mod script;
#[cfg(test)]
mod tests;

use foldhash::HashSet;
use pairing::Pairing;
pub use preview::{PlannedChange, Preview, PreviewError};
use schemars::JsonSchema;
use script::Script;
use serde::Serialize;

use crate::state::Document;
use crate::state::urn::Urn;
use crate::{Diagnostic, Remedy};

/// The plan that a preview calls for, and what stays in doubt.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Suggestion {
    /// Their commands must run in this order.
    pub matches: Vec<Match>,
    /// The deletions and replacements that remain.
    pub doubts: Vec<Doubt>,
}

/// A resource that the program now knows by another URN, or gives another provider.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Match {
    pub from: Urn,
    pub to: Urn,
    pub evidence: Evidence,
    /// Empty if it follows an ancestor.
    pub commands: Vec<Command>,
}

/// Why two resources are taken for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Evidence {
    /// No other resource of the kind has matching inputs.
    Inputs,
    /// It has the same name and type, under the same parent.
    Parent,
    /// A component that has the same children.
    Children,
    /// A component with the same name, and the same type or the same types of children.
    Shape,
    /// It keeps its URN, although its former parent does not.
    Urn,
    /// It keeps its URN, and has another provider.
    Provider,
}

/// One line of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "command", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Command {
    Rename {
        urn: Urn,
        name: String,
    },
    Retype {
        urn: Urn,
        new_type: String,
    },
    Reparent {
        urn: Urn,
        parent: Urn,
        create_parent: bool,
        grandparent: Option<Urn>,
    },
    /// `old` is a provider's URN, `::` and its id.
    ReplaceProvider {
        urn: Urn,
        old: String,
        new: Urn,
        create_provider: bool,
    },
}

/// A deletion or replacement that the plan does not prevent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Doubt {
    pub kind: DoubtKind,
    pub deleted: Vec<Urn>,
    /// What they might have become.
    pub created: Vec<Urn>,
    pub reason: String,
    /// For the user to choose from. Each may run after the plan.
    pub candidates: Vec<Candidate>,
}

impl Doubt {
    fn new(kind: DoubtKind, deleted: Vec<Urn>, created: Vec<Urn>, reason: String) -> Self {
        Self { kind, deleted, created, reason, candidates: Vec::new() }
    }
}

/// The commands that would take one resource for another.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    pub from: Urn,
    pub to: Urn,
    pub commands: Vec<Command>,
}

/// Why the plan does not prevent it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum DoubtKind {
    /// They match in more than one way.
    Ambiguous,
    NearMiss,
    /// They match, but the state cannot be edited to say so.
    Blocked,
    Unmatched,
    /// It keeps its URN, and Pulumi would replace it.
    Replaced,
    /// An old copy or a default provider, which any update removes.
    Leftover,
}

/// The preview is of another stack, as this URN shows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the preview is not of this state, which does not have {0}")]
#[non_exhaustive]
pub struct ForeignPreview(pub Urn);

impl Diagnostic for ForeignPreview {
    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::advice("check which stack is meant, and make the preview again if the state has changed since")]
    }
}

/// Pairs the preview's deletes with its creates, one to one, and leaves alone whatever is in doubt.
/// Each delete and replace step ends up in a match or in a doubt.
pub fn suggest(document: &Document, preview: &Preview) -> Result<Suggestion, ForeignPreview> {
    let deletes = preview.steps.iter().filter(|step| step.op == "delete");
    if let Some(step) = deletes.into_iter().find(|step| document.copies(&step.urn).is_empty()) {
        return Err(ForeignPreview(step.urn.clone()));
    }
    let pairing = Pairing::of(preview);
    let mut script = Script::new(document, preview);
    let (matches, mut doubts) = script.plan(preview, &pairing);
    doubts.extend(doubts::doubts(&pairing));
    doubts.extend(doubts::leftovers(preview));

    let saved: HashSet<&Urn> = matches.iter().map(|found| &found.to).collect();
    let mut explained: HashSet<Urn> =
        doubts.iter().filter(|it| it.kind == DoubtKind::Replaced).flat_map(|it| it.deleted.clone()).collect();
    for step in preview.steps.iter().filter(|step| step.is_replacement()) {
        if explained.insert(step.urn.clone()) {
            doubts.extend(replacements::doubt(step, script.has_given_provider(step), &saved));
        }
    }
    script.add_candidates(&mut doubts, &pairing);
    Ok(Suggestion { matches, doubts })
}
