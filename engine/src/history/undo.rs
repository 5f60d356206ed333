//! Taking a transaction back.

use foldhash::HashSet;

use super::transactions::{checkpoint_index, summary};
use super::{HistoryError, Overwritten};
use crate::base::names::StackId;
use crate::keys::KeyRequest;
use crate::store::{Backend, Layout, Stack};
use crate::transaction::{FileChange, FileRef, Journal, OtherFile, Record, RecordId, Status, Target, Transaction};
use crate::{Digest, Environment};

/// The last transaction on a stack that has not been taken back.
///
/// Lock [`Undo::targets`] first, and only then ask for [`Undo::next`]: until then another may become the last.
#[derive(Debug)]
pub struct Undo {
    record: Record,
    backends: Vec<Backend>,
    /// In step with the record's.
    stacks: Vec<Stack>,
}

impl Undo {
    /// What to lock. That includes the stacks of an unfinished transaction, which locking will finish.
    pub fn targets(stack: &Stack, environment: &Environment) -> Result<Vec<Target>, HistoryError> {
        let mut stacks = vec![stack.clone()];
        let (unfinished, _) = Journal::of(stack.backend()).records_of(stack.id(), Status::Active)?;
        for record in unfinished.into_iter().chain(last_record(stack)?) {
            stacks.extend(Self::open(record, stack, environment)?.stacks);
        }
        Ok(stacks.into_iter().map(Target::Stack).collect())
    }

    /// An undo is never itself the next: repeating it walks further back.
    pub fn next(stack: &Stack, environment: &Environment) -> Result<Self, HistoryError> {
        let record = last_record(stack)?.ok_or_else(|| HistoryError::NothingToUndo(stack.id().clone()))?;
        Self::open(record, stack, environment)
    }

    fn open(record: Record, stack: &Stack, environment: &Environment) -> Result<Self, HistoryError> {
        let backends = record.open_backends(stack.backend(), &[], environment)?;
        Ok(Self { stacks: record.open_stacks(&backends), record, backends })
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    /// Gives every file the bytes that it had before, provided that all still are as the transaction left them.
    pub(crate) fn apply(&self, transaction: &mut Transaction) -> Result<(), HistoryError> {
        let keyring = transaction.keyring().clone();
        for (index, file) in self.record.files.iter().enumerate() {
            let kept = |digest| {
                let request = |provider| match file.stack {
                    Some(index) => self.stacks[index].key_request(provider),
                    None => KeyRequest::new(provider, file.file.to_string()),
                };
                let copy = Journal::old_key(&self.record.id, index);
                Journal::of(&self.backends[file.backend]).original(&copy, digest, &keyring, request)
            };
            if let Some(stack) = file.stack.map(|index| &self.stacks[index]) {
                let target = Target::Stack(stack.clone());
                let loaded = transaction.loaded(&target).map_err(|_| HistoryError::Overtaken(stack.id().clone()))?;
                if loaded.digest() != file.after {
                    return Err(self.overwritten(stack, file)?);
                }
                match file.before {
                    Some(digest) => transaction.restore(&target, kept(digest)?)?,
                    None => transaction.remove(stack)?,
                }
            } else if let Some(other) = self.other_file(file)? {
                if transaction.read_file(&other)?.as_deref().map(Digest::of) != file.after {
                    return Err(HistoryError::FileChanged { file: file.file.clone(), summary: summary(&self.record) });
                }
                transaction.write_file(&other, file.before.map(kept).transpose()?)?;
            }
        }
        let moved =
            self.record.stacks.iter().zip(&self.stacks).filter_map(|(recorded, to)| Some((to, recorded.moved_from?)));
        for (stack, origin) in moved {
            transaction.mark_moved(stack, &self.stacks[origin])?;
        }
        for (index, backend) in self.backends.iter().enumerate() {
            let moves = self.record.moves.iter().filter(|file| file.backend == index);
            transaction.move_files(backend, moves.map(|file| (file.to.clone(), file.from.clone())).collect())?;
        }
        transaction.set_undoes(self.record.id.clone());
        transaction.describe(format!("undo of {}", summary(&self.record)));
        transaction.tolerate_new_errors();
        Ok(())
    }

    /// A file that is no live checkpoint, unless it must stay as it is.
    fn other_file(&self, file: &FileChange) -> Result<Option<OtherFile>, HistoryError> {
        let backend = &self.backends[file.backend];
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
        match backend.stacks_in(Layout::Project)?.into_iter().find(|stack| !self.stacks.contains(stack)) {
            Some(other) if self.stacks.iter().any(|stack| stack.id().project.is_none()) => {
                Err(HistoryError::LayoutInUse(other.id().clone()))
            }
            other => Ok(other.is_some()),
        }
    }

    fn overwritten(&self, stack: &Stack, file: &FileChange) -> Result<HistoryError, HistoryError> {
        let later = last_record(stack)?.filter(|last| last.time > self.record.time);
        Ok(HistoryError::Overwritten(Box::new(Overwritten {
            stack: stack.clone(),
            transaction: self.record.id.clone(),
            summary: summary(&self.record),
            expected: file.after,
            later: later.as_ref().map(summary),
        })))
    }
}

fn last_record(stack: &Stack) -> Result<Option<Record>, HistoryError> {
    // A record that cannot be read is passed over safely: if it changed the stack, no earlier one matches.
    let (records, _) = Journal::of(stack.backend()).records_of(stack.id(), Status::Done)?;
    let undone: HashSet<RecordId> = records.iter().filter_map(|record| record.undoes.clone()).collect();
    let only_locked = |record: &Record| {
        checkpoint_index(record, stack).is_none() && record.files.iter().any(|file| file.stack.is_some())
    };
    Ok(records
        .into_iter()
        .find(|record| record.undoes.is_none() && !undone.contains(&record.id) && !only_locked(record)))
}
