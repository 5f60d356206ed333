//! From the words of a command to clap's matches.
//!
//! Scripts spell flags as Pulumi's parser reads them, and set them through variables. Both are turned into plain words
//! before clap sees them, by what the definitions say of each flag, so a new flag needs nothing here.

mod discretion;
mod spelling;
mod variables;

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, ArgMatches, Command};
pub use spelling::Line;
pub use variables::Variables;

use crate::app::flags::variable_of;

/// The matches of this process's own command line.
pub fn parse(definitions: Command) -> Result<ArgMatches, clap::Error> {
    let mut definitions = with_hyphen_values(definitions).no_binary_name(true).bin_name("suture");
    let line = Line::read(&definitions, std::env::args_os().skip(1), &Variables::inherited());
    line.matches(&mut definitions)
}

/// Whether this process's command line, which need not be valid, asks for JSON.
pub fn ask_for_json(definitions: &Command) -> bool {
    let line = Line::read(definitions, std::env::args_os().skip(1), &Variables::inherited());
    line.words.iter().take_while(|word| *word != "--").any(|word| word == "--json" || word == "--output=json")
}

/// A flag's single value is joined to it with `=`. That cannot be done for several, so they may start with `-` as they are.
pub fn with_hyphen_values(command: Command) -> Command {
    let allow = |argument: Arg| {
        if !argument.is_positional() && spelling::values_of(&argument) > 1 {
            argument.allow_hyphen_values(true)
        } else {
            argument
        }
    };
    command.mut_args(allow).mut_subcommands(with_hyphen_values)
}

/// Such as `suture state delete`. The arguments stay out, as they may hold a secret.
pub fn command_name(mut matches: &ArgMatches) -> String {
    let mut name = String::from("suture");
    while let Some((verb, own)) = matches.subcommand() {
        name = format!("{name} {verb}");
        matches = own;
    }
    name
}

impl Line {
    pub fn matches(&self, definitions: &mut Command) -> Result<ArgMatches, clap::Error> {
        definitions.try_get_matches_from_mut(&self.words).map_err(|mut error| {
            if discretion::may_hold_secret(&self.words) {
                error = discretion::without_words(error, definitions);
            }
            let message = error.to_string();
            let complaint = message.split("\n\n").next().unwrap_or_default();
            for flag in &self.from_variables {
                if error.use_stderr() && complaint.contains(&format!("--{flag}")) {
                    add_tip(&mut error, format!("--{flag} comes from the variable {}", variable_of(flag)));
                }
            }
            error
        })
    }
}

fn add_tip(error: &mut clap::Error, tip: impl Into<StyledStr>) {
    let mut tips = match error.remove(ContextKind::Suggested) {
        Some(ContextValue::StyledStrs(tips)) => tips,
        _ => Vec::new(),
    };
    tips.push(tip.into());
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(tips));
}

#[cfg(test)]
mod tests;
