//! `discard` and `complete`, which differ only in what they say happened.

use suture_engine::apply::Target;
use suture_engine::checkpoint::Document;
use suture_engine::ops::pending::{self, PendingError, Settled};

use super::{Refresh, Which};
use crate::context::Context;
use crate::failure::Result;
use crate::write::{Edit, Session, WriteFlags};

/// Say that pending operations did not happen
///
/// Only the operations go. If one did happen after all, the state and the cloud disagree: a created object is then
/// tracked by nothing.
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
/// An update gives the resource its new inputs. A delete removes the entry; if others still depend on it, it is marked
/// as awaiting replacement instead. A create needs `adopt`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending complete jobs
  suture state pending complete --all --refresh --yes")]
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
    refresh: Refresh,
    #[command(flatten)]
    write: WriteFlags,
}

impl Common {
    fn apply(
        &self,
        session: &mut Session<'_>,
        verb: &str,
        settle: impl FnOnce(&mut Document, &[usize]) -> Result<Vec<Settled>, PendingError>,
    ) -> Result<()> {
        let indexes = match self.all {
            true => (0..session.document()?.pending().len()).collect(),
            false => self.which.select(session, true)?,
        };
        let settled = settle(session.document_mut()?, &indexes)?;
        super::record(session, verb, &settled);
        self.refresh.plan(session, &settled)
    }
}

impl Edit for Discard {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        self.common.refresh.prepare(context)
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, "discard", |document, indexes| Ok(pending::discard(document, indexes)))
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        self.common.refresh.run(context)
    }
}

impl Edit for Complete {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        self.common.refresh.prepare(context)
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.apply(session, "complete", pending::complete)
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        self.common.refresh.run(context)
    }
}
