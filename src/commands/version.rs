use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;

/// Print suture's version
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture version")]
pub struct Args {}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        context.ui.print_line(concat!("v", env!("CARGO_PKG_VERSION")))?;
        Ok(Exit::Done)
    }
}
