//! Takes back the last transaction on a stack.

use super::TaskError;
use crate::history::{self, HistoryError, Undo};
use crate::store::{Backend, Stack};
use crate::transaction::{FileRef, Record, RecordId, Target, Transaction};

/// A transaction that was taken back.
#[derive(Debug)]
#[non_exhaustive]
pub struct Undone {
    /// Its record in the journal.
    pub record: Record,
}

/// Gives every file of the stack's last transaction the bytes that it had before. Repeating it goes further back.
///
/// The transaction must hold `stack` and have no edits, since it begins again if other stacks are involved. With
/// `expected`, any other record is refused. `announce` hears which record
/// it is before anything is compared, and so before a refusal to overwrite later work.
pub fn undo(
    transaction: &mut Transaction,
    stack: &Stack,
    expected: Option<&RecordId>,
    announce: impl FnOnce(&Record),
) -> Result<Undone, TaskError> {
    let next = Undo::next(transaction, stack);
    if let Err(HistoryError::NothingToUndo(_)) = next {
        Target::Stack(stack.clone()).check_exists()?;
    }
    let next = next?;
    let record = next.record().clone();
    if let Some(expected) = expected
        && *expected != record.id
    {
        let summary = history::summary(&record);
        return Err(TaskError::NotNext { expected: expected.clone(), next: record.id, summary });
    }
    announce(&record);
    next.apply(transaction)?;
    Ok(Undone { record })
}

impl Undone {
    /// The name that `stack` gets back, if the transaction had renamed it.
    pub fn former_name(&self, stack: &Stack) -> Option<Stack> {
        let record = &self.record;
        let before = &record.stacks[record.stacks[record.stack_index(stack.id())?].moved_from?];
        // An upgrade changes how a stack is stored, but not which is meant.
        if before.backend != record.home || before.id.project.is_some() != stack.id().project.is_some() {
            return None;
        }
        Some(stack.backend().stack(before.id.clone()))
    }

    /// Whether stacks go back to the legacy layout while the backend keeps the project layout. That happens with the
    /// later transactions of an upgrade, of which only the first writes the marker.
    pub fn leaves_project_layout(&self) -> bool {
        let Record { stacks, backends, files, .. } = &self.record;
        let has_layout = |is_legacy: bool| stacks.iter().any(|stack| stack.id.project.is_none() == is_legacy);
        let marker = FileRef::Key(Backend::marker_key());
        has_layout(true) && has_layout(false) && backends.len() <= 1 && files.iter().all(|file| file.file != marker)
    }
}
