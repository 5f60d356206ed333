//! Asks the real Pulumi about a state without letting it near the real backend or the user's files.

mod program;
mod scratch;
mod stage;
mod subject;
mod witnesses;

use std::io::{self, Write};

use clap::{Args, ValueEnum};
pub use program::Program;
use program::ProgramFlag;
use schemars::JsonSchema;
use serde::Serialize;
pub use stage::Stage;
pub use subject::Subject;
use suture_engine::base::text::count;
use suture_engine::suggest::PlannedChange;
use suture_engine::transaction::{FileRef, Verified};
pub use witnesses::{Cloud, RefreshFlag, ask_program};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::pulumi::Pulumi;
use crate::ui::{Palette, Tone, safe};

#[derive(Args, Clone, Default)]
pub struct RehearsalFlags {
    /// Write only if `pulumi preview` of a scratch copy of the result shows no changes
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "preview")]
    pub rehearse: Option<Depth>,

    /// Let a rehearsal pass with these kinds of step, such as create,update
    #[arg(long, value_name = "STEPS", value_delimiter = ',', requires = "rehearse")]
    allow: Vec<StepKind>,

    /// Where a rehearsed stack's program is, if not in this project; repeat it for each stack
    #[arg(long, value_name = "STACK=DIR", requires = "rehearse")]
    program: Vec<ProgramFlag>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Depth {
    /// Compare the result with the program
    Preview,
    /// Look each id up in the cloud first
    Refresh,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum StepKind {
    Create,
    Update,
    Replace,
    Delete,
    Import,
}

impl StepKind {
    /// Pulumi spells out the halves of a replacement, and allowing `create` or `delete` must not let those through.
    fn of(step: &PlannedChange) -> Option<Self> {
        match step.op.as_str() {
            "create" => Some(Self::Create),
            "update" => Some(Self::Update),
            "delete" => Some(Self::Delete),
            "import" => Some(Self::Import),
            "replace"
            | "create-replacement"
            | "delete-replaced"
            | "import-replacement"
            | "discard-replaced"
            | "remove-pending-replace" => Some(Self::Replace),
            _ => None,
        }
    }
}

/// What Pulumi would do to one stack after the change.
#[derive(Serialize, JsonSchema)]
pub struct Rehearsal {
    pub stack: String,
    /// Empty if the rehearsal passed.
    pub steps: Vec<PlannedChange>,
    /// The steps that `--allow` let pass.
    pub allowed: Vec<PlannedChange>,
}

/// Previews each state that `verified` changes, if the flags ask for that, and shows the steps.
pub fn rehearse(context: &Context, flags: &RehearsalFlags, verified: &Verified<'_>) -> Result<Vec<Rehearsal>> {
    let Some(depth) = flags.rehearse else { return Ok(Vec::new()) };
    let (pulumi, transaction) = (Pulumi::find(context, "--rehearse")?, verified.transaction());
    let mut subjects = Vec::new();
    for change in verified.changes() {
        if transaction.exists(change.target)? {
            subjects.push(Subject::new(change.target, transaction.document(change.target)?)?);
        }
    }
    let stacks: Vec<_> = subjects.iter().map(|subject| &subject.stack).collect();
    let programs = Program::of_each(context, &stacks, &flags.program)?;

    let mut rehearsals = Vec::new();
    for (subject, program) in subjects.iter().zip(&programs) {
        context.ui.status(format_args!("Rehearsing {} with Pulumi…", subject.stack));
        let remote = subject.target.stack().map(|stack| FileRef::Key(stack.remote_settings_key()));
        let files = [Some(FileRef::Settings(program.settings.clone())), remote];
        let changed = verified.other_changes().find(|(changed, _)| files.contains(&Some(changed.clone())));
        let settings = changed.and_then(|(_, content)| content);
        let stage = Stage::new(context, &pulumi, subject, program)?.after(transaction, settings.map(|it| &it[..]))?;
        let steps = stage.preview(if depth == Depth::Refresh { &["--refresh"] } else { &[] })?.changes();
        let is_allowed = |step: &PlannedChange| StepKind::of(step).is_some_and(|kind| flags.allow.contains(&kind));
        let (allowed, steps) = steps.into_iter().partition(is_allowed);
        let rehearsal = Rehearsal { stack: subject.stack.to_string(), steps, allowed };
        context.ui.eprint(|out, palette| rehearsal.write(out, palette));
        rehearsals.push(rehearsal);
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

impl Rehearsal {
    fn is_clean(&self) -> bool {
        self.steps.is_empty() && self.allowed.is_empty()
    }

    fn write(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        if self.is_clean() {
            return writeln!(out, "{}", palette.paint(Tone::Good, "The preview shows no changes."));
        }
        let allowed = self.allowed.iter().map(|step| (step, " (allowed)"));
        let steps: Vec<_> = allowed.chain(self.steps.iter().map(|step| (step, ""))).collect();
        let width = steps.iter().map(|(step, _)| step.op.len()).max().unwrap_or(0);
        steps.into_iter().try_for_each(|(PlannedChange { op, urn, properties, .. }, verdict)| {
            let tone = match op.as_str() {
                "create" => Tone::Good,
                "update" => Tone::Warning,
                _ => Tone::Bad,
            };
            let properties =
                if properties.is_empty() { String::new() } else { format!(" ({})", properties.join(", ")) };
            writeln!(
                out,
                "  {} {}{}{verdict}",
                palette.paint(tone, &format!("{op:width$}")),
                safe(urn.as_str()),
                safe(&properties)
            )
        })
    }
}
