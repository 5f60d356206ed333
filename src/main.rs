//! The `suture` command: arguments, prompts, rendering and exit codes. All decisions are the engine's.

mod app;
mod cli;
mod commands;
mod editor;
mod lsp;
mod ui;
mod write;

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::thread;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use suture_engine::state::Limits;

use app::context::Context;
use app::failure::Failure;
use app::failure_code::FailureCode;
use app::flags::Global;
use app::signals;
use cli::{Cli, arguments, complete};
use commands::Command;
use ui::Ui;

/// Values are walked by recursion, and this is room for Pulumi's deepest. Only what is touched takes memory.
const DEEP_STACK: usize = 128 << 20;

fn main() -> ExitCode {
    complete::answer_shell();
    let matches = arguments::parse(Cli::command()).unwrap_or_else(|error| refuse(&error));
    let mut global = Global::from_arg_matches(&matches).unwrap_or_else(|error| refuse(&error));
    global.command_name = arguments::command_name(&matches);
    if global.limits().max_depth <= Limits::default().max_depth {
        return run(global, matches);
    }
    let ui = Ui::new(&global);
    match thread::Builder::new().stack_size(DEEP_STACK).spawn(|| run(global, matches)) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::FAILURE),
        Err(error) => Failure::io("reserve memory for --max-depth", error).conclude(ui).into(),
    }
}

/// The command is made here, because it cannot cross to another thread.
fn run(global: Global, mut matches: ArgMatches) -> ExitCode {
    let ui = Ui::new(&global);
    if let Err(failure) = ui.begin_comment(&matches) {
        return failure.conclude(ui).into();
    }
    let command = Command::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| refuse(&error));
    let run = || command.verb().run(&Context::new(global, ui)?);
    let outcome = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err(Failure::new("suture crashed, which is a bug")
            .code(FailureCode::Crashed)
            .hint("if it was writing, `suture state recover` finishes or drops that transaction"))
    });
    signals::yield_to_handler();
    let has_failed = outcome.is_err();
    ui.end_comment(has_failed, outcome.unwrap_or_else(|failure| failure.conclude(ui))).into()
}

/// Ends the process with clap's help, or with its complaint.
fn refuse(error: &clap::Error) -> ! {
    if error.use_stderr() && arguments::ask_for_json(&Cli::command()) {
        let text = error.to_string();
        let complaint = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let output = serde_json::to_string_pretty(&Failure::usage(complaint).output()).unwrap_or_default();
        // The complaint goes to stderr in any case.
        let _ = writeln!(io::stdout(), "{output}");
    }
    error.exit()
}
