use std::path::PathBuf;

use jsonptr::PointerBuf;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Exposed, Step};
use suture_engine::transaction::Target;
use zeroize::Zeroizing;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Encrypt values that are stored in the clear
///
/// With no argument it encrypts all that `state verify` finds. The copies that suture made are sealed too, and
/// Pulumi's are listed. The program must mark the value as secret, or the next update writes it in the clear again.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state seal
  suture state seal orders-db /outputs/connectionString --history
  vault read -field=token secret/ci | suture state seal --containing-file - --yes")]
pub struct Args {
    /// A URN, a name or a glob
    #[arg(requires = "pointer")]
    selector: Option<Selector>,

    /// Where in the resource, as a JSON pointer such as /outputs/token
    #[arg(value_parser = parse_pointer)]
    pointer: Option<PointerBuf>,

    /// Encrypt every string that holds the text in this file, or with `-` on stdin
    #[arg(long, value_name = "FILE", conflicts_with = "selector")]
    containing_file: Option<PathBuf>,

    /// Encrypt the values in Pulumi's history and backups too; undo does not take that back
    #[arg(long)]
    history: bool,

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
        if self.selector.is_none() && !self.filter.filter().is_empty() {
            return Err(Failure::usage("a filter needs a SELECTOR and a POINTER"));
        }
        let what = match (&self.pointer, &self.containing_file) {
            (Some(pointer), _) => Exposed::At(self.filter.of(&self.selector), pointer.clone()),
            (None, Some(path)) => {
                // Whatever holds the value also holds it without the white space that an editor or a pipe adds.
                let text = Zeroizing::new(files::read_text(path, &context.limits())?.trim().to_owned());
                if text.is_empty() {
                    let message = format!("{} is empty, so there is no value to look for", files::name(path));
                    return Err(Failure::new(message));
                }
                Exposed::Containing(text)
            }
            (None, None) => Exposed::Found,
        };
        Ok((context.target()?, Step::Seal { what, history: self.history }))
    }
}
