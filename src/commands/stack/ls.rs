use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::{OrganizationName, ProjectName};
use suture_engine::base::text::count;
use suture_engine::store::{Layout, Stack};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::{ago, table};

/// List stacks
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
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (backend, selected) = (context.backend()?, context.selected_stack().ok().flatten());
        let project = self.project.as_ref().or(context.project()?.filter(|_| !self.all));
        let (mut listed, mut rows) = (Vec::new(), Vec::new());
        let mut stacks = backend.listing()?;
        stacks.sort_by_cached_key(|(stack, _)| context.stack_name(stack.id()));
        for (stack, told) in stacks {
            if !self.wants(&stack, project)? {
                continue;
            }
            let (name, current) = (context.stack_name(stack.id()), selected.as_ref() == Some(&stack));
            let url = stack.console_url();
            let (time, resource_count) = match &told {
                Some(told) => (told.last_update, told.resource_count),
                None => summary(context, stack),
            };
            let or_unknown = |text: Option<String>| text.unwrap_or_else(|| "n/a".to_owned());
            let marked = format!("{name}{}", if current { "*" } else { "" });
            rows.push([marked, or_unknown(time.map(ago)), or_unknown(resource_count.map(|number| number.to_string()))]);
            listed.push(ListedStack {
                name,
                current,
                last_update: time.map(|time| format!("{time:.3}")),
                update_in_progress: told.filter(|it| it.is_updating || time.is_some()).map(|it| it.is_updating),
                resource_count,
                url,
            });
        }
        if backend.layout() == Layout::Project
            && let stray @ 1.. = backend.stacks_in(Layout::Legacy)?.len()
        {
            context.ui.warn(format_args!(
                "{} in the legacy layout, and not listed; see `suture state upgrade`",
                count(stray, "stack")
            ));
        }
        match context.ui.json {
            true => context.ui.print_json(&listed),
            false => context.ui.print(|out, _| table(out, "", ["NAME", "LAST UPDATE", "RESOURCE COUNT"], &rows)),
        }?;
        Ok(Exit::Done)
    }
}

/// The time of the last update, and the number of resources.
fn summary(context: &Context, stack: Stack) -> (Option<jiff::Timestamp>, Option<usize>) {
    let summary = Target::Stack(stack).load(&context.limits()).and_then(|loaded| {
        loaded.document().map(|document| (document.last_update(), document.deployment().map(|_| document.len())))
    });
    summary.inspect_err(|error| context.ui.warn(error)).unwrap_or_default()
}

impl Args {
    fn wants(&self, stack: &Stack, project: Option<&ProjectName>) -> Result<bool> {
        let id = stack.id();
        if project.zip(id.project.as_ref()).is_some_and(|(wanted, its)| wanted != its)
            || self.organization.as_ref().is_some_and(|wanted| wanted.as_str() != id.organization())
        {
            return Ok(false);
        }
        Ok(match self.tag.as_deref().map(|tag| (tag, tag.split_once('='))) {
            None => true,
            Some((name, None)) => stack.tags()?.contains_key(name),
            Some((_, Some((name, value)))) => stack.tags()?.get(name).is_some_and(|its| its == value),
        })
    }
}
