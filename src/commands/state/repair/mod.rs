mod flags;

use flags::ChoiceFlags;
use suture_engine::tasks::{Done, Plan, Step};
use suture_engine::transaction::{Target, Transaction};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::pulumi::RefreshFlag;
use crate::commands::Verb;
use crate::write::{self, NOTHING_WRITTEN, StepArgs, WriteFlags, guide, repairs, results, steps};

/// Mend a broken state; on a terminal, the one command to run after a crash
///
/// It looks for what is missing in the stack's history, asks the cloud about pending operations, does all that needs no
/// guess, and lists each change with its reason. On a terminal it asks about the rest. With --yes or without a
/// terminal it prints the commands for those instead, and exits with 10 if the next update would fail or do harm.
/// Unasked, it changes no URN and gives up no object that may exist.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state repair
  suture state repair --dry-run
  suture state repair --recreate-providers --yes
  suture state repair --restore orders-db --yes
  suture state repair --keep web server-51c2 --others forget --yes")]
pub struct Args {
    #[command(flatten)]
    refresh: RefreshFlag,
    #[command(flatten)]
    choices: ChoiceFlags,
    #[command(flatten)]
    write: WriteFlags,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let nothing_written = |failure: Failure| failure.aftermath(NOTHING_WRITTEN);
        let (target, step) = self.step(context).map_err(nothing_written)?;
        let plan = Plan::of(target.clone(), step);
        let mut transaction = self.begin(context).map_err(nothing_written)?;
        let applied =
            steps::apply(context, &plan, &mut transaction).map_err(|it| steps::failure(context, &plan, it))?;
        let [(_, Done::Repaired { repaired, .. })] = applied.done.as_slice() else { unreachable!("it was one repair") };
        let mut report = results::report(context, &applied);
        repairs::announce(repaired, context, &target, &self.write, &mut report)?;
        let exit = write::conclude(context, &self.write, &mut transaction, report, false)?;
        drop(transaction);
        repairs::conclude(repaired, context, &target, self.write.dry_run)?;
        Ok(exit)
    }

    fn into_step(self: Box<Self>) -> Option<Box<dyn StepArgs>> {
        Some(self)
    }
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let mut request = self.choices.request();
        request.runs_pulumi = self.refresh.is_on(context);
        request.is_guided = self.may_ask(context);
        if request.recreate_providers && !request.runs_pulumi {
            return Err(Failure::usage("--recreate-providers runs Pulumi on this state").hint("pass --refresh"));
        }
        Ok((context.target()?, Step::Repair(request)))
    }
}

impl Args {
    fn may_ask(&self, context: &Context) -> bool {
        context.ui.is_interactive() && !self.write.yes
    }

    fn begin(&self, context: &Context) -> Result<Transaction> {
        let targets = [context.target()?];
        match targets[0].stack().filter(|_| self.may_ask(context) && !self.write.dry_run) {
            Some(stack) => {
                let mut options = self.write.options(context)?;
                options.take_over = guide::stale_locks(context, stack, &options.shared_locks)?;
                Transaction::begin(&targets, options).map_err(write::engine_failure)
            }
            None => write::begin(context, &self.write, &targets),
        }
    }
}
