//! What protect, unprotect, taint and untaint share.

use suture_engine::base::text::count;
use suture_engine::ops::{self, Flag};
use suture_engine::state::select::Selector;

use crate::app::failure::Result;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Session, WriteFlags, summarised};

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
    pub fn set(&self, session: &mut Session<'_>, flag: Flag, on: bool, all: bool) -> Result<()> {
        let selectors = if all { &[] } else { self.selectors.as_slice() };
        if selectors.len() < self.selectors.len() {
            session.report.warn("--all wins over the resources that are named, as it does in Pulumi");
        }
        let all = all && self.filter.filter().is_empty();
        let entries = if all {
            // A protected old copy would stop the update that deletes it, so those are only ever cleared.
            session.document()?.entries().filter(|(_, resource)| resource.is_live() || !on).map(|(id, _)| id).collect()
        } else {
            session.select(selectors, &self.filter, Copies::Live)?.entries
        };
        let document = session.document_mut()?;
        let changed = ops::set_flag(document, &entries, flag, on)?;
        let names = summarised(changed.iter().map(|id| document[*id].name()));

        let verb = format!("{}{}", if on { "" } else { "un" }, if flag == Flag::Taint { "taint" } else { "protect" });
        let subject = if all { "All resources".to_owned() } else { count(changed.len(), "resource") };
        if flag == Flag::Taint && on {
            session.report.warn(
                "a taint makes the state format version 4, which older Pulumi versions (before 3.192) cannot read",
            );
        }
        session.done(format!("{verb} {names}"), format!("{subject} {verb}ed"));
        Ok(())
    }
}
