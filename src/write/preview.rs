//! Shows a change before it is written.

use std::io::{self, Write};

use suture_engine::base::text::count;
use suture_engine::keys::with_secrets_opened;
use suture_engine::transaction::{Change, Verified};

use super::WriteFlags;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::ui::diff::{self, Detail, Sides, StateChange};
use crate::ui::values::{MASK, Secrets};
use crate::ui::{Palette, Tone};

/// Beyond this many, a brief preview only counts the files that are not checkpoints.
const BRIEF_FILES: usize = 5;

pub fn changes(verified: &Verified<'_>, detail: Detail) -> Vec<StateChange> {
    let changes: Vec<Change<'_>> = verified.changes().collect();
    let keyring = verified.transaction().keyring();
    let opened: Vec<_> = changes
        .iter()
        .map(|it| with_secrets_opened([it.before?, it.after?], keyring, |_, key| it.target.key_request(key)))
        .collect();
    let sides = changes.iter().zip(&opened).map(|(change, opened)| match opened {
        Some([before, after]) => Sides { title: change.target.to_string(), before: Some(before), after: Some(after) },
        None => Sides { title: change.target.to_string(), before: change.before, after: change.after },
    });
    let mut states = diff::compare(&sides.collect::<Vec<_>>(), Secrets::Masked, detail);
    for ((state, change), opened) in states.iter_mut().zip(&changes).zip(&opened) {
        let existed = verified.transaction().loaded(change.target).is_ok_and(|loaded| loaded.exists());
        let will_exist = verified.transaction().exists(change.target).unwrap_or_default();
        let note = match (change.before, change.after) {
            _ if !will_exist => Some("the stack is removed"),
            (_, None) => Some("the checkpoint becomes one that cannot be read"),
            _ if !existed => Some("the checkpoint is created"),
            (None, _) => Some("a checkpoint that cannot be read is replaced"),
            _ if opened.is_some() && state.entries.is_empty() && state.followers == 0 => {
                Some("secrets get new ciphertext, and keep their values")
            }
            _ => state.is_empty().then_some("only the layout of the file, or its manifest, changes"),
        };
        state.note = note.map(str::to_owned);
        let properties = state.entries.iter_mut().flat_map(|entry| &mut entry.properties);
        for value in properties.flat_map(|change| [&mut change.before, &mut change.after]).flatten() {
            if verified.purges().iter().any(|purge| purge.is_in(&value.to_string())) {
                *value = MASK.into();
            }
        }
    }
    states
}

/// The preview is the result of a dry run, and otherwise goes with the question.
pub fn show(context: &Context, verified: &Verified<'_>, flags: &WriteFlags) -> Result<()> {
    if let Some((from, to)) = verified.transaction().delegated_rename()
        && let Some(custodian) = from.backend().custodian()
    {
        context.ui.status(format_args!("{custodian} will rename {from} to {to}. `state undo` cannot take that back."));
        return Ok(());
    }
    let is_result = flags.dry_run && !context.ui.json;
    let will_ask = !flags.dry_run && !flags.yes && (flags.asks_caller || context.ui.is_interactive());
    let (detail, most_files) = match (is_result, will_ask) {
        (true, _) => (Detail::Full, usize::MAX),
        (_, true) => (Detail::Asked, usize::MAX),
        _ => (Detail::Brief, BRIEF_FILES),
    };
    let render = |out: &mut dyn Write, palette: Palette| -> io::Result<()> {
        changes(verified, detail).iter().try_for_each(|state| state.write(out, palette))?;
        for file in verified.purges().iter().flat_map(|purge| &purge.sealed).take(most_files) {
            writeln!(out, "{}: sealed", palette.paint(Tone::Strong, &file.to_string()))?;
        }
        let mut files = verified.other_changes();
        for (file, content) in files.by_ref().take(most_files) {
            let fate = if content.is_some() { "written" } else { "removed" };
            writeln!(out, "{}: {fate}", palette.paint(Tone::Strong, &file.to_string()))?;
        }
        match files.count() {
            0 => Ok(()),
            unlisted => writeln!(out, "and {}", count(unlisted, "more file")),
        }
    };
    if is_result {
        return context.ui.print(render);
    }
    context.ui.eprint_and_comment(render);
    Ok(())
}
