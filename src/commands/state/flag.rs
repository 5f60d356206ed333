//! What protect, unprotect, taint and untaint share.

use suture_engine::ops::Flag;
use suture_engine::state::select::Selector;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::selection::FilterArgs;
use crate::write::WriteFlags;

#[derive(clap::Args)]
pub struct FlagArgs {
    /// URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    pub write: WriteFlags,
}

impl FlagArgs {
    pub fn step(&self, context: &Context, flag: Flag, on: bool, all: bool) -> Result<(Target, Step)> {
        if all && !self.selectors.is_empty() {
            context.ui.warn("--all wins over the resources that are named, as it does in Pulumi");
        }
        Ok((context.target()?, Step::Flag { which: self.filter.extent(all, &self.selectors), flag, on }))
    }
}
