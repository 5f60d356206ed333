//! `discard` and `complete`, which differ only in what they say happened.

use suture_engine::ops::pending::Settlement;

use super::Which;
use super::claim::{Claim, Settles};
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::rehearse::RefreshFlag;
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
    fn claim(&self, verb: &'static str, settlement: Settlement, asks_cloud: bool) -> Claim<'_> {
        Claim { verb, which: if self.all { None } else { Some(&self.which) }, settlement, asks_cloud }
    }

    fn apply(&self, session: &mut Session<'_>, claim: &Claim<'_>) -> Result<()> {
        let indexes = match claim.which {
            Some(which) => which.select(session, true)?,
            None => (0..session.document()?.pending().len()).collect(),
        };
        claim.apply(session, indexes)
    }
}

impl Discard {
    fn claim(&self) -> Claim<'_> {
        self.common.claim("discard", Settlement::Discard, self.common.refresh.is_given())
    }
}

impl Edit for Discard {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn settles(&self, _: &Context) -> Settles<'_> {
        Settles::Claimed(self.claim())
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, &self.claim())
    }
}

impl Complete {
    fn claim(&self, context: &Context) -> Claim<'_> {
        self.common.claim("complete", Settlement::Complete, self.common.refresh.is_on(context))
    }
}

impl Edit for Complete {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn settles(&self, context: &Context) -> Settles<'_> {
        Settles::Claimed(self.claim(context))
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, &self.claim(session.context))
    }
}
