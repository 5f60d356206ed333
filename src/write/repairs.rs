//! What a repair did, and what it leaves.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::count;
use suture_engine::repair::{Choice, Mend, Repaired, Unresolved};
use suture_engine::transaction::Target;

use super::{Report, WriteFlags};
use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::ui::findings::headline;
use crate::ui::{Palette, Tone, safe};

/// The part of the `--json` output that only `state repair` has.
#[derive(Clone, Serialize, JsonSchema)]
pub struct RepairOutcome {
    /// Whether Pulumi accepts the result.
    valid: bool,
    /// Whether nothing is left that would make the next update fail or do harm. The exit code is 10 if not.
    ready: bool,
    changes: Vec<Mend>,
    /// Every finding that remains, with the commands that mend it.
    left: Vec<Unresolved>,
}

impl From<Repaired> for RepairOutcome {
    fn from(repaired: Repaired) -> Self {
        Self {
            valid: !repaired.has_errors(),
            ready: repaired.is_ready(),
            changes: repaired.changes,
            left: repaired.left,
        }
    }
}

pub fn summary(changes: &[Mend]) -> Option<String> {
    (!changes.is_empty()).then(|| format!("Made {}", count(changes.len(), "repair")))
}

impl RepairOutcome {
    /// Lists the changes ahead of the preview and the question.
    pub fn announce(&self, context: &Context, target: &Target, flags: &WriteFlags, report: &mut Report) -> Result<()> {
        report.exit = if self.ready { Exit::Done } else { Exit::CheckFailed };
        report.results.extend(summary(&self.changes));
        report.repair = context.ui.json.then(|| self.clone());
        show(context, target, flags.dry_run || flags.yes, |out, palette| {
            for Mend { code, action, reason, .. } in &self.changes {
                writeln!(out, "{} {}", palette.paint(Tone::Good, &format!("repair[{code}]:")), safe(action))?;
                writeln!(out, "  because {}", safe(reason))?;
            }
            Ok(())
        })
    }

    /// Lists what is left. Warnings that are not repair's business are only counted.
    pub fn conclude(&self, context: &Context, target: &Target, is_dry_run: bool) -> Result<()> {
        let scope = context.scope(target);
        let ours = scope.command("state repair");
        let (shown, others): (Vec<_>, Vec<_>) =
            self.left.iter().partition(|left| left.blocks_update || left.finding.fix == ours);
        show(context, target, true, |out, palette| {
            for left in &shown {
                writeln!(out)?;
                explain(out, palette, left)?;
                for choice in &left.choices {
                    describe(out, palette, choice)?;
                    writeln!(out, "      {}", palette.paint(Tone::Accent, &choice.command))?;
                }
            }
            let errors = shown.iter().filter(|left| left.finding.is_error()).count();
            let (gap, verb) = (if shown.is_empty() { "" } else { "\n" }, if is_dry_run { "would be" } else { "is" });
            let blocking = count(shown.iter().filter(|left| left.blocks_update).count(), "finding");
            let state = match (self.valid, self.ready) {
                (false, _) => format!("not valid: {} left", count(errors, "error")),
                (true, false) => format!("not ready for an update: {blocking} left"),
                (true, true) => "valid".to_owned(),
            };
            writeln!(out, "{gap}{} {verb} {state}.", safe(&target.to_string()))
        })?;
        if !others.is_empty() {
            context.ui.hint(format_args!(
                "`{}` shows {}",
                scope.command("state verify"),
                count(others.len(), "warning")
            ));
        }
        Ok(())
    }
}

/// With `--json` the outcome says it all, and a filter's standard output is the state.
fn show(
    context: &Context,
    target: &Target,
    is_result: bool,
    render: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>,
) -> Result<()> {
    let is_filter = matches!(target, Target::Stream(_));
    match is_result && !is_filter {
        true if context.ui.json => {}
        true => context.ui.print(render)?,
        false => context.ui.eprint(render),
    }
    Ok(())
}

/// The finding, and what is known about it.
pub fn explain(out: &mut dyn Write, palette: Palette, left: &Unresolved) -> io::Result<()> {
    headline(out, palette, &left.finding)?;
    left.evidence.iter().try_for_each(|line| writeln!(out, "  {}", safe(line)))
}

pub fn describe(out: &mut dyn Write, palette: Palette, choice: &Choice) -> io::Result<()> {
    writeln!(out, "  - {}", safe(&choice.label))?;
    choice.details.iter().try_for_each(|detail| writeln!(out, "        {}", palette.paint(Tone::Faint, detail)))
}
