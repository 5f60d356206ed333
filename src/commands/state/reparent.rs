use suture_engine::state::select::Selector;
use suture_engine::state::urn::Urn;
use suture_engine::tasks::{Parent, Step};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::instead_of;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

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

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let parent = match self.parent.as_str().parse::<Urn>() {
            _ if !self.create_parent => Parent::Existing(self.parent.clone()),
            Ok(urn) => Parent::Component { urn, grandparent: self.grandparent.clone() },
            Err(error) => return Err(Failure::usage(error.to_string()).within("--create-parent")),
        };
        Ok((context.target()?, Step::Reparent { which: self.filter.of([&self.selector]), parent }))
    }
}
