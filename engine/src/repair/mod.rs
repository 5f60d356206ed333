//! Mends what [`verify`](crate::verify) finds. What needs no guess is done; the rest comes back with its choices.
//!
//! Nothing here does I/O: what the past, the cloud and the program know comes in through [`RepairOptions`]. Without a
//! [`Decision`], no URN changes, and an id leaves the state only if the cloud says that its delete went through.

mod choices;
mod copies;
mod decision;
mod edges;
mod frame;
mod missing;
mod objects;
mod parents;
mod past;
mod program;
mod providers;
mod salvage;
#[cfg(test)]
mod tests;

pub(crate) use choices::blocks_update;
pub use choices::{Action, Choice, Unresolved};
pub use decision::{Decision, DecisionError, Others, decide};
use foldhash::HashSet;
pub(crate) use missing::is_worth_previewing;
pub(crate) use missing::lost;
pub(crate) use objects::questions;
pub use past::Past;
pub(crate) use past::Search;
pub use program::Intentions;
pub(crate) use providers::lacks_providers;
pub(crate) use salvage::{Remnant, remnants};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Remedy;
use crate::lookup::Answers;
use crate::ops::bring_back::Returning;
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Resource, graph};
use crate::verify::{Anchor, Code, Finding, Scope, for_repair, verify};

/// What a repair may do, and what its witnesses know.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairOptions {
    /// Mend only findings of this kind.
    pub only: Option<Code>,
    /// Where a provider is gone and exactly one of its package is live, use that one.
    pub repoint_providers: bool,
    /// Where a provider is gone and the program has it, make it again.
    pub recreate_providers: bool,
    pub past: Past,
    /// The answers to `questions`, if the cloud was asked.
    pub cloud: Option<Answers>,
    /// Pulumi cannot be run, so the commands that are offered must do without it.
    pub is_offline: bool,
    /// What a preview showed, if the program was asked.
    pub program: Option<Intentions>,
}

/// One thing that was done.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Mend {
    /// The kind of finding that it mends.
    pub code: Code,
    pub urn: Option<Urn>,
    /// What was done, in the imperative.
    pub action: String,
    pub reason: String,
    /// What the next update may do to real objects because of it.
    pub caution: Option<String>,
    /// What would prevent that.
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

impl Mend {
    fn new(code: Code, urn: Option<&Urn>, action: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { code, urn: urn.cloned(), action: action.into(), reason: reason.into(), caution: None, remedy: None }
    }

    /// The change that answers `finding`.
    pub(crate) fn mending(finding: &Finding, action: impl Into<String>) -> Self {
        Self::new(finding.code, finding.urn.as_ref(), action, &finding.message)
    }
}

impl std::fmt::Display for Mend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.action, self.reason)
    }
}

/// What a repair changed, and what it leaves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Repaired {
    pub changes: Vec<Mend>,
    /// Every finding that remains, errors first.
    pub left: Vec<Unresolved>,
}

impl Repaired {
    /// Whether Pulumi would still refuse the state.
    pub fn has_errors(&self) -> bool {
        self.left.iter().any(|left| left.finding.is_error())
    }

    /// Whether nothing is left that would make the next update fail or do harm.
    pub fn is_ready(&self) -> bool {
        !self.left.iter().any(|left| left.blocks_update)
    }
}

/// What every step may consult.
struct Case<'a> {
    scope: &'a Scope,
    options: &'a RepairOptions,
}

impl Case<'_> {
    fn is_wanted(&self, code: Code) -> bool {
        self.options.only.is_none_or(|only| only == code)
    }
}

/// Mends the findings that it is given, as far as it can.
type Step = fn(&mut Document, &Case<'_>, &[&Finding]) -> Vec<Mend>;

/// A provider that only a pending operation lacks is no finding of its own.
const PROVIDERS: &[Code] = &[Code::MissingProvider, Code::PendingOperation];

/// Each of these removes a fault for good, so repeating them ends.
const REPEATED: &[(&[Code], Step)] = &[
    (&[Code::BadEncoding], frame::encoding),
    (&[Code::MisspeltEnvelope], frame::envelope_keys),
    (&[Code::MisspeltKey], frame::other_keys),
    (&[Code::WrongEnvelope], frame::envelope),
    (&[Code::BadMagic], frame::magic),
    (&[Code::BadSecretsProvider], frame::key),
    (&[Code::EmptyPendingOperation], frame::empty_operations),
    (&[Code::MissingType, Code::UrnTypeMismatch], parents::types_from_urns),
    (&[Code::DuplicateUrn], copies::collapse),
    (&[Code::SharedId], copies::drop_shared),
    (&[Code::EmptyDependency], edges::drop_empty),
    (&[Code::MissingDependency, Code::MissingParent], missing::mend),
    (&[Code::UrnParentMismatch], parents::follow_urns),
    (&[Code::Cycle], edges::drop_self_edges),
    (PROVIDERS, providers::recall),
    (PROVIDERS, providers::recreate_all),
    (PROVIDERS, providers::repoint_to_sole_candidates),
    (&[Code::PendingOperation], objects::settle),
    (&[Code::MissingOutputs], objects::fill_outputs),
];

const DISORDER: &[Code] = &[Code::OutOfOrder, Code::LiveCopyNotFirst];

/// These depend on all the others, and cause nothing that those mend.
const LAST: &[(&[Code], Step)] = &[(DISORDER, edges::sort), (&[Code::WrongFeatures], frame::features)];

/// Repairs until nothing more can be done, so that a second call changes nothing.
///
/// A document with an unknown feature may hold references that cannot be seen, and is left as it is.
pub fn repair(document: &mut Document, scope: &Scope, options: &RepairOptions) -> Repaired {
    let case = Case { scope, options };
    let (changes, mut findings) = mend(document, &case);
    if findings.iter().any(|finding| finding.code == Code::OutOfOrder) {
        findings = verify(document, scope);
    }
    Repaired { left: choices::unresolved(document, &case, findings), changes }
}

/// Returns what was done, and the findings that are left.
fn mend(document: &mut Document, case: &Case<'_>) -> (Vec<Mend>, Vec<Finding>) {
    let mut run = Run { findings: for_repair(document, case.scope), changes: Vec::new(), document, case };
    if run.document.check_editable().is_ok() {
        while run.steps(REPEATED) {}
        run.steps(LAST);
    }
    (run.changes, run.findings)
}

struct Run<'a> {
    document: &'a mut Document,
    case: &'a Case<'a>,
    findings: Vec<Finding>,
    changes: Vec<Mend>,
}

impl Run<'_> {
    /// Returns whether anything changed.
    fn steps(&mut self, steps: &[(&[Code], Step)]) -> bool {
        let before = self.changes.len();
        for (codes, step) in steps {
            // A new parent or provider may come later in the file than those that now need it.
            let is_side_effect =
                |code: Code| code == Code::OutOfOrder && !self.changes.is_empty() && self.added_edges();
            let wanted: Vec<_> = codes.iter().filter(|it| self.case.is_wanted(**it) || is_side_effect(**it)).collect();
            let due: Vec<&Finding> = self.findings.iter().filter(|finding| wanted.contains(&&finding.code)).collect();
            let changes = if due.is_empty() { Vec::new() } else { step(self.document, self.case, &due) };
            if !changes.is_empty() {
                self.changes.extend(changes);
                self.findings = for_repair(self.document, self.case.scope);
            }
        }
        self.changes.len() > before
    }

    fn added_edges(&self) -> bool {
        let adds_edges = [Code::MissingParent, Code::MissingProvider, Code::UrnParentMismatch];
        self.changes.iter().any(|change| adds_edges.contains(&change.code))
    }
}

/// The entries that suffer from a finding.
fn sufferers(finding: &Finding) -> impl Iterator<Item = EntryId> {
    finding.affected.iter().filter_map(|anchor| if let Anchor::Entry(id) = anchor { Some(*id) } else { None })
}

/// In the order of the file.
fn all_sufferers(document: &Document, findings: &[&Finding]) -> Vec<EntryId> {
    let mut entries: Vec<EntryId> = findings.iter().flat_map(|finding| sufferers(finding)).collect();
    entries.sort_unstable_by_key(|id| document.position(*id));
    entries.dedup();
    entries
}

/// Mends each item, except those whose mending would put more entries into a cycle.
fn without_new_cycles<T>(
    document: &mut Document,
    items: &[T],
    mut mend: impl FnMut(&mut Document, &T) -> Vec<Mend>,
) -> Vec<Mend> {
    let mut changes = Vec::new();
    // Halving a batch that fails finds each culprit without a pass over the state for every item.
    let mut batches = vec![items];
    while let Some(batch) = batches.pop() {
        let before = document.clone();
        let made: Vec<Mend> = batch.iter().flat_map(|item| mend(document, item)).collect();
        if made.is_empty() || !has_new_cycle(&before, document) {
            changes.extend(made);
            continue;
        }
        *document = before;
        if batch.len() > 1 {
            let (first, second) = batch.split_at(batch.len() / 2);
            batches.extend([second, first]);
        }
    }
    changes
}

fn has_new_cycle(before: &Document, after: &Document) -> bool {
    let members: Vec<EntryId> = graph::cycles(after).into_iter().flatten().collect();
    if members.is_empty() {
        return false;
    }
    let known: HashSet<EntryId> = graph::cycles(before).into_iter().flatten().collect();
    members.iter().any(|member| !known.contains(member))
}

/// Puts records of the past back, and says so for each.
fn restore(document: &mut Document, returning: &Returning, code: Code, past: &Past) -> Vec<Mend> {
    returning.apply(document);
    let change = |record: &Resource| {
        let (urn, name) = (record.urn(), record.name());
        let is_old_provider = record.is_provider() && !record.is_live();
        let what = if record.is_provider() { format!("the provider {name}") } else { name.to_owned() };
        let role = if is_old_provider { ", as an old copy beside the live one" } else { "" };
        let action = format!("bring back {what} from version {}{role}", past.version_of(urn));
        let mend = Mend::new(code, Some(urn), action, format!("{urn} is needed, and is not in the state"));
        if is_old_provider { providers::with_replacement_caution(mend, record) } else { mend }
    };
    returning.records.iter().map(change).collect()
}
