//! The journal's records of one stack.

use foldhash::HashSet;

use crate::store::Stack;
use crate::transaction::{Journal, Record, Status, TransactionError};

/// The records that locked `stack`, newest first, and why any others could not be read.
pub(super) fn records_of(
    stack: &Stack,
    status: Status,
) -> Result<(Vec<Record>, Vec<TransactionError>), TransactionError> {
    let journal = Journal::of(stack.backend());
    let (mut records, mut unreadable) = (Vec::new(), Vec::new());
    let ids = journal.ids(status)?;
    // One record speaks for all others over the same stacks, which spares a bucket most of the reads.
    let mut foreign = HashSet::default();
    for id in &ids {
        if foreign.contains(id.stacks_hash()) {
            continue;
        }
        match journal.record(status, id) {
            Ok(Some(record)) if record.stack_index(stack.id()).is_some() => records.push(record),
            Ok(Some(record)) if record.stacks.iter().all(|other| other.id != *stack.id()) => {
                foreign.insert(id.stacks_hash());
            }
            Ok(_) => {}
            Err(error @ TransactionError::Journal { .. }) => unreadable.push(error),
            Err(error) => return Err(error),
        }
    }
    // An id tells when its transaction began to wait for the lock, and `time` when it wrote.
    records.sort_by_key(|record| std::cmp::Reverse(record.time));
    Ok((records, unreadable))
}

/// The index in the record's files of the stack's checkpoint, if that changed.
pub(super) fn checkpoint_index(record: &Record, stack: &Stack) -> Option<usize> {
    let index = record.stack_index(stack.id())?;
    record.files.iter().position(|file| file.stack == Some(index))
}

/// What a transaction did, in a few words.
pub fn summary(record: &Record) -> String {
    match record.operations.as_slice() {
        [] => "a transaction".to_owned(),
        few @ ([_] | [_, _]) => few.join("; "),
        [first, rest @ ..] => format!("{first} and {} more operations", rest.len()),
    }
}
