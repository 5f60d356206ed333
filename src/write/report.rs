//! What a writing command has to say.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::state::{Document, Resource};
use suture_engine::transaction::{RecordId, Target, Verified};

use super::consequences::{changes_structure, new_warnings};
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
    /// Each target as it was before a patch first changed its structure, so that a plan of many is reviewed once.
    pub patched: Vec<(Target, Document)>,
    /// The user may not know what is affected, as after a glob or a filter, so consent must be explicit.
    pub is_indirect: bool,
    pub exit: Exit,
    /// A value that the user gave was encrypted.
    pub has_sealed_secret: bool,
    /// The targets in which a repair within a plan left errors, which later lines may still mend.
    pub left_broken: Vec<Target>,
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
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    pub changes: Vec<StateChange>,
    /// With `--rehearse`, one for each stack that changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub rehearsals: Vec<Rehearsal>,
    /// Only from `state repair`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<RepairOutcome>,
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

    /// Call it before the record `old` of the target's `document` gives way to `new`.
    pub fn note_patch(&mut self, target: &Target, document: &Document, old: &Resource, new: &Resource) {
        if old.urn() != new.urn() {
            self.change_the_program();
        }
        if changes_structure(old, new) && self.patched.iter().all(|(known, _)| known != target) {
            self.patched.push((target.clone(), document.clone()));
        }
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
        let mut warnings = self.warnings.clone();
        for (target, before) in &self.patched {
            if let Ok(after) = verified.transaction().document(target) {
                warnings.extend(new_warnings(before, after));
            }
        }
        WriteOutcome {
            written: false,
            dry_run,
            transaction: None,
            results: if verified.is_empty() { Vec::new() } else { self.results.clone() },
            warnings: warnings.into_iter().chain(unmet).chain(tolerated).collect(),
            changes: if with_changes { preview::changes(verified, Detail::Full) } else { Vec::new() },
            rehearsals: Vec::new(),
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
