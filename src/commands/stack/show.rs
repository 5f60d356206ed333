//! Bare `suture stack`, and `stack get`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use suture_engine::json::Node;
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, Resource};
use suture_engine::store::Stack;

use super::output::{outputs, render_outputs};
use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::tree::{self, Details};
use crate::ui::{Tone, ago, safe};

#[derive(clap::Args)]
pub struct Show {
    /// Show each resource's URN
    #[arg(short = 'u', long)]
    show_urns: bool,

    /// Show each resource's id
    #[arg(short = 'i', long)]
    show_ids: bool,

    /// Decrypt secrets and show their values
    #[arg(long)]
    show_secrets: bool,

    /// Print only the stack's name
    #[arg(long)]
    show_name: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownStack<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    organization: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<&'a str>,
    stack: &'a str,
    backend: &'a str,
    #[serde(flatten)]
    hosted: Option<Hosted>,
    tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<Manifest>,
    resources: Vec<StackResource<'a>>,
    outputs: Map<String, Value>,
}

/// What only Pulumi Cloud knows.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Hosted {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    active_update: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    current_operation: Option<CurrentOperation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    console_url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct CurrentOperation {
    kind: String,
    author: String,
    started: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pulumi_version: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    plugins: Vec<Plugin>,
}

#[derive(Serialize, JsonSchema)]
struct Plugin {
    name: String,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct StackResource<'a> {
    urn: &'a Urn,
    r#type: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<&'a Urn>,
}

impl Manifest {
    fn of(document: &Document) -> Option<Self> {
        let manifest = document.deployment_field("manifest")?;
        let text = |object: Node<'_>, name| object.string_field(name).filter(|it| !it.is_empty()).map(String::from);
        let plugin = |plugin| Plugin {
            name: text(plugin, "name").unwrap_or_default(),
            kind: text(plugin, "type").unwrap_or_default(),
            version: text(plugin, "version"),
        };
        Some(Self {
            time: document.last_update().map(|time| format!("{time:.3}")),
            pulumi_version: text(manifest, "version"),
            plugins: manifest.field("plugins").iter().flat_map(Node::elements).map(plugin).collect(),
        })
    }
}

impl Hosted {
    fn of(stack: &Stack) -> Result<Option<Self>> {
        let Some(activity) = stack.activity()? else { return Ok(None) };
        Ok(Some(Self {
            version: activity.version,
            active_update: Some(activity.latest_update).filter(|id| !id.is_empty()),
            current_operation: activity.running.map(|update| CurrentOperation {
                kind: update.kind,
                author: update.author,
                started: format!("{:.3}", update.started),
            }),
            console_url: stack.console_url(),
        }))
    }
}

/// For a self-managed backend Pulumi gives the name of this machine, which says nothing of the backend.
fn backend_name(stack: &Stack) -> &str {
    match stack.backend().location().as_str() {
        "https://api.pulumi.com" => "pulumi.com",
        url => url,
    }
}

impl<'a> From<&'a Resource> for StackResource<'a> {
    fn from(resource: &'a Resource) -> Self {
        let (urn, r#type, name) = (resource.urn(), resource.resource_type(), resource.name());
        Self { urn, r#type, name, id: resource.id(), parent: resource.parent() }
    }
}

impl Verb for Show {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let target = context.target()?;
        let name = target.stack_id().map_or_else(|| target.to_string(), |id| context.stack_name(id));
        if self.show_name {
            target.check_exists()?;
            let short = target.stack_id().filter(|_| !context.qualifies_stack_names()).map(|id| id.name.to_string());
            return context.ui.print_line(short.unwrap_or(name)).map(|()| Exit::Done);
        }
        let loaded = context.read(&target)?;
        let document = loaded.document()?;
        let outputs = outputs(context, &loaded, self.show_secrets, None)?;

        if context.ui.json {
            let (stack, id) = (target.stack(), target.stack_id());
            context.ui.print_json(&ShownStack {
                organization: id.and_then(|id| Some(id.organization.as_ref()?.as_str())),
                project: id.and_then(|id| Some(id.project.as_ref()?.as_str())),
                stack: id.map_or(&name, |id| id.name.as_str()),
                backend: stack.map_or("", backend_name),
                hosted: stack.map(Hosted::of).transpose()?.flatten(),
                tags: stack.map(|stack| stack.tags()).transpose()?.unwrap_or_default(),
                manifest: Manifest::of(document),
                resources: document.resources().map(StackResource::from).collect(),
                outputs,
            })?;
            return Ok(Exit::Done);
        }
        context.ui.print(|out, palette| {
            writeln!(out, "Current stack is {}:", palette.paint(Tone::Strong, &name))?;
            if let Some(stack) = target.stack() {
                writeln!(out, "    Backend: {}", safe(stack.backend().location().as_str()))?;
            }
            match document.last_update() {
                Some(time) => writeln!(out, "    Last updated: {} ({time:.0})", ago(time))?,
                None => writeln!(out, "    No updates yet")?,
            }
            writeln!(out, "\nCurrent stack resources ({}):", document.len())?;
            tree::render(out, palette, document, Details { ids: self.show_ids, urns: self.show_urns })?;
            writeln!(out)?;
            render_outputs(out, &outputs)
        })?;
        Ok(Exit::Done)
    }
}
