use suture_engine::ops;
use suture_engine::select::Selector;

use crate::failure::{Failure, Result};
use crate::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags};

/// Give a resource another name
///
/// Every reference follows, in pending operations too. Change the name in the program as well, or the next update
/// replaces the resource.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture state rename assets static")]
pub struct Args {
    /// A URN or a name
    selector: Option<Selector>,

    /// The new name
    name: Option<String>,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn runs_unasked(&self) -> bool {
        true
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let ui = session.context.ui;
        if self.name.is_none() && !ui.is_interactive() {
            return Err(Failure::usage("name a resource and its new name"));
        }
        let entries = session.select_one(self.selector.as_ref(), &self.filter, Copies::All)?.entries;
        let old = session.document()?[entries[0]].name().to_owned();
        let new = self.name.clone().map_or_else(|| ui.ask(&format!("New name for {old}")), Ok)?;

        let names: Vec<_> = entries.iter().map(|id| (*id, new.clone())).collect();
        if !ops::rename(session.document_mut()?, &names)?.is_empty() {
            session.report.hint("change the name in the program too, or the next update replaces the resource");
        }
        session.done(format!("rename {old} to {new}"), "Resource renamed");
        Ok(())
    }
}
