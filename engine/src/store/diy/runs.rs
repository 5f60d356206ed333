//! The two files that each of Pulumi's runs leaves in a stack's history folder.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::state::Compression;
use crate::storage::{Depth, ObjectKey, StorageError};
use crate::store::{Run, RunRecord, RunState, Stack};

/// Newest first.
pub(super) fn list(stack: &Stack) -> Result<Vec<Run>, StorageError> {
    let files = stack.storage().list(&stack.history_folder(), Depth::Children)?;
    let mut runs: BTreeMap<&str, Run> = BTreeMap::new();
    for key in files.iter().map(|file| &file.key) {
        if let Some(stem) = stem(key, ".history.json") {
            runs.entry(stem).or_default().record = Some(RunRecord::File(key.clone()));
        } else if let Some(stem) = stem(key, ".checkpoint.json")
            && let Some(time) = time_in(stem)
        {
            runs.entry(stem).or_default().state = Some(RunState { time, number: None, file: Some(key.clone()) });
        }
    }
    Ok(runs.into_values().rev().collect())
}

/// The file's name up to `ending`, which any compression's suffix may follow.
pub(crate) fn stem<'a>(key: &'a ObjectKey, ending: &str) -> Option<&'a str> {
    Compression::ALL.iter().find_map(|variant| key.name().strip_suffix(variant.suffix())?.strip_suffix(ending))
}

/// The time in nanoseconds that Pulumi ends a name with, after a `-` or a `.`.
pub(crate) fn time_in(stem: &str) -> Option<Timestamp> {
    let nanoseconds: u64 = stem.rsplit_once(['-', '.'])?.1.parse().ok()?;
    Timestamp::from_nanosecond(nanoseconds.into()).ok()
}
