use suture_engine::apply::Target;
use suture_engine::names::StackRef;

use crate::commands::Verb;
use crate::context::Context;
use crate::failure::{Exit, Result};

/// Choose the stack that commands in this project use, Pulumi's as well
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack select dev")]
pub struct Args {
    /// The stack; a terminal offers a list if it is left out
    name: Option<StackRef>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let stack = match self.name.as_ref().or(context.place.stack.as_ref()) {
            Some(name) => context.resolve(name)?,
            None => context.pick_stack()?,
        };
        Target::Stack(stack.clone()).check_exists()?;
        context.workspace()?.select(&context.backend_url()?, stack.id())?;
        if context.environment().raw("PULUMI_STACK").is_some() {
            context.ui.warn("PULUMI_STACK is set, and wins over the selection");
        }
        Ok(Exit::Done)
    }
}
