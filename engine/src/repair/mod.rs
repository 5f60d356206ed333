//! Mends what [`verify`](crate::verify) finds. What needs no guess is done; the rest comes back with its choices.
//!
//! Nothing here does I/O. Without a [`Decision`], no id leaves the state and no entry is marked for deletion.

mod choices;
mod copies;
mod decision;
mod edges;
mod frame;
mod providers;
mod salvage;
#[cfg(test)]
mod tests;

pub use choices::{Choice, Unresolved};
pub use decision::{Decision, DecisionError, Others, decide};
pub use providers::{lacks_providers, recall_providers};
pub use salvage::{Remnant, remnants};
use schemars::JsonSchema;
use serde::Serialize;

use crate::checkpoint::{Document, EntryId};
use crate::urn::Urn;
use crate::verify::{Anchor, Code, Finding, Scope, after_sort, for_repair, verify};

#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Mend only findings of this kind.
    pub only: Option<Code>,
    /// Where a provider is gone and exactly one of its package is live, use that one.
    pub repoint_providers: bool,
}

/// One thing that was done.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// The kind of finding that it mends.
    pub code: Code,
    pub urn: Option<Urn>,
    /// What was done, in the imperative.
    pub action: String,
    pub reason: String,
    /// What the next update may do to real objects because of it.
    pub caution: Option<String>,
}

impl Change {
    fn new(code: Code, urn: Option<&Urn>, action: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { code, urn: urn.cloned(), action: action.into(), reason: reason.into(), caution: None }
    }

    /// The change that answers `finding`.
    pub fn mending(finding: &Finding, action: impl Into<String>) -> Self {
        Self::new(finding.code, finding.urn.as_ref(), action, &finding.message)
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.action, self.reason)
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Repaired {
    pub changes: Vec<Change>,
    /// Every finding that remains, errors first.
    pub left: Vec<Unresolved>,
}

impl Repaired {
    pub fn has_errors(&self) -> bool {
        self.left.iter().any(|left| left.finding.is_error())
    }
}

/// Mends the findings that it is given, as far as it can.
type Step = fn(&mut Document, &Scope, &[&Finding]) -> Vec<Change>;

/// Each of these removes a fault for good, so repeating them ends. Edges are dropped before orphans get new URNs, so
/// that a dangling edge cannot come to mean an orphan.
const REPEATED: &[(&[Code], Step)] = &[
    (&[Code::BadEncoding], frame::encoding),
    (&[Code::MisspeltEnvelope], frame::envelope_keys),
    (&[Code::MisspeltKey], frame::other_keys),
    (&[Code::WrongEnvelope], frame::envelope),
    (&[Code::BadMagic], frame::magic),
    (&[Code::EmptyPendingOperation], frame::empty_operations),
    (&[Code::DuplicateUrn], copies::collapse),
    (&[Code::MissingDependency, Code::MissingParent, Code::EmptyDependency], edges::drop_dangling),
    (&[Code::Cycle], edges::drop_self_edges),
    (&[Code::MissingParent], edges::rehome_orphans),
    (&[Code::MissingProvider], providers::repoint_to_sole_candidates),
];

const DISORDER: &[Code] = &[Code::OutOfOrder, Code::LiveCopyNotFirst];

/// These depend on all the others, and cause nothing that those mend.
const LAST: &[(&[Code], Step)] = &[(DISORDER, edges::sort), (&[Code::WrongFeatures], frame::features)];

/// Repairs until nothing more can be done, so that a second call changes nothing.
///
/// A document with an unknown feature may hold references that cannot be seen, and is left as it is.
pub fn repair(document: &mut Document, scope: &Scope, options: &Options) -> Repaired {
    let mut run = Run { findings: for_repair(document, scope), changes: Vec::new(), document, scope, options };
    if run.document.check_editable().is_ok() {
        while run.steps(REPEATED) {}
        run.steps(LAST);
    }
    if run.findings.iter().any(|finding| finding.code == Code::OutOfOrder) {
        run.findings = verify(run.document, scope);
    }
    Repaired { left: choices::unresolved(run.document, scope, run.findings), changes: run.changes }
}

struct Run<'a> {
    document: &'a mut Document,
    scope: &'a Scope,
    options: &'a Options,
    findings: Vec<Finding>,
    changes: Vec<Change>,
}

impl Run<'_> {
    /// Returns whether anything changed.
    fn steps(&mut self, steps: &[(&[Code], Step)]) -> bool {
        let before = self.changes.len();
        for (codes, step) in steps {
            let is_due = |finding: &&Finding| codes.contains(&finding.code) && self.is_wanted(finding.code);
            let due: Vec<&Finding> = self.findings.iter().filter(is_due).collect();
            let changes = if due.is_empty() { Vec::new() } else { step(self.document, self.scope, &due) };
            if !changes.is_empty() {
                self.changes.extend(changes);
                let was_only_disorder = self.findings.iter().all(|finding| DISORDER.contains(&finding.code));
                let check = if was_only_disorder { after_sort } else { for_repair };
                self.findings = check(self.document, self.scope);
            }
        }
        self.changes.len() > before
    }

    fn is_wanted(&self, code: Code) -> bool {
        // A new parent or provider may come later in the file than those that now need it.
        let is_side_effect = code == Code::OutOfOrder
            && self.changes.iter().any(|change| matches!(change.code, Code::MissingParent | Code::MissingProvider));
        (code != Code::MissingProvider || self.options.repoint_providers)
            && (is_side_effect || self.options.only.is_none_or(|only| only == code))
    }
}

/// The entries that suffer from a finding.
fn sufferers(finding: &Finding) -> impl Iterator<Item = EntryId> {
    finding.affected.iter().filter_map(|anchor| if let Anchor::Entry(id) = anchor { Some(*id) } else { None })
}
