//! A folder of plans, of which each is applied to a stack once.

mod ledger;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

pub(super) use self::ledger::copy_record;
use self::ledger::{Ledger, tag_of};
use super::{Applied, Plan, PlanFailure, TaskError, User};
use crate::plan::Line;
use crate::pulumi::Pulumi;
use crate::store::Stack;
use crate::transaction::{Target, Transaction};
use crate::{Diagnostic, Digest, ErrorKind, Remedy};

/// One plan of a folder.
#[derive(Debug)]
#[non_exhaustive]
pub struct Migration {
    /// Its file's name, by which it is known.
    pub name: String,
    /// Its commands.
    pub lines: Vec<Line>,
    /// The user says that the states already are as it would leave them, so it is recorded and not run.
    pub is_marked: bool,
}

/// The plans of a folder, and the stack that keeps the record of them.
pub struct Migrations {
    stack: Stack,
    plans: Vec<Migration>,
}

/// How a plan came to be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Fate {
    /// It ran.
    Run,
    /// It was marked as applied.
    Marked,
    /// It edits only a stack that has no resources, which the program will create as they are meant to be.
    Needless,
}

/// What a folder of plans did.
#[derive(Default)]
#[non_exhaustive]
pub struct CaughtUp {
    /// The plans that were due, by name and in order.
    pub plans: Vec<(String, Fate)>,
    /// What their steps did.
    pub applied: Applied,
}

/// Why a folder does not fit a stack's record.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum MigrationError {
    /// Other stacks may have had the one text or the other.
    #[error("{name} has changed since it was applied to {stack}")]
    Changed {
        /// The plan's.
        name: String,
        /// Its full name.
        stack: String,
    },
    /// It would be applied a second time.
    #[error("{name} was applied to {stack} as {earlier}")]
    Renamed {
        /// The plan's.
        name: String,
        /// The name in the record.
        earlier: String,
        /// Its full name.
        stack: String,
    },
    /// A plan became due after the caller had asked which are.
    #[error("{0} was taken back while we waited for the lock")]
    Overtaken(String),
    /// The stack's tags are not in Pulumi's format.
    #[error("{file}, which says which plans were applied, cannot be read")]
    Damaged {
        /// Where they are in the backend.
        file: String,
        /// What is wrong.
        source: serde_json::Error,
    },
}

impl Diagnostic for MigrationError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Overtaken(_) => ErrorKind::TryAgain,
            Self::Damaged { .. } => ErrorKind::Unreadable,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Changed { name, .. } => {
                vec![
                    Remedy::advice("put its text back, and make the change in a new plan"),
                    Remedy::MarkApplied(name.clone()),
                ]
            }
            Self::Renamed { name, .. } => {
                vec![Remedy::advice("give it its name back"), Remedy::MarkApplied(name.clone())]
            }
            Self::Overtaken(_) => vec![Remedy::TryAgain],
            Self::Damaged { .. } => Vec::new(),
        }
    }
}

impl Migration {
    /// A plan that is to be run.
    pub fn new(name: String, lines: Vec<Line>) -> Self {
        Self { name, lines, is_marked: false }
    }

    fn words(&self) -> Digest {
        Plan::hash_of(&self.lines)
    }
}

impl Migrations {
    /// The plans are put in the order of their names, in which a run of digits counts as a number.
    pub fn new(stack: Stack, mut plans: Vec<Migration>) -> Self {
        plans.sort_by_cached_key(|plan| (with_numbers_aligned(&plan.name), plan.name.clone()));
        Self { stack, plans }
    }

    /// The plans that the stack has not had. It takes no lock, so that the caller can learn what to lock.
    pub fn due(&self) -> Result<Vec<&Migration>, TaskError> {
        Ok(self.missing_from(&Ledger::peek(&self.stack)?)?)
    }

    /// Applies and records those of the `prepared` plans that are still due, in a transaction that has the stack and
    /// their targets. With an error comes the index of the plan that stopped, if one did.
    pub fn apply(
        &self,
        prepared: &[(&Migration, &Plan)],
        transaction: &mut Transaction,
        pulumi: &Pulumi<'_>,
        user: &dyn User,
    ) -> Result<CaughtUp, (Option<usize>, PlanFailure)> {
        let as_a_whole = |error: TaskError| (None, error.into());
        let mut ledger = Ledger::read(transaction, &self.stack).map_err(as_a_whole)?;
        let (home, mut caught_up) = (Target::Stack(self.stack.clone()), CaughtUp::default());
        for migration in self.missing_from(&ledger).map_err(|error| as_a_whole(error.into()))? {
            let name = &migration.name;
            let index = prepared.iter().position(|(known, _)| known.name == *name);
            let index = index.ok_or_else(|| as_a_whole(MigrationError::Overtaken(name.clone()).into()))?;
            let plan = prepared[index].1;
            let is_empty = transaction.document(&home).is_ok_and(|document| document.records().all(|it| it.is_root()));
            let fate = match migration.is_marked {
                true => Fate::Marked,
                false if is_empty && plan.only_edits(&home) => Fate::Needless,
                false => Fate::Run,
            };
            transaction.describe(format!("{} {name}", if fate == Fate::Run { "apply" } else { "record" }));
            let may_have_sealed = fate != Fate::Run
                || plan.run(transaction, pulumi, user, &mut caught_up.applied).map_err(|it| (Some(index), it))?;
            // A hash would let anyone test guesses of a secret that the plan spells out.
            ledger.add(name, (!(may_have_sealed && plan.spells_out_values())).then(|| migration.words()));
            caught_up.plans.push((name.clone(), fate));
        }
        transaction.document(&home).map_err(|error| as_a_whole(error.into()))?;
        if !caught_up.plans.is_empty() {
            ledger.write(transaction).map_err(as_a_whole)?;
        }
        caught_up.applied.review(transaction);
        Ok(caught_up)
    }

    fn missing_from(&self, ledger: &Ledger) -> Result<Vec<&Migration>, MigrationError> {
        let mut unclaimed: HashMap<&str, _> = ledger.entries().map(|entry| (entry.tag, entry)).collect();
        let entries: Vec<_> = self.plans.iter().map(|plan| unclaimed.remove(tag_of(&plan.name).as_str())).collect();
        let mut due = Vec::new();
        for (plan, entry) in self.plans.iter().zip(entries) {
            let (name, stack, words) = (plan.name.clone(), self.stack.to_string(), plan.words());
            let twin = unclaimed.values().find(|entry| !plan.lines.is_empty() && entry.has_words(words) == Some(true));
            match (entry, twin) {
                (Some(entry), _) if entry.has_words(words) != Some(false) => continue,
                _ if plan.is_marked => {}
                (Some(_), _) => return Err(MigrationError::Changed { name, stack }),
                (None, Some(twin)) => {
                    return Err(MigrationError::Renamed { name, earlier: twin.name.to_owned(), stack });
                }
                (None, None) => {}
            }
            due.push(plan);
        }
        Ok(due)
    }
}

/// Pads each run of digits, so that `9` sorts before `10`.
fn with_numbers_aligned(name: &str) -> Vec<u8> {
    let runs = name.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    let padded = |run: &[u8]| {
        let zeros = if run[0].is_ascii_digit() { 32_usize.saturating_sub(run.len()) } else { 0 };
        [&vec![b'0'; zeros], run].concat()
    };
    runs.flat_map(padded).collect()
}
