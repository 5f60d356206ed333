use suture_engine::ops::Flag;

use super::flag::FlagArgs;
use crate::app::failure::Result;
use crate::write::{Edit, Session, WriteFlags};

/// Take back the mark that has resources replaced
///
/// Without its last taint the state goes back to format version 3, if nothing else needs 4.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture state untaint web\n  suture state untaint --all")]
pub struct Args {
    /// Untaint every resource
    #[arg(long, help_heading = None)]
    all: bool,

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
        self.common.set(session, Flag::Taint, false, self.all)
    }
}
