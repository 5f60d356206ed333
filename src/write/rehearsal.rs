//! `--rehearse`: its flags, and how its result is shown.

use std::io::{self, Write};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use suture_engine::base::names::StackName;
use suture_engine::base::text::count;
use suture_engine::pulumi::{PulumiError, Rehearsal, RehearsalOptions, StepKind};
use suture_engine::store::Stack;
use suture_engine::suggest::PlannedChange;
use suture_engine::transaction::Verified;

use super::WriteFlags;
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

/// Previews each state that `verified` changes and the named `readers`, if the flags ask for that, and shows the steps.
pub fn rehearse(
    context: &Context,
    flags: &WriteFlags,
    verified: &Verified<'_>,
    readers: &[Stack],
) -> Result<Vec<Rehearsal>> {
    let Some(depth) = flags.rehearsal.rehearse else { return Ok(Vec::new()) };
    let pulumi = context.pulumi();
    for target in verified.transaction().targets() {
        pulumi.require_for_program(target, "--rehearse")?;
    }
    // A loose file's stack is known only from its URNs.
    let is_concerned = |name: &StackName| {
        verified.changes().any(|it| it.target.stack_id().is_none_or(|id| id.name == *name))
            || readers.iter().any(|reader| reader.id().name == *name)
    };
    if let Some(unused) = context.name_programs(&flags.programs)?.iter().find(|stack| !is_concerned(&stack.name)) {
        context.ui.warn(format_args!("--program names {unused}, which this change leaves alone"));
    }
    let allow = flags.rehearsal.allow.clone();
    let options = RehearsalOptions { refresh: depth == Depth::Refresh, allow, readers: readers.to_vec() };
    let show = |rehearsal: &Rehearsal| context.ui.eprint_and_comment(|out, palette| write(rehearsal, out, palette));
    let rehearsals = pulumi.rehearse(verified, &options, show).map_err(|error| match &error {
        PulumiError::NoProject(stack) => {
            Failure::of(&error).hint(format!("name its folder with --program {stack}=DIR"))
        }
        _ => error.into(),
    })?;
    for reader in readers.iter().filter(|reader| rehearsals.iter().all(|it| it.stack != reader.to_string())) {
        context.ui.hint(format_args!("to rehearse {reader} too, name its folder with --program {reader}=DIR"));
    }
    Ok(rehearsals)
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
