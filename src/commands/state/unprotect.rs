use suture_engine::ops::Flag;

use super::flag::FlagArgs;
use crate::app::failure::Result;
use crate::write::{Edit, Session, WriteFlags};

/// Let resources be deleted again
///
/// The next `pulumi up` sets protection back to what the program says.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  suture state unprotect orders-db\n  suture state unprotect --under core --yes"
)]
pub struct Args {
    /// Unprotect every resource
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
        self.common.set(session, Flag::Protect, false, self.all)
    }
}
