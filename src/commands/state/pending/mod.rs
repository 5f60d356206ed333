//! The operations that an interrupted update left.

mod adopt;
pub mod list;
mod settle;

use clap::Subcommand;
use suture_engine::state::select::Selector;
use suture_engine::tasks::About;

use crate::commands::{Alone, Verb};

/// Settle the operations that an interrupted update left
///
/// Pulumi notes each create, update and delete before it starts. A note that is still there means that nobody knows
/// how the operation ended. `state repair` asks the cloud and settles what it can. For the rest, say what
/// happened.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending list
  suture state pending adopt cache --id cluster-7fb09ff0")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    List(list::Args),
    Adopt(adopt::Args),
    Discard(settle::Discard),
    Complete(settle::Complete),
}

impl Args {
    pub fn verb(self) -> Box<dyn Verb> {
        match self.command {
            Command::List(args) => Box::new(args),
            Command::Adopt(args) => Box::new(Alone(args)),
            Command::Discard(args) => Box::new(Alone(args)),
            Command::Complete(args) => Box::new(Alone(args)),
        }
    }
}

#[derive(clap::Args)]
struct Which {
    /// The operation's resource: a URN, a name or a glob
    selector: Option<Selector>,

    /// Of several operations that match, the Nth, counting from 1
    #[arg(long, value_name = "N", requires = "selector", value_parser = clap::value_parser!(u32).range(1..))]
    nth: Option<u32>,
}

impl Which {
    fn about(&self) -> About {
        let nth = self.nth.map(|nth| nth as usize);
        self.selector.clone().map_or(About::Picked, |selector| About::Matching(selector, nth))
    }
}
