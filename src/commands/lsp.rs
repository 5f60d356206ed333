use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;

/// Run a language server for checkpoints, exports and edit buffers
///
/// An editor starts it and speaks to it on stdin and stdout. It shows what `state verify` finds as you type, follows
/// and renames URNs, completes them, and offers the repairs of `state repair`. It writes no file and needs no key.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture lsp")]
pub struct Args {
    /// Some editors pass this; there is no other way to speak to it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        crate::lsp::serve(context)
    }
}
