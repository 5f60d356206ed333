//! What a record of the journal says of a stack.

use crate::store::Stack;
use crate::transaction::Record;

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
