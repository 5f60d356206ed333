//! The `suture` command: arguments, prompts, rendering and exit codes. All decisions are the engine's.

mod cli;
mod commands;
mod complete;
mod context;
mod diff;
mod editor;
mod failure;
mod files;
#[cfg(test)]
mod generated;
mod lsp;
#[cfg(test)]
mod manual;
mod pulumi;
mod rehearse;
mod reservation;
#[cfg(test)]
mod schemas;
mod secrets;
mod selection;
mod signals;
mod tree;
mod ui;
mod values;
mod versions;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::Parser;

use cli::Cli;
use context::Context;
use failure::Failure;
use ui::Ui;

fn main() -> ExitCode {
    complete::answer_shell();
    let Cli { global, command } = Cli::parse();
    let ui = Ui::new(&global);
    let run = || command.verb().run(&Context::new(global, ui)?);
    let outcome = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err(Failure::new("suture crashed, which is a bug")
            .hint("if it was writing, `suture state recover` finishes or drops that transaction"))
    });
    signals::yield_to_handler();
    outcome.unwrap_or_else(|failure| failure.report(ui)).into()
}
