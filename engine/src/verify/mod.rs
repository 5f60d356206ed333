//! Pulumi's integrity rules, and warnings for what it accepts but is wrong. Only `with_keys` uses a key.

mod across;
mod check;
mod code;
mod compare;
mod copies;
mod disorder;
mod edges;
mod fix;
mod forms;
mod frame;
mod keys;
mod objects;
mod pointers;
mod records;
mod secrets;
#[cfg(test)]
mod tests;
mod urns;
mod values;

pub(crate) use across::{Owners, across_stacks};
use check::{Check, Extent};
pub use code::{Code, Severity};
pub(crate) use compare::new_errors;
pub use fix::Fix;
pub(crate) use frame::magic_of;
use schemars::JsonSchema;
pub(crate) use secrets::exposed;
use serde::Serialize;

use crate::base::names::StackId;
use crate::state::urn::Urn;
use crate::state::{Document, EntryId};

/// Enough to be worth a second thread.
const MANY_RESOURCES: usize = 2_000;

/// What is known about a document besides its text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scope {
    /// The stack whose checkpoint it is. A loose file has none, and may be an export.
    pub stack: Option<StackId>,
}

impl Scope {
    /// With a stack, URNs that belong to another are findings.
    pub fn new(stack: Option<&StackId>) -> Self {
        Self { stack: stack.cloned() }
    }
}

/// The part of a document that an offset refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    Frame,
    Entry(EntryId),
    /// The record in the pending operation with this index.
    Pending(usize),
}

/// One cause, however many places show it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// The resource in which the cause first shows.
    pub urn: Option<Urn>,
    /// RFC 6901, from the top of the file.
    pub pointer: String,
    pub message: String,
    /// What mends it.
    #[serde(skip)]
    pub fix: Fix,
    #[serde(skip)]
    pub anchor: Anchor,
    /// Where the key or value that `pointer` names starts, in the anchor's text.
    #[serde(skip)]
    pub offset: usize,
    /// Everything that suffers from the cause.
    #[serde(skip)]
    pub affected: Vec<Anchor>,
}

impl Finding {
    /// A checkpoint that is missing or does not load.
    pub(crate) fn unreadable(message: String) -> Self {
        Self::about_file(Code::Unreadable, message)
    }

    /// A sidecar with this file name that keeps Pulumi from loading the stack.
    pub(crate) fn bad_sidecar(name: &str) -> Self {
        let message = format!("Pulumi cannot load the stack, because {name} is empty or not JSON");
        Self::about_file(Code::BadSidecar, message)
    }

    /// An error in the stored file rather than in a document.
    pub(crate) fn about_file(code: Code, message: String) -> Self {
        Self {
            code,
            severity: Severity::Error,
            urn: None,
            pointer: String::new(),
            message,
            fix: Fix::Repair,
            anchor: Anchor::Frame,
            offset: 0,
            affected: vec![Anchor::Frame],
        }
    }

    /// Whether Pulumi refuses the state because of it.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Every finding: errors first, and then in the order of the file.
pub fn verify(document: &Document, scope: &Scope) -> Vec<Finding> {
    run(document, scope, Extent::All)
}

/// Only the errors, which takes less time.
pub fn errors(document: &Document, scope: &Scope) -> Vec<Finding> {
    run(document, scope, Extent::Errors)
}

/// As [`verify`], with only the first entry that is out of order. One sort mends them all, and there can be as many
/// as there are resources.
pub(crate) fn for_repair(document: &Document, scope: &Scope) -> Vec<Finding> {
    run(document, scope, Extent::OneOutOfOrder)
}

fn run(document: &Document, scope: &Scope, extent: Extent) -> Vec<Finding> {
    let each_record = || {
        let mut check = Check::new(document, scope, extent);
        frame::check(&mut check);
        forms::check(&mut check);
        keys::check(&mut check);
        records::check(&mut check);
        values::check(&mut check);
        check
    };
    let between_records = || {
        let mut check = Check::new(document, scope, extent);
        edges::check(&mut check);
        copies::check(&mut check);
        if check.with_warnings() {
            urns::check(&mut check);
            objects::check(&mut check);
            secrets::check(&mut check);
        }
        check
    };
    let (later, mut earlier) =
        crate::base::parallel::join_if(document.len() > MANY_RESOURCES, between_records, each_record);
    earlier.absorb(later);
    earlier.finish()
}
