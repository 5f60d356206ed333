//! The commands that are timed.

use std::fmt;

use crate::generate::{DATABASE, child_name, child_urn, link_urn, pending_urn, service_urn};
use crate::stacks::{DESTINATION, SOURCE, Shape, State};

/// In the project folder.
pub const PLAN_FILE: &str = "edits.plan";
const PLAN_LENGTH: usize = 1000;
/// A plan that grows with the state has one line for so many resources.
const RESOURCES_PER_LINE: usize = 10;

/// What each line of such a plan does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Line {
    Move,
    Set,
    Delete,
    Adopt,
    Rename,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verb {
    Rename,
    Unprotect,
    Delete,
    /// The start of a chain, and so all of it.
    DeleteWithDependents,
    Move,
    Repair,
    /// Leaves pending operations as they are.
    RepairOffline,
    PendingList,
    Plan,
    PlanOf(Line),
    Verify,
    List,
    Export,
    Diagnostics,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Work {
    Suture(Verb),
    Pulumi(Verb),
    /// The least that any durable edit of the file costs.
    Copy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Suture,
    Pulumi,
}

impl Verb {
    pub fn writes(self) -> bool {
        !matches!(
            self,
            Self::Verify | Self::List | Self::Export | Self::Diagnostics | Self::RepairOffline | Self::PendingList
        )
    }

    pub fn exit_code(self) -> i32 {
        if self == Self::RepairOffline { 10 } else { 0 }
    }

    /// The text of the plan that it applies.
    pub fn plan(self, state: State) -> Option<String> {
        match self {
            Self::Plan => Some(renames(state)),
            Self::PlanOf(line) => {
                Some((0..state.resources).step_by(RESOURCES_PER_LINE).map(|at| line.text(at)).collect())
            }
            _ => None,
        }
    }

    /// The same for suture and Pulumi. What is edited lies in the middle of the file.
    pub fn arguments(self, state: State) -> Vec<String> {
        let middle = state.services() / 2;
        let database = child_urn(middle, DATABASE);
        let line = match self {
            Self::Rename if state.shape == Shape::Chain => {
                format!("state rename {} renamed --yes", link_urn(state.resources / 2))
            }
            Self::Rename if state.shape == Shape::Copies => format!("state rename {} renamed --yes", link_urn(0)),
            Self::Rename => format!("state rename {} renamed --yes", child_urn(middle, 0)),
            Self::Unprotect => format!("state unprotect {database} --yes"),
            Self::Delete => format!("state delete {database} --force --yes"),
            Self::DeleteWithDependents => format!("state delete {} --target-dependents --yes", link_urn(0)),
            Self::Move => format!("state move --source {SOURCE} --dest {DESTINATION} {} --yes", service_urn(middle)),
            Self::Repair => "state repair --yes".to_owned(),
            Self::RepairOffline => "state repair --refresh=false --yes".to_owned(),
            Self::PendingList => "state pending list".to_owned(),
            Self::Plan | Self::PlanOf(_) => format!("state apply {PLAN_FILE} --yes"),
            Self::Verify => "state verify".to_owned(),
            Self::List => "state list".to_owned(),
            Self::Export => "stack export".to_owned(),
            Self::Diagnostics => "lsp".to_owned(),
        };
        let stack = (!matches!(self, Self::Move | Self::Diagnostics)).then_some(["--stack", SOURCE]);
        line.split(' ').chain(stack.into_iter().flatten()).map(str::to_owned).collect()
    }
}

impl Line {
    fn text(self, number: usize) -> String {
        let urn = link_urn(number);
        match self {
            Self::Move => format!("move --dest {DESTINATION} {urn}\n"),
            Self::Set => format!("set {urn} /inputs/delaySeconds 5\n"),
            Self::Delete => format!("delete {urn}\n"),
            Self::Adopt => format!("pending adopt {} --id new-{number} --refresh=false\n", pending_urn(number)),
            Self::Rename => format!("rename {urn} renamed-{number}\n"),
        }
    }
}

/// Renames, in each service, the child that has the most dependents.
fn renames(state: State) -> String {
    let rename = |service| format!("rename {} renamed-{service}\n", child_name(service, 0));
    (0..state.services().min(PLAN_LENGTH)).map(rename).collect()
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (program, verb) = match self {
            Self::Suture(verb) => ("", verb),
            Self::Pulumi(verb) => ("pulumi ", verb),
            Self::Copy => return f.write_str("synced copy"),
        };
        let verb = match verb {
            Verb::Rename => "rename",
            Verb::Unprotect => "unprotect",
            Verb::Delete => "delete",
            Verb::DeleteWithDependents => "delete with dependents",
            Verb::Move => "move, two keys",
            Verb::Repair => "repair",
            Verb::Plan => "plan of 1,000 renames",
            Verb::RepairOffline => "repair, offline",
            Verb::PendingList => "pending list",
            Verb::PlanOf(Line::Move) => "plan that moves a tenth",
            Verb::PlanOf(Line::Set) => "plan that sets a tenth",
            Verb::PlanOf(Line::Delete) => "plan that deletes a tenth",
            Verb::PlanOf(Line::Adopt) => "plan that adopts a tenth",
            Verb::PlanOf(Line::Rename) => "plan that renames a tenth",
            Verb::Verify => "verify",
            Verb::List => "list",
            Verb::Export => "export",
            Verb::Diagnostics => "LSP diagnostics",
        };
        write!(f, "{program}{verb}")
    }
}
