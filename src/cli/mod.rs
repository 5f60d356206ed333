//! The command line as a whole: its definition, and how its words are read and completed.

pub mod arguments;
pub mod complete;
#[cfg(test)]
mod generated;
#[cfg(test)]
mod manual;
pub mod plan_lines;
#[cfg(test)]
mod schemas;

use clap::Parser;

use crate::app::flags::Global;
use crate::commands::Command;

/// Safe, fast surgery on the state of Pulumi stacks
///
/// Every change is made under Pulumi's own lock, verified, previewed and journalled, and can be undone.
/// The backend, project and stack are found as Pulumi finds them.
/// As in Pulumi, a flag can also be set by a variable, such as PULUMI_OPTION_STACK for --stack.
#[derive(Parser)]
#[command(
    name = "suture",
    version,
    max_term_width = 110,
    after_long_help = "\
Examples:
  suture state verify
  suture state rename assets static
  suture state undo"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definitions_are_consistent() {
        Cli::command().debug_assert();
    }
}
