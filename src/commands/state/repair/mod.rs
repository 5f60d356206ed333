//! From a broken stack to a working one: the lock, the file, pending operations, and then the findings.

mod file;
mod guide;
mod report;

use clap::ValueEnum;
pub use report::RepairOutcome;
use suture_engine::apply::{Target, Transaction};
use suture_engine::checkpoint::{Document, EntryId};
use suture_engine::repair::{self, Change, Decision, Others, Repaired};
use suture_engine::select::Selector;
use suture_engine::text::bullets;

use super::pending::Refresh;
use crate::commands::Verb;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::selection::{Copies, FilterArgs};
use crate::write::{self, Edit, NOTHING_WRITTEN, Report, Session, WriteFlags};

/// Mend a broken state; on a terminal, the one command to run after a crash
///
/// It does all that needs no guess, and lists each change with its reason. On a terminal it also asks about a stale
/// lock, each pending operation and each finding that needs a choice. With --yes or without a terminal, it prints the
/// commands for those instead. It exits with 10 if errors remain. Unasked, it never forgets a resource that has an id
/// and never marks one for deletion.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state repair
  suture state repair --dry-run
  suture state repair --repoint-providers --yes
  suture state repair --keep web server-51c2 --others forget --yes")]
pub struct Args {
    /// Where a provider is gone and exactly one of its package is left, use that one
    #[arg(long)]
    repoint_providers: bool,

    /// Of a URN that is live more than once, keep the copy with this id, or the Nth as #N
    #[arg(long, num_args = 2, value_names = ["SELECTOR", "COPY"])]
    keep: Vec<String>,

    /// What becomes of the copies that --keep leaves out, if they have other ids
    #[arg(long, value_name = "FATE", requires = "keep")]
    others: Option<Fate>,

    /// Break a cycle by removing the edges from one resource to another
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"])]
    cut: Vec<Selector>,

    #[command(flatten)]
    refresh: Refresh,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Fate {
    /// They leave the state, and stay in the cloud
    Forget,
    /// The next update deletes them in the cloud
    Delete,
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
        let (target, outcome) = (context.target()?, RepairOutcome::from(repaired));
        outcome.announce(context, &target, &self.write, &mut report)?;
        // The refresh to run comes last, after what must be settled before it.
        let hints = std::mem::take(&mut report.hints);
        let exit = write::conclude(context, &self.write, &mut transaction, report, false)?;
        drop(transaction);
        outcome.conclude(context, &target, self.write.dry_run)?;
        hints.iter().for_each(|hint| context.ui.hint(hint));
        if !self.write.dry_run {
            self.refresh.run(context)?;
        }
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

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        self.0.refresh.prepare(context)
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let repaired = self.0.mend(session)?;
        session.report.results.extend(report::summary(&repaired.changes));
        let errors: Vec<_> = repaired.left.iter().map(|left| &left.finding).filter(|left| left.is_error()).collect();
        for error in &errors {
            session.report.warn(format!("the repair leaves an error: {}", error.message));
        }
        if !errors.is_empty() {
            session.report.left_broken.push(session.target()?);
        }
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        self.0.refresh.run(context)
    }
}

impl Args {
    fn may_ask(&self, context: &Context) -> bool {
        context.ui.is_interactive() && !self.write.yes
    }

    fn begin(&self, context: &Context) -> Result<Transaction> {
        let targets = self.refresh.prepare(context)?;
        match targets[0].stack().filter(|_| self.may_ask(context) && !self.write.dry_run) {
            Some(stack) => {
                let mut options = self.write.lock.options(context)?;
                options.take_over = guide::stale_locks(context, stack, &options.shared_locks)?;
                Transaction::begin(&targets, options).map_err(write::engine_failure)
            }
            None => write::begin(context, &self.write, &targets),
        }
    }

    fn mend(&self, session: &mut Session<'_>) -> Result<Repaired> {
        let may_ask = self.may_ask(session.context);
        let mut work = Work::new(session, self.repoint_providers)?;
        if !file::mend(&mut work, may_ask)? {
            return Ok(work.repaired);
        }
        work.session.document()?.check_editable()?;
        file::recall_providers(&mut work)?;
        // An adopted resource may be what a dangling edge points at.
        let settled = if may_ask { guide::pending_operations(work.session, &self.refresh)? } else { Vec::new() };
        work.repair()?;
        for [selector, copy] in self.keep.as_chunks().0 {
            let decision = self.keep(work.session, selector, copy)?;
            work.decide(&decision)?;
        }
        for [from, to] in self.cut.as_chunks().0 {
            let decision = cut(work.session, from, to)?;
            work.decide(&decision)?;
        }
        if may_ask {
            guide::choices(&mut work)?;
        }
        self.refresh.plan(work.session, &settled)?;
        Ok(work.finish())
    }

    fn keep(&self, session: &mut Session<'_>, selector: &str, copy: &str) -> Result<Decision> {
        let mut live = session.select_one(Some(&Selector::new(selector)), &FilterArgs::default(), Copies::All)?.entries;
        let document = session.document()?;
        live.retain(|id| document[*id].is_live());
        let entry = find_copy(document, &live, copy).ok_or_else(|| {
            let copies = live
                .iter()
                .zip(1..live.len() + 1)
                .map(|(id, n)| format!("#{n} {}", document[*id].id().unwrap_or_default()));
            Failure::new(format!("{copy} is not exactly one of the live copies of {selector}:{}", bullets(copies)))
        })?;
        let is_other_object = |id: &EntryId| document[*id].id().is_some_and(|id| Some(id) != document[entry].id());
        let others = match self.others {
            Some(Fate::Delete) => Others::Delete,
            None if !document[entry].is_provider() && live.iter().any(is_other_object) => {
                return Err(Failure::usage(format!("another copy of {selector} stands for another cloud object"))
                    .hint("say what becomes of it: --others forget, or --others delete"));
            }
            Some(Fate::Forget) | None => Others::Forget,
        };
        Ok(Decision::Keep { entry, others })
    }
}

fn find_copy(document: &Document, copies: &[EntryId], wanted: &str) -> Option<EntryId> {
    match copies.iter().filter(|id| document[**id].id() == Some(wanted)).collect::<Vec<_>>()[..] {
        [only] => Some(*only),
        [] => copies.get(wanted.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)?).copied(),
        _ => None,
    }
}

fn cut(session: &mut Session<'_>, from: &Selector, to: &Selector) -> Result<Decision> {
    let mut copies = |selector| session.select_one(Some(selector), &FilterArgs::default(), Copies::All);
    let (from, to) = (copies(from)?.entries, copies(to)?.entries);
    let document = session.document()?;
    let target = document[to[0]].urn().clone();
    let entry = from.iter().find(|id| document[**id].edges().any(|edge| edge.urn == target));
    Ok(Decision::Cut { entry: *entry.unwrap_or(&from[0]), target })
}

/// A repair under way: all its changes so far, and what is left now.
struct Work<'a, 's> {
    session: &'a mut Session<'s>,
    target: Target,
    options: repair::Options,
    repaired: Repaired,
}

impl<'a, 's> Work<'a, 's> {
    fn new(session: &'a mut Session<'s>, repoint_providers: bool) -> Result<Self> {
        let mut options = repair::Options::default();
        options.repoint_providers = repoint_providers;
        Ok(Self { target: session.target()?, session, options, repaired: Repaired::default() })
    }

    fn note(&mut self, changes: impl IntoIterator<Item = Change>) {
        for change in changes {
            change.caution.iter().for_each(|caution| self.session.report.warn(caution));
            self.repaired.changes.push(change);
        }
    }

    fn repair(&mut self) -> Result<()> {
        let scope = self.session.context.scope(&self.target);
        let repaired = repair::repair(self.session.document_mut()?, &scope, &self.options);
        self.repaired.left = repaired.left;
        self.note(repaired.changes);
        Ok(())
    }

    fn decide(&mut self, decision: &Decision) -> Result<()> {
        let changes = repair::decide(self.session.document_mut()?, decision)?;
        self.note(changes);
        self.repair()
    }

    fn finish(self) -> Repaired {
        let mut codes: Vec<&str> = self.repaired.changes.iter().map(|change| change.code.as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        if !codes.is_empty() {
            self.session.transaction.describe(format!("repair {}", codes.join(", ")));
        }
        self.repaired
    }
}
