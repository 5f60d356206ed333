//! One copy of a stack's checkpoint.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::UpdateFile;
use crate::Digest;
use crate::state::{Compression, Document, Limits, LoadError};
use crate::storage::{Metadata, ObjectKey, StorageError};
use crate::store::{RunState, Stack};
use crate::transaction::journal::{Archive, CopyOf, Reading};
use crate::transaction::{Record, TransactionError};

/// `live`, `bak`, or eight hex digits that name the same copy for as long as it exists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct VersionName(pub(super) String);

impl VersionName {
    /// Goes by what a copy is rather than by what it holds, so that naming one reads nothing.
    pub(super) fn derived(identity: fmt::Arguments<'_>) -> Self {
        Self(format!("{:.8}", Digest::of(identity.to_string().as_bytes())))
    }

    /// The name as users type it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for VersionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Who keeps a copy, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Source {
    /// The file that Pulumi reads.
    Live,
    /// The state before one of our transactions.
    Journal,
    /// The state that an abandoned transaction meant to write.
    Abandoned,
    /// The state after one of Pulumi's runs.
    History,
    /// Likewise, from `backups/`.
    Backup,
    /// One of Pulumi's saves, kept because of `PULUMI_DIY_BACKEND_RETAIN_CHECKPOINTS`.
    Retained,
    /// The `.bak`: the state before the last save.
    Previous,
    /// A checkpoint in another compression, which Pulumi passes over for the newer one.
    Superseded,
}

/// What is known of how a version came about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// `USER@HOST` for our transactions. Pulumi records only the author of the program's commit.
    pub author: Option<String>,
    pub summary: String,
}

/// A copy that has not been read yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Version {
    pub name: VersionName,
    pub source: Source,
    /// When the copy was made.
    pub time: Timestamp,
    /// Its file, unless a service keeps it. For the journal's copies, which may take several, only the folder is real.
    pub key: Option<ObjectKey>,
    /// The hash that the journal gives one of its copies.
    pub digest: Option<Digest>,
    /// The transaction that kept the copy.
    pub record: Option<Arc<Record>>,
    pub(super) update: Option<UpdateFile>,
    pub(super) stack: Stack,
    pub(super) place: Place,
}

/// Where a version is read from.
#[derive(Clone, Debug)]
pub(super) enum Place {
    Checkpoint(Metadata),
    Run(RunState),
    File(Metadata),
    Kept(Arc<dyn Archive>, CopyOf),
}

impl Version {
    pub(super) fn new(stack: &Stack, name: VersionName, source: Source, time: Timestamp, place: Place) -> Self {
        let key = match &place {
            Place::Checkpoint(file) | Place::File(file) => Some(file.key.clone()),
            Place::Kept(archive, copy) => Some(archive.folder().join(copy)),
            Place::Run(state) => state.file.clone(),
        };
        Self { name, source, time, key, digest: None, record: None, update: None, stack: stack.clone(), place }
    }

    /// The file as it is stored, perhaps compressed. A copy of the journal's must still have its hash.
    pub(crate) fn bytes_within(&self, limits: &Limits) -> Result<Bytes, TransactionError> {
        let too_large =
            || TransactionError::Unreadable { target: self.to_string(), error: LoadError::TooLarge(limits.max_size) };
        let (stack, limit) = (&self.stack, limits.max_size);
        let bytes = match &self.place {
            Place::Kept(archive, copy) => return archive.read(copy, Reading::within(limit)),
            Place::File(file) => stack.storage().get_within(&file.key, limit).map(|found| found.map(|it| it.bytes)),
            Place::Checkpoint(file) if file.size > limit => return Err(too_large()),
            Place::Checkpoint(file) => stack.read(&file.key).map(|found| found.map(|it| it.bytes)),
            Place::Run(state) => stack.read_run(state, limit),
        };
        match bytes {
            Ok(Some(bytes)) => Ok(bytes),
            Ok(None) => Err(TransactionError::NoSuchFile(match &self.key {
                Some(key) => stack.backend().file_name(key),
                None => format!("for {self}"),
            })),
            Err(StorageError::TooLarge { .. }) => Err(too_large()),
            Err(error) => Err(error.into()),
        }
    }

    /// As [`Version::bytes_within`] the default limits.
    pub(super) fn bytes(&self) -> Result<Bytes, TransactionError> {
        self.bytes_within(&Limits::default())
    }

    /// Loads what [`Version::bytes_within`] gave.
    pub fn parse(&self, bytes: Bytes, limits: &Limits) -> Result<Document, TransactionError> {
        Document::load(bytes, limits).map_err(|error| TransactionError::Unreadable { target: self.to_string(), error })
    }

    /// Fetches and loads it.
    pub fn document(&self, limits: &Limits) -> Result<Document, TransactionError> {
        self.parse(self.bytes_within(limits)?, limits)
    }

    /// The copy as the stack would store it now: the same text, in the compression of the live file.
    pub(crate) fn bytes_to_restore(&self, limits: &Limits) -> Result<Bytes, TransactionError> {
        let (bytes, wanted) = (self.bytes_within(limits)?, self.stack.compression()?);
        let Some(wanted) = wanted.filter(|wanted| *wanted != Compression::of(&bytes)) else { return Ok(bytes) };
        let text = self.parse(bytes, limits)?.to_pieces();
        let stored = wanted.compress(text).map_err(|error| StorageError::Failed {
            action: "compress",
            object: self.to_string(),
            cause: error.to_string(),
            hint: None,
        })?;
        Ok(stored.concat().into())
    }

    /// For a history checkpoint this reads Pulumi's record, and does without if it is damaged.
    pub(crate) fn event(&self) -> Event {
        if let Some(record) = &self.record {
            let relation = if self.source == Source::Abandoned { "intended by the abandoned" } else { "before" };
            let author = Some(format!("{}@{}", record.user, record.host));
            return Event { author, summary: format!("{relation} {}", super::transactions::summary(record)) };
        }
        if let Some(mut update) = self.update.as_ref().and_then(|file| file.read().ok()) {
            let outcome = if update.result == "succeeded" { String::new() } else { format!(" ({})", update.result) };
            let message = update.message.lines().next().map(|line| format!(": {line}")).unwrap_or_default();
            let summary = format!("after {}'s {}{outcome}{message}", self.stack.runner(), update.kind);
            return Event { author: update.environment.remove("git.author"), summary };
        }
        let summary = match self.source {
            Source::Live => "the current state",
            Source::Previous => "before the last save",
            Source::Retained => "one of Pulumi's saves",
            Source::Superseded => "a checkpoint in another compression",
            _ => &format!("after a run of {}", self.stack.runner()),
        };
        Event { author: None, summary: summary.to_owned() }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {} of {}", self.name, self.stack)
    }
}
