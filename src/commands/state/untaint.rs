use suture_engine::ops::Flag;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use super::flag::FlagArgs;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::write::{StepArgs, WriteFlags};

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

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        self.common.step(context, Flag::Taint, false, self.all)
    }
}
