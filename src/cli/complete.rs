//! Answers a shell that asks what could come next.

use std::any::TypeId;
use std::collections::HashMap;

use clap::{Arg, Command, CommandFactory, FromArgMatches};
use clap_complete::env::EnvCompleter;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use suture_engine::base::names::StackRef;
use suture_engine::state::select::Selector;

use crate::app::context::Context;
use crate::app::files;
use crate::app::flags::Global;
use crate::cli::Cli;
use crate::cli::arguments::{Line, Variables};
use crate::ui::{Ui, safe};

/// The scripts set this to the shell's name when they call us.
const VARIABLE: &str = "SUTURE_COMPLETE";

/// The script that makes a shell ask us.
pub fn write_script(shell: &dyn EnvCompleter, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    shell.write_registration(VARIABLE, "suture", "suture", "suture", out)
}

/// Ends the process if a shell is asking.
pub fn answer_shell() {
    CompleteEnv::with_factory(|| with_candidates(Cli::command())).var(VARIABLE).complete();
}

/// An argument completes by its type, so that a new verb needs nothing here.
fn with_candidates(command: Command) -> Command {
    let complete = |argument: Arg| match argument.get_value_parser().type_id() {
        kind if kind == TypeId::of::<StackRef>() => {
            argument.add(ArgValueCandidates::new(|| stacks().unwrap_or_default()))
        }
        kind if kind == TypeId::of::<Selector>() => {
            argument.add(ArgValueCandidates::new(|| resources().unwrap_or_default()))
        }
        _ => argument,
    };
    command.mut_args(complete).mut_subcommands(with_candidates)
}

/// The context of the line typed so far. A key press must not wait for a network or for stdin.
fn typed_context() -> Option<Context> {
    let words = std::env::args_os().skip_while(|word| word != "--").skip(1).filter(|word| !word.is_empty());
    let mut definitions = Cli::command().ignore_errors(true).no_binary_name(true);
    let line = Line::read(&definitions, words.skip(1), &Variables::inherited());
    let mut global = Global::from_arg_matches(&line.matches(&mut definitions).ok()?).ok()?;
    global.non_interactive = true;
    let ui = Ui::new(&global);
    let context = Context::new(global, ui).ok()?;
    let is_local = match &context.place.state_file {
        Some(path) => files::is_regular(path),
        None => context.backend_url().ok()?.scheme() == Some("file"),
    };
    is_local.then_some(context)
}

fn stacks() -> Option<Vec<CompletionCandidate>> {
    let context = typed_context().filter(|context| context.place.state_file.is_none())?;
    Some(context.backend().ok()?.stacks().ok()?.iter().map(|stack| context.stack_name(stack.id()).into()).collect())
}

/// Names that are enough to select, and URNs for the rest.
fn resources() -> Option<Vec<CompletionCandidate>> {
    let context = typed_context()?;
    let loaded = context.target().ok()?.load(&context.limits()).ok()?;
    let mut by_name: HashMap<&str, Vec<_>> = HashMap::new();
    for record in loaded.readable()?.records() {
        by_name.entry(record.name()).or_default().push(record);
    }
    let mut words = Vec::new();
    for (name, records) in by_name {
        let is_shared = records.iter().any(|record| record.urn() != records[0].urn());
        words.extend(
            records.iter().map(|record| (if is_shared { record.urn().as_str() } else { name }, record.resource_type())),
        );
    }
    words.retain(|(word, _)| safe(word) == *word);
    words.sort_unstable();
    words.dedup_by_key(|(word, _)| *word);
    Some(
        words
            .iter()
            .map(|(word, kind)| CompletionCandidate::new(word).help(Some(safe(kind).into_owned().into())))
            .collect(),
    )
}
