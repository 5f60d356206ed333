use suture_engine::ops::Flag;

use super::flag::FlagArgs;
use crate::app::failure::Result;
use crate::write::{Edit, Session, WriteFlags};

/// Mark resources to be replaced by the next update
///
/// This makes the state format version 4, which Pulumi before 3.192 cannot read.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture state taint web")]
pub struct Args {
    #[command(flatten)]
    common: FlagArgs,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn runs_unasked(&self) -> bool {
        true
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        self.common.set(session, Flag::Taint, true, false)
    }
}
