use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::count;
use suture_engine::suggest::{Candidate, Doubt, DoubtKind, Evidence, Match, Preview, Suggestion, suggest};
use suture_engine::tasks::{Reshuffle, suggest_moves};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::files;
use crate::app::programs::ProgramFlag;
use crate::commands::Verb;
use crate::ui::hints::{move_line, plan_line};
use crate::ui::{Palette, Tone};
use crate::write::{self, WriteFlags};

/// Print the plan that makes the state follow a refactored program
///
/// It runs `pulumi preview` on a scratch copy of the stack, and pairs each resource that would be deleted with the one
/// that would be created in its place. One-to-one matches and changes of provider become commands; every other deletion
/// or replacement is a comment that says why. Nothing is written: review the plan, and give it to `suture state apply`.
///
/// With --program it previews those stacks too, and moves what one program has dropped and another has gained.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state suggest > refactor.plan
  suture state suggest | suture state apply - --yes --rehearse
  suture state suggest --program dev=../net --program dev=../data > split.plan
  pulumi preview --json --show-sames | suture state suggest --preview -")]
pub struct Args {
    /// Read the output of `pulumi preview --json`, or `-` for standard input, instead of running Pulumi
    #[arg(long, value_name = "FILE", conflicts_with = "program")]
    preview: Option<PathBuf>,

    #[command(flatten)]
    programs: ProgramFlag,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let saved = self.preview.as_deref().map(|path| read_preview(context, path)).transpose()?;
        let target = context.target()?;
        let (mut targets, mut folders) = (vec![target.clone()], HashMap::new());
        for (name, folder) in context.name_programs(&self.programs)?.iter().zip(self.programs.folders()) {
            if target.stack().is_some() {
                let stack = Target::Stack(context.resolve(name)?);
                folders.insert(stack.to_string(), folder.as_path());
                targets.extend((!targets.contains(&stack)).then_some(stack));
            }
        }
        if targets.len() > 1 {
            return suggest_across(context, &targets, &folders);
        }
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
            context.ui.print_json(&Suggested::One(&suggestion))?;
        } else {
            context.ui.print(|out, palette| write_plan(out, palette, &target.to_string(), &suggestion, false))?;
        }
        warn_of_losses(context, suggestion.doubts.iter());
        Ok(Exit::Done)
    }
}

/// The `--json` output, for one stack or for several.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Suggested<'a> {
    One(&'a Suggestion),
    Several(&'a Reshuffle),
}

/// `folders` are those of `--program`, by the stacks' full names.
fn suggest_across(context: &Context, targets: &[Target], folders: &HashMap<String, &Path>) -> Result<Exit> {
    let pulumi = context.pulumi();
    targets[0].check_exists()?;
    for target in targets {
        pulumi.require_for_program(target, "`state suggest`")?;
    }
    let flags = WriteFlags { dry_run: true, ..WriteFlags::default() };
    let plan = suggest_moves(&mut write::begin(context, &flags, targets)?, &pulumi)?;
    if context.ui.json {
        context.ui.print_json(&Suggested::Several(&plan))?;
    } else {
        context.ui.print(|out, palette| {
            for step in &plan.moves {
                let why = format!("# {} has dropped these, and {} has gained them.", step.source, step.destination);
                writeln!(out, "{}\n{}\n", palette.paint(Tone::Faint, &why), move_line(step, folders))?;
            }
            plan.stacks.iter().try_for_each(|it| write_plan(out, palette, &it.stack, &it.suggestion, true))
        })?;
    }
    warn_of_losses(context, plan.stacks.iter().flat_map(|stack| &stack.suggestion.doubts));
    Ok(Exit::Done)
}

fn warn_of_losses<'a>(context: &Context, doubts: impl Iterator<Item = &'a Doubt>) {
    let (mut deleted, mut replaced) = (0, 0);
    for doubt in doubts {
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
}

fn read_preview(context: &Context, path: &Path) -> Result<Preview> {
    Preview::parse(&files::read_text(path, &context.limits())?)
        .map_err(|error| Failure::from(error).within(files::name(path)))
}

fn write_plan(
    out: &mut dyn Write,
    palette: Palette,
    stack: &str,
    suggestion: &Suggestion,
    is_one_of_many: bool,
) -> io::Result<()> {
    let plan_line = |command| plan_line(command, is_one_of_many.then_some(stack));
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
