//! `discard` and `complete`, which differ only in what they say happened.

use suture_engine::ops::pending::Settlement;
use suture_engine::tasks::settle::{Claim, Settles};

use super::{Which, claims};
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::pulumi::RefreshFlag;
use crate::write::{Edit, Session, WriteFlags};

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
    fn claiming(&self, settlement: Settlement, asks_cloud: bool) -> Settles {
        if self.all {
            return Settles::Claimed(Claim { selector: None, nth: None, settlement, asks_cloud });
        }
        self.which.claiming(settlement, asks_cloud)
    }

    fn apply(&self, session: &mut Session<'_>, settlement: &Settlement, asks_cloud: bool) -> Result<()> {
        let indexes = match self.all {
            true => (0..session.document()?.pending().len()).collect(),
            false => self.which.select(session, true)?,
        };
        claims::settle(session, asks_cloud, indexes.into_iter().map(|index| (index, settlement.clone())).collect())
    }
}

impl Edit for Discard {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn settles(&self, _: &Context) -> Settles {
        self.common.claiming(Settlement::Discard, self.common.refresh.is_given())
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, &Settlement::Discard, self.common.refresh.is_given())
    }
}

impl Edit for Complete {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn settles(&self, context: &Context) -> Settles {
        self.common.claiming(Settlement::Complete, self.common.refresh.is_on(context))
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, &Settlement::Complete, self.common.refresh.is_on(session.context))
    }
}
