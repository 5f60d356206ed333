use clap::ValueEnum;
use suture_engine::apply::Target;
use suture_engine::ops::pending::{self, PendingError, Surplus};

use super::{Refresh, Which};
use crate::context::Context;
use crate::failure::Result;
use crate::write::{Edit, Session, WriteFlags};

/// Track the object that a pending create or import made
///
/// The resource gets its recorded inputs and the id. It has no outputs until it is refreshed.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending adopt cache --id cluster-7fb09ff0 --refresh
  suture state pending adopt web --id server-51c2 --delete existing --yes")]
pub struct Args {
    #[command(flatten)]
    which: Which,

    /// The object's id, as its provider spells it
    #[arg(long)]
    id: String,

    /// If the URN is live under another id: the copy that the next update deletes in the cloud
    #[arg(long, value_name = "COPY")]
    delete: Option<Doomed>,

    #[command(flatten)]
    refresh: Refresh,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Doomed {
    /// The one in the state, because the adopted one replaces it
    Existing,
    /// The adopted one, because the create was run again since
    Adopted,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        self.refresh.prepare(context)
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (index, id, ui) = (self.which.select(session, false)?[0], self.id.trim(), session.context.ui);
        let surplus = self.delete.map(|doomed| match doomed {
            Doomed::Existing => Surplus::Existing,
            Doomed::Adopted => Surplus::Adopted,
        });
        let settled = match pending::adopt(session.document_mut()?, index, id, surplus) {
            Err(PendingError::AlreadyLive { urn, id: live }) if ui.is_interactive() => {
                let question = format!("{} is already live. Which should the next update delete?", urn.name());
                let choices =
                    [format!("{}, the existing one", live.unwrap_or_default()), format!("{id}, the adopted one")];
                let surplus = [Surplus::Existing, Surplus::Adopted][ui.choose(&question, &choices)?];
                pending::adopt(session.document_mut()?, index, id, Some(surplus))?
            }
            settled => settled?,
        };
        self.refresh.expect_object(&settled, id);
        let settled = [settled];
        super::record(session, "adopt", &settled);
        self.refresh.plan(session, &settled)
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        self.refresh.run(context)
    }
}
