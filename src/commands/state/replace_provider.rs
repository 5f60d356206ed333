use suture_engine::state::select::Selector;
use suture_engine::state::urn::Urn;
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Point resources at another provider
///
/// All that use OLD get NEW, or only the selected ones. OLD need not be in the state any more. If it is, it stays
/// until Pulumi or `state delete` removes it. The new provider must reach the same account and region.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state replace-provider default_1_2_0 eu
  suture state replace-provider default_1_2_0 eu jobs 'worker-*' --yes")]
pub struct Args {
    /// The provider in use: a URN, a name, a glob, or URN::ID for one copy
    old: Selector,

    /// The provider to use instead: a URN, a name or URN::ID
    #[arg(value_parser = filled_in::<Selector>)]
    new: Selector,

    /// Only these resources: URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// Add NEW, given by its URN, as a copy of OLD if the state does not have it
    #[arg(long)]
    create_provider: bool,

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
        if self.create_provider
            && let Err(error) = self.new.as_str().parse::<Urn>()
        {
            return Err(Failure::usage(error.to_string()).within("--create-provider"));
        }
        let (old, new, only) = (self.old.clone(), self.new.clone(), self.filter.of(&self.selectors));
        Ok((context.target()?, Step::ReplaceProvider { old, new, create: self.create_provider, only }))
    }
}
