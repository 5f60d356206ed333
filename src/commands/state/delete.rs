use suture_engine::ops::DeleteOptions;
use suture_engine::state::select::Selector;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Make Pulumi forget resources, leaving the real objects alone
///
/// It is refused if other resources depend on them, or if any is protected. A snippet goes with its resource.
#[derive(clap::Args)]
#[command(visible_aliases = ["remove", "rm"], after_long_help = "\
Examples:
  suture state delete jobs
  suture state delete web --keep-dependents
  suture state delete cluster --target-dependents
  suture state delete web --pending-delete --yes")]
pub struct Args {
    /// URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// Delete every resource, the stack's root too
    #[arg(long, conflicts_with = "selectors")]
    all: bool,

    /// Keep what depends on them, and drop only its edges to them
    #[arg(long, conflicts_with = "target_dependents")]
    keep_dependents: bool,

    /// Also delete all that depends on them
    #[arg(long)]
    target_dependents: bool,

    /// Delete protected resources too
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let mut options = DeleteOptions::default();
        options.force = self.force;
        options.with_dependents = self.target_dependents;
        options.keep_dependents = self.keep_dependents;
        Ok((context.target()?, Step::Delete { which: self.filter.extent(self.all, &self.selectors), options }))
    }
}
