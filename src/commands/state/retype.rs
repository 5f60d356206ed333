use suture_engine::state::select::{Selector, Template};
use suture_engine::tasks::Step;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Give resources another type
///
/// The `type` field, the URNs of the whole subtree and every reference follow. Properties are not migrated: they keep
/// the shape that the old type gave them.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state retype core acme:net:Vpc
  suture state retype '*' demo:compute/node:Node --type demo:compute/worker:Worker --yes
  suture state retype '*' 'acme:network:$1' --type 'acme:net:*' --yes")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// The new type, in which $1, $2… are what each `*` of --type stood for
    #[arg(value_name = "TYPE")]
    new_type: Template,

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
        Ok((
            context.target()?,
            Step::Retype { which: self.filter.of([&self.selector]), new_type: self.new_type.clone() },
        ))
    }
}
