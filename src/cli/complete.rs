//! Answers a shell that asks what could come next.

use std::any::TypeId;
use std::collections::HashMap;
use std::ffi::OsString;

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
    let names = |kind| typed_context().and_then(|context| names(&context, kind)).unwrap_or_default();
    CompleteEnv::with_factory(|| with_candidates(Cli::command(), &names)).var(VARIABLE).complete();
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Names {
    Stacks,
    Resources,
}

/// A word, and what it stands for.
pub type Name = (String, Option<String>);

/// An argument completes by its type, so that a new verb needs nothing here.
pub fn with_candidates(
    command: Command,
    names: &(impl Fn(Names) -> Vec<Name> + Clone + Send + Sync + 'static),
) -> Command {
    let complete = |argument: Arg| {
        let kind = match argument.get_value_parser().type_id() {
            kind if kind == TypeId::of::<StackRef>() => Names::Stacks,
            kind if kind == TypeId::of::<Selector>() => Names::Resources,
            _ => return argument,
        };
        let names = names.clone();
        let candidate = |(word, help): Name| CompletionCandidate::new(word).help(help.map(Into::into));
        argument.add(ArgValueCandidates::new(move || names(kind).into_iter().map(candidate).collect::<Vec<_>>()))
    };
    command.mut_args(complete).mut_subcommands(|verb| with_candidates(verb, names))
}

/// The context of the line typed so far. A key press must not wait for a network or for stdin.
fn typed_context() -> Option<Context> {
    let words = std::env::args_os().skip_while(|word| word != "--").skip(2).filter(|word| !word.is_empty());
    let global = typed_flags(words)?;
    let ui = Ui::new(&global);
    Context::new(global, ui).ok().filter(is_local)
}

/// The global flags of an unfinished line, which lacks the program's name. They allow no prompt.
pub fn typed_flags(words: impl Iterator<Item = OsString>) -> Option<Global> {
    let mut definitions = Cli::command().ignore_errors(true).no_binary_name(true);
    let line = Line::read(&definitions, words, &Variables::inherited());
    let mut global = Global::from_arg_matches(&line.matches(&mut definitions).ok()?).ok()?;
    global.non_interactive = true;
    Some(global)
}

pub fn is_local(context: &Context) -> bool {
    match &context.place.state_file {
        Some(path) => files::is_regular(path),
        None => context.backend_url().is_ok_and(|url| matches!(url.scheme(), Some("file" | "sst+local"))),
    }
}

pub fn names(context: &Context, kind: Names) -> Option<Vec<Name>> {
    match kind {
        Names::Stacks if context.place.state_file.is_some() => None,
        Names::Stacks => {
            let stacks = context.backend().ok()?.stacks().ok()?;
            Some(stacks.iter().map(|stack| (context.stack_name(stack.id()), None)).collect())
        }
        Names::Resources => resources(context),
    }
}

/// Names that are enough to select, and URNs for the rest.
fn resources(context: &Context) -> Option<Vec<Name>> {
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
    Some(words.iter().map(|(word, kind)| (word.to_string(), Some(safe(kind).into_owned()))).collect())
}
