//! Shows a change before it is written.

use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::apply::Verified;

use crate::context::Context;
use crate::failure::Result;
use crate::ui::{Palette, Tone};

/// What a write does to one stack or file.
#[derive(Serialize, JsonSchema)]
pub struct StateChange {
    pub target: String,
    /// The number of resources before and after.
    pub resources: [usize; 2],
}

pub fn changes(verified: &Verified<'_>) -> Vec<StateChange> {
    let sizes = |change: &suture_engine::apply::Change<'_>| {
        [change.before, change.after].map(|side| side.map_or(0, |side| side.len()))
    };
    verified
        .changes()
        .map(|change| StateChange { target: change.target.to_string(), resources: sizes(&change) })
        .collect()
}

/// The preview is the result of a dry run, and otherwise goes with the question.
pub fn show(context: &Context, verified: &Verified<'_>, is_result: bool) -> Result<()> {
    let render = |out: &mut dyn Write, palette: Palette| -> io::Result<()> {
        for StateChange { target, resources: [before, after] } in changes(verified) {
            writeln!(out, "{}: {before} -> {after} resources", palette.paint(Tone::Strong, &target))?;
        }
        verified
            .other_changes()
            .try_for_each(|(file, _)| writeln!(out, "{}", palette.paint(Tone::Strong, &file.to_string())))
    };
    if is_result && !context.ui.json {
        return context.ui.print(render);
    }
    context.ui.eprint(render);
    Ok(())
}
