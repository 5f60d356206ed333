//! From a plan's file to its steps, and from a step that fails back to its line.

use std::path::Path;

use suture_engine::plan::{self, Line};
use suture_engine::tasks::{Applied, Done, Plan, PlanFailure};
use suture_engine::transaction::Transaction;

use super::parser::Parser;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::ui::hints::findings;
use crate::write::{Report, WriteFlags, steps};

pub struct Source {
    pub plan: Plan,
    /// The number of each step's line.
    pub numbers: Vec<usize>,
    name: String,
}

pub fn lines(context: &Context, path: &Path) -> Result<Vec<Line>> {
    let name = files::name(path);
    let text = files::read_text(path, &context.limits())?;
    if text.is_empty() {
        return Err(Failure::new(format!("{name} is empty, so whatever was to write the plan may have failed"))
            .hint("a plan with nothing to do still holds a comment or a blank line"));
    }
    plan::split(&text).map_err(|error| {
        let failure = Failure::from(error);
        Failure { hints: failure.hints, ..Failure::usage(format!("{name}, {}", failure.message)) }
    })
}

impl Source {
    /// The lines' flags that concern the whole transaction are added to `flags`.
    pub fn parse(context: &Context, path: &Path, lines: &[Line], flags: &mut WriteFlags) -> Result<Self> {
        let mut parser = Parser::new(flags);
        let (name, mut plan, mut numbers) = (files::name(path), Plan::written_as(lines), Vec::new());
        // One context for each place that the lines name, so that each stack is found once.
        let mut contexts = Vec::new();
        for line in lines {
            let at_line = |failure| at_line(&name, line.number, failure);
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
            flags.open_secrets |= args.flags().open_secrets;
            flags.leave_secrets |= args.flags().leave_secrets;
            flags.lock.no_lease |= args.flags().lock.no_lease;
            flags.lock.lock_timeout = flags.lock.lock_timeout.max(args.flags().lock.lock_timeout);
        }
        Ok(Self { plan, numbers, name })
    }

    pub fn failure(&self, context: &Context, stopped: PlanFailure) -> Failure {
        match stopped.step {
            Some(step) => at_line(&self.name, self.numbers[step], steps::failure(context, &self.plan, stopped)),
            None => steps::failure(context, &self.plan, stopped),
        }
    }
}

fn at_line(name: &str, line: usize, failure: Failure) -> Failure {
    failure.within(format_args!("{name}, line {line}"))
}

/// The warnings and hints of the steps, without their results.
pub fn report(context: &Context, flags: &WriteFlags, applied: &Applied, transaction: &Transaction) -> Report {
    let mut report = steps::report(context, flags, applied, transaction);
    for (_, done) in &applied.done {
        let Done::Repaired { repaired, .. } = done else { continue };
        for left in repaired.left.iter().filter(|left| left.blocks_update) {
            report.warn(format!("the repair leaves this: {}", findings::message(&left.finding)));
        }
    }
    report.results.clear();
    report
}
