//! The flags that narrow a selection.

use clap::Args;
use suture_engine::state::Document;
use suture_engine::state::select::{Filter, Glob, Selector};
use suture_engine::tasks::{Chooser, Extent, Selection};
use suture_engine::transaction::Target;

use crate::app::context::Context;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Narrowing a selection")]
pub struct FilterArgs {
    /// Only resources whose type matches
    #[arg(long = "type", value_name = "GLOB")]
    resource_type: Option<Glob>,

    /// Only the descendants of this resource
    #[arg(long, value_name = "SELECTOR")]
    under: Option<Selector>,

    /// Only the resource with this id
    #[arg(long)]
    id: Option<String>,

    /// Only old copies that await deletion
    #[arg(long)]
    pending_delete: bool,
}

impl FilterArgs {
    pub fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        let Self { resource_type, under, id, pending_delete } = self.clone();
        (filter.resource_type, filter.under, filter.id, filter.pending_delete) =
            (resource_type, under, id, pending_delete);
        filter
    }

    /// What these selectors find, narrowed by the flags.
    pub fn of<'a>(&self, selectors: impl IntoIterator<Item = &'a Selector>) -> Selection {
        Selection { selectors: selectors.into_iter().cloned().collect(), filter: self.filter() }
    }

    /// With `all`, the selectors do not count, and a filter still does.
    pub fn extent(&self, all: bool, selectors: &[Selector]) -> Extent {
        match all {
            true if self.filter().is_empty() => Extent::All,
            true => Extent::Only(self.of([])),
            false => Extent::Only(self.of(selectors)),
        }
    }
}

impl Context {
    pub fn chooser<'a>(&'a self, target: &'a Target, document: &'a Document) -> Chooser<'a> {
        Chooser { target, document, user: &self.ui }
    }
}
