use std::io::{self, Write};
use std::path::{Path, PathBuf};

use suture_engine::base::text::count;
use suture_engine::suggest::{Candidate, Doubt, DoubtKind, Evidence, Match, Preview, Suggestion, suggest};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::commands::Verb;
use crate::ui::hints::plan_line;
use crate::ui::{Palette, Tone};

/// Print the plan that makes the state follow a refactored program
///
/// It runs `pulumi preview` on a scratch copy of the stack, and pairs each resource that would be deleted with the one
/// that would be created in its place. One-to-one matches and changes of provider become commands; every other deletion
/// or replacement is a comment that says why. Nothing is written: review the plan, and give it to `suture state apply`.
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
                let pulumi = context.pulumi();
                let found = pulumi.require_for_program(&target, "`state suggest`");
                found.map_err(|error| Failure::from(error).hint("or pass a saved preview with --preview FILE"))?;
                pulumi.preview(&target, loaded.document()?)?
            }
        };
        let suggestion = suggest(loaded.document()?, &preview)?;
        if context.ui.json {
            context.ui.print_json(&suggestion)?;
        } else {
            context.ui.print(|out, palette| write_plan(out, palette, &target.to_string(), &suggestion))?;
        }
        let (mut deleted, mut replaced) = (0, 0);
        for doubt in &suggestion.doubts {
            match doubt.kind {
                DoubtKind::Leftover => {}
                DoubtKind::Replaced => replaced += doubt.deleted.len(),
                _ => deleted += doubt.deleted.len(),
            }
        }
        for (verb, left) in [("delete", deleted), ("replace", replaced)] {
            if left > 0 {
                let left = count(left, "resource");
                context.ui.warn(format_args!("after this plan Pulumi would still {verb} {left}; its comments say why"));
            }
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
        0 => comment(out, &format!("{stack}: found nothing that an edit would save."))?,
        found => comment(out, &format!("{stack}: this plan saves {} from being recreated.", count(found, "resource")))?,
    }
    for Match { from, evidence, commands, .. } in matches.iter().filter(|found| !found.commands.is_empty()) {
        let why = match evidence {
            Evidence::Inputs => "the only match by type and inputs",
            Evidence::Children => "a component with the same children",
            Evidence::Shape => "a component with the same name and make-up",
            Evidence::Urn => "keeps its URN, unlike its former parent",
            Evidence::Provider => "has another provider, which must reach the same account and region",
            _ => "follows its parent",
        };
        writeln!(out)?;
        comment(out, &format!("{}: {why}", from.name()))?;
        commands.iter().try_for_each(|command| writeln!(out, "{}", plan_line(command)))?;
    }
    for Doubt { kind, deleted, created, reason, candidates, .. } in doubts {
        let fate = if *kind == DoubtKind::Replaced { "replaced" } else { "deleted" };
        let kind = match kind {
            DoubtKind::Ambiguous => "ambiguous",
            DoubtKind::NearMiss => "near miss",
            DoubtKind::Blocked => "blocked",
            DoubtKind::Replaced => "replaced",
            DoubtKind::Leftover => "leftover",
            _ => "no match",
        };
        writeln!(out)?;
        comment(out, &format!("{kind}: {reason}"))?;
        for (what, urns) in [(fate, deleted), ("created", created)] {
            urns.iter().try_for_each(|urn| comment(out, &format!("  {what} {}", urn.quoted())))?;
        }
        for Candidate { from, to, commands, .. } in candidates {
            let condition = match from == to {
                true => "both providers reach the same object".to_owned(),
                false => format!("{} is now {}", from.name(), to.name()),
            };
            comment(out, &format!("  if {condition}:"))?;
            commands.iter().try_for_each(|command| comment(out, &plan_line(command)))?;
        }
    }
    Ok(())
}
