//! The operations that an interrupted update left.

mod adopt;
pub mod claims;
pub mod list;
mod settle;

use clap::Subcommand;
use suture_engine::base::text::{bullets, count};
use suture_engine::ops::pending::Settlement;
use suture_engine::state::Document;
use suture_engine::state::select::{Operations, Selector};
use suture_engine::tasks::settle::{Claim, Settles};

use crate::app::failure::{Failure, Result};
use crate::commands::Verb;
use crate::write::Session;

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
            Command::Adopt(args) => Box::new(args),
            Command::Discard(args) => Box::new(args),
            Command::Complete(args) => Box::new(args),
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
    /// For a plan to look ahead. A line without a selector will ask, so nothing is known of it yet.
    fn claiming(&self, settlement: Settlement, asks_cloud: bool) -> Settles {
        let (selector, nth) = (self.selector.clone(), self.nth.map(|nth| nth as usize));
        if selector.is_some() {
            Settles::Claimed(Claim { selector, nth, settlement, asks_cloud })
        } else {
            Settles::Nothing
        }
    }

    /// The indexes of the operations that are meant. Only a glob can mean several, and only if `takes_many`.
    fn select(&self, session: &Session<'_>, takes_many: bool) -> Result<Vec<usize>> {
        let (context, target, document) = (session.context, session.target()?, session.document()?);
        let see_list = format!("`{}` shows them all", context.scope(&target).command("state pending list"));
        let all = Vec::from_iter(0..document.pending().len());
        let (found, otherwise) = match &self.selector {
            _ if all.is_empty() => return Err(Failure::new(format!("{target} has no pending operations"))),
            None => (all, Failure::usage("name an operation by its resource").hint(see_list)),
            Some(selector) => {
                let no_match = || Failure::new(format!("no pending operation matches {selector}")).hint(&see_list);
                let (found, is_pattern) = match Operations::of(document).select(selector) {
                    Err(ambiguous @ suture_engine::state::select::SelectError::Ambiguous { .. }) => {
                        return Err(ambiguous.into());
                    }
                    found => found.map_err(|_| no_match())?,
                };
                if let Some(nth) = self.nth {
                    let too_few =
                        || Failure::new(format!("{selector} matches only {}", count(found.len(), "operation")));
                    return Ok(vec![*found.get(nth as usize - 1).ok_or_else(too_few)?]);
                }
                if found.len() == 1 || (is_pattern && takes_many) {
                    return Ok(found);
                }
                let listed = bullets(found.iter().map(|index| label(document, *index)));
                let message = format!("{selector} matches {} pending operations:{listed}", found.len());
                (found, Failure::new(message).hint("choose one with --nth N"))
            }
        };
        if !context.ui.is_interactive() {
            return Err(otherwise);
        }
        let labels: Vec<String> = found.iter().map(|index| label(document, *index)).collect();
        Ok(vec![found[context.ui.pick("Which operation?", &labels)?]])
    }
}

fn label(document: &Document, index: usize) -> String {
    let operation = &document.pending()[index];
    let urn = operation.resource.as_ref().map_or("(no resource)", |record| record.urn().as_str());
    format!("{} {urn}", operation.kind)
}
