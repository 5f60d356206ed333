use suture_engine::ops::Flag;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use super::flag::FlagArgs;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::write::{StepArgs, WriteFlags};

/// Protect resources from deletion
///
/// The next `pulumi up` sets protection back to what the program says.
#[derive(clap::Args)]
#[command(
    after_long_help = "Examples:\n  suture state protect orders-db\n  suture state protect --type 'aws:rds/*' --yes"
)]
pub struct Args {
    /// Protect every resource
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
        self.common.step(context, Flag::Protect, true, self.all)
    }
}
