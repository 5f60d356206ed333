//! The files in a backend that hold a stack's earlier states.

use std::cmp::Reverse;

use super::{FileRef, Journal, Record, Status, Target, TransactionError};
use crate::base::names::StackId;
use crate::state::Compression;
use crate::storage::{Depth, LocalStorage, ObjectKey};
use crate::store::Stack;

/// Who made a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keeper {
    /// The journal, a damaged file that a repair set aside, and the `.bak`, which either tool may have written.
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

/// Every copy that may hold a value of `target`. Those of a loose file have keys in its folder.
pub(super) fn around(target: &Target) -> Result<Vec<Copy>, TransactionError> {
    let stack = match target {
        Target::Stack(stack) => stack,
        Target::File(path) => {
            let (_, key) = LocalStorage::around(path)?;
            return Ok([".bak", ".damaged"].map(|it| Copy { key: key.with_suffix(it), keeper: Keeper::Suture }).into());
        }
        Target::Stream(_) => return Ok(Vec::new()),
    };
    let (mut copies, mut stacks, mut next) = (Vec::new(), vec![stack.id().clone()], 0);
    // Resources bring their values from other stacks, and from the names that this one had before.
    while let Some(id) = stacks.get(next).cloned() {
        let other = stack.backend().stack(id);
        let records = records_of(&other)?;
        for related in records.iter().flat_map(|record| exchanged_with(record, other.id())) {
            if !stacks.contains(related) {
                stacks.push(related.clone());
            }
        }
        let found = listed(&other, &records)?.into_iter();
        // Another stack's history is that stack's own affair.
        copies.extend(found.filter(|copy| next == 0 || copy.keeper == Keeper::Suture));
        next += 1;
    }
    let mut superseded = stack.checkpoints()?;
    superseded.pop();
    copies.extend(superseded.into_iter().map(|file| Copy { key: file.key, keeper: Keeper::Nobody }));
    Ok(copies)
}

/// A stack's own copies. Each keeper's newest come first, and no checkpoint is read.
pub(super) fn of(stack: &Stack) -> Result<Vec<Copy>, TransactionError> {
    listed(stack, &records_of(stack)?)
}

fn records_of(stack: &Stack) -> Result<Vec<Record>, TransactionError> {
    let journal = Journal::of(stack.backend());
    let (done, _) = journal.records_of(stack.id(), Status::Done)?;
    let (abandoned, _) = journal.records_of(stack.id(), Status::Abandoned)?;
    Ok([done, abandoned].concat())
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

fn listed(stack: &Stack, records: &[Record]) -> Result<Vec<Copy>, TransactionError> {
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
    for record in records {
        let own = record.stack_index(stack.id());
        for (index, file) in record.files.iter().enumerate() {
            let is_beside = matches!(&file.file, FileRef::Key(key) if key.as_str().starts_with(plain.as_str()));
            if file.backend == record.home && (file.stack == own || is_beside) {
                // Only an abandoned transaction leaves new content behind.
                suture.extend([Journal::old_key(&record.id, index), Journal::new_key(&record.id, index)]);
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
