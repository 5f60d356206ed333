//! `discard` and `complete`, which differ only in what they say happened.

use suture_engine::ops::pending::Settlement;
use suture_engine::tasks::{About, SettleRequest, Step};
use suture_engine::transaction::Target;

use super::Which;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::pulumi::RefreshFlag;
use crate::write::{StepArgs, WriteFlags};

/// Say that pending operations did not happen
///
/// Only the operations go. If one did happen after all, the state and the cloud disagree: a created object is then
/// tracked by nothing. This asks the cloud only with --refresh, and only about updates and deletes.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending discard cache
  suture state pending discard --all --yes")]
pub struct Discard {
    #[command(flatten)]
    common: Common,
}

/// Say that pending updates or deletes did happen
///
/// The cloud is asked first. An update gives the resource the inputs and outputs that its object has. A delete removes
/// the entry, and is refused if the object still exists; if others still depend on the entry, it is marked as awaiting
/// replacement instead. A create needs `adopt`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending complete jobs
  suture state pending complete --all --yes")]
pub struct Complete {
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    which: Which,

    /// Every pending operation
    #[arg(long, conflicts_with = "selector")]
    all: bool,

    #[command(flatten)]
    refresh: RefreshFlag,
    #[command(flatten)]
    write: WriteFlags,
}

impl Common {
    fn step(&self, context: &Context, settlement: Settlement, asks_cloud: bool) -> Result<(Target, Step)> {
        let about = if self.all { About::All } else { self.which.about() };
        Ok((context.target()?, Step::Settle(SettleRequest { about, settlement, asks_cloud })))
    }
}

impl StepArgs for Discard {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        self.common.step(context, Settlement::Discard, self.common.refresh.is_given())
    }
}

impl StepArgs for Complete {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        self.common.step(context, Settlement::Complete, self.common.refresh.is_on(context))
    }
}
