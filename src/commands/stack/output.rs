use std::io::{self, IsTerminal, Write};

use serde_json::{Map, Value};
use suture_engine::base::text::{nearest_word, shell_quote, shell_quote_verbatim};
use suture_engine::state::Field;
use suture_engine::tasks::secrets;
use suture_engine::transaction::Loaded;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::commands::Verb;
use crate::ui::values::{self, Secrets, plain};
use crate::ui::{Ui, safe, table};

/// Show a stack's outputs
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack output serverId\n  eval \"$(suture stack output --shell)\"")]
pub struct Args {
    /// Print only this output's value
    property: Option<String>,

    /// Print assignments for a POSIX shell
    #[arg(long)]
    shell: bool,

    /// Decrypt secrets and show their values
    #[arg(long)]
    show_secrets: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let ui = context.ui;
        if self.shell && ui.json {
            return Err(Failure::usage("--shell and --json exclude each other"));
        }
        let loaded = context.read(&context.target()?)?;
        let mut outputs = outputs(context, &loaded, self.show_secrets, self.property.as_deref())?;
        if let Some(name) = &self.property {
            if !outputs.contains_key(name) {
                let nearest = nearest_word(name, outputs.keys().map(String::as_str));
                let hint = nearest.map_or("`suture stack output` shows them all".into(), |name| {
                    format!("did you mean {}?", shell_quote(name))
                });
                return Err(Failure::new(format!("{} has no output {name:?}", loaded.target())).hint(hint));
            }
            outputs.retain(|key, _| key == name);
        }
        match self.property.as_ref().and_then(|name| outputs.get(name)) {
            _ if self.shell => outputs.iter().try_for_each(|(name, value)| assignment(ui, name, value)),
            Some(value) if ui.json => ui.print_json(value),
            Some(value) => exactly(ui, &plain(value)),
            None if ui.json => ui.print_json(&outputs),
            None => ui.print(|out, _| render_outputs(out, &outputs)),
        }?;
        Ok(Exit::Done)
    }
}

/// A script gets the very value; only a terminal needs shielding from it.
fn exactly(ui: Ui, line: &str) -> Result<()> {
    if io::stdout().is_terminal() {
        ui.print(|out, _| line.split('\n').try_for_each(|line| writeln!(out, "{}", safe(line))))
    } else {
        ui.print(|out, _| writeln!(out, "{line}"))
    }
}

/// A name cannot be quoted, so one that is not a variable's name would run as a command.
fn assignment(ui: Ui, name: &str, value: &Value) -> Result<()> {
    let is_variable =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_variable {
        ui.warn(format_args!("left out {name:?}, which cannot be the name of a shell variable"));
        return Ok(());
    }
    exactly(ui, &format!("{name}={}", shell_quote_verbatim(&plain(value))))
}

/// The root resource's outputs, by name. If `only` one is wanted and it holds no secret, no key is needed.
pub fn outputs(
    context: &Context,
    loaded: &Loaded,
    show_secrets: bool,
    only: Option<&str>,
) -> Result<Map<String, Value>> {
    let document = loaded.document()?;
    context.audit(loaded.target(), show_secrets);
    let Some(mut root) = document.root().map(|root| document[root].clone()) else { return Ok(Map::new()) };
    let wanted =
        root.properties(Field::Outputs).into_iter().filter(|member| only.is_none_or(|name| member.name() == name));
    let spans: Vec<_> = wanted.map(|member| member.value.span()).collect();
    if show_secrets && root.signed_values().any(|(node, _)| spans.iter().any(|span| span.contains(&node.span().start)))
    {
        root = secrets::revealed(context.keyring(), loaded.target(), document, root)?;
    }
    let mut outputs =
        values::properties(&root, Field::Outputs, if show_secrets { Secrets::Shown } else { Secrets::Masked });
    outputs.sort_keys();
    Ok(outputs)
}

pub fn render_outputs(out: &mut dyn Write, outputs: &Map<String, Value>) -> io::Result<()> {
    writeln!(out, "Current stack outputs ({}):", outputs.len())?;
    let rows: Vec<_> = outputs.iter().map(|(name, value)| [name.clone(), plain(value)]).collect();
    if rows.is_empty() { Ok(()) } else { table(out, "    ", ["OUTPUT", "VALUE"], &rows) }
}
