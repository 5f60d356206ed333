use suture_engine::ops;
use suture_engine::state::EntryId;
use suture_engine::state::select::{Selector, Template};

use crate::app::failure::{Failure, Result};
use crate::app::placeholder::instead_of;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags, resources_were, summarised};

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

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn runs_unasked(&self) -> bool {
        true
    }

    fn as_plain_rename(&self) -> Option<(&Selector, &str)> {
        let (selector, name) = self.selector.as_ref().zip(self.name.as_deref())?;
        if self.filter.filter().is_empty() && !selector.as_str().contains('*') { Some((selector, name)) } else { None }
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let names = match (&self.selector, &self.name) {
            (Some(glob), Some(name)) if glob.as_str().contains('*') && name.contains('$') => {
                self.by_template(session, glob, name)?
            }
            _ => self.one(session)?,
        };
        let document = session.document_mut()?;
        let mut old: Vec<_> = names.iter().map(|(id, _)| document[*id].urn().clone()).collect();
        old.sort_unstable();
        old.dedup();
        if !ops::rename(document, &names)?.is_empty() {
            session.report.change_the_program();
        }
        let new = self.name.as_ref().filter(|_| old.len() > 1).unwrap_or(&names[0].1);
        let operation = format!("rename {} to {new}", summarised(old.iter().map(|urn| urn.name())));
        session.done(operation, resources_were(old.len(), "renamed"));
        Ok(())
    }
}

impl Args {
    fn one(&self, session: &mut Session<'_>) -> Result<Vec<(EntryId, String)>> {
        let ui = session.context.ui;
        if self.name.is_none() && !ui.is_interactive() {
            return Err(Failure::usage("name a resource and its new name"));
        }
        let is_glob = self.selector.as_ref().is_some_and(|selector| selector.as_str().contains('*'));
        let selected = session.select_one(self.selector.as_ref(), &self.filter, Copies::All).map_err(|failure| {
            let hint = "to rename many, use what the glob matched, in single quotes: 'web-*' 'edge-$1'";
            if is_glob { failure.hint(hint) } else { failure }
        })?;
        let old = session.document()?[selected.entries[0]].name();
        let new = self.name.clone().map_or_else(|| ui.ask(&format!("New name for {old}")), Ok)?;
        Ok(selected.entries.iter().map(|id| (*id, new.clone())).collect())
    }

    fn by_template(&self, session: &mut Session<'_>, glob: &Selector, name: &str) -> Result<Vec<(EntryId, String)>> {
        let entries = session.select(std::slice::from_ref(glob), &self.filter, Copies::All)?.entries;
        let (document, template) = (session.document()?, Template::new(name));
        // A name that holds a `*` is matched exactly, and then nothing is special in the new one either.
        let is_exact = entries.iter().all(|id| glob.names(document[*id].urn()));
        let new_name = |id: &EntryId| match glob.captures(document[*id].urn()).filter(|_| !is_exact) {
            Some(captures) => Ok((*id, template.fill(&captures)?)),
            None => Ok((*id, name.to_owned())),
        };
        entries.iter().map(new_name).collect()
    }
}
