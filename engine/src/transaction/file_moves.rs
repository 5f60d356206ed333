//! Files that change their names without being read, such as a history of thousands of checkpoints.
//!
//! They move after everything else is published. A move never replaces a file, so it can be repeated after a crash.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::publish::Opened;
use super::{Notice, Options, Transaction, TransactionError};
use crate::storage::{ObjectKey, StorageError, together};
use crate::store::Backend;

/// A move in a bucket is two round trips, so several run at once.
const WORKERS: usize = 8;
const MOVES_PER_WORKER: usize = 16;

/// A stored file that gets another name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileMove {
    /// An index into the record's `backends`, or 0.
    pub backend: usize,
    pub from: ObjectKey,
    pub to: ObjectKey,
}

/// A transaction's moves in one backend.
#[derive(Default)]
pub(super) struct Moves {
    /// Each file's stored name by its latest one, so that a file which is moved twice makes one move.
    origins: BTreeMap<ObjectKey, ObjectKey>,
    leaving: HashSet<ObjectKey>,
}

impl Moves {
    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    pub fn recorded(&self, backend: usize) -> impl Iterator<Item = FileMove> {
        self.origins.iter().map(move |(to, from)| FileMove { backend, from: from.clone(), to: to.clone() })
    }

    /// Returns whether the file will move.
    fn add(&mut self, from: ObjectKey, to: ObjectKey, stored: &HashSet<ObjectKey>) -> bool {
        let unmoved = Some(&from).filter(|from| stored.contains(*from) && !self.leaving.contains(*from));
        let Some(origin) = self.origins.get(&from).or(unmoved).cloned() else { return false };
        if origin != to && (stored.contains(&to) || self.origins.contains_key(&to)) {
            return false;
        }
        self.origins.remove(&from);
        if origin == to {
            self.leaving.remove(&origin);
        } else {
            self.leaving.insert(origin.clone());
            self.origins.insert(to, origin);
        }
        true
    }
}

/// What is stored in the folders of `keys`, for one listing of each.
fn neighbours<'a>(
    backend: &Backend,
    keys: impl Iterator<Item = &'a ObjectKey>,
) -> Result<HashSet<ObjectKey>, StorageError> {
    let mut found = HashSet::default();
    for folder in keys.filter_map(ObjectKey::folder).collect::<BTreeSet<_>>() {
        found.extend(backend.storage().keys(&folder)?);
    }
    Ok(found)
}

impl Transaction {
    /// Moves files, each from the first key to the second, and counts those that will move. One that is gone, or whose
    /// new name is taken, is left alone. No checkpoint may be among them, nor a file that the transaction writes.
    pub(crate) fn move_files(
        &mut self,
        backend: &Backend,
        moves: Vec<(ObjectKey, ObjectKey)>,
    ) -> Result<usize, TransactionError> {
        if !self.targets().any(|target| target.stack().is_some_and(|stack| stack.backend() == backend)) {
            return Err(TransactionError::NotLocked(backend.location().to_string()));
        }
        let stored = neighbours(backend, moves.iter().flat_map(|(from, to)| [from, to]))?;
        let planned = self.moves.entry(backend.location().clone()).or_default();
        Ok(moves.into_iter().map(|(from, to)| usize::from(planned.add(from, to, &stored))).sum())
    }

    /// The files directly in `folder`, with the moves so far.
    pub(super) fn files_in(&self, backend: &Backend, folder: &ObjectKey) -> Result<BTreeSet<ObjectKey>, StorageError> {
        let mut files = BTreeSet::from_iter(backend.storage().keys(folder)?);
        if let Some(Moves { origins, leaving }) = self.moves.get(backend.location()) {
            files.retain(|file| !leaving.contains(file));
            let near =
                origins.range(folder..).map(|(to, _)| to).take_while(|to| to.as_str().starts_with(folder.as_str()));
            files.extend(near.filter(|to| to.folder().as_ref() == Some(folder)).cloned());
        }
        Ok(files)
    }
}

impl Opened {
    /// Makes whichever of the record's moves are not made yet.
    pub(super) fn move_files(&self, options: &Options) -> Result<(), StorageError> {
        self.make_moves(&self.record.moves, options)
    }

    /// Takes back whichever of them are made.
    pub(super) fn move_files_back(&self, options: &Options) -> Result<(), StorageError> {
        let back = |file: &FileMove| FileMove { backend: file.backend, from: file.to.clone(), to: file.from.clone() };
        self.make_moves(&self.record.moves.iter().map(back).collect::<Vec<_>>(), options)
    }

    fn make_moves(&self, moves: &[FileMove], options: &Options) -> Result<(), StorageError> {
        for (index, backend) in self.backends.iter().enumerate() {
            let mut moves: Vec<&FileMove> = moves.iter().filter(|file| file.backend == index).collect();
            let stored = neighbours(backend, moves.iter().flat_map(|file| [&file.from, &file.to]))?;
            moves.retain(|file| stored.contains(&file.from));
            let make = |file: &&FileMove| {
                if !stored.contains(&file.to) {
                    backend.storage().copy(&file.from, &file.to)?;
                }
                backend.storage().delete(&file.from)
            };
            let mut done = 0;
            for round in moves.chunks(WORKERS * MOVES_PER_WORKER) {
                together(true, round.chunks(MOVES_PER_WORKER), |share| share.iter().try_for_each(make))?;
                done += round.len();
                (options.observer)(Notice::MovedFiles { done, total: moves.len() });
            }
        }
        Ok(())
    }
}
