use suture_engine::base::names::StackRef;
use suture_engine::transaction::Target;

use super::init;
use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::placeholder::instead_of;
use crate::commands::Verb;
use crate::write;

/// Choose the stack that commands in this project use, Pulumi's as well
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack select dev\n  suture stack select --create net")]
pub struct Args {
    /// The stack; a terminal offers a list if it is left out
    #[arg(value_parser = instead_of::<StackRef>("STACK"))]
    name: Option<StackRef>,

    /// Create the stack if it does not exist
    #[arg(short, long)]
    create: bool,

    /// The key of a stack that is created, as for `stack init`
    #[arg(long, value_name = "PROVIDER")]
    secrets_provider: Option<String>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let name = self.name.as_ref().or(context.place.stack.as_ref());
        let stack = name.map_or_else(|| context.pick_stack(), |name| context.resolve(name))?;
        if let Some(name) = name.filter(|_| self.create)
            && stack.checkpoint()?.is_none()
        {
            return write::run(context, &mut init::Args::new(name.clone(), self.secrets_provider));
        }
        Target::Stack(stack.clone()).check_exists()?;
        context.select(&stack)?;
        context.warn_if_selection_is_overridden();
        Ok(Exit::Done)
    }
}
