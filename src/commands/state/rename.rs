use suture_engine::state::select::Selector;
use suture_engine::tasks::{Step, StepError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::placeholder::instead_of;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Give a resource another name
///
/// Every reference follows, in pending operations too. Change the name in the program as well, or the next update
/// replaces the resource.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state rename assets static
  suture state rename 'worker-*' 'runner-$1' --yes")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Option<Selector>,

    /// The new name. After a glob, $1, $2… or ${1} are what each `*` stood for, and $$ is a dollar sign
    #[arg(value_parser = instead_of::<String>("NAME"))]
    name: Option<String>,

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
        if self.name.is_none() && !context.ui.is_interactive() {
            return Err(StepError::NoNewName.into());
        }
        Ok((context.target()?, Step::Rename { which: self.filter.of(&self.selector), name: self.name.clone() }))
    }
}
