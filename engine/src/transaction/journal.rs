//! The journal's place in a backend: `.pulumi/suture/`, which Pulumi ignores.

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::original::Original;
use super::{JOURNAL_FORMAT, KeyError, Need, Record, RecordId, TransactionError};
use crate::base::names::StackId;
use crate::keys::{KeyRequest, Keyring, SecretsError};
use crate::state::secrets::SecretsProvider;
use crate::storage::{Depth, ObjectKey, Precondition, Storage, StorageError};
use crate::store::Backend;
use crate::{Digest, Remedy};

/// How many finished transactions are kept for each stack, or set of stacks changed together.
pub const KEPT_RECORDS: usize = 50;

/// Files without a record may belong to a transaction that is about to write one, but not for this long.
const ORPHAN_AGE: SignedDuration = SignedDuration::from_hours(24);

/// Enough for a record that moves some hundred thousand files.
const LARGEST_RECORD: u64 = 64 << 20;
const ALTERED: &str = "it was altered after it was kept";

/// A record's status is the folder that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Committed, and perhaps not yet published.
    Active,
    Done,
    /// Closed by hand when it could be neither finished nor dropped. Never pruned.
    Abandoned,
}

impl Status {
    const ALL: [Self; 3] = [Self::Active, Self::Done, Self::Abandoned];

    fn folder(self) -> ObjectKey {
        ObjectKey::trusted(match self {
            Self::Active => "suture/active",
            Self::Done => "suture/done",
            Self::Abandoned => "suture/abandoned",
        })
    }

    fn key(self, id: &RecordId) -> ObjectKey {
        self.folder().join(format_args!("{id}.json"))
    }
}

fn files_folder() -> ObjectKey {
    ObjectKey::trusted("suture/files")
}

/// One backend's journal.
#[derive(Clone, Copy, Debug)]
pub struct Journal<'a> {
    storage: &'a dyn Storage,
}

impl<'a> Journal<'a> {
    pub fn of(backend: &'a Backend) -> Self {
        Self { storage: backend.storage() }
    }

    /// Newest first.
    pub fn ids(&self, status: Status) -> Result<Vec<RecordId>, StorageError> {
        let files = self.storage.list(&status.folder(), Depth::Children)?;
        Ok(files.iter().rev().filter_map(|file| file.key.name().strip_suffix(".json")?.parse().ok()).collect())
    }

    pub(crate) fn record(&self, status: Status, id: &RecordId) -> Result<Option<Record>, TransactionError> {
        let key = status.key(id);
        let parse = |bytes: &[u8]| {
            #[derive(serde::Deserialize)]
            struct Header {
                format: u32,
            }
            let Header { format } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
            if format != JOURNAL_FORMAT {
                return Err(format!("it has format {format}, and this suture knows only {JOURNAL_FORMAT}"));
            }
            let record: Record = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
            record.check()?;
            if record.id == *id { Ok(record) } else { Err("its id is not its name".to_owned()) }
        };
        let object = match self.storage.get_within(&key, LARGEST_RECORD) {
            Err(StorageError::TooLarge { limit, .. }) => {
                return Err(self.fault(&key, format!("it holds more than the limit of {limit} bytes")));
            }
            object => object?,
        };
        object.map(|object| parse(&object.bytes).map_err(|problem| self.fault(&key, problem))).transpose()
    }

    /// Newest first. Each is read when it is reached.
    pub fn records(
        &self,
        status: Status,
    ) -> Result<impl Iterator<Item = Result<Record, TransactionError>> + use<'a>, TransactionError> {
        let journal = *self;
        Ok(self.ids(status)?.into_iter().filter_map(move |id| journal.record(status, &id).transpose()))
    }

    /// The records that locked `stack`, newest first, and why any others could not be read.
    pub(crate) fn records_of(
        &self,
        stack: &StackId,
        status: Status,
    ) -> Result<(Vec<Record>, Vec<TransactionError>), TransactionError> {
        let (ids, mut records, mut unreadable) = (self.ids(status)?, Vec::new(), Vec::new());
        // One record speaks for all others over the same stacks, which spares a bucket most of the reads.
        let mut foreign = HashSet::default();
        for id in &ids {
            if foreign.contains(id.stacks_hash()) {
                continue;
            }
            match self.record(status, id) {
                Ok(Some(record)) if record.stack_index(stack).is_some() => records.push(record),
                Ok(Some(record)) if record.stacks.iter().all(|other| other.id != *stack) => {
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

    /// Where the content of a record's file from before the transaction is kept.
    pub(crate) fn old_key(id: &RecordId, file: usize) -> ObjectKey {
        files_folder().join(format_args!("{id}.{file}.old"))
    }

    /// Where the new content waits until it is published.
    pub(crate) fn new_key(id: &RecordId, file: usize) -> ObjectKey {
        files_folder().join(format_args!("{id}.{file}.new"))
    }

    pub(super) fn keeps(file: &ObjectKey) -> bool {
        file.folder() == Some(files_folder())
    }

    /// A kept copy, if it still has the hash that the record gives it, or the one that sealing its secrets gave it.
    pub(crate) fn copy(&self, key: &ObjectKey, expected: Digest) -> Result<Bytes, TransactionError> {
        match self.kept(key, expected)? {
            (bytes, Some(_)) if bytes.is_empty() => {
                Err(self.fault(key, "it held a value that is now secret, so only undo can open it".to_owned()))
            }
            (bytes, _) => Ok(bytes),
        }
    }

    /// The very bytes that were kept. If secrets in them were sealed since, that takes the key which `request` asks for.
    pub(crate) fn original(
        &self,
        key: &ObjectKey,
        expected: Digest,
        keyring: &Keyring,
        request: impl Fn(SecretsProvider) -> KeyRequest,
    ) -> Result<Bytes, TransactionError> {
        let original = match self.kept(key, expected)? {
            (_, Some(original)) => original,
            (bytes, None) => return Ok(bytes),
        };
        let open = || {
            let request = request(original.provider()?);
            let key = keyring.open(&request)?;
            original.open(&*key).map_err(|source| SecretsError::Service { stack: request.stack, source })
        };
        let bytes =
            open().map_err(|source| Box::new(KeyError { need: Need::OpenCopy, source, can_do_without: false }))?;
        if Digest::of(&bytes) == expected { Ok(bytes) } else { Err(self.fault(key, ALTERED.to_owned())) }
    }

    fn kept(&self, key: &ObjectKey, expected: Digest) -> Result<(Bytes, Option<Original>), TransactionError> {
        let bytes = self.storage.get(key)?.ok_or_else(|| self.fault(key, "it is gone".to_owned()))?.bytes;
        let digest = Digest::of(&bytes);
        if digest == expected {
            return Ok((bytes, None));
        }
        match Original::read(self.storage, key)? {
            Some(original) if original.sealed.contains(&digest) => Ok((bytes, Some(original))),
            _ => Err(self.fault(key, ALTERED.to_owned())),
        }
    }

    fn fault(&self, key: &ObjectKey, problem: String) -> TransactionError {
        TransactionError::Journal { object: format!(".pulumi/{key} in {}", self.storage.location()), problem }
    }

    pub(super) fn has(&self, status: Status, id: &RecordId) -> Result<bool, StorageError> {
        Ok(self.storage.head(&status.key(id))?.is_some())
    }

    pub(super) fn open(&self, record: &Record) -> Result<(), StorageError> {
        let bytes = to_bytes(record);
        // A record that could not be read back could be neither recovered nor undone.
        if bytes.len() as u64 > LARGEST_RECORD {
            return Err(StorageError::Refused {
                action: "write",
                object: "the journal's record".to_owned(),
                cause: format!("it would hold more than the limit of {LARGEST_RECORD} bytes"),
                hint: Some(Box::new(Remedy::advice("make the change in smaller steps"))),
            });
        }
        self.storage.put(&Status::Active.key(&record.id), &[bytes], &Precondition::Always)
    }

    /// Moves an active record to `status`.
    pub(super) fn close(&self, record: &Record, status: Status) -> Result<(), StorageError> {
        let (from, to) = (Status::Active.key(&record.id), status.key(&record.id));
        self.storage.promote(&from, &to, &[to_bytes(record)], &Precondition::Always)
    }

    pub(super) fn remove(&self, status: Status, id: &RecordId) -> Result<(), StorageError> {
        self.storage.delete(&status.key(id))
    }

    pub(super) fn remove_files(&self, id: &RecordId, suffix: &str) -> Result<(), StorageError> {
        let files = self.storage.list(&files_folder(), Depth::Children)?;
        let mut owned =
            files.iter().filter(|file| owner(&file.key) == id.as_str() && file.key.name().ends_with(suffix));
        owned.try_for_each(|file| self.storage.delete(&file.key))
    }

    /// Removes what a dead process staged, unless it got as far as a record.
    pub(super) fn remove_orphans(&self, id: &RecordId) -> Result<(), StorageError> {
        for status in Status::ALL {
            if self.has(status, id)? {
                return Ok(());
            }
        }
        self.remove_files(id, "")
    }

    pub(super) fn prune(&self) -> Result<(), StorageError> {
        // Files are listed first, and records in the order that they move in, so that none in motion is missed.
        let files = self.storage.list(&files_folder(), Depth::Children)?;
        let [active, done, abandoned] = Status::ALL.map(|status| self.ids(status));
        let (active, done, abandoned) = (active?, done?, abandoned?);
        let mut seen: HashMap<&str, usize> = HashMap::default();
        let mut surplus: Vec<&RecordId> = done.iter().collect();
        surplus.retain(|&id| *seen.entry(id.stacks_hash()).and_modify(|n| *n += 1).or_insert(1) > KEPT_RECORDS);
        surplus.iter().rev().try_for_each(|id| self.remove(Status::Done, id))?;

        let known: HashSet<&str> = active.iter().chain(&done).chain(&abandoned).map(RecordId::as_str).collect();
        // A kept copy has the time of the checkpoint that it was, so the age of a file is that of its id.
        let old_id = RecordId::new(Timestamp::now() - ORPHAN_AGE, &[]);
        let is_stale = |key: &ObjectKey| !known.contains(owner(key)) && owner(key) < old_id.as_str();
        let is_pruned = |key: &ObjectKey| surplus.iter().any(|id| id.as_str() == owner(key));
        let mut unwanted = files.iter().filter(|file| is_pruned(&file.key) || is_stale(&file.key));
        unwanted.try_for_each(|file| self.storage.delete(&file.key))
    }
}

fn owner(file: &ObjectKey) -> &str {
    file.name().split('.').next().unwrap_or_default()
}

fn to_bytes(record: &Record) -> Bytes {
    serde_json::to_vec_pretty(record).expect("a record's paths were checked to be text").into()
}
