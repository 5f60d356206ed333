use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::{OrganizationName, ProjectName, StackId};
use suture_engine::base::text::count;
use suture_engine::store::{Layout, Stack, Summary};
use suture_engine::tasks::fleet::Fleet;
use suture_engine::transaction::{Loaded, TransactionError};

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::{Counter, ago, table};

/// List stacks, with their locks and pending operations
///
/// A stack that cannot be read is listed all the same, with a warning.
#[derive(clap::Args)]
#[command(visible_alias = "list", after_long_help = "Examples:\n  suture stack ls\n  suture stack ls --all --json")]
pub struct Args {
    /// List the stacks of every project, not only the current one
    #[arg(short, long)]
    all: bool,

    /// Only this project's stacks
    #[arg(short, long)]
    project: Option<ProjectName>,

    /// Only this organization's stacks
    #[arg(short, long)]
    organization: Option<OrganizationName>,

    /// Only stacks with this tag
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    tag: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedStack {
    name: String,
    current: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_update: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    update_in_progress: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    locked: bool,
    /// Absent if there are none, and in Pulumi Cloud, whose listing does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pending_operations: Option<usize>,
}

/// What the listing or the state tells of a stack.
#[derive(Clone, Copy, Default)]
struct Facts {
    last_update: Option<Timestamp>,
    resources: Option<usize>,
    is_updating: Option<bool>,
    pending: usize,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (backend, selected) = (context.backend()?, context.selected_stack().ok().flatten());
        let project = self.project.as_ref().or(context.project()?.filter(|_| !self.all));
        let mut fleet = Fleet::of(&backend, &context.limits())?;
        fleet.retain(|stack, _| self.wants(stack.id(), project));
        if let Some(tag) = &self.tag {
            let (name, value) = tag.split_once('=').map_or((&**tag, None), |(name, value)| (name, Some(value)));
            fleet.retain_tagged(name, value)?;
        }
        let mut stacks: Vec<Stack> = fleet.stacks().map(|(stack, _)| stack.clone()).collect();
        stacks.sort_by_cached_key(|stack| context.stack_name(stack.id()));
        let facts = facts(context, fleet);
        let locked = backend.locked_stacks().inspect_err(|error| context.ui.warn(error)).unwrap_or_default();
        let locked: BTreeSet<&StackId> = locked.iter().map(Stack::id).collect();

        let (mut listed, mut rows) = (Vec::new(), Vec::new());
        for stack in stacks {
            let facts = facts.get(stack.id()).copied().unwrap_or_default();
            let stack = ListedStack {
                name: context.stack_name(stack.id()),
                current: selected.as_ref() == Some(&stack),
                last_update: facts.last_update.map(|time| format!("{time:.3}")),
                update_in_progress: facts.is_updating,
                resource_count: facts.resources,
                url: stack.console_url(),
                locked: locked.contains(stack.id()),
                pending_operations: Some(facts.pending).filter(|pending| *pending > 0),
            };
            rows.push(stack.row(facts.last_update));
            listed.push(stack);
        }
        if backend.layout() == Layout::Project
            && let stray @ 1.. = backend.stacks_in(Layout::Legacy)?.len()
        {
            context.ui.warn(format_args!(
                "{} in the legacy layout, and not listed; see `suture state upgrade`",
                count(stray, "stack")
            ));
        }
        let notes = if rows.iter().all(|[.., notes]| notes.is_empty()) { "" } else { "NOTES" };
        match context.ui.json {
            true => context.ui.print_json(&listed),
            false => context.ui.print(|out, _| table(out, "", ["NAME", "LAST UPDATE", "RESOURCE COUNT", notes], &rows)),
        }?;
        Ok(Exit::Done)
    }
}

impl Args {
    fn wants(&self, stack: &StackId, project: Option<&ProjectName>) -> bool {
        project.zip(stack.project.as_ref()).is_none_or(|(wanted, its)| wanted == its)
            && self.organization.as_ref().is_none_or(|wanted| wanted.as_str() == stack.organization())
    }
}

impl ListedStack {
    fn row(&self, last_update: Option<Timestamp>) -> [String; 4] {
        let or_unknown = |text: Option<String>| text.unwrap_or_else(|| "n/a".to_owned());
        let pending = self.pending_operations.map(|pending| count(pending, "pending operation"));
        let notes: Vec<String> = self.locked.then(|| "locked".to_owned()).into_iter().chain(pending).collect();
        [
            format!("{}{}", self.name, if self.current { "*" } else { "" }),
            or_unknown(last_update.map(ago)),
            or_unknown(self.resource_count.map(|number| number.to_string())),
            notes.join(", "),
        ]
    }
}

/// Reads only the stacks of which the listing tells nothing.
fn facts(context: &Context, mut fleet: Fleet) -> BTreeMap<StackId, Facts> {
    let mut facts = BTreeMap::new();
    fleet.retain(|stack, summary| {
        facts.extend(summary.map(|summary| (stack.id().clone(), Facts::of_summary(summary))));
        summary.is_none()
    });
    let (mut counter, mut done) = (Counter::new(context.ui, "Reading stacks"), 0);
    let Ok(()) = fleet.read(Facts::of_state, |stack, read| {
        done += 1;
        counter.show(done, fleet.stacks().len());
        match read {
            Ok(read) => drop(facts.insert(stack.id().clone(), read)),
            Err(error) => counter.suspend(|| context.ui.warn(error)),
        }
        Ok::<_, Infallible>(())
    });
    facts
}

impl Facts {
    fn of_summary(summary: &Summary) -> Self {
        let is_updating = (summary.is_updating || summary.last_update.is_some()).then_some(summary.is_updating);
        Self { last_update: summary.last_update, resources: summary.resource_count, is_updating, pending: 0 }
    }

    fn of_state(loaded: Loaded) -> Result<Self, TransactionError> {
        let document = loaded.document()?;
        let (last_update, resources) = (document.last_update(), document.deployment().map(|_| document.len()));
        Ok(Self { last_update, resources, is_updating: None, pending: document.pending().len() })
    }
}
