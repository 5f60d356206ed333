use crate::commands::Verb;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};

/// Not built yet
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

impl Verb for Args {
    fn run(self: Box<Self>, _: &Context) -> Result<Exit> {
        Err(Failure::usage("this command is not built yet"))
    }
}
