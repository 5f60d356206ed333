//! The ways out of each finding that a repair leaves.

mod action;
mod conflicts;
mod losses;
mod operations;

use std::cell::LazyCell;

pub use action::Action;

use super::{Case, Decision, decide, objects};
use crate::ops::pending::Surplus;
use crate::state::Document;
use crate::verify::{Anchor, Code, Finding, Fix, Scope, new_errors};

/// Nobody chooses among more, and comparing more would take long.
const MOST_CHOICES: usize = 20;

/// Trying a choice out takes a few passes over the state, so in a large state only the first choices are tried.
const MOST_RESOURCES_TRIED: usize = 500_000;

/// Pulumi accepts a state with these, but its next update may lose, double or replace an object.
const HARMFUL_WARNINGS: [Code; 9] = [
    Code::ProviderWithoutId,
    Code::TrackedTwice,
    Code::PendingOperation,
    Code::MissingOutputs,
    Code::SharedId,
    Code::ForeignUrn,
    Code::UrnTypeMismatch,
    Code::MisspeltKey,
    Code::DuplicateKey,
];

/// A finding that a repair left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unresolved {
    pub finding: Finding,
    /// Whether the next update would fail or do harm because of it.
    pub blocks_update: bool,
    /// What the past, the cloud or the program showed, and anything else that helps to choose.
    pub evidence: Vec<String>,
    /// Never empty.
    pub choices: Vec<Choice>,
}

/// One way to mend a finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// What it does, in the imperative.
    pub label: String,
    /// What tells it from the other choices, such as a provider's inputs.
    pub details: Vec<String>,
    /// What to ask for in a later request.
    pub action: Action,
    /// For [`decide`](super::decide). Without one, only the action makes this choice.
    pub decision: Option<Decision>,
    /// In place of a decision, if the user must first give the id of the object that a pending operation made.
    pub adoption: Option<(usize, Option<Surplus>)>,
}

/// Whether the next update would fail or do harm because of `finding`.
pub(crate) fn blocks_update(finding: &Finding) -> bool {
    finding.is_error() || HARMFUL_WARNINGS.contains(&finding.code)
}

impl Unresolved {
    /// A finding that is left, with the ways to mend it.
    pub fn new(finding: Finding, choices: Vec<Choice>) -> Self {
        Self { blocks_update: blocks_update(&finding), finding, evidence: Vec::new(), choices }
    }
}

impl Choice {
    /// A choice that only its action makes.
    pub fn new(label: impl Into<String>, action: Action) -> Self {
        Self { label: label.into(), details: Vec::new(), action, decision: None, adoption: None }
    }

    fn deciding(label: impl Into<String>, action: Action, decision: Decision) -> Self {
        Self { decision: Some(decision), ..Self::new(label, action) }
    }
}

pub(super) fn unresolved(document: &Document, case: &Case<'_>, findings: Vec<Finding>) -> Vec<Unresolved> {
    let (scope, is_editable) = (case.scope, document.check_editable().is_ok());
    let losses = LazyCell::new(|| losses::Losses::new(document, case));
    let operations = LazyCell::new(|| operations::Operations::new(document, case));
    let mut trials_left = MOST_RESOURCES_TRIED / document.len().max(1_000);
    let mut all = Vec::new();
    for finding in findings {
        let mut left = Unresolved::new(finding, Vec::new());
        match (left.finding.code, left.finding.anchor) {
            _ if !is_editable => {}
            (Code::DuplicateUrn, _) => left.choices = conflicts::duplicates(document, &left.finding),
            (Code::TrackedTwice, _) => left.choices = conflicts::twins(document, &left.finding),
            (Code::Cycle, _) => left.choices = conflicts::cuts(document, &left.finding),
            (Code::MissingProvider, _) => losses.offer_providers(&mut left),
            (Code::MissingParent | Code::MissingDependency, _) => losses.offer_resources(&mut left),
            (Code::PendingOperation, Anchor::Pending(index)) => operations.offer(&mut left, index, &losses),
            (Code::MissingOutputs, Anchor::Entry(entry)) => {
                left.blocks_update = objects::read(document, case, entry).is_none();
            }
            _ => {}
        }
        left.choices.retain(|choice| match &choice.decision {
            Some(decision) if trials_left > 0 && !matches!(decision, Decision::Settle(..)) => {
                trials_left -= 1;
                is_accepted(document, case, decision)
            }
            _ => true,
        });
        if left.choices.is_empty() {
            left.choices.push(last_resort(scope, &left.finding, is_editable));
        }
        all.push(left);
    }
    all
}

/// With several kinds of damage, a way out of one can close a cycle or take a URN, and would then be refused.
fn is_accepted(document: &Document, case: &Case<'_>, decision: &Decision) -> bool {
    let mut decided = document.clone();
    if decide(&mut decided, decision, case.options).is_err() {
        return false;
    }
    super::mend(&mut decided, case);
    let is_mended_by_sort = |error: &Finding| case.options.only.is_some() && error.code == Code::OutOfOrder;
    new_errors(Some(document), &decided, case.scope).iter().all(is_mended_by_sort)
}

fn last_resort(scope: &Scope, finding: &Finding, is_editable: bool) -> Choice {
    let (label, action) = match finding.code {
        _ if !matches!(finding.fix, Fix::Repair) => ("mend it", Action::Fix(finding.fix.clone())),
        _ if !is_editable => ("repair it with a suture that knows the feature", Action::Fix(Fix::Repair)),
        Code::OutOfOrder => ("repair again once no cycle is left", Action::Fix(Fix::Repair)),
        Code::LiveCopyNotFirst => ("let a current Pulumi delete the old copy", Action::Update),
        Code::MissingOutputs => ("read its outputs from the cloud", Action::Refresh),
        Code::ForeignUrn if scope.stack.is_some() => {
            ("if no other stack tracks these objects, give them this stack's URNs", Action::RewriteUrns)
        }
        _ => ("mend it in an editor", Action::Fix(Fix::Edit(None))),
    };
    Choice::new(label, action)
}
