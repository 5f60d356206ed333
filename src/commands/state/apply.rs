mod parser;

use std::cell::Cell;
use std::path::PathBuf;

use parser::Parser;
use suture_engine::base::text::count;
use suture_engine::ops::RenameBatch;
use suture_engine::tasks::settle;
use suture_engine::transaction::Target;
use suture_engine::{Digest, plan, repair, verify};

use super::pending::claims;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::write::{Edit, Input, Session, WriteFlags};

/// Run a file of state commands as one transaction
///
/// A plan has one writing command a line, with shell quoting and `#` comments. A leading `suture state` or
/// `pulumi state` is allowed, and a line may name its own --stack and --backend. Each stack is locked, read and written
/// once, only the end result must verify, and one `state undo` takes it all back. If a line fails, nothing is written.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state apply refactor.plan --dry-run
  suture state suggest | suture state apply - --yes --rehearse")]
pub struct Args {
    /// The plan's file, or `-` for standard input
    plan: PathBuf,

    #[command(flatten)]
    write: WriteFlags,

    #[arg(skip)]
    read: Plan,
}

#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    /// One for each place that the lines name, so that each stack is found once.
    contexts: Vec<Context>,
    /// Absent if the plan cannot be recognised again.
    digest: Option<Digest>,
    is_repeat: Cell<bool>,
}

struct Step {
    line: usize,
    context: usize,
    edit: Box<dyn Edit>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let lines = self.lines(context)?;
        let (mut parser, mut places, mut targets) = (Parser::new(&self.write), Vec::new(), Vec::new());
        for line in &lines {
            let at_line = at_line(&self.plan, line.number);
            let Some((mut edit, place)) = parser.parse(&line.words).map_err(&at_line)? else { continue };
            let key = (place.stack.clone(), place.backend.clone());
            if context.place.state_file.is_some() && key != (None, None) {
                return Err(at_line(Failure::usage("with --state-file, a line cannot name a stack or a backend")));
            }
            let index = places.iter().position(|known| *known == key).unwrap_or_else(|| {
                places.push(key);
                self.read.contexts.push(context.at(place));
                places.len() - 1
            });
            for target in edit.prepare(&self.read.contexts[index]).map_err(&at_line)? {
                targets.extend((!targets.contains(&target)).then_some(target));
            }
            self.write.open_secrets |= edit.flags().open_secrets;
            self.write.leave_secrets |= edit.flags().leave_secrets;
            self.write.lock.no_lease |= edit.flags().lock.no_lease;
            self.write.lock.lock_timeout = self.write.lock.lock_timeout.max(edit.flags().lock.lock_timeout);
            self.read.steps.push(Step { line: line.number, context: index, edit });
        }
        // Comments and layout do not make another plan.
        let words = lines.iter().flat_map(|line| line.words.iter().flat_map(|word| [word, "\0"]).chain(["\n"]));
        let with_input = |plan: Digest, step: &Step| match step.edit.input() {
            Input::None => Some(plan),
            Input::Known(input) => Some(Digest::of_pieces([plan, input].map(String::from))),
            Input::Private => None,
        };
        self.read.digest = self.read.steps.iter().try_fold(Digest::of_pieces(words), with_input);
        Ok(if targets.is_empty() { vec![context.target()?] } else { targets })
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let Plan { steps, digest, is_repeat, .. } = &self.read;
        if let Some(record) = digest.map(|digest| session.transaction.applied_before(digest)).transpose()?.flatten() {
            is_repeat.set(true);
            session.context.ui.status(format_args!("This plan was already applied, by transaction {}.", record.id));
            return Ok(());
        }
        self.run_steps(session)?;
        // The plan's words hold the value, and a hash would let anyone test guesses of it.
        if let Some(digest) = digest.filter(|_| !session.report.has_sealed_secret) {
            session.transaction.set_plan(digest);
        }
        for target in &session.report.left_broken {
            let findings = session.transaction.document(target).map(|it| verify::verify(it, &target.scope()));
            if !findings.is_ok_and(|findings| !findings.iter().any(repair::blocks_update)) {
                session.report.exit = Exit::CheckFailed;
            }
        }
        session.report.results = vec![format!("Plan applied: {}", count(steps.len(), "command"))];
        Ok(())
    }

    fn after_commit(&self, _: &Context) -> Result<()> {
        self.read.steps.iter().filter(|_| !self.read.is_repeat.get()).try_for_each(|step| {
            step.edit.after_commit(&self.read.contexts[step.context]).map_err(at_line(&self.plan, step.line))
        })
    }
}

impl Args {
    fn run_steps(&self, session: &mut Session<'_>) -> Result<()> {
        let Plan { steps, contexts, .. } = &self.read;
        let (mut has_asked, mut may_group) = (vec![false; contexts.len()], true);
        let mut rest = steps.as_slice();
        while let Some(step) = rest.first() {
            let context = &contexts[step.context];
            let mut session = Session::new(context, session.transaction, session.report);
            let is_on_its_stack = |other: &&Step| other.context == step.context;
            let asks_cloud = step.edit.settles(context).asks_cloud();
            if asks_cloud && !has_asked[step.context] {
                let later: Vec<_> = rest.iter().filter(is_on_its_stack).map(|it| it.edit.settles(context)).collect();
                settle::ask_ahead(session.transaction, &context.target()?, &context.pulumi(), &later)?;
                has_asked[step.context] = true;
            }
            let mut adopted = 0;
            if may_group && let Ok(document) = session.document() {
                let following = rest.iter().take_while(is_on_its_stack).map(|it| it.edit.settles(context));
                let adoptions = settle::leading_adoptions(document, following);
                let lines = adoptions.len();
                may_group = claims::settle(&mut session, asks_cloud, adoptions).is_ok();
                adopted = if may_group { lines } else { 0 };
            }
            let (run, is_done) = if adopted > 0 { (adopted, true) } else { rename_together(&mut session, rest)? };
            // Line by line, an error is told with its place.
            if !is_done {
                for step in &rest[..run] {
                    step.edit.apply(&mut session).map_err(at_line(&self.plan, step.line))?;
                }
            }
            rest = &rest[run..];
        }
        Ok(())
    }

    fn lines(&self, context: &Context) -> Result<Vec<plan::Line>> {
        let name = files::name(&self.plan);
        let text = files::read_text(&self.plan, &context.limits())?;
        if text.is_empty() {
            return Err(Failure::new(format!("{name} is empty, so whatever was to write the plan may have failed"))
                .hint("a plan with nothing to do still holds a comment or a blank line"));
        }
        plan::split(&text).map_err(|error| {
            let failure = Failure::from(error);
            Failure { hints: failure.hints, ..Failure::usage(format!("{name}, {}", failure.message)) }
        })
    }
}

/// Tries the independent renames at the start of `steps` in one pass. Returns how many steps that concerns, at least
/// one, and whether they are done.
fn rename_together(session: &mut Session<'_>, steps: &[Step]) -> Result<(usize, bool)> {
    let (mut batch, mut operations) = (RenameBatch::default(), Vec::new());
    for step in steps.iter().take_while(|step| step.context == steps[0].context) {
        let Some((selector, new)) = step.edit.as_plain_rename() else { break };
        let Some(old) = session.document().ok().and_then(|document| batch.add(document, selector, new)) else { break };
        operations.push(format!("rename {old} to {new}"));
    }
    let run = operations.len();
    if run == 0 {
        return Ok((1, false));
    }
    let Ok(followed) = batch.apply(session.document_mut()?) else { return Ok((run, false)) };
    if !followed.is_empty() {
        session.report.change_the_program();
    }
    operations.into_iter().for_each(|operation| session.transaction.describe(operation));
    Ok((run, true))
}

fn at_line(plan: &std::path::Path, line: usize) -> impl Fn(Failure) -> Failure {
    move |failure| failure.within(format_args!("{}, line {line}", files::name(plan)))
}
