use std::io::{self, Write};
use std::path::{Path, PathBuf};

use suture_engine::state::{Document, Site};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files::{self, Readers};
use crate::commands::Verb;
use crate::ui::safe;

/// Write a stack's graph of parents and dependencies for Graphviz
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack graph - --short-node-name | dot -Tsvg > stack.svg")]
pub struct Args {
    /// The DOT file to write, or `-` for stdout
    file: PathBuf,

    /// Leave out the edges from children to parents
    #[arg(long)]
    ignore_parent_edges: bool,

    /// Leave out the edges from dependencies to their dependents
    #[arg(long)]
    ignore_dependency_edges: bool,

    /// The colour of parent edges
    #[arg(long, value_name = "COLOR", default_value = "#AA6639")]
    parent_edge_color: String,

    /// The colour of dependency edges
    #[arg(long, value_name = "COLOR", default_value = "#246C60")]
    dependency_edge_color: String,

    /// Label nodes with names instead of URNs
    #[arg(long)]
    short_node_name: bool,

    /// DOT text to put at the top of the graph, such as styles
    #[arg(long, value_name = "DOT")]
    dot_fragment: Option<String>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let loaded = context.read(&context.target()?)?;
        let document = loaded.document()?;
        if files::is_stdin(&self.file) {
            context.ui.print(|out, _| self.render(out, document))?;
        } else if matches!(loaded.target(), Target::File(state) if is_same_file(state, &self.file)) {
            return Err(Failure::new(format!(
                "{} is the state itself, which the graph would replace",
                self.file.display()
            )));
        } else {
            files::write_result(context, &self.file, Readers::Usual, |out| self.render(out, document))?;
            context.ui.print_line(format_args!("Wrote the stack's graph to {}", self.file.display()))?;
        }
        Ok(Exit::Done)
    }
}

impl Args {
    fn render(&self, out: &mut dyn Write, document: &Document) -> io::Result<()> {
        writeln!(out, "strict digraph {{")?;
        self.dot_fragment.iter().try_for_each(|fragment| writeln!(out, "{fragment}"))?;
        for (node, resource) in document.resources().enumerate() {
            let label = if self.short_node_name { resource.name() } else { resource.urn().as_str() };
            writeln!(out, "    Resource{node} [label={}];", quoted(label))?;
            for edge in resource.edges() {
                let Some(other) = document.copies(&edge.urn).first().and_then(|id| document.position(*id)) else {
                    continue;
                };
                let (from, to, color) = match edge.site {
                    Site::Parent if !self.ignore_parent_edges => (node, other, &self.parent_edge_color),
                    Site::Dependency if !self.ignore_dependency_edges => (other, node, &self.dependency_edge_color),
                    _ => continue,
                };
                writeln!(out, "    Resource{from} -> Resource{to} [color={}];", quoted(color))?;
            }
        }
        writeln!(out, "}}")
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", safe(text).replace('\\', r"\\").replace('"', "\\\""))
}
