//! What a transaction, its recovery and its undoing share: a record's files, publishing them, and closing the record.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::journal::{Archive, CopyOf, Format1, Reading, Shelf, Side, Status};
use super::locks::Locks;
use super::{FileChange, FileRef, Options, Record, TransactionError};
use crate::storage::{Content, LocalStorage, Object, ObjectKey, Precondition, Storage, StorageError, paths, together};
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

/// A record with the backends and stacks that its indexes mean.
pub(crate) struct Opened {
    pub record: Record,
    pub backends: Vec<Backend>,
    pub stacks: Vec<Stack>,
    /// Each holds a copy of the record. There is one for each stack, or in format 1 for each backend.
    pub archives: Vec<Arc<dyn Archive>>,
}

impl Opened {
    /// The shelves that are not among `listed` are listed now.
    pub fn new(record: Record, backends: Vec<Backend>, listed: &[Arc<Shelf>]) -> Result<Self, StorageError> {
        let stacks = record.open_stacks(&backends);
        let shelf = |stack: &Stack| match listed.iter().find(|shelf| shelf.stack() == stack) {
            Some(shelf) => Ok(shelf.clone() as Arc<dyn Archive>),
            None => Shelf::list(stack).map(|shelf| Arc::new(shelf) as _),
        };
        let archives = match record.format {
            1 => backends.iter().map(|backend| Arc::new(Format1::of(backend)) as _).collect(),
            _ => together(Backend::any_is_remote(&backends), &stacks, shelf)?,
        };
        Ok(Self { record, backends, stacks, archives })
    }

    /// Makes the record whole, if it was read from a copy that leaves the moves out.
    pub fn read_moves(&mut self) -> Result<(), TransactionError> {
        if std::mem::take(&mut self.record.moves_in_first) {
            self.record.moves = self.archives[0].record(&self.record.id, self.record.format)?.moves;
        }
        Ok(())
    }

    pub(super) fn is_remote(&self) -> bool {
        Backend::any_is_remote(&self.backends)
    }

    /// Where the old and the new content of the record's file `index` are kept.
    pub(super) fn archive_of(&self, index: usize) -> &dyn Archive {
        let file = &self.record.files[index];
        &*self.archives[if self.record.format == 1 { file.backend } else { file.kept_by() }]
    }

    pub(super) fn staged_key(&self, index: usize) -> ObjectKey {
        self.archive_of(index).staged_key(&self.record.id, index)
    }

    /// What the record's file `index` held before, unless it did not exist.
    pub fn before(&self, index: usize, how: Reading<'_>) -> Result<Option<Bytes>, TransactionError> {
        let copy = CopyOf::new(&self.record, index, Side::Before);
        copy.map(|copy| self.archive_of(index).read(&copy, how)).transpose()
    }

    /// The stack whose live checkpoint `file` is, if it is one.
    pub fn stack_of(&self, file: &FileChange) -> Option<&Stack> {
        self.stacks.get(file.stack?)
    }

    /// `content` is absent for a file that is deleted. `copy` is where it is staged, if it is.
    pub(super) fn publish(
        &self,
        index: usize,
        (content, copy): (Option<&Content>, &ObjectKey),
        when: &Precondition,
        locks: &Locks,
    ) -> Result<(), TransactionError> {
        let file = &self.record.files[index];
        let backend = &self.backends[file.backend];
        if let (Some(content), Some(target), Some(path)) = (content, &file.link, path_of(backend, &file.file))
            && paths::link_if_same(&path, target.as_ref(), content)?
        {
            return Ok(());
        }
        match (&file.file, content) {
            (FileRef::Key(key), Some(content)) => {
                let staged = Staged { key, content, copy };
                match self.stack_of(file) {
                    Some(stack) => locks.lease(stack)?.publish(&staged, when)?,
                    None => backend.store().publish_other(&staged, when)?,
                }
            }
            (FileRef::Key(key), None) => match self.stack_of(file) {
                Some(stack) => locks.lease(stack)?.remove(key)?,
                None => backend.store().remove_other(key)?,
            },
            (FileRef::Settings(path), Some(content)) => {
                let (folder, key) = LocalStorage::around(path)?;
                folder.put_like(&key, content, when, self.other_name(file).unwrap_or(path))?;
            }
            (FileRef::Settings(path), None) => paths::remove(path)?,
        }
        Ok(())
    }

    /// The other name of a settings file that is renamed. The one that goes is deleted last, so it is still there.
    fn other_name(&self, file: &FileChange) -> Option<&Path> {
        let is_pair = |old: &FileChange, new: &FileChange| old.after.is_none() && new.before.is_none();
        self.record.files.iter().find_map(|other| match &other.file {
            FileRef::Settings(path) if is_pair(other, file) || is_pair(file, other) => Some(&**path),
            _ => None,
        })
    }

    /// After the last file is published, moves files and tells the stores that keep a history of their own.
    pub(super) fn follow_up(&self, options: &Options) -> Result<(), StorageError> {
        self.move_files(options)?;
        let Record { files, time, id, .. } = &self.record;
        let mut written = files.iter().filter(|file| file.after.is_some()).filter_map(|file| self.stack_of(file));
        written.try_for_each(|stack| stack.backend().store().note_write(stack, *time, id.as_str()))
    }

    /// After [`Opened::follow_up`], marks the copies of the record in `open` as done. `wholes` has each
    /// file's kept copy, for its `.bak`. That changes only now, so that a dropped transaction leaves no trace.
    pub(super) fn finish(&self, wholes: &[Option<ObjectKey>], open: &[Arc<dyn Archive>]) -> Result<(), StorageError> {
        let (id, mut copies) = (&self.record.id, Vec::new());
        for (file, whole) in self.record.files.iter().zip(wholes).filter(|(file, _)| file.keeps_bak) {
            if let (FileRef::Key(key), Some(whole)) = (&file.file, whole) {
                copies.push((self.backends[file.backend].storage(), whole.clone(), key.with_suffix(".bak")));
            }
        }
        copies.extend(open.iter().map(|it| (it.storage(), it.active_key(id), it.closed_key(id, Status::Done))));
        together(self.is_remote(), copies, |(storage, from, to)| storage.copy(&from, &to)).map(drop)
    }

    /// After [`Opened::finish`], removes what only recovery needed.
    pub(super) fn tidy(&self, staged: impl Iterator<Item = usize>) -> Result<(), StorageError> {
        let staged = staged.map(|index| (self.archive_of(index).storage(), self.staged_key(index)));
        let active = self.archives.iter().map(|archive| (archive.storage(), archive.active_key(&self.record.id)));
        together(self.is_remote(), staged.chain(active), |(storage, key)| storage.delete(&key)).map(drop)
    }

    /// Removes every trace of a transaction of which nothing is published. `open` may have a copy of its record.
    pub(super) fn discard(&self, open: &[Arc<dyn Archive>]) -> Result<(), StorageError> {
        let id = &self.record.id;
        together(self.is_remote(), open, |archive| archive.storage().delete(&archive.active_key(id)))?;
        // Files that cannot be removed now have no record, so a later commit prunes them.
        let _ = together(self.is_remote(), &self.archives, |archive| archive.remove_files(id));
        Ok(())
    }
}
