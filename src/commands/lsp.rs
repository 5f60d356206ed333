use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::cli::plan_lines::CommandLine;
use crate::commands::Verb;

/// Run a language server for checkpoints, exports, edit buffers and plans
///
/// An editor starts it and speaks to it on stdin and stdout. It shows what `state verify` finds as you type, follows
/// and renames URNs, completes them, and offers the repairs of `state repair`. In a file named *.plan it marks bad
/// lines, and completes verbs and names. It writes no file and needs no key.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture lsp")]
pub struct Args {
    /// Complete names in a plan from its project's backend even if that is remote, with your credentials
    #[arg(long)]
    remote_names: bool,

    /// Some editors pass this; there is no other way to speak to it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        crate::lsp::serve(context, &mut CommandLine::new(self.remote_names))
    }
}
