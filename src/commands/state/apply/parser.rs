//! From the words of a plan's line to a command, by the definitions of the command line itself.

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Args, Command, FromArgMatches, Subcommand};

use crate::app::failure::{Failure, Result};
use crate::app::flags::{Global, Place};
use crate::cli::arguments::{Line, Variables, with_hyphen_values};
use crate::commands::state;
use crate::write::{StepArgs, WriteFlags};

/// Building the definitions costs far more than parsing a line, so a plan does it once.
pub struct Parser {
    state: Command,
    /// A line gets the flags that it would get in a shell, except those that the plan as a whole has taken.
    variables: Variables,
}

impl Parser {
    /// Each line has the `--yes` and `--open-secrets` of the `plan`.
    pub fn new(plan: &WriteFlags) -> Self {
        let state = state::Command::augment_subcommands(Command::new("suture state").no_binary_name(true));
        let state = with_hyphen_values(state);
        let of_plan = Global::augment_args(WriteFlags::augment_args(Command::new("apply")));
        let variables = Variables::inherited().except(&of_plan);
        let inherited = [("yes", plan.yes), ("open_secrets", plan.open_secrets)];
        let state = inherited
            .iter()
            .filter(|(_, is_given)| *is_given)
            .fold(state, |state, (flag, _)| with_flag_on(state, flag));
        // With the global flags on each verb, clap has none to carry down and back up for every line.
        let globals = Global::augment_args(Command::new("globals"));
        let with_globals = |verb: Command| {
            let (own, is_group): (Vec<_>, _) =
                (verb.get_arguments().map(Arg::get_id).cloned().collect(), verb.has_subcommands());
            let missing = globals.get_arguments().filter(|flag| !own.contains(flag.get_id()));
            verb.args(missing.map(|flag| flag.clone().global(is_group)))
        };
        Self { state: state.mut_subcommands(with_globals), variables }
    }

    /// The command and the place that it names for itself, unless the line only sets a shell's options.
    pub fn parse(&mut self, words: &[String]) -> Result<Option<(Box<dyn StepArgs>, Place)>> {
        if is_shell_option(words) {
            return Ok(None);
        }
        let words = self.verb_first(words)?;
        let line = Line::read(&self.state, words.iter().map(Into::into), &self.variables);
        let mut matches = line.matches(&mut self.state).map_err(usage)?;
        let not_a_step = || {
            Failure::usage(format!("`{}` cannot be part of a plan", words[0]))
                .hint("a plan holds commands that edit resources, such as rename, delete, set and move")
        };
        let (_, own) = matches.subcommand().ok_or_else(not_a_step)?;
        let Global { cwd, place, .. } = Global::from_arg_matches(own).map_err(usage)?;
        let command = state::Command::from_arg_matches_mut(&mut matches).map_err(usage)?;
        let step = command.verb().into_step().ok_or_else(not_a_step)?;

        let flags = step.flags();
        let for_whole_plan = [
            ("--cwd", cwd.is_some()),
            ("--state-file", place.state_file.is_some()),
            ("--dry-run", flags.dry_run),
            ("--if-unchanged", flags.if_unchanged.is_some()),
            ("--rehearse", flags.rehearsal.rehearse.is_some()),
        ];
        match for_whole_plan.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => Err(Failure::usage(format!("{flag} cannot apply to one line of a plan"))
                .hint("pass it to `suture state apply`")),
            None => Ok(Some((step, place))),
        }
    }

    /// The definitions, with the verbs that cannot be a line hidden.
    pub fn definitions(&self) -> Command {
        let mut state = self.state.clone();
        let mut is_step = |verb: &str| {
            // Only parsed arguments tell. Every verb that is no step does with one operand or none.
            let lines = [&[verb][..], &[verb, "operand"]];
            let matches = lines.into_iter().find_map(|words| state.try_get_matches_from_mut(words).ok());
            let command = matches.and_then(|matches| state::Command::from_arg_matches(&matches).ok());
            command.is_none_or(|command| command.verb().into_step().is_some())
        };
        self.state.clone().disable_help_subcommand(true).mut_subcommands(|verb| {
            let is_hidden = !is_step(verb.get_name());
            verb.hide(is_hidden)
        })
    }

    /// Without a leading `suture state` or `pulumi state`, and with the flags that came before the verb after it.
    fn verb_first<'w>(&self, words: &'w [String]) -> Result<Vec<&'w str>> {
        let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
        let is_program = |word: &str| matches!(word.rsplit('/').next(), Some("suture" | "pulumi"));
        if is_program(words[0]) || words[0] == "state" {
            let Some(state) = words.iter().position(|word| *word == "state") else {
                return Err(Failure::usage("a plan holds only `state` commands")
                    .hint("to work on another stack, give the line -s STACK"));
            };
            words.remove(state);
            words.drain(..usize::from(state > 0));
        }
        if words.first().is_some_and(|word| word.starts_with('-')) {
            let takes_value = |flag: &str| ["-s", "--stack", "--backend"].contains(&flag);
            let is_verb = |at: &usize| self.state.find_subcommand(words[*at]).is_some() && !takes_value(words[at - 1]);
            let verb = (1..words.len()).find(is_verb).unwrap_or(0);
            words[..=verb].rotate_right(1);
        }
        match words.first() {
            Some(verb) if !verb.starts_with('-') => Ok(words),
            _ => Err(Failure::usage("the line names no command")),
        }
    }
}

fn with_flag_on(command: Command, flag: &str) -> Command {
    command
        .mut_args(|argument| if argument.get_id() == flag { argument.default_value("true") } else { argument })
        .mut_subcommands(|verb| with_flag_on(verb, flag))
}

/// `set -euo pipefail` asks a script to stop at the first error, as a plan does anyway.
fn is_shell_option(words: &[String]) -> bool {
    let is_option = |word: &String| {
        ["pipefail", "errexit", "nounset", "xtrace"].contains(&word.as_str())
            || word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|letter| "euxo".contains(letter)))
    };
    matches!(words, [set, options @ ..] if set == "set" && !options.is_empty() && options.iter().all(is_option))
}

/// Clap's first paragraph says what is wrong, and the next ones hold its tips.
fn usage(error: clap::Error) -> Failure {
    if matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand) {
        return Failure::usage("the line asks for help rather than for a change");
    }
    // A line that is nothing like a command may be the rest of a secret that has a line break.
    let is_stray =
        error.kind() == ErrorKind::InvalidSubcommand && error.get(ContextKind::SuggestedSubcommand).is_none();
    if is_stray {
        return Failure::usage("the line does not start with a command").hint("`suture state --help` lists them");
    }
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").trim_end();
    let tips = text.lines().filter_map(|line| line.trim().strip_prefix("tip: "));
    tips.fold(Failure::usage(message), Failure::hint)
}
