//! What a record of the journal says of a stack.

use crate::transaction::Record;

/// What a transaction did, in a few words.
pub fn summary(record: &Record) -> String {
    match record.operations.as_slice() {
        [] => "a transaction".to_owned(),
        few @ ([_] | [_, _]) => few.join("; "),
        [first, rest @ ..] => format!("{first} and {} more operations", rest.len()),
    }
}
