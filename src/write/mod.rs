//! The one path of every writing command: lock, edit, verify, show, confirm, commit.

mod flags;
pub mod guide;
pub mod handover;
mod moves;
mod preview;
mod purges;
mod rehearsal;
pub mod repairs;
mod report;
pub mod results;
pub mod steps;
mod user;

pub use flags::{LockFlags, WriteFlags};
#[cfg(test)]
pub use report::WriteOutcome;
pub use report::{DuePlan, Report};
pub use steps::StepArgs;
use suture_engine::transaction::{Target, Transaction, Verified};

use crate::app::context::Context;
use crate::app::draft;
use crate::app::failure::{Exit, Failure, Result};

pub const NOTHING_WRITTEN: &str = "Nothing was written.";

/// A command that works on whole states, and so is no [step](StepArgs). It only edits; this module does the rest.
pub trait Edit {
    fn flags(&self) -> &WriteFlags;

    /// Whether it runs unasked without a terminal, as Pulumi's own command does.
    fn runs_unasked(&self) -> bool {
        false
    }

    /// Names what must be locked. Read stdin and other files here, so that no lock waits on them.
    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        Ok(vec![context.target()?])
    }

    /// Edits in memory, and adds its results to the report.
    fn apply(&self, session: &mut Session<'_>) -> Result<()>;

    /// Runs after a commit, when the locks are gone.
    fn after_commit(&self, _context: &Context) -> Result<()> {
        Ok(())
    }
}

/// What an edit works with.
pub struct Session<'a> {
    pub context: &'a Context,
    pub transaction: &'a mut Transaction,
    pub report: &'a mut Report,
}

pub fn run(context: &Context, edit: &mut dyn Edit) -> Result<Exit> {
    let mut report = Report::default();
    let mut edited = || {
        let targets = edit.prepare(context)?;
        let mut transaction = begin(context, edit.flags(), &targets)?;
        edit.apply(&mut Session { context, transaction: &mut transaction, report: &mut report })?;
        Ok(transaction)
    };
    let mut transaction = edited().map_err(|failure: Failure| failure.aftermath(NOTHING_WRITTEN))?;
    let exit = conclude(context, edit.flags(), &mut transaction, report, edit.runs_unasked())?;
    if !edit.flags().dry_run {
        edit.after_commit(context)?;
    }
    Ok(exit)
}

/// Locks and loads. With [`conclude`], it serves commands that need more than an [`Edit`] offers.
pub fn begin(context: &Context, flags: &WriteFlags, targets: &[Target]) -> Result<Transaction> {
    if context.ui.is_commenting() && !flags.dry_run && targets.iter().any(|it| matches!(it, Target::Stream(_))) {
        return Err(Failure::usage("a filter prints the state, so --format markdown needs --dry-run"));
    }
    let options = flags.options(context)?;
    if flags.dry_run {
        targets.iter().for_each(|target| context.warn_of_unfinished(target));
    }
    Transaction::begin(targets, options).map_err(engine_failure)
}

/// Verifies, shows, confirms, commits and reports.
pub fn conclude(
    context: &Context,
    flags: &WriteFlags,
    transaction: &mut Transaction,
    report: Report,
    runs_unasked: bool,
) -> Result<Exit> {
    let may_go_unasked = runs_unasked && !report.needs_consent;
    conclude_with(context, flags, transaction, report, || consent(context, flags, may_go_unasked))
}

/// As [`conclude`], with a question of the caller's own. If `ask` fails, the transaction is still open.
pub fn conclude_with(
    context: &Context,
    flags: &WriteFlags,
    transaction: &mut Transaction,
    mut report: Report,
    ask: impl Fn() -> Result<()>,
) -> Result<Exit> {
    let is_filter = transaction.targets().any(|target| matches!(target, Target::Stream(_)));
    if flags.if_unchanged.is_some_and(|hash| hash != transaction.state_hash()) {
        let stacks: Vec<String> = transaction.targets().map(Target::to_string).collect();
        return Err(Failure::new(format!("{} has changed since that hash was taken", stacks.join(" or ")))
            .hint("look at the change again with a new dry run")
            .exit(Exit::TryAgain)
            .aftermath(NOTHING_WRITTEN));
    }
    if flags.rehearsal.rehearse.is_some() {
        transaction.reserve_new_stacks().map_err(engine_failure)?;
    }
    let verified = transaction.verify().map_err(engine_failure)?;
    verified.purges().iter().for_each(|purge| purges::describe(context, purge, &mut report));
    let mut outcome = report.outcome(&verified, flags.dry_run, context.ui.json && !is_filter);
    let mut approve = || {
        preview::show(context, &verified, flags)?;
        outcome.warnings.iter().for_each(|warning| context.ui.warn(warning));
        outcome.rehearsals = rehearsal::rehearse(context, flags, &verified, &report.readers)?;
        if let Some(objection) = rehearsal::objection(&outcome.rehearsals) {
            (context.ui.json && !is_filter).then(|| context.ui.print_json(&outcome)).transpose()?;
            return Err(objection);
        }
        // A filter changes nothing but its own output.
        if flags.dry_run || is_filter || verified.is_empty() { Ok(()) } else { ask() }
    };
    approve().map_err(|failure| failure.aftermath(NOTHING_WRITTEN))?;

    let output = if flags.dry_run { None } else { commit(context, verified, &mut outcome)? };
    if outcome.written {
        outcome.results = report.results;
    }
    let printed = match output {
        Some(pieces) => context.ui.print(|out, _| pieces.iter().try_for_each(|piece| out.write_all(piece))),
        None => outcome.print(context.ui),
    };
    printed.map_err(|failure| {
        failure.aftermath(if outcome.written { "The change was written." } else { NOTHING_WRITTEN })
    })?;
    if !rehearsal::are_clean(&outcome.rehearsals) {
        report.program_hints.iter().for_each(|hint| context.ui.hint(hint));
    }
    report.hints.iter().for_each(|hint| context.ui.hint(hint));
    Ok(report.exit)
}

fn commit(
    context: &Context,
    verified: Verified<'_>,
    outcome: &mut report::WriteOutcome,
) -> Result<Option<Vec<bytes::Bytes>>> {
    let is_empty = verified.is_empty();
    let purged: Vec<_> = verified.purges().iter().map(|purge| (purge.target.clone(), purge.key.clone())).collect();
    let committed = verified.commit().map_err(engine_failure)?;
    for (target, key) in purged {
        if let Err(failure) = draft::encrypt_drafts(context, &target, key) {
            context.ui.warn(format_args!("a draft may still hold a secret's value: {}", failure.message));
        }
    }
    (outcome.written, outcome.transaction) = (!is_empty && committed.output.is_none(), committed.id);
    Ok(committed.output)
}

/// Asks, unless `--yes` or the kind of command says that there is no need.
pub fn consent(context: &Context, flags: &WriteFlags, may_go_unasked: bool) -> Result<()> {
    if flags.yes || (may_go_unasked && context.environment().is_true("PULUMI_SKIP_CONFIRMATIONS")) {
        return Ok(());
    }
    match context.ui.is_interactive() {
        true if context.ui.confirm("Write this change?")? => Ok(()),
        true => Err(Failure::new("declined")),
        false if may_go_unasked => Ok(()),
        false => {
            let failure = Failure::new("this change needs confirmation, and there is no terminal to ask on");
            Err(failure.code(crate::app::failure_code::FailureCode::NeedsConfirmation).hint("pass --yes"))
        }
    }
}

pub fn engine_failure(error: suture_engine::transaction::TransactionError) -> Failure {
    let aftermath = if error.may_have_written() { "Part of the change may be written." } else { NOTHING_WRITTEN };
    Failure::from(error).aftermath(aftermath)
}
