use jsonptr::PointerBuf;
use suture_engine::edit::Patch;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Input, PatchKind, Step};
use suture_engine::transaction::Target;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Remove one value from one or many resources
///
/// Resources that lack it are left alone.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state unset web /outputs/legacyRules
  suture state unset '*' --type 'cloudflare:*' /outputs/__meta --yes")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// Where in the resource, as a JSON pointer such as /outputs/rules/0
    #[arg(value_parser = parse_pointer)]
    pointer: PointerBuf,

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
        let (patch, kind) = (Patch::unset(self.pointer.clone()), PatchKind::Unset(self.pointer.clone()));
        Ok((
            context.target()?,
            Step::Patch { which: self.filter.of([&self.selector]), patch, kind, input: Input::None },
        ))
    }
}
