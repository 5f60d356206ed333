use clap_complete::env::Shells;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::cli::complete;
use crate::commands::Verb;

/// Print the script that sets up completion in a shell
///
/// Commands and flags complete everywhere, and the names of stacks and resources complete from local backends.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture completions bash > ~/.local/share/bash-completion/completions/suture
  suture completions fish > ~/.config/fish/completions/suture.fish")]
pub struct Args {
    /// The shell
    #[arg(value_parser = ["bash", "zsh", "fish", "powershell", "elvish"])]
    shell: String,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let shells = Shells::builtins();
        let shell = shells.completer(&self.shell).ok_or_else(|| Failure::usage("that shell is not known"))?;
        context.ui.print(|out, _| complete::write_script(shell, out))?;
        Ok(Exit::Done)
    }
}
