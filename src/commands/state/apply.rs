mod folder;
pub mod parser;
mod source;

use std::path::PathBuf;

use source::Source;
use suture_engine::base::text::count;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::commands::Verb;
use crate::write::{self, NOTHING_WRITTEN, WriteFlags, steps};

/// Run a file of state commands, or a folder's new ones, as one transaction
///
/// A plan has one writing command a line, with shell quoting and `#` comments. A leading `suture state` or
/// `pulumi state` is allowed, and a line may name its own --stack and --backend. Each stack is locked, read and written
/// once, only the end result must verify, and one `state undo` takes it all back. If a line fails, nothing is written.
///
/// Of a folder, the `*.plan` files that the selected stack has not had are applied in name order, and recorded in its
/// tags. --dry-run lists them. A plan that has changed since it was applied is an error.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state apply refactor.plan --dry-run
  suture state suggest | suture state apply - --yes --rehearse
  suture state apply migrations --yes --lock-timeout 10m")]
pub struct Args {
    /// The plan's file, a folder of plans, or `-` for standard input
    plan: PathBuf,

    /// Record this plan of the folder as applied, without running it; may be repeated
    #[arg(long, value_name = "FILE")]
    mark_applied: Vec<String>,

    #[command(flatten)]
    write: WriteFlags,
}

impl Verb for Args {
    fn run(mut self: Box<Self>, context: &Context) -> Result<Exit> {
        if !files::is_stdin(&self.plan) && self.plan.is_dir() {
            return folder::apply(context, &self.plan, &self.mark_applied, &self.write);
        }
        if !self.mark_applied.is_empty() {
            return Err(Failure::usage("--mark-applied needs a folder of plans"));
        }
        let source = source::lines(context, &self.plan)
            .and_then(|lines| Source::parse(context, &self.plan, &lines, &mut self.write))
            .map_err(|failure| failure.aftermath(NOTHING_WRITTEN))?;
        let targets = if source.numbers.is_empty() { vec![context.target()?] } else { source.plan.targets() };
        let mut transaction = write::begin(context, &self.write, &targets)?;
        let applied = steps::apply(context, &source.plan, &mut transaction)
            .map_err(|stopped| source.failure(context, stopped))?;
        if let Some(record) = &applied.repeat_of {
            context.ui.status(format_args!("This plan was already applied, by transaction {record}."));
        }
        let mut report = source::report(context, &self.write, &applied, &transaction);
        report.results.push(format!("Plan applied: {}", count(source.numbers.len(), "command")));
        write::conclude(context, &self.write, &mut transaction, report, false)
    }
}
