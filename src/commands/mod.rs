//! One file per verb: its arguments, whose doc comments are its help, and what it does.

mod cancel;
mod completions;
mod lsp;
pub mod stack;
pub mod state;
mod version;

use clap::Subcommand;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::write::{Edit, StepArgs, steps};

/// A command ready to run. One that changes states implements [`StepArgs`] or [`Edit`] instead.
pub trait Verb {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit>;

    /// The command as a line of a plan, if it can be one.
    fn into_step(self: Box<Self>) -> Option<Box<dyn StepArgs>> {
        None
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Read, verify, edit and repair a stack's state
    #[command(
        subcommand,
        after_long_help = "Examples:\n  suture state verify\n  suture state repair\n  suture state log"
    )]
    State(state::Command),
    Stack(stack::Args),
    Cancel(cancel::Args),
    Lsp(lsp::Args),
    Completions(completions::Args),
    Version(version::Args),
}

impl Command {
    pub fn verb(self) -> Box<dyn Verb> {
        match self {
            Self::State(command) => command.verb(),
            Self::Stack(args) => args.verb(),
            Self::Cancel(args) => Box::new(args),
            Self::Lsp(args) => Box::new(args),
            Self::Completions(args) => Box::new(args),
            Self::Version(args) => Box::new(args),
        }
    }
}

impl<T: Edit + 'static> Verb for T {
    fn run(mut self: Box<Self>, context: &Context) -> Result<Exit> {
        crate::write::run(context, &mut *self)
    }
}

/// A step as a command of its own.
struct Alone<T>(T);

impl<T: StepArgs + 'static> Verb for Alone<T> {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        steps::run(context, &self.0)
    }

    fn into_step(self: Box<Self>) -> Option<Box<dyn StepArgs>> {
        Some(Box::new(self.0))
    }
}
