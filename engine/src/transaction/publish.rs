//! What a transaction and its recovery share: publishing a record's files, and closing the record.

use std::path::{Path, PathBuf};

use super::locks::Locks;
use super::{FileChange, FileRef, Journal, Options, Record, Status, TransactionError};
use crate::storage::{Content, LocalStorage, Object, Precondition, Storage, StorageError, paths};
use crate::store::{Backend, Stack, Staged};

/// Reads a file that is no live checkpoint, and whose copies `backend` keeps.
pub(super) fn read_other(backend: &Backend, file: &FileRef) -> Result<Option<Object>, StorageError> {
    match file {
        FileRef::Key(key) => backend.store().read_other(key),
        FileRef::Settings(path) => LocalStorage::around(path).and_then(|(folder, key)| folder.get(&key)),
    }
}

/// Where a file is, if that is on this machine.
pub(super) fn path_of(backend: &Backend, file: &FileRef) -> Option<PathBuf> {
    match file {
        FileRef::Key(key) => backend.storage().path_of(key),
        FileRef::Settings(path) => Some(path.clone()),
    }
}

/// A record with the backends that its indexes mean.
pub(super) struct Opened {
    pub record: Record,
    pub backends: Vec<Backend>,
}

impl Opened {
    pub fn journal_of(&self, file: &FileChange) -> Journal<'_> {
        Journal::of(&self.backends[file.backend])
    }

    /// Each backend's journal with its copy of the record. The deciding one comes last: until it is written nothing is
    /// committed, and until it is closed nothing is finished.
    fn copies(&self) -> impl DoubleEndedIterator<Item = (Journal<'_>, Record)> {
        let copies = self.backends.iter().enumerate().rev();
        copies.map(|(home, backend)| (Journal::of(backend), Record { home, ..self.record.clone() }))
    }

    /// The commit point.
    pub fn write_record(&self) -> Result<(), StorageError> {
        self.copies().try_for_each(|(journal, record)| journal.open(&record))
    }

    /// The stack whose live checkpoint `file` is, if it is one.
    pub fn stack_of(&self, file: &FileChange) -> Option<Stack> {
        Some(self.backends[file.backend].stack(self.record.stacks[file.stack?].id.clone()))
    }

    /// `content` is absent for a file that is deleted.
    pub fn publish(
        &self,
        index: usize,
        content: Option<&Content>,
        when: &Precondition,
        locks: &Locks,
    ) -> Result<(), TransactionError> {
        let file = &self.record.files[index];
        let (backend, copy) = (&self.backends[file.backend], Journal::new_key(&self.record.id, index));
        if let (Some(content), Some(target), Some(path)) = (content, &file.link, path_of(backend, &file.file))
            && paths::link_if_same(&path, target.as_ref(), content)?
        {
            return Ok(backend.storage().delete(&copy)?);
        }
        match (&file.file, content) {
            (FileRef::Key(key), Some(content)) => {
                let staged = Staged { key, content, copy: &copy };
                match self.stack_of(file) {
                    Some(stack) => locks.lease(&stack)?.publish(&staged, when)?,
                    None => backend.store().publish_other(&staged, when)?,
                }
            }
            (FileRef::Key(key), None) => match self.stack_of(file) {
                Some(stack) => locks.lease(&stack)?.remove(key)?,
                None => backend.storage().delete(key)?,
            },
            (FileRef::Settings(path), Some(content)) => {
                let (folder, key) = LocalStorage::around(path)?;
                folder.put_like(&key, content, when, self.renamed_from(file).unwrap_or(path))?;
            }
            (FileRef::Settings(path), None) => paths::remove(path)?,
        }
        Ok(())
    }

    /// The settings file whose content a new file takes over. Deletions are published last, so it is still there.
    fn renamed_from(&self, new: &FileChange) -> Option<&Path> {
        self.record.files.iter().find_map(|old| match &old.file {
            FileRef::Settings(path) if old.after.is_none() && new.before.is_none() => Some(&**path),
            _ => None,
        })
    }

    /// After the last file is published. A `.bak` changes only now, so that a dropped transaction leaves no trace.
    pub fn finish(&self, options: &Options) -> Result<(), TransactionError> {
        self.move_files(options)?;
        for (index, file) in self.record.files.iter().enumerate() {
            let storage = self.backends[file.backend].storage();
            if let Some(stack) = self.stack_of(file).filter(|_| file.after.is_some()) {
                stack.backend().store().note_write(&stack, self.record.time, self.record.id.as_str())?;
            }
            match &file.file {
                FileRef::Key(key) if file.keeps_bak => {
                    storage.copy(&Journal::old_key(&self.record.id, index), &key.with_suffix(".bak"))?;
                }
                FileRef::Key(_) => {}
                FileRef::Settings(_) => storage.delete(&Journal::new_key(&self.record.id, index))?,
            }
        }
        self.close(Status::Done)
    }

    pub fn close(&self, status: Status) -> Result<(), TransactionError> {
        Ok(self.copies().try_for_each(|(journal, record)| journal.close(&record, status))?)
    }

    /// Removes every trace of a transaction that published nothing. The deciding record goes first.
    pub fn discard(&self) -> Result<(), StorageError> {
        self.copies().rev().try_for_each(|(journal, record)| journal.remove(Status::Active, &record.id))?;
        self.discard_files()
    }

    pub fn discard_files(&self) -> Result<(), StorageError> {
        self.copies().try_for_each(|(journal, record)| journal.remove_files(&record.id, ""))
    }
}
