use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::state::select::{Hit, Search, SelectError, Selector, select_all};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId, Field, Resource};
use suture_engine::tasks::secrets;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::fleet;
use crate::app::selection::FilterArgs;
use crate::commands::Verb;
use crate::ui::table;
use crate::ui::tree::{self, marks};

/// How many characters of a value are shown on each side of the text that was found. `--json` has all.
const SURROUNDINGS: usize = 30;

/// List or search resources, in one stack or in all
///
/// The whole stack is shown as a tree, and a selection as a table of URNs. It works on a state with errors, and needs no
/// passphrase. A search that finds nothing succeeds, with an empty result.
#[derive(clap::Args)]
#[command(
    visible_alias = "ls",
    after_long_help = "\
Examples:
  suture state list
  suture state list 'worker-*'
  suture state list --type 'aws:s3/*' --all-stacks --json
  suture state list --all-stacks --containing vpc-0a1b2c"
)]
pub struct Args {
    /// A URN, a name or a glob
    selector: Option<Selector>,

    /// Show a table of URNs even for the whole stack
    #[arg(short = 'u', long)]
    show_urns: bool,

    /// Look in every stack of the backend
    #[arg(long)]
    all_stacks: bool,

    /// Only resources that hold this text, in a value or a property's name, and show where
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    containing: Option<String>,

    /// Have --containing decrypt secrets, look inside them, and show those that match
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedResource {
    /// Present with `--all-stacks`.
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<String>,
    urn: Urn,
    name: String,
    r#type: String,
    id: Option<String>,
    parent: Option<Urn>,
    provider: Option<String>,
    custom: bool,
    protect: bool,
    taint: bool,
    external: bool,
    pending_delete: bool,
    pending_replacement: bool,
    /// Where the program declares it, as Pulumi recorded that.
    source_position: Option<String>,
    /// Present with `--containing`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    matches: Vec<Match>,
    #[serde(skip)]
    marks: String,
}

#[derive(Serialize, JsonSchema)]
struct Match {
    /// RFC 6901, relative to the resource.
    pointer: String,
    /// The whole value, or the property's name if that is what matched.
    text: String,
}

impl ListedResource {
    /// It keeps no part of the state, so that a search of many stacks holds only its results.
    fn new(stack: Option<String>, resource: &Resource, hits: Vec<Hit>) -> Self {
        let position = resource.field(Field::SourcePosition).map(|position| position.to_value());
        Self {
            stack,
            urn: resource.urn().detached(),
            name: resource.name().to_owned(),
            r#type: resource.resource_type().to_owned(),
            id: resource.id().map(str::to_owned),
            parent: resource.parent().map(Urn::detached),
            provider: resource.provider().map(ToString::to_string),
            custom: resource.has(Field::Custom),
            protect: resource.has(Field::Protect),
            taint: resource.has(Field::Taint),
            external: resource.has(Field::External),
            pending_delete: !resource.is_live(),
            pending_replacement: resource.has(Field::PendingReplacement),
            source_position: position.and_then(|position| position.as_str().map(str::to_owned)),
            matches: hits.into_iter().map(|hit| Match { pointer: hit.pointer.to_string(), text: hit.text }).collect(),
            marks: marks(resource),
        }
    }
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        if self.all_stacks {
            return self.run_on_all(context);
        }
        let target = context.target()?;
        let loaded = context.read(&target)?;
        let document = loaded.document()?;
        let is_whole = self.selector.is_none() && self.filter.filter().is_empty();
        let entries = match self.select(document) {
            Ok(entries) => entries,
            Err(SelectError::FilteredOut { .. }) if is_whole || self.containing.is_some() => Vec::new(),
            Err(error) => return Err(context.chooser(&target, document).explain(error).into()),
        };
        if context.ui.json || !is_whole || self.containing.is_some() {
            self.print(context, &self.listed(context, &target, document, &entries)?)?;
        } else if entries.is_empty() {
            context.ui.status(format_args!("{target} has no resources."));
        } else if self.show_urns {
            self.print(context, &self.listed(context, &target, document, &entries)?)?;
        } else {
            let details = tree::Details { ids: true, urns: false };
            context.ui.print(|out, palette| tree::render(out, palette, document, details))?;
        }
        Ok(Exit::Done)
    }
}

impl Args {
    fn run_on_all(&self, context: &Context) -> Result<Exit> {
        let mut listed = Vec::new();
        let failures = fleet::read(context, &fleet::all(context)?, Ok, |_, loaded| {
            let entries = match self.select(loaded.document()?) {
                Err(SelectError::NoMatch { .. } | SelectError::FilteredOut { .. }) => return Ok(()),
                entries => entries?,
            };
            listed.extend(self.listed(context, loaded.target(), loaded.document()?, &entries)?);
            Ok(())
        })?;
        self.print(context, &listed)?;
        Ok(failures.exit.unwrap_or_default())
    }

    fn select(&self, document: &Document) -> Result<Vec<EntryId>, SelectError> {
        select_all(document, self.selector.as_ref(), &self.filter.filter())
    }

    fn listed(
        &self,
        context: &Context,
        target: &Target,
        document: &Document,
        entries: &[EntryId],
    ) -> Result<Vec<ListedResource>> {
        let stack = target.stack_id().filter(|_| self.all_stacks).map(ToString::to_string);
        let search = self.containing.as_deref().map(|text| Search::new(text, self.show_secrets));
        let mut records: Vec<Resource> = entries.iter().map(|id| document[*id].clone()).collect();
        if search.is_some() && self.show_secrets {
            records = secrets::revealed(context.keyring(), target, document, records)?;
            context.audit(target, self.show_secrets);
        }
        let mut listed = Vec::new();
        for record in &records {
            let hits = search.as_ref().map(|search| search.hits(record));
            if hits.as_ref().is_none_or(|hits| !hits.is_empty()) {
                listed.push(ListedResource::new(stack.clone(), record, hits.unwrap_or_default()));
            }
        }
        Ok(listed)
    }

    fn print(&self, context: &Context, listed: &[ListedResource]) -> Result<()> {
        if context.ui.json {
            return context.ui.print_json(&listed);
        }
        if listed.is_empty() {
            context.ui.status("No resource matches.");
            return Ok(());
        }
        let mut rows = Vec::new();
        for resource in listed {
            let stack = resource.stack.clone().unwrap_or_default();
            let Some(wanted) = &self.containing else {
                let id = resource.id.clone().unwrap_or_default();
                rows.push([stack, resource.urn.to_string(), id, resource.marks.clone()]);
                continue;
            };
            let name = if self.show_urns { resource.urn.as_str() } else { &resource.name };
            for Match { pointer, text } in &resource.matches {
                rows.push([stack.clone(), name.to_owned(), pointer.clone(), excerpt(text, wanted)]);
            }
        }
        let header = match self.containing {
            Some(_) => ["STACK", "RESOURCE", "WHERE", "VALUE"],
            None => ["STACK", "URN", "ID", "NOTES"],
        };
        if self.all_stacks {
            return context.ui.print(|out, _| table(out, "", header, &rows));
        }
        let [_, header @ ..] = header;
        let rows: Vec<_> = rows.into_iter().map(|[_, row @ ..]| row).collect();
        context.ui.print(|out, _| table(out, "", header, &rows))
    }
}

/// The first place in `text` that has `wanted`, with a little of what is around it.
fn excerpt(text: &str, wanted: &str) -> String {
    let (before, after) = text.split_once(wanted).unwrap_or_default();
    let start = before.char_indices().nth_back(SURROUNDINGS - 1).map_or(0, |(at, _)| at);
    let end = after.char_indices().nth(SURROUNDINGS).map_or(after.len(), |(at, _)| at);
    let dots = |is_cut: bool| if is_cut { "..." } else { "" };
    format!("{}{}{wanted}{}{}", dots(start > 0), &before[start..], &after[..end], dots(end < after.len()))
}
