use std::io::{self, Write};
use std::path::{Path, PathBuf};

use suture_engine::suggest::{Doubt, DoubtKind, Evidence, Match, Preview, Suggestion, suggest};
use suture_engine::text::count;

use crate::commands::Verb;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::files;
use crate::pulumi::Pulumi;
use crate::rehearse::{Program, Stage, Subject};
use crate::ui::{Palette, Tone};

/// Print the plan that makes the state follow a refactored program
///
/// It runs `pulumi preview` on a scratch copy of the stack, and pairs each resource that would be deleted with the one
/// that would be created in its place. Only one-to-one matches become commands; the rest are comments that say why.
/// Nothing is written: review the plan, and give it to `suture state apply`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state suggest > refactor.plan
  suture state suggest | suture state apply - --yes --rehearse
  pulumi preview --json --show-sames | suture state suggest --preview -")]
pub struct Args {
    /// Read the output of `pulumi preview --json`, or `-` for standard input, instead of running Pulumi
    #[arg(long, value_name = "FILE")]
    preview: Option<PathBuf>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let saved = self.preview.as_deref().map(|path| read_preview(context, path)).transpose()?;
        let target = context.target()?;
        let loaded = context.read(&target)?;
        let preview = match saved {
            Some(preview) => preview,
            None => {
                let pulumi = Pulumi::find(context, "`state suggest`")
                    .map_err(|failure| failure.hint("or pass a saved preview with --preview FILE"))?;
                let subject = Subject::new(&target, loaded.document()?)?;
                let program = Program::here(context, &subject.stack)?;
                context.ui.status(format_args!("Previewing a copy of {} with Pulumi…", subject.stack));
                // Children that keep their URNs show which component was renamed to which.
                Stage::new(context, &pulumi, &subject, &program)?.preview(&["--show-sames"])?
            }
        };
        let suggestion = suggest(loaded.document()?, &preview)?;
        if context.ui.json {
            context.ui.print_json(&suggestion)?;
        } else {
            context.ui.print(|out, palette| write_plan(out, palette, &target.to_string(), &suggestion))?;
        }
        let left: usize = suggestion.doubts.iter().map(|doubt| doubt.deleted.len()).sum();
        if left > 0 {
            let left = count(left, "resource");
            context.ui.warn(format_args!("after this plan Pulumi would still delete {left}; its comments say why"));
        }
        Ok(Exit::Done)
    }
}

fn read_preview(context: &Context, path: &Path) -> Result<Preview> {
    Preview::parse(&files::read_text(path, &context.limits())?)
        .map_err(|error| Failure::from(error).within(files::name(path)))
}

fn write_plan(out: &mut dyn Write, palette: Palette, stack: &str, suggestion: &Suggestion) -> io::Result<()> {
    // Painting escapes line breaks, so no name can end a comment and start a command.
    let comment =
        |out: &mut dyn Write, text: &str| writeln!(out, "{}", palette.paint(Tone::Faint, &format!("# {text}")));
    let Suggestion { matches, doubts, .. } = suggestion;
    match matches.len() {
        0 => comment(out, &format!("{stack}: found nothing to rename, reparent or retype."))?,
        found => comment(out, &format!("{stack}: this plan saves {} from being recreated.", count(found, "resource")))?,
    }
    for Match { from, evidence, commands, .. } in matches.iter().filter(|found| !found.commands.is_empty()) {
        let why = match evidence {
            Evidence::Inputs => "the only match by type and inputs",
            Evidence::Children => "a component with the same children",
            Evidence::Shape => "a component with the same name and make-up",
            Evidence::Urn => "keeps its URN, unlike its former parent",
            _ => "follows its parent",
        };
        writeln!(out)?;
        comment(out, &format!("{}: {why}", from.name()))?;
        commands.iter().try_for_each(|command| writeln!(out, "{command}"))?;
    }
    for Doubt { kind, deleted, created, reason, .. } in doubts {
        let kind = match kind {
            DoubtKind::Ambiguous => "ambiguous",
            DoubtKind::NearMiss => "near miss",
            DoubtKind::Blocked => "blocked",
            _ => "no match",
        };
        writeln!(out)?;
        comment(out, &format!("{kind}: {reason}"))?;
        for (what, urns) in [("deleted", deleted), ("created", created)] {
            urns.iter().try_for_each(|urn| comment(out, &format!("  {what} {}", urn.quoted())))?;
        }
    }
    Ok(())
}
