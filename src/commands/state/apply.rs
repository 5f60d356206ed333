pub mod parser;

use std::path::PathBuf;

use parser::Parser;
use suture_engine::base::text::count;
use suture_engine::plan;
use suture_engine::tasks::{Done, Plan};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::commands::Verb;
use crate::ui::hints::findings;
use crate::write::{self, NOTHING_WRITTEN, WriteFlags, steps};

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
}

impl Verb for Args {
    fn run(mut self: Box<Self>, context: &Context) -> Result<Exit> {
        let (plan, lines) = self.read(context).map_err(|failure| failure.aftermath(NOTHING_WRITTEN))?;
        let targets = if lines.is_empty() { vec![context.target()?] } else { plan.targets() };
        let mut transaction = write::begin(context, &self.write, &targets)?;
        let applied = steps::apply(context, &plan, &mut transaction).map_err(|stopped| match stopped.step {
            Some(step) => self.at_line(lines[step], steps::failure(context, &plan, stopped)),
            None => steps::failure(context, &plan, stopped),
        })?;
        if let Some(record) = &applied.repeat_of {
            context.ui.status(format_args!("This plan was already applied, by transaction {record}."));
        }
        let mut report = steps::report(context, &self.write, &applied, &transaction);
        for (_, done) in &applied.done {
            let Done::Repaired { repaired, .. } = done else { continue };
            for left in repaired.left.iter().filter(|left| left.blocks_update) {
                report.warn(format!("the repair leaves this: {}", findings::message(&left.finding)));
            }
        }
        report.results = vec![format!("Plan applied: {}", count(lines.len(), "command"))];
        write::conclude(context, &self.write, &mut transaction, report, false)
    }
}

impl Args {
    /// The plan, and the number of each step's line. The flags that concern the whole transaction become ours.
    fn read(&mut self, context: &Context) -> Result<(Plan, Vec<usize>)> {
        let lines = self.lines(context)?;
        let (mut parser, mut plan, mut numbers) = (Parser::new(&self.write), Plan::written_as(&lines), Vec::new());
        // One context for each place that the lines name, so that each stack is found once.
        let mut contexts = Vec::new();
        for line in &lines {
            let at_line = |failure| self.at_line(line.number, failure);
            let Some((args, place)) = parser.parse(&line.words).map_err(at_line)? else { continue };
            let key = (place.stack.clone(), place.backend.clone());
            if context.place.state_file.is_some() && key != (None, None) {
                return Err(at_line(Failure::usage("with --state-file, a line cannot name a stack or a backend")));
            }
            let index = contexts.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
                contexts.push((key, context.at(place)));
                contexts.len() - 1
            });
            let (target, step) = args.step(&contexts[index].1).map_err(at_line)?;
            context.name_programs(&args.flags().programs).map_err(at_line)?;
            plan.push(target, step);
            numbers.push(line.number);
            self.write.open_secrets |= args.flags().open_secrets;
            self.write.leave_secrets |= args.flags().leave_secrets;
            self.write.lock.no_lease |= args.flags().lock.no_lease;
            self.write.lock.lock_timeout = self.write.lock.lock_timeout.max(args.flags().lock.lock_timeout);
        }
        Ok((plan, numbers))
    }

    fn at_line(&self, line: usize, failure: Failure) -> Failure {
        failure.within(format_args!("{}, line {line}", files::name(&self.plan)))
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
