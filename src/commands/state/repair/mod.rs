//! From a broken stack to one that the next update agrees with: the lock, the file, and then the findings.

mod file;
mod flags;
mod guide;
mod salt;
mod work;

use crate::ui::hints::findings;
use crate::write::repairs;
use flags::ChoiceFlags;
use suture_engine::repair::{RepairOptions, Repaired};
use suture_engine::transaction::Transaction;
use work::Work;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::pulumi::RefreshFlag;
use crate::commands::Verb;
use crate::write::{self, Edit, NOTHING_WRITTEN, Report, Session, WriteFlags};
use suture_engine::tasks::repair::Repair;
use suture_engine::tasks::settle::Settles;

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
        let mut report = Report::default();
        let mut mended = || {
            let mut transaction = self.begin(context)?;
            let repaired = self.mend(&mut Session::new(context, &mut transaction, &mut report))?;
            Ok((transaction, repaired))
        };
        let (mut transaction, repaired) = mended().map_err(|failure: Failure| failure.aftermath(NOTHING_WRITTEN))?;
        let target = context.target()?;
        repairs::announce(&repaired, context, &target, &self.write, &mut report)?;
        let exit = write::conclude(context, &self.write, &mut transaction, report, false)?;
        drop(transaction);
        repairs::conclude(&repaired, context, &target, self.write.dry_run)?;
        Ok(exit)
    }

    fn into_edit(self: Box<Self>) -> Option<Box<dyn Edit>> {
        Some(Box::new(Step(*self)))
    }
}

/// A repair within a plan, whose later steps may mend what it leaves.
struct Step(Args);

impl Edit for Step {
    fn flags(&self) -> &WriteFlags {
        &self.0.write
    }

    fn settles(&self, context: &Context) -> Settles {
        if self.0.refresh.is_on(context) { Settles::ByTheCloud } else { Settles::Nothing }
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let repaired = self.0.mend(session)?;
        session.report.results.extend(repairs::summary(&repaired.changes));
        for left in repaired.left.iter().filter(|left| left.blocks_update) {
            session.report.warn(format!("the repair leaves this: {}", findings::message(&left.finding)));
        }
        if !repaired.is_ready() {
            session.report.left_broken.push(session.target()?);
        }
        Ok(())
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

    fn mend(&self, session: &mut Session<'_>) -> Result<Repaired> {
        let context = session.context;
        let (may_ask, pulumi) = (self.may_ask(context), self.refresh.is_on(context).then(|| context.pulumi()));
        if self.choices.recreate_providers && pulumi.is_none() {
            return Err(Failure::usage("--recreate-providers runs Pulumi on this state").hint("pass --refresh"));
        }
        let mut options = RepairOptions::default();
        options.repoint_providers = self.choices.repoint_providers;
        options.recreate_providers = self.choices.recreate_providers;
        let mut work = Work::new(session, options, pulumi.as_ref())?;
        if !file::mend(&mut work, may_ask)? {
            return Ok(work.task.repaired);
        }
        work.session.document()?.check_editable()?;
        work.task.consult_past(work.session.transaction, context.environment())?;
        self.choices.decide_losses(&mut work)?;
        work.repair()?;
        self.choices.decide_conflicts(&mut work)?;
        if may_ask {
            work.step(Repair::show_lost_providers)?;
            guide::ask(&mut work)?;
        }
        salt::mend(&mut work, self.choices.restore_salt, may_ask)?;
        Ok(work.finish())
    }
}
