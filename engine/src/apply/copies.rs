//! The files in a backend that hold a stack's earlier states.

use std::cmp::Reverse;

use super::{ApplyError, Journal, Status};
use crate::backend::{Depth, Key, Stack};
use crate::checkpoint::Compression;

/// Who made a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keeper {
    /// The journal, a damaged file that a repair set aside, and the `.bak`, which either tool may have written.
    Suture,
    /// History, backups and retained saves.
    Pulumi,
}

pub(super) struct Copy {
    pub key: Key,
    pub keeper: Keeper,
}

/// Each keeper's newest come first. No checkpoint is read.
pub(super) fn of(stack: &Stack) -> Result<Vec<Copy>, ApplyError> {
    let mut copies = Vec::new();
    let journal = Journal::of(stack.backend());
    for status in [Status::Done, Status::Abandoned] {
        for record in journal.records_of(stack.id(), status)? {
            let own = record.stack_index(stack.id());
            for (index, _) in record.files.iter().enumerate().filter(|(_, file)| file.stack == own) {
                copies.push(Copy { key: Journal::old_key(&record.id, index), keeper: Keeper::Suture });
            }
        }
    }
    let plain = stack.checkpoint_key(Compression::None);
    let mut files = Vec::new();
    for folder in [plain.folder(), Some(stack.history_folder()), Some(stack.backups_folder())].into_iter().flatten() {
        let is_shared = Some(&folder) == plain.folder().as_ref();
        for file in stack.storage().list(&folder, Depth::Children)? {
            let keeper = if is_shared { keeper_beside(&plain, &file.key) } else { Some(Keeper::Pulumi) };
            if !file.key.name().ends_with(".attrs") {
                files.extend(keeper.map(|keeper| (file.modified, Copy { key: file.key, keeper })));
            }
        }
    }
    files.sort_by_key(|(modified, _)| Reverse(*modified));
    let (beside, others): (Vec<_>, Vec<_>) =
        files.into_iter().map(|(_, copy)| copy).partition(|copy| copy.keeper == Keeper::Suture);
    Ok(beside.into_iter().chain(copies).chain(others).collect())
}

/// Whose `file` is, if it is a copy of the checkpoint whose uncompressed name is `plain`.
fn keeper_beside(plain: &Key, file: &Key) -> Option<Keeper> {
    let rest = file.name().strip_prefix(plain.name())?;
    let ending =
        Compression::ALL.iter().filter_map(|variant| rest.strip_prefix(variant.suffix())).min_by_key(|it| it.len());
    match ending?.strip_prefix('.')?.split('.').collect::<Vec<_>>()[..] {
        ["bak"] | [_, "damaged"] => Some(Keeper::Suture),
        [time] if time.parse::<u64>().is_ok() => Some(Keeper::Pulumi),
        _ => None,
    }
}
