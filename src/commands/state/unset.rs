use jsonptr::PointerBuf;
use suture_engine::edit::Patch;
use suture_engine::state::select::Selector;

use super::patch::{Patching, parse_pointer};
use crate::app::failure::Result;
use crate::app::selection::FilterArgs;
use crate::write::{Edit, Session, WriteFlags};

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

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (patch, pointer) = (&Patch::unset(self.pointer.clone()), &self.pointer);
        let (action, result) = (format!("unset {pointer} in"), format!("Removed {pointer} from"));
        let patching = Patching { selector: &self.selector, filter: &self.filter };
        if patching.run(session, patch, &action, &result)? == 0 {
            session.report.warn(format!("no selected resource has {pointer}"));
        }
        Ok(())
    }
}
