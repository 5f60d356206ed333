//! The files in a backend that hold a stack's earlier states.

use std::cmp::Reverse;
use std::sync::Arc;

use super::journal::{Archive, Format1, Shelf};
use super::{FileRef, Journal, Record, Target, TransactionError};
use crate::base::names::StackId;
use crate::state::Compression;
use crate::storage::{Depth, LocalStorage, ObjectKey, StorageError};
use crate::store::Stack;

/// Who made a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keeper {
    /// A journal of format 1, a damaged file that a repair set aside, and the `.bak`, which either tool may have written.
    Suture,
    /// History, backups and retained saves.
    Pulumi,
    /// A checkpoint in another compression. Writing it would make it the newest, and so the live one.
    Nobody,
}

pub(super) struct Copy {
    pub key: ObjectKey,
    pub keeper: Keeper,
}

/// Every copy that may hold a value of a target.
#[derive(Default)]
pub(super) struct Copies {
    /// Those of a loose file have keys in its folder.
    pub files: Vec<Copy>,
    pub shelves: Vec<Arc<Shelf>>,
    /// The journal's folders of related stacks that we may not read.
    pub denied: Vec<ObjectKey>,
}

pub(super) fn around(target: &Target) -> Result<Copies, TransactionError> {
    let mut copies = Copies::default();
    let stack = match target {
        Target::Stack(stack) => stack,
        Target::File(path) => {
            let (_, key) = LocalStorage::around(path)?;
            copies.files =
                [".bak", ".damaged"].map(|it| Copy { key: key.with_suffix(it), keeper: Keeper::Suture }).into();
            return Ok(copies);
        }
        Target::Stream(_) => return Ok(copies),
    };
    let (mut stacks, mut next) = (vec![stack.id().clone()], 0);
    // Resources bring their values from other stacks, and from the names that this one had before.
    while let Some(id) = stacks.get(next).cloned() {
        let (other, is_own) = (stack.backend().stack(id), next == 0);
        next += 1;
        let look = || {
            let shelf = Arc::new(Shelf::list(&other)?);
            let journal = Journal::on(&shelf, |_| true)?;
            Ok((shelf, of(&other, &journal)?, journal))
        };
        let (shelf, files, journal) = match look() {
            Err(TransactionError::Storage(StorageError::Refused { .. })) if !is_own => {
                copies.denied.push(other.journal_folder());
                continue;
            }
            found => found?,
        };
        for related in journal.entries.iter().flat_map(|entry| exchanged_with(&entry.record, other.id())) {
            if !stacks.contains(related) {
                stacks.push(related.clone());
            }
        }
        // Another stack's history is that stack's own affair.
        copies.files.extend(files.into_iter().filter(|copy| is_own || copy.keeper == Keeper::Suture));
        copies.shelves.push(shelf);
    }
    let mut superseded = stack.checkpoints()?;
    superseded.pop();
    copies.files.extend(superseded.into_iter().map(|file| Copy { key: file.key, keeper: Keeper::Nobody }));
    Ok(copies)
}

/// The stacks of the same backend that may have given resources to `stack` in this transaction, or got some.
fn exchanged_with<'a>(record: &'a Record, stack: &StackId) -> Vec<&'a StackId> {
    let Some(own) = record.stack_index(stack) else { return Vec::new() };
    // An upgrade renames many stacks that have nothing to do with each other.
    let is_renaming = record.stacks.iter().any(|it| it.moved_from.is_some());
    let is_related = |index: usize| {
        !is_renaming || record.stacks[own].moved_from == Some(index) || record.stacks[index].moved_from == Some(own)
    };
    let changed = record.files.iter().filter(|file| file.backend == record.home).filter_map(|file| file.stack);
    changed.filter(|index| is_related(*index)).map(|index| &record.stacks[index].id).collect()
}

/// A stack's own copies, other than those on its shelf. Each keeper's newest come first, and no checkpoint is read.
pub(super) fn of(stack: &Stack, journal: &Journal) -> Result<Vec<Copy>, TransactionError> {
    let plain = stack.checkpoint_key(Compression::None);
    let (mut suture, mut pulumi) = (Vec::new(), Vec::new());
    if let Some(folder) = plain.folder() {
        for file in stack.storage().list(&folder, Depth::Children)? {
            match keeper_beside(&plain, &file.key) {
                Some(Keeper::Suture) => suture.push(file.key),
                Some(_) => pulumi.push(file),
                None => {}
            }
        }
    }
    let archive = Format1::of(stack.backend());
    for record in journal.entries.iter().map(|entry| &entry.record).filter(|record| record.format == 1) {
        let own = record.stack_index(stack.id());
        for (index, file) in record.files.iter().enumerate() {
            let is_beside = matches!(&file.file, FileRef::Key(key) if key.as_str().starts_with(plain.as_str()));
            if file.backend == record.home && (file.stack == own || is_beside) {
                // Only an abandoned transaction leaves new content behind.
                suture.extend(
                    archive.whole(&record.id, index).into_iter().chain([archive.staged_key(&record.id, index)]),
                );
            }
        }
    }
    for folder in [stack.history_folder(), stack.backups_folder()] {
        pulumi.extend(stack.storage().list(&folder, Depth::Children)?);
    }
    pulumi.retain(|file| !file.key.name().ends_with(".attrs"));
    pulumi.sort_by_key(|file| Reverse(file.modified));
    let suture = suture.into_iter().map(|key| Copy { key, keeper: Keeper::Suture });
    Ok(suture.chain(pulumi.into_iter().map(|file| Copy { key: file.key, keeper: Keeper::Pulumi })).collect())
}

/// Whose `file` is, if it is a copy of the checkpoint whose uncompressed name is `plain`.
fn keeper_beside(plain: &ObjectKey, file: &ObjectKey) -> Option<Keeper> {
    let rest = file.name().strip_prefix(plain.name())?;
    let ending =
        Compression::ALL.iter().filter_map(|variant| rest.strip_prefix(variant.suffix())).min_by_key(|it| it.len());
    match ending?.strip_prefix('.')?.split('.').collect::<Vec<_>>()[..] {
        ["bak"] | [_, "damaged"] => Some(Keeper::Suture),
        [time] if time.parse::<u64>().is_ok() => Some(Keeper::Pulumi),
        _ => None,
    }
}
