//! Bare `suture stack`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use suture_engine::checkpoint::Resource;
use suture_engine::json::Node;
use suture_engine::urn::Urn;

use super::output::{outputs, render_outputs};
use crate::commands::Verb;
use crate::context::Context;
use crate::failure::{Exit, Result};
use crate::tree::{self, Details};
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
    tags: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manifest: Option<Manifest>,
    resources: Vec<StackResource<'a>>,
    outputs: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    time: String,
    pulumi_version: String,
    plugins: Vec<Value>,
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

impl From<Node<'_>> for Manifest {
    fn from(manifest: Node<'_>) -> Self {
        let text = |name| manifest.string_field(name).unwrap_or_default().into_owned();
        let plugins =
            manifest.field("plugins").iter().flat_map(Node::elements).map(|plugin| plugin.to_value()).collect();
        Self { time: text("time"), pulumi_version: text("version"), plugins }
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
            return context.ui.print_line(name).map(|()| Exit::Done);
        }
        let loaded = context.read(&target)?;
        let document = loaded.document()?;
        let outputs = outputs(context, &loaded, self.show_secrets, None)?;

        if context.ui.json {
            let (stack, id) = (target.stack(), target.stack_id());
            context.ui.print_json(&ShownStack {
                organization: id.filter(|id| id.project.is_some()).map(|id| id.organization()),
                project: id.and_then(|id| Some(id.project.as_ref()?.as_str())),
                stack: id.map_or(&name, |id| id.name.as_str()),
                backend: stack.map_or("", |stack| stack.backend().location().as_str()),
                tags: stack.map(|stack| stack.tags()).transpose()?.unwrap_or_default(),
                manifest: document.deployment_field("manifest").map(Manifest::from),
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
