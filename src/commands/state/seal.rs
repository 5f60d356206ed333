use std::path::PathBuf;

use jsonptr::PointerBuf;
use suture_engine::base::text::count;
use suture_engine::state::select::Selector;
use suture_engine::transaction::{Sealing, Target};
use zeroize::Zeroizing;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Edit, Input, Session, WriteFlags, summarised};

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

    #[arg(skip)]
    text: Option<Zeroizing<String>>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        if self.selector.is_none() && !self.filter.filter().is_empty() {
            return Err(Failure::usage("a filter needs a SELECTOR and a POINTER"));
        }
        if let Some(path) = &self.containing_file {
            // Whatever holds the value also holds it without the white space that an editor or a pipe adds.
            let text = Zeroizing::new(files::read_text(path, &context.limits())?.trim().to_owned());
            if text.is_empty() {
                return Err(Failure::new(format!("{} is empty, so there is no value to look for", files::name(path))));
            }
            self.text = Some(text);
        }
        Ok(vec![context.target()?])
    }

    fn input(&self) -> Input {
        if self.text.is_some() { Input::Private } else { Input::None }
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let entries = match &self.selector {
            Some(selector) => session.select(std::slice::from_ref(selector), &self.filter, Copies::All)?.entries,
            None => Vec::new(),
        };
        let what = match (&self.pointer, &self.text) {
            (Some(pointer), _) => Sealing::At { entries: &entries, pointer },
            (None, Some(text)) => Sealing::Containing(text),
            (None, None) => Sealing::Found,
        };
        let sealed = session.transaction.seal(&session.target()?, what, self.history)?;
        session.report.has_sealed_secret = true;
        if !sealed.is_empty() {
            let mut names: Vec<&str> = sealed.iter().map(|(urn, _)| urn.name()).collect();
            names.dedup();
            let values = count(sealed.len(), "value");
            session.done(format!("seal {values} in {}", summarised(names.into_iter())), format!("Sealed {values}"));
        }
        Ok(())
    }
}
