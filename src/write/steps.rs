//! Commands that are steps of the engine's plans, alone or many at once.

use suture_engine::tasks::{Applied, Plan, PlanFailure, Step, TaskError};
use suture_engine::transaction::{Target, Transaction};
use suture_engine::{Diagnostic, Remedy};

use super::{NOTHING_WRITTEN, Report, WriteFlags, begin, conclude, moves, results};
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};

/// A command that only says what it wants done, and so can be a line of a plan.
pub trait StepArgs {
    fn flags(&self) -> &WriteFlags;

    /// Reads stdin and other files, before any lock is taken.
    fn step(&self, context: &Context) -> Result<(Target, Step)>;
}

pub fn run(context: &Context, args: &dyn StepArgs) -> Result<Exit> {
    let (target, step) = args.step(context).map_err(|failure| failure.aftermath(NOTHING_WRITTEN))?;
    // Without a terminal, Pulumi's own commands of these names do not ask either.
    let runs_unasked = matches!(step, Step::Rename { .. } | Step::Delete { .. } | Step::Flag { .. });
    let plan = Plan::of(target, step);
    let mut transaction = begin(context, args.flags(), &plan.targets())?;
    let applied = apply(context, &plan, &mut transaction).map_err(|stopped| failure(context, &plan, stopped))?;
    let report = report(context, args.flags(), &applied, &transaction);
    conclude(context, args.flags(), &mut transaction, report, runs_unasked)
}

pub fn apply(context: &Context, plan: &Plan, transaction: &mut Transaction) -> Result<Applied, PlanFailure> {
    plan.apply_with(transaction, &context.pulumi(), &context.ui)
}

/// What a plan did, and what its moves leave for the programs to do.
pub fn report(context: &Context, flags: &WriteFlags, applied: &Applied, transaction: &Transaction) -> Report {
    let mut report = results::report(context, applied);
    moves::report(context, applied, transaction, flags.dry_run || context.ui.json, &mut report);
    report
}

/// The error, with the flag that it is about, and hints that find the step's stack again.
pub fn failure(context: &Context, plan: &Plan, PlanFailure { step, error }: PlanFailure) -> Failure {
    let mut failure = Failure::of(&*error).aftermath(NOTHING_WRITTEN);
    if let Some(target) = step.and_then(|step| plan.target_of(step)) {
        for (remedy, hint) in error.remedies().iter().zip(&mut failure.hints) {
            let command = |words| context.scope(target).command(words);
            match remedy {
                Remedy::ListOperations => *hint = format!("`{}` shows them all", command("state pending list")),
                Remedy::ListCopies => *hint = format!("`{}` lists the other copies", command("state log")),
                _ => {}
            }
        }
    }
    match *error {
        TaskError::ProviderChoice(_) => failure.within("--provider"),
        TaskError::Exclusion(_) => failure.within("--exclude"),
        _ => failure,
    }
}
