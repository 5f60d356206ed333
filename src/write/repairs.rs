//! What a repair did, and what it leaves.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::count;
use suture_engine::repair::{Choice, Mend, Repaired, Unresolved};
use suture_engine::transaction::Target;
use suture_engine::verify::Fix;

use super::{Report, WriteFlags};
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::ui::findings::headline;
use crate::ui::hints::{Scope, findings};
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
    left: Vec<findings::Unresolved>,
}

impl RepairOutcome {
    fn new(repaired: &Repaired, scope: &Scope) -> Self {
        let mut changes = repaired.changes.clone();
        for change in &mut changes {
            change.caution = findings::caution(change);
        }
        let left = repaired.left.iter().map(|left| findings::Unresolved::new(left.clone(), scope)).collect();
        Self { valid: !repaired.has_errors(), ready: repaired.is_ready(), changes, left }
    }
}

/// Lists the changes ahead of the preview and the question.
pub fn announce(
    repaired: &Repaired,
    context: &Context,
    target: &Target,
    flags: &WriteFlags,
    report: &mut Report,
) -> Result<()> {
    report.repair = context.ui.json.then(|| RepairOutcome::new(repaired, &context.scope(target)));
    show(context, target, flags.dry_run || flags.yes, |out, palette| {
        for Mend { code, action, reason, .. } in &repaired.changes {
            writeln!(out, "{} {}", palette.paint(Tone::Good, &format!("repair[{code}]:")), safe(action))?;
            writeln!(out, "  because {}", safe(reason))?;
        }
        Ok(())
    })
}

/// Lists what is left. Warnings that are not repair's business are only counted.
pub fn conclude(repaired: &Repaired, context: &Context, target: &Target, is_dry_run: bool) -> Result<()> {
    let scope = context.scope(target);
    let (shown, others): (Vec<_>, Vec<_>) =
        repaired.left.iter().partition(|left| left.blocks_update || matches!(left.finding.fix, Fix::Repair));
    show(context, target, true, |out, palette| {
        for left in &shown {
            writeln!(out)?;
            explain(out, palette, left)?;
            for choice in &left.choices {
                describe(out, palette, choice)?;
                writeln!(out, "      {}", palette.paint(Tone::Accent, &scope.action(&choice.action)))?;
            }
        }
        let errors = shown.iter().filter(|left| left.finding.is_error()).count();
        let gap = if shown.is_empty() { "" } else { "\n" };
        let (is, is_not) = if is_dry_run { ("would be", "would not be") } else { ("is", "is not") };
        let blocking = count(shown.iter().filter(|left| left.blocks_update).count(), "finding");
        let state = match (!repaired.has_errors(), repaired.is_ready()) {
            (false, _) => format!("{is_not} valid: {} left", count(errors, "error")),
            (true, false) => format!("{is_not} ready for an update: {blocking} left"),
            (true, true) => format!("{is} valid"),
        };
        writeln!(out, "{gap}{} {state}.", safe(&target.to_string()))
    })?;
    if !others.is_empty() {
        context.ui.hint(format_args!("`{}` shows {}", scope.command("state verify"), count(others.len(), "warning")));
    }
    Ok(())
}

/// With `--json` the outcome says it all, and a filter's standard output is the state.
fn show(
    context: &Context,
    target: &Target,
    is_result: bool,
    render: impl Fn(&mut dyn Write, Palette) -> io::Result<()>,
) -> Result<()> {
    let is_filter = matches!(target, Target::Stream(_));
    match is_result && !is_filter {
        true if context.ui.json => {}
        true => context.ui.print(render)?,
        false => context.ui.eprint_and_comment(render),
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
