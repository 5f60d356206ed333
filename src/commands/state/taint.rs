use suture_engine::ops::Flag;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use super::flag::FlagArgs;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::write::{StepArgs, WriteFlags};

/// Mark resources to be replaced by the next update
///
/// This makes the state format version 4, which Pulumi before 3.192 cannot read.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture state taint web")]
pub struct Args {
    #[command(flatten)]
    common: FlagArgs,
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.common.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        self.common.step(context, Flag::Taint, true, false)
    }
}
