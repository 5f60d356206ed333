//! `--rehearse`: its flags, and how its result is shown.

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use suture_engine::base::names::StackName;
use suture_engine::base::text::count;
use suture_engine::pulumi::{ProgramFolder, PulumiError, Rehearsal, RehearsalOptions, StepKind};
use suture_engine::suggest::PlannedChange;
use suture_engine::transaction::Verified;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::ui::{Palette, Tone, safe};

#[derive(Args, Clone, Default)]
pub struct RehearsalFlags {
    /// Write only if `pulumi preview` of a scratch copy of the result shows no changes
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "preview")]
    pub rehearse: Option<Depth>,

    /// Let a rehearsal pass with these kinds of step, such as create,update
    #[arg(long, value_name = "STEPS", value_delimiter = ',', value_parser = step_kind(), requires = "rehearse")]
    allow: Vec<StepKind>,

    /// Where a rehearsed stack's program is, if not in this project; repeat it for each stack
    #[arg(long, value_name = "STACK=DIR", value_parser = program_folder, requires = "rehearse")]
    program: Vec<ProgramFolder>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Depth {
    /// Compare the result with the program
    Preview,
    /// Look each id up in the cloud first
    Refresh,
}

fn step_kind() -> impl TypedValueParser<Value = StepKind> {
    PossibleValuesParser::new(["create", "update", "replace", "delete", "import"])
        .try_map(|word| StepKind::of(&word).ok_or("not a step"))
}

fn program_folder(text: &str) -> Result<ProgramFolder, String> {
    let (stack, folder) = text.split_once('=').filter(|(_, folder)| !folder.is_empty()).ok_or("write STACK=DIR")?;
    Ok(ProgramFolder { stack: stack.parse().map_err(|error| format!("{error}"))?, folder: folder.into() })
}

/// Previews each state that `verified` changes, if the flags ask for that, and shows the steps.
pub fn rehearse(context: &Context, flags: &RehearsalFlags, verified: &Verified<'_>) -> Result<Vec<Rehearsal>> {
    let Some(depth) = flags.rehearse else { return Ok(Vec::new()) };
    let pulumi = context.pulumi();
    for target in verified.transaction().targets() {
        pulumi.require_for_program(target, "--rehearse")?;
    }
    // A loose file's stack is known only from its URNs.
    let may_be_changed =
        |name: &StackName| verified.changes().any(|it| it.target.stack_id().is_none_or(|id| id.name == *name));
    if let Some(unused) = flags.program.iter().find(|flag| !may_be_changed(&flag.stack.name)) {
        context.ui.warn(format_args!("--program names {}, which this change leaves alone", unused.stack));
    }
    let options = RehearsalOptions {
        refresh: depth == Depth::Refresh,
        allow: flags.allow.clone(),
        programs: flags.program.clone(),
    };
    let show = |rehearsal: &Rehearsal| context.ui.eprint_and_comment(|out, palette| write(rehearsal, out, palette));
    pulumi.rehearse(verified, &options, show).map_err(|error| match &error {
        PulumiError::NoProject(stack) => {
            Failure::of(&error).hint(format!("name its folder with --program {stack}=DIR"))
        }
        _ => error.into(),
    })
}

/// The failure that stops the write, unless every rehearsal passed.
pub fn objection(rehearsals: &[Rehearsal]) -> Option<Failure> {
    let steps: usize = rehearsals.iter().map(|rehearsal| rehearsal.steps.len()).sum();
    (steps > 0).then(|| {
        Failure::new(format!("the rehearsal failed: the next update would still make {}", count(steps, "change")))
            .hint("if you expect those, name their kinds, as in --allow create,update")
            .exit(Exit::CheckFailed)
    })
}

/// Whether Pulumi has found the program and the result to agree.
pub fn are_clean(rehearsals: &[Rehearsal]) -> bool {
    !rehearsals.is_empty() && rehearsals.iter().all(Rehearsal::is_clean)
}

fn write(rehearsal: &Rehearsal, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
    if rehearsal.is_clean() {
        return writeln!(out, "{}", palette.paint(Tone::Good, "The preview shows no changes."));
    }
    let allowed = rehearsal.allowed.iter().map(|step| (step, " (allowed)"));
    let steps: Vec<_> = allowed.chain(rehearsal.steps.iter().map(|step| (step, ""))).collect();
    let width = steps.iter().map(|(step, _)| step.op.len()).max().unwrap_or(0);
    steps.into_iter().try_for_each(|(PlannedChange { op, urn, properties, .. }, verdict)| {
        let tone = match op.as_str() {
            "create" => Tone::Good,
            "update" => Tone::Warning,
            _ => Tone::Bad,
        };
        let properties = if properties.is_empty() { String::new() } else { format!(" ({})", properties.join(", ")) };
        writeln!(
            out,
            "  {} {}{}{verdict}",
            palette.paint(tone, &format!("{op:width$}")),
            safe(urn.as_str()),
            safe(&properties)
        )
    })
}
