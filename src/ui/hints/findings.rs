//! Findings and choices as they are shown, in text and in `--json`: the engine's facts, and our commands.

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::ops::pending;
use suture_engine::repair::{self, Mend};
use suture_engine::state::urn::Urn;
use suture_engine::verify::{self, Code};

use super::{Scope, hint};

/// A finding's message, with the way out if that is not its fix.
pub fn message(finding: &verify::Finding) -> String {
    let way_out = match finding.code {
        Code::ForeignUrn => "; if they belong here, export the state and import it with --rewrite-urns",
        Code::OwnedByTwoStacks => {
            "; once only one program has it, forget it in the other stack with `suture state delete --keep-dependents`"
        }
        Code::TrackedTwice => {
            "; once the program has only one, forget the other with `suture state delete --keep-dependents`"
        }
        _ => "",
    };
    format!("{}{way_out}", finding.message)
}

/// What the next update may do because of a repair, and how to prevent it.
pub fn caution(mend: &Mend) -> Option<String> {
    let remedy = mend.remedy.as_ref().map(|remedy| format!("; {}", hint(remedy))).unwrap_or_default();
    Some(mend.caution.clone()? + &remedy)
}

/// One cause, however many places show it.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Finding {
    #[serde(flatten)]
    facts: verify::Finding,
    /// The command that mends it. It changes no URN, and makes the next update delete or replace nothing.
    fix: String,
}

/// A finding that a repair left.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Unresolved {
    #[serde(flatten)]
    finding: Finding,
    /// Whether the next update would fail or do harm because of it.
    blocks_update: bool,
    /// What the past, the cloud or the program showed, and anything else that helps to choose.
    evidence: Vec<String>,
    /// Never empty.
    choices: Vec<Choice>,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Choice {
    /// What it does, in the imperative.
    label: String,
    /// What tells it from the other choices, such as a provider's inputs.
    details: Vec<String>,
    /// A word in capitals, such as ID, is for the user to fill in.
    command: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Explanation {
    #[serde(flatten)]
    facts: pending::Explanation,
    choices: Vec<Way>,
}

#[derive(Serialize, JsonSchema)]
struct Way {
    /// What must be true in the cloud, and what is then done.
    label: String,
    /// The word ID is for the user to fill in.
    command: String,
}

impl Finding {
    pub fn new(mut facts: verify::Finding, scope: &Scope) -> Self {
        let fix = scope.fix(&std::mem::replace(&mut facts.fix, verify::Fix::Repair));
        facts.message = message(&facts);
        // With neither the engine's fix nor its URN, nothing here keeps the whole state in memory.
        facts.urn = facts.urn.as_ref().map(Urn::detached);
        Self { fix, facts }
    }
}

impl Unresolved {
    pub fn new(left: repair::Unresolved, scope: &Scope) -> Self {
        let repair::Unresolved { finding, blocks_update, evidence, choices, .. } = left;
        let choice =
            |it: repair::Choice| Choice { label: it.label, details: it.details, command: scope.action(&it.action) };
        let choices = choices.into_iter().map(choice).collect();
        Self { finding: Finding::new(finding, scope), blocks_update, evidence, choices }
    }
}

impl Explanation {
    pub fn new(facts: pending::Explanation, scope: &Scope) -> Self {
        let way = |way: &pending::Way| Way { label: way.label.clone(), command: scope.settle(&way.request) };
        Self { choices: facts.ways.iter().map(way).collect(), facts }
    }
}
