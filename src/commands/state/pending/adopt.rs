use clap::ValueEnum;
use suture_engine::ops::pending::{Settlement, Surplus};
use suture_engine::tasks::{SettleRequest, Step};
use suture_engine::transaction::Target;

use super::Which;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::placeholder::filled_in;
use crate::app::pulumi::RefreshFlag;
use crate::write::{StepArgs, WriteFlags};

/// Track the object that a pending create or import made
///
/// The object is read from the cloud first, and the resource gets its id, inputs and outputs. An id that does not exist
/// is refused. With --refresh=false the outputs start as the recorded inputs, until you refresh the resource.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state pending adopt cache --id cluster-7fb09ff0
  suture state pending adopt web --id server-51c2 --delete existing --yes")]
pub struct Args {
    #[command(flatten)]
    which: Which,

    /// The object's id, as its provider spells it
    #[arg(long, value_parser = filled_in::<String>)]
    id: String,

    /// If the URN is live under another id: the copy that the next update deletes in the cloud
    #[arg(long, value_name = "COPY")]
    delete: Option<Doomed>,

    #[command(flatten)]
    refresh: RefreshFlag,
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

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let surplus = self.delete.map(|doomed| match doomed {
            Doomed::Existing => Surplus::Existing,
            Doomed::Adopted => Surplus::Adopted,
        });
        let settlement = Settlement::Adopt { id: self.id.trim().to_owned(), surplus, object: None };
        let claim = SettleRequest { about: self.which.about(), settlement, asks_cloud: self.refresh.is_on(context) };
        Ok((context.target()?, Step::Settle(claim)))
    }
}
