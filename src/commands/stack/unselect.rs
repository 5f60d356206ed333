use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;

/// Leave this project without a selected stack, for Pulumi as well
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack unselect")]
pub struct Args {}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        if context.workspace()?.unselect(&context.backend_url()?)? {
            context.ui.status("Stack was unselected");
        }
        context.warn_if_selection_is_overridden();
        Ok(Exit::Done)
    }
}
