use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::ops::pending::{Explanation, explain};

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::hints::findings;
use crate::ui::{Palette, Tone, safe};

/// Explain each pending operation, and the commands that settle it
#[derive(clap::Args)]
#[command(
    visible_alias = "ls",
    after_long_help = "\
Examples:
  suture state pending list
  suture state pending list --json"
)]
pub struct Args {}

#[derive(Serialize, JsonSchema)]
pub struct PendingList {
    operations: Vec<findings::Explanation>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let target = context.target()?;
        let (loaded, scope) = (context.read(&target)?, context.scope(&target));
        let document = loaded.document()?;
        let operations: Vec<_> = explain(document).into_iter().flatten().collect();
        if let Some(stack) = target.stack().filter(|_| !operations.is_empty())
            && !stack.locks().unwrap_or_default().is_empty()
        {
            let locks = scope.command("stack locks");
            context.ui.warn(format_args!("{target} is locked, so the update may still be running; see `{locks}`"));
        }
        match operations.as_slice() {
            _ if context.ui.json => {
                let operations = operations.into_iter().map(|it| findings::Explanation::new(it, &scope)).collect();
                context.ui.print_json(&PendingList { operations })
            }
            [] => context.ui.print_line(format_args!("{target} has no pending operations.")),
            _ => context.ui.print(|out, palette| {
                for (index, operation) in operations.iter().enumerate() {
                    out.write_all(if index == 0 { b"" } else { b"\n" })?;
                    describe(out, palette, operation)?;
                    for way in &operation.ways {
                        let command = scope.settle(&way.request);
                        writeln!(out, "  - {}\n      {}", safe(&way.label), palette.paint(Tone::Accent, &command))?;
                    }
                }
                Ok(())
            }),
        }?;
        Ok(Exit::Done)
    }
}

/// All but the choices.
fn describe(out: &mut dyn Write, palette: Palette, operation: &Explanation) -> io::Result<()> {
    let title = format!("{} {}", operation.operation, operation.urn.name());
    writeln!(out, "{} ({})", palette.paint(Tone::Strong, &title), safe(&operation.resource_type))?;
    let facts = operation.id.iter().map(|id| format!("id: {id}")).chain(operation.inputs.iter().cloned());
    facts.into_iter().try_for_each(|fact| writeln!(out, "    {}", palette.paint(Tone::Faint, &fact)))?;
    writeln!(out, "  {}", safe(&operation.meaning))
}
