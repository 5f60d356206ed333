//! Taking a transaction back.

use foldhash::HashSet;

use super::transactions::summary;
use super::{HistoryError, Overwritten};
use crate::Digest;
use crate::base::names::StackId;
use crate::store::{Backend, Layout, Stack};
use crate::transaction::journal::Reading;
use crate::transaction::{FileChange, FileRef, Journal, Opened, OtherFile, Record, RecordId, Target, Transaction};

/// The last transaction on a stack that has not been taken back.
pub(crate) struct Undo(Opened);

impl Undo {
    /// An undo is never itself the next: repeating it walks further back.
    ///
    /// If that transaction had other stacks too, `transaction` begins again with all of them.
    pub fn next(transaction: &mut Transaction, stack: &Stack) -> Result<Self, HistoryError> {
        loop {
            let (shelf, live) =
                (transaction.shelf(stack)?, transaction.loaded(&Target::Stack(stack.clone()))?.digest());
            // Records of format 1 are mixed with those of other stacks, and so searched only if the chain leads there.
            let is_live = |last: &Record| last.checkpoint_of(stack.id()).is_some_and(|(_, file)| file.after == live);
            let record = match last_record(&shelf.journal(|_| true)?, stack).filter(is_live) {
                Some(record) => Some(record),
                None => last_record(&Journal::on(&shelf, |_| true)?, stack),
            };
            let record = record.ok_or_else(|| HistoryError::NothingToUndo(stack.id().clone()))?;
            let open = Backend::each_of(transaction.targets().filter_map(Target::stack));
            let backends = record.open_backends(stack.backend(), &open, transaction.environment())?;
            // Another transaction may become the last while we wait for the wider locks.
            if !transaction.widen(&record.open_stacks(&backends))? {
                let mut opened = Opened::new(record, backends, &transaction.shelves)?;
                opened.read_moves()?;
                return Ok(Self(opened));
            }
        }
    }

    pub fn record(&self) -> &Record {
        &self.0.record
    }

    /// Gives every file the bytes that it had before, provided that all still are as the transaction left them.
    pub fn apply(&self, transaction: &mut Transaction) -> Result<(), HistoryError> {
        let Opened { record, backends, stacks, .. } = &self.0;
        let (keyring, limit) = (transaction.keyring().clone(), transaction.limits().max_size);
        for (index, file) in record.files.iter().enumerate() {
            let how = Reading { keys: Some((&keyring, &stacks[file.kept_by()])), ..Reading::within(limit) };
            if let Some(stack) = self.0.stack_of(file) {
                let target = Target::Stack(stack.clone());
                let loaded = transaction.loaded(&target)?;
                if loaded.digest() != file.after {
                    return Err(self.overwritten(stack, file)?);
                }
                match self.0.before(index, Reading { at_hand: file.after.zip(loaded.bytes()), ..how })? {
                    Some(bytes) => transaction.restore(&target, bytes)?,
                    None => transaction.remove(stack)?,
                }
            } else if let Some(other) = self.other_file(file)? {
                if transaction.read_file(&other)?.as_deref().map(Digest::of) != file.after {
                    return Err(HistoryError::FileChanged { file: file.file.clone(), summary: summary(record) });
                }
                transaction.write_file(&other, self.0.before(index, how)?)?;
            }
        }
        for (stack, origin) in record.stacks.iter().zip(stacks).filter_map(|(it, to)| Some((to, it.moved_from?))) {
            transaction.mark_moved(stack, &stacks[origin])?;
        }
        for (index, backend) in backends.iter().enumerate() {
            let moves = record.moves.iter().filter(|file| file.backend == index);
            transaction.move_files(backend, moves.map(|file| (file.to.clone(), file.from.clone())).collect())?;
        }
        transaction.set_undoes(record.clone());
        transaction.describe(format!("undo of {}", summary(record)));
        transaction.tolerate_new_errors();
        Ok(())
    }

    /// A file that is no live checkpoint, unless it must stay as it is.
    fn other_file(&self, file: &FileChange) -> Result<Option<OtherFile>, HistoryError> {
        let backend = &self.0.backends[file.backend];
        Ok(match &file.file {
            FileRef::Settings(path) => Some(OtherFile::Settings(path.clone())),
            // A checkpoint in another compression that Pulumi passed over would come back as the newest.
            FileRef::Key(key) if file.after.is_none() && StackId::of_checkpoint(key).is_some() => None,
            FileRef::Key(key) if *key == Backend::marker_key() && self.others_need_marker(backend)? => None,
            FileRef::Key(key) => Some(OtherFile::Stored(backend.clone(), key.clone())),
        })
    }

    /// Whether stacks that are not the transaction's have the project layout. They and legacy ones cannot both be seen.
    fn others_need_marker(&self, backend: &Backend) -> Result<bool, HistoryError> {
        match backend.stacks_in(Layout::Project)?.into_iter().find(|stack| !self.0.stacks.contains(stack)) {
            Some(other) if self.0.stacks.iter().any(|stack| stack.id().project.is_none()) => {
                Err(HistoryError::LayoutInUse(other.id().clone()))
            }
            other => Ok(other.is_some()),
        }
    }

    fn overwritten(&self, stack: &Stack, file: &FileChange) -> Result<HistoryError, HistoryError> {
        let (journal, id) = (Journal::of(stack)?, &self.record().id);
        let is_later = |last: &Record| journal.done().take_while(|it| it.id != *id).any(|it| it.id == last.id);
        let later = last_record(&journal, stack).filter(is_later);
        Ok(HistoryError::Overwritten(Box::new(Overwritten {
            stack: stack.clone(),
            transaction: id.clone(),
            summary: summary(self.record()),
            expected: file.after,
            later: later.as_ref().map(summary),
        })))
    }
}

/// A record that cannot be read is passed over safely: if it changed the stack, no earlier one matches.
fn last_record(journal: &Journal, stack: &Stack) -> Option<Record> {
    let undone: HashSet<&RecordId> = journal.done().filter_map(|record| record.undoes.as_ref()).collect();
    let only_locked = |record: &Record| {
        let own = record.stack_index(stack.id());
        let has_file = record.files.iter().any(|file| file.stack.or(file.keeper) == own);
        !has_file && record.files.iter().any(|file| file.stack.is_some())
    };
    journal
        .done()
        .find(|record| record.undoes.is_none() && !undone.contains(&record.id) && !only_locked(record))
        .cloned()
}
