use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::state::select::{SelectError, Selector, select};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Field, Resource};

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::selection::{Chooser, FilterArgs};
use crate::commands::Verb;
use crate::ui::table;
use crate::ui::tree::{self, marks};

/// List resources
///
/// The whole stack is shown as a tree, and a selection as a table of URNs. It works on a state with errors, and needs no
/// passphrase.
#[derive(clap::Args)]
#[command(
    visible_alias = "ls",
    after_long_help = "\
Examples:
  suture state list
  suture state list 'worker-*'
  suture state list --type 'aws:s3/*' --json"
)]
pub struct Args {
    /// A URN, a name or a glob
    selector: Option<Selector>,

    /// Show a table of URNs even for the whole stack
    #[arg(short = 'u', long)]
    show_urns: bool,

    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedResource<'a> {
    urn: &'a Urn,
    name: &'a str,
    r#type: &'a str,
    id: Option<&'a str>,
    parent: Option<&'a Urn>,
    provider: Option<String>,
    custom: bool,
    protect: bool,
    taint: bool,
    external: bool,
    pending_delete: bool,
    pending_replacement: bool,
}

impl<'a> From<&'a Resource> for ListedResource<'a> {
    fn from(resource: &'a Resource) -> Self {
        Self {
            urn: resource.urn(),
            name: resource.name(),
            r#type: resource.resource_type(),
            id: resource.id(),
            parent: resource.parent(),
            provider: resource.provider().map(ToString::to_string),
            custom: resource.has(Field::Custom),
            protect: resource.has(Field::Protect),
            taint: resource.has(Field::Taint),
            external: resource.has(Field::External),
            pending_delete: !resource.is_live(),
            pending_replacement: resource.has(Field::PendingReplacement),
        }
    }
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let target = context.target()?;
        let (loaded, filter) = (context.read(&target)?, self.filter.filter());
        let document = loaded.document()?;
        let is_whole = self.selector.is_none() && filter.is_empty();
        let entries = match select(document, self.selector.as_ref(), &filter) {
            Ok(matches) => matches.entries,
            Err(SelectError::FilteredOut { .. }) if is_whole => Vec::new(),
            // Showing them all is how a list answers an ambiguous name.
            Err(SelectError::Ambiguous { selector, candidates }) if Some(&selector) == self.selector.as_ref() => {
                candidates.into_iter().map(|(id, _)| id).collect()
            }
            Err(error) => return Err(Chooser { context, target: &target, document }.explain(error)),
        };
        let resources = entries.iter().map(|id| &document[*id]);

        if context.ui.json {
            context.ui.print_json(&resources.map(ListedResource::from).collect::<Vec<_>>())?;
        } else if entries.is_empty() {
            context.ui.status(format_args!("{target} has no resources."));
        } else if is_whole && !self.show_urns {
            context
                .ui
                .print(|out, palette| tree::render(out, palette, document, tree::Details { ids: true, urns: false }))?;
        } else {
            let row = |resource: &Resource| {
                [resource.urn().to_string(), resource.id().unwrap_or_default().into(), marks(resource)]
            };
            context
                .ui
                .print(|out, _| table(out, "", ["URN", "ID", "NOTES"], &resources.map(row).collect::<Vec<_>>()))?;
        }
        Ok(Exit::Done)
    }
}
