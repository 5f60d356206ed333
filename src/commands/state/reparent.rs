use suture_engine::ops;
use suture_engine::state::EntryId;
use suture_engine::state::select::Selector;
use suture_engine::state::urn::Urn;

use crate::app::failure::{Failure, Result};
use crate::app::placeholder::instead_of;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags, resources_were, summarised};

/// Put resources under another parent
///
/// A URN holds the types of the resource's ancestors, so the URNs of the whole subtree change, and every reference
/// follows. To take a resource out of its component, name the stack's root, PROJECT-STACK, as the parent.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state reparent jobs orders
  suture state reparent 'worker-*' orders --yes
  suture state reparent assets 'urn:pulumi:dev::shop::acme:web:Site::site' --create-parent")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// The new parent's URN or name
    #[arg(value_parser = instead_of::<Selector>("PARENT"))]
    parent: Selector,

    /// Add PARENT, given by its URN, as a component if the state does not have it
    #[arg(long)]
    create_parent: bool,

    /// The parent of the added component [default: the one that the types in its URN call for]
    #[arg(long, value_name = "SELECTOR", requires = "create_parent")]
    grandparent: Option<Selector>,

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
        let entries = session.select(std::slice::from_ref(&self.selector), &self.filter, Copies::All)?.entries;
        let parent = self.parent(session, entries[0])?;
        let document = session.document_mut()?;
        let followed = ops::reparent(document, &entries, Some(parent))?;

        let names = summarised(entries.iter().map(|id| document[*id].name()));
        let operation = format!("reparent {names} under {}", document[parent].name());
        if !followed.is_empty() {
            session.report.change_the_program();
        }
        session.done(operation, resources_were(entries.len(), "reparented"));
        Ok(())
    }
}

impl Args {
    fn parent(&self, session: &mut Session<'_>, child: EntryId) -> Result<EntryId> {
        let document = session.document()?;
        let missing = match self.parent.as_str().parse::<Urn>() {
            Ok(urn) => Some(urn).filter(|urn| document.copies(urn).is_empty()),
            Err(error) if self.create_parent => return Err(Failure::usage(error.to_string()).within("--create-parent")),
            Err(_) => None,
        };
        let mut find = |selector: &Selector| -> Result<EntryId> {
            Ok(session.select_one(Some(selector), &FilterArgs::default(), Copies::Live)?.entries[0])
        };
        match missing {
            None => find(&self.parent),
            Some(_) if !self.create_parent => find(&self.parent)
                .map_err(|failure| failure.hint("if the program has gained that component, pass --create-parent")),
            Some(urn) => {
                let grandparent = self.grandparent.as_ref().map(find).transpose()?;
                Ok(ops::add_parent(session.document_mut()?, &urn, child, grandparent)?)
            }
        }
    }
}
