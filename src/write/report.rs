//! What a writing command has to say.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::Digest;
use suture_engine::store::Stack;
use suture_engine::tasks::migrations::Fate;
use suture_engine::transaction::{RecordId, Verified};

use super::handover::ShownHandover;
use super::preview;
use super::repairs::RepairOutcome;
use crate::app::failure::{Exit, Result};
use crate::ui::Ui;
use crate::ui::diff::{Detail, StateChange};
use suture_engine::pulumi::Rehearsal;

/// Gathered while editing, and shown at the right moment.
#[derive(Default)]
pub struct Report {
    /// The result lines, in the past tense.
    pub results: Vec<String>,
    /// Shown with the preview, before the user decides.
    pub warnings: Vec<String>,
    /// Shown last: what to do next.
    pub hints: Vec<String>,
    /// What the program must do now. A rehearsal without changes shows that it has.
    pub program_hints: BTreeSet<&'static str>,
    /// The user may not know what is affected, as after a glob or a filter, so consent must be explicit.
    pub needs_consent: bool,
    pub exit: Exit,
    /// The stacks that read one whose outputs or name change.
    pub readers: Vec<Stack>,
    pub handover: Option<ShownHandover>,
    pub plans: Option<Vec<DuePlan>>,
    pub undoes: Option<RecordId>,
    pub repair: Option<RepairOutcome>,
}

/// The `--json` output of every writing command.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteOutcome {
    /// False for a dry run, and when there was nothing to change.
    pub written: bool,
    pub dry_run: bool,
    /// The journal's record. A loose file has none.
    pub transaction: Option<RecordId>,
    /// Only from a dry run: what `--if-unchanged` takes, so that the write starts from the same states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_hash: Option<Digest>,
    /// Only from `state undo`: the transaction that it takes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<RecordId>,
    /// What was done. It is empty unless `written`.
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    pub changes: Vec<StateChange>,
    /// With `--rehearse`, one for each stack that changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub rehearsals: Vec<Rehearsal>,
    /// Only from `state apply` of a folder: the plans that were due, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plans: Option<Vec<DuePlan>>,
    /// Only from moves and `stack rename`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<ShownHandover>,
    /// Only from `state repair`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<RepairOutcome>,
}

/// A plan of a folder that the stack had not had.
#[derive(Clone, Serialize, JsonSchema)]
pub struct DuePlan {
    pub name: String,
    pub fate: Fate,
}

impl Report {
    /// Adds a hint, unless it is there already.
    pub fn hint(&mut self, hint: impl Into<String>) {
        let hint = hint.into();
        if !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
    }

    /// For a change of URNs.
    pub fn change_the_program(&mut self) {
        self.program_hints.insert("the program must say the same, or the next update replaces the resource");
    }

    /// Adds a warning, unless it was the last one too.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.extend(Some(warning.into()).filter(|new| self.warnings.last() != Some(new)));
    }

    pub(super) fn outcome(&self, verified: &Verified<'_>, dry_run: bool, with_changes: bool) -> WriteOutcome {
        let tolerated = verified.changes().flat_map(|change| {
            change
                .new_errors
                .iter()
                .map(move |error| format!("{} will have a new error: {}", change.target, error.message))
        });
        let unmet = verified.transaction().unmet_needs().map(|(target, need)| format!("{target}: did not {need}"));
        WriteOutcome {
            written: false,
            dry_run,
            transaction: None,
            state_hash: dry_run.then(|| verified.transaction().state_hash()),
            undoes: self.undoes.clone(),
            results: Vec::new(),
            warnings: self.warnings.iter().cloned().chain(unmet).chain(tolerated).collect(),
            changes: if with_changes { preview::changes(verified, Detail::Full) } else { Vec::new() },
            rehearsals: Vec::new(),
            plans: self.plans.clone(),
            handover: self.handover.clone(),
            repair: self.repair.clone(),
        }
    }
}

impl WriteOutcome {
    pub(super) fn print(&self, ui: Ui) -> Result<()> {
        match self {
            _ if ui.json => ui.print_json(self),
            Self { dry_run: true, .. } => ui.print_line("This was a dry run. Nothing was written."),
            Self { written: false, .. } => ui.print_line("There is nothing to change."),
            Self { results, .. } => results.iter().try_for_each(|result| ui.print_line(result)),
        }
    }
}
