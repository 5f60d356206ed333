//! Format 1, in which all of a backend's stacks share four folders and every copy is whole. Its records are read,
//! recovered and undone, and no new one is written.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::archive::{ALTERED, GONE, ONLY_FOR_UNDO, fault, get_within, owner_of, read_record};
use super::{Archive, CopyOf, Journal, Original, Reading, Status, unfinished};
use crate::Digest;
use crate::base::names::StackId;
use crate::storage::{ObjectKey, Precondition, Storage, StorageError, together};
use crate::store::{Backend, Stack};
use crate::transaction::{RecordId, TransactionError};

#[derive(Clone, Debug)]
pub(in crate::transaction) struct Format1(Backend);

fn folder_of(status: Status) -> ObjectKey {
    ObjectKey::trusted(match status {
        Status::Done => "suture/done",
        Status::Abandoned => "suture/abandoned",
    })
}

impl Format1 {
    pub fn of(backend: &Backend) -> Self {
        Self(backend.clone())
    }

    pub fn keeps(file: &ObjectKey) -> bool {
        file.as_str().starts_with("suture/files/")
    }

    /// A role that is limited to some stacks may not look here, and has no need to.
    fn keys(&self, folder: &ObjectKey) -> Result<Vec<ObjectKey>, StorageError> {
        match self.storage().keys(folder) {
            Err(StorageError::Refused { .. }) => Ok(Vec::new()),
            keys => keys,
        }
    }

    fn ids(&self, status: Status) -> Result<Vec<(RecordId, Status)>, StorageError> {
        let id = |file: &ObjectKey| Some((file.name().strip_suffix(".json")?.parse().ok()?, status));
        Ok(self.keys(&folder_of(status))?.iter().filter_map(id).collect())
    }

    /// The closed records that locked `stack`.
    pub(super) fn journal(
        &self,
        stack: &StackId,
        is_wanted: impl Fn(&RecordId) -> bool,
    ) -> Result<Journal, TransactionError> {
        let is_remote = self.storage().is_remote();
        let ids = together(is_remote, [Status::Done, Status::Abandoned], |status| self.ids(status))?.concat();
        let read = |(id, status): &(RecordId, Status)| {
            Ok::<_, TransactionError>(match read_record(self.storage(), &self.closed_key(id, *status), id, 1) {
                Err(TransactionError::Storage(StorageError::Refused { .. })) => Ok(None),
                record => record,
            })
        };
        // One record speaks for all others over the same stacks, which spares a bucket most of the reads.
        let mut groups: BTreeMap<&str, Vec<&(RecordId, Status)>> = BTreeMap::new();
        ids.iter().filter(|it| is_wanted(&it.0)).for_each(|it| groups.entry(it.0.stacks_hash()).or_default().push(it));
        let samples = together(is_remote, groups.values(), |group| read(group[0]))?;
        let mut own = Vec::new();
        for (group, sample) in groups.into_values().zip(samples) {
            if !matches!(sample, Ok(Some(record)) if record.stacks.iter().all(|other| other.id != *stack)) {
                own.extend(group);
            }
        }
        let mut journal = Journal::default();
        for (record, (_, status)) in together(is_remote, own.iter().copied(), read)?.into_iter().zip(own) {
            journal.add(record, *status, Arc::new(self.clone()))?;
        }
        journal.entries.retain(|entry| entry.record.stack_index(stack).is_some());
        // An id tells when its transaction began to wait for the lock, and `time` when it wrote.
        journal.entries.sort_by_key(|entry| Reverse(entry.record.time));
        Ok(journal)
    }

    /// Removes the finished transactions that locked only `stack`, and began before `oldest`.
    pub(super) fn prune(&self, stack: &Stack, oldest: &RecordId) -> Result<(), StorageError> {
        let hash = RecordId::hash_of(std::slice::from_ref(stack));
        for (id, status) in
            self.ids(Status::Done)?.into_iter().filter(|(id, _)| id.stacks_hash() == hash && id < oldest)
        {
            self.remove_files(&id)?;
            self.storage().delete(&self.closed_key(&id, status))?;
        }
        Ok(())
    }

    fn key_of(&self, copy: &CopyOf) -> ObjectKey {
        self.folder().join(copy)
    }

    /// The file that holds the original bytes of a copy whose values were sealed.
    pub fn original_of(copy: &ObjectKey) -> ObjectKey {
        copy.with_suffix(".sealed")
    }
}

impl Archive for Format1 {
    fn storage(&self) -> &dyn Storage {
        self.0.storage()
    }

    fn folder(&self) -> ObjectKey {
        ObjectKey::trusted("suture/files")
    }

    fn active_key(&self, id: &RecordId) -> ObjectKey {
        unfinished::folder().join(format_args!("{id}.json"))
    }

    fn closed_key(&self, id: &RecordId, status: Status) -> ObjectKey {
        folder_of(status).join(format_args!("{id}.json"))
    }

    fn closed_as(&self, id: &RecordId) -> Result<Option<Status>, StorageError> {
        for status in [Status::Done, Status::Abandoned] {
            if self.storage().head(&self.closed_key(id, status))?.is_some() {
                return Ok(Some(status));
            }
        }
        Ok(None)
    }

    fn whole(&self, id: &RecordId, file: usize) -> Option<ObjectKey> {
        Some(self.folder().join(format_args!("{id}.{file}.old")))
    }

    fn has(&self, copy: &CopyOf) -> Result<bool, StorageError> {
        Ok(self.storage().head(&self.key_of(copy))?.is_some())
    }

    fn read(&self, copy: &CopyOf, how: Reading<'_>) -> Result<Bytes, TransactionError> {
        let (storage, key) = (self.storage(), self.key_of(copy));
        let bytes = get_within(storage, &key, how.limit)?.ok_or_else(|| fault(storage, &key, GONE))?;
        let digest = Digest::of(&bytes);
        if digest == copy.digest {
            return Ok(bytes);
        }
        let original = Original::read(storage, &Self::original_of(&key), how.limit)?;
        let original =
            original.filter(|it| it.sealed.contains(&digest)).ok_or_else(|| fault(storage, &key, ALTERED))?;
        match how.keys {
            None if bytes.is_empty() => Err(fault(storage, &key, ONLY_FOR_UNDO)),
            None => Ok(bytes),
            Some((keyring, owner)) => Some(original.open(keyring, owner)?)
                .filter(|bytes| Digest::of(bytes) == copy.digest)
                .ok_or_else(|| fault(storage, &key, ALTERED)),
        }
    }

    /// An old copy of a file that was never replaced is still a link to it, and needs bytes of its own.
    fn preserve(&self, file: &ObjectKey, bytes: Bytes) -> Result<(), StorageError> {
        self.storage().put(file, &[bytes], &Precondition::Always)
    }

    fn files_of(&self, id: &RecordId) -> Result<Vec<ObjectKey>, StorageError> {
        Ok(self.keys(&self.folder())?.into_iter().filter(|file| owner_of(file) == id.as_str()).collect())
    }
}
