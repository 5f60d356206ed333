//! What the two formats of the journal have in common.

use std::fmt;

use bytes::Bytes;

use crate::keys::Keyring;
use crate::storage::{ObjectKey, Precondition, Storage, StorageError};
use crate::store::Stack;
use crate::transaction::{Health, Record, RecordId, TransactionError};
use crate::{Digest, Remedy};

/// Enough for a record that moves some hundred thousand files.
const LARGEST_RECORD: u64 = 64 << 20;

pub(super) const ALTERED: &str = "it was altered after it was kept";
pub(super) const GONE: &str = "it is gone";
pub(super) const ONLY_FOR_UNDO: &str = "it held a value that is now secret, so only undo can open it";

/// How a transaction was closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Done,
    /// By hand, when it could be neither finished nor dropped. Never pruned.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    /// Kept only by an abandoned transaction.
    After,
}

/// The content of one of a record's files.
#[derive(Clone, Debug)]
pub(crate) struct CopyOf {
    pub id: RecordId,
    /// An index into the record's files.
    pub file: usize,
    pub side: Side,
    pub digest: Digest,
    /// What the record says of it.
    pub was: Option<Health>,
}

impl CopyOf {
    /// `None` if the file does not exist on that side.
    pub fn new(record: &Record, file: usize, side: Side) -> Option<Self> {
        let change = &record.files[file];
        let (digest, was) = if side == Side::Before { (change.before?, change.was) } else { (change.after?, None) };
        Some(Self { id: record.id.clone(), file, side, digest, was })
    }
}

impl fmt::Display for CopyOf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.id, self.file, if self.side == Side::Before { "old" } else { "new" })
    }
}

/// How a kept copy is to be read.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub limit: u64,
    /// Content that is in memory anyway, and that may spare a download.
    pub at_hand: Option<(Digest, &'a Bytes)>,
    /// With these, and the stack whose key is asked for, the very bytes come back. Otherwise sealed values stay sealed.
    pub keys: Option<(&'a Keyring, &'a Stack)>,
}

impl Reading<'_> {
    pub fn within(limit: u64) -> Self {
        Self { limit, at_hand: None, keys: None }
    }
}

/// Where one copy of a transaction's record is kept, with some of its files: a stack's [shelf](super::Shelf), or in
/// format 1 a whole backend's folders.
pub(crate) trait Archive: fmt::Debug + Send + Sync {
    fn storage(&self) -> &dyn Storage;

    /// The folder of the kept copies.
    fn folder(&self) -> ObjectKey;

    /// The record while its transaction is unfinished.
    fn active_key(&self, id: &RecordId) -> ObjectKey;

    /// Where the record is, or is to be, once it is closed.
    fn closed_key(&self, id: &RecordId, status: Status) -> ObjectKey;

    fn closed_as(&self, id: &RecordId) -> Result<Option<Status>, StorageError>;

    /// The file that holds all of a record's file as it was, or that with its secrets sealed.
    fn whole(&self, id: &RecordId, file: usize) -> Option<ObjectKey>;

    /// Whether the transaction keeps this very content, in the clear.
    fn has(&self, copy: &CopyOf) -> Result<bool, StorageError>;

    fn read(&self, copy: &CopyOf, how: Reading<'_>) -> Result<Bytes, TransactionError>;

    /// Makes one file of an abandoned transaction fit to be kept for good.
    fn preserve(&self, file: &ObjectKey, bytes: Bytes) -> Result<(), StorageError>;

    /// Where a file's new content waits until it is published.
    fn staged_key(&self, id: &RecordId, file: usize) -> ObjectKey {
        self.folder().join(format_args!("{id}.{file}.new"))
    }

    fn files_of(&self, id: &RecordId) -> Result<Vec<ObjectKey>, StorageError> {
        let mut files = self.storage().keys(&self.folder())?;
        files.retain(|file| owner_of(file) == id.as_str());
        Ok(files)
    }

    fn remove_files(&self, id: &RecordId) -> Result<(), StorageError> {
        self.files_of(id)?.iter().try_for_each(|file| self.storage().delete(file))
    }

    /// Removes what a dead process staged, unless it got as far as a record.
    fn remove_orphans(&self, id: &RecordId) -> Result<(), StorageError> {
        let is_active = || Ok::<_, StorageError>(self.storage().head(&self.active_key(id))?.is_some());
        if self.files_of(id)?.is_empty() || is_active()? || self.closed_as(id)?.is_some() {
            return Ok(());
        }
        self.remove_files(id)
    }

    fn open(&self, record: &Record) -> Result<(), StorageError> {
        let bytes = serde_json::to_vec_pretty(record).expect("a record's paths were checked to be text");
        // A record that could not be read back could be neither recovered nor undone.
        if bytes.len() as u64 > LARGEST_RECORD {
            return Err(StorageError::Refused {
                action: "write",
                object: "the journal's record".to_owned(),
                cause: format!("it would hold more than the limit of {LARGEST_RECORD} bytes"),
                hint: Some(Box::new(Remedy::advice("make the change in smaller steps"))),
            });
        }
        self.storage().put(&self.active_key(&record.id), &[bytes.into()], &Precondition::Always)
    }

    /// The record, in whichever status it is.
    fn record(&self, id: &RecordId, format: u32) -> Result<Record, TransactionError> {
        let key = self.closed_as(id)?.map_or_else(|| self.active_key(id), |status| self.closed_key(id, status));
        read_record(self.storage(), &key, id, format)?.ok_or_else(|| fault(self.storage(), &key, GONE))
    }
}

/// The id that a file's name starts with, as does that of a temporary file on its way there.
pub(super) fn owner_of(file: &ObjectKey) -> &str {
    file.name().split('.').next().unwrap_or_default()
}

pub(super) fn read_record(
    storage: &dyn Storage,
    key: &ObjectKey,
    id: &RecordId,
    expected_format: u32,
) -> Result<Option<Record>, TransactionError> {
    let parse = |bytes: &[u8]| {
        #[derive(serde::Deserialize)]
        struct Header {
            format: u32,
        }
        match serde_json::from_slice(bytes).map_err(|error| error.to_string())? {
            Header { format } if format == expected_format => {}
            Header { format } if format > Record::FORMAT => {
                return Err(format!("it has format {format}, so a newer suture wrote it"));
            }
            Header { format } => return Err(format!("it has format {format}, but the name of one in another")),
        }
        let record: Record = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
        record.check()?;
        if record.id == *id { Ok(record) } else { Err("its id is not its name".to_owned()) }
    };
    let bytes = get_within(storage, key, LARGEST_RECORD)?;
    bytes.map(|bytes| parse(&bytes).map_err(|problem| fault(storage, key, problem))).transpose()
}

pub(super) fn get_within(
    storage: &dyn Storage,
    key: &ObjectKey,
    limit: u64,
) -> Result<Option<Bytes>, TransactionError> {
    match storage.get_within(key, limit) {
        Err(StorageError::TooLarge { limit, .. }) => {
            Err(fault(storage, key, format!("it holds more than the limit of {limit} bytes")))
        }
        object => Ok(object?.map(|object| object.bytes)),
    }
}

pub(super) fn fault(storage: &dyn Storage, key: &ObjectKey, problem: impl Into<String>) -> TransactionError {
    TransactionError::Journal { object: format!(".pulumi/{key} in {}", storage.location()), problem: problem.into() }
}
