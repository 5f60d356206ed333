use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use suture_engine::state::select::{Selector, select};
use suture_engine::state::{Document, EntryId, Site, graph};
use suture_engine::tasks::{Chooser, Copies};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files::{self, Readers};
use crate::app::selection::FilterArgs;
use crate::commands::Verb;
use crate::ui::safe;

/// Write a stack's graph of parents and dependencies, for Graphviz or Mermaid
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack graph - --short-node-name | dot -Tsvg > stack.svg
  suture stack graph - core orders --format mermaid")]
pub struct Args {
    /// The file to write, or `-` for stdout
    file: PathBuf,

    /// Only these resources, their descendants, and the edges among them
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// The language to write [default: mermaid for a file that ends in .mmd, and otherwise dot]
    #[arg(long)]
    format: Option<Language>,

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

    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Dot,
    /// Labels are names and types, and the edges to parents are dotted
    Mermaid,
}

/// Nodes are numbered by their places among those that are drawn.
struct Edge {
    from: usize,
    to: usize,
    leads_to_parent: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let loaded = context.read(&context.target()?)?;
        let document = loaded.document()?;
        let nodes = self.nodes(context.chooser(loaded.target(), document))?;
        let is_mermaid_file = self.file.extension().is_some_and(|extension| extension == "mmd");
        let render = |out: &mut dyn Write| match self.format.or(is_mermaid_file.then_some(Language::Mermaid)) {
            Some(Language::Mermaid) => self.mermaid(out, document, &nodes),
            Some(Language::Dot) | None => self.dot(out, document, &nodes),
        };
        if files::is_stdin(&self.file) {
            context.ui.print(|out, _| render(out))?;
        } else if matches!(loaded.target(), Target::File(state) if is_same_file(state, &self.file)) {
            return Err(Failure::new(format!(
                "{} is the state itself, which the graph would replace",
                self.file.display()
            )));
        } else {
            files::write_result(context, &self.file, Readers::Usual, render)?;
            context.ui.print_line(format_args!("Wrote the stack's graph to {}", self.file.display()))?;
        }
        Ok(Exit::Done)
    }
}

impl Args {
    /// In the order of the file.
    fn nodes(&self, chooser: Chooser<'_>) -> Result<Vec<EntryId>> {
        let (document, filter) = (chooser.document, self.filter.filter());
        let mut nodes =
            if filter.is_empty() { document.ids().to_vec() } else { select(document, None, &filter)?.entries };
        if !self.selectors.is_empty() {
            let mut wanted = chooser.many(&FilterArgs::default().of(&self.selectors), Copies::All)?.entries;
            wanted.extend(graph::descendants(document, &wanted));
            wanted.sort_unstable();
            nodes.retain(|node| wanted.binary_search(node).is_ok());
        }
        Ok(nodes)
    }

    /// For each node, the edges that its own record states.
    fn edges(&self, document: &Document, nodes: &[EntryId]) -> Vec<Vec<Edge>> {
        let numbers: HashMap<EntryId, usize> = nodes.iter().copied().zip(0..).collect();
        let edges_of = |(node, id): (usize, &EntryId)| {
            let edges = document[*id].edges().filter_map(|edge| {
                let other = *document.copies(&edge.urn).iter().find_map(|copy| numbers.get(copy))?;
                match edge.site {
                    Site::Parent if !self.ignore_parent_edges => {
                        Some(Edge { from: node, to: other, leads_to_parent: true })
                    }
                    Site::Dependency if !self.ignore_dependency_edges => {
                        Some(Edge { from: other, to: node, leads_to_parent: false })
                    }
                    _ => None,
                }
            });
            edges.collect()
        };
        nodes.iter().enumerate().map(edges_of).collect()
    }

    fn dot(&self, out: &mut dyn Write, document: &Document, nodes: &[EntryId]) -> io::Result<()> {
        writeln!(out, "strict digraph {{")?;
        self.dot_fragment.iter().try_for_each(|fragment| writeln!(out, "{fragment}"))?;
        for (node, edges) in self.edges(document, nodes).into_iter().enumerate() {
            let resource = &document[nodes[node]];
            let label = if self.short_node_name { resource.name() } else { resource.urn().as_str() };
            writeln!(out, "    Resource{node} [label={}];", quoted(label))?;
            for Edge { from, to, leads_to_parent } in edges {
                let color = if leads_to_parent { &self.parent_edge_color } else { &self.dependency_edge_color };
                writeln!(out, "    Resource{from} -> Resource{to} [color={}];", quoted(color))?;
            }
        }
        writeln!(out, "}}")
    }

    fn mermaid(&self, out: &mut dyn Write, document: &Document, nodes: &[EntryId]) -> io::Result<()> {
        writeln!(out, "flowchart LR")?;
        for (node, resource) in nodes.iter().map(|id| &document[*id]).enumerate() {
            let mut label = with_entities(resource.name());
            if !self.short_node_name {
                label += &format!("<br>{}", with_entities(resource.resource_type()));
            }
            // Mermaid cannot parse an empty label.
            writeln!(out, "    r{node}[\"{label:1}\"]")?;
        }
        for Edge { from, to, leads_to_parent } in self.edges(document, nodes).into_iter().flatten() {
            writeln!(out, "    r{from} {} r{to}", if leads_to_parent { "-.->" } else { "-->" })?;
        }
        Ok(())
    }
}

/// Within a label Mermaid reads HTML, Markdown, directives and icons, so all punctuation that could start one is spelt
/// as a character's number.
fn with_entities(text: &str) -> String {
    let is_plain = |c: char| !c.is_ascii_punctuation() || matches!(c, '-' | '.' | '/');
    safe(text).chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", safe(text).replace('\\', r"\\").replace('"', "\\\""))
}
