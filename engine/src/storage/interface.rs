//! The interface of a store of bytes. It knows nothing of stacks or resources.

use std::any::Any;
use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ObjectKey;
use crate::{Diagnostic, ErrorKind, Remedy};

/// An object's bytes in pieces, so that a large file is written without being assembled first.
pub type Content = [Bytes];

/// The most bytes in a lock file, a sidecar, a stack's tags or the layout's marker. Real ones hold a few hundred.
pub(crate) const LARGEST_NOTE: u64 = 1 << 20;

/// A backend's URL in one spelling and without credentials: safe to show and to record, and enough to open it again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Location(String);

impl Location {
    /// It is shown and journalled as it is given.
    pub fn new(url_without_credentials: impl Into<String>) -> Self {
        Self(url_without_credentials.into())
    }

    /// The URL.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A token that changes whenever an object does: an ETag, a generation, or a file's identity and time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision(pub String);

/// What a storage knows of an object besides its content.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    pub key: ObjectKey,
    pub size: u64,
    pub modified: Timestamp,
    /// From `get` and `head`, this is what [`Precondition::Unchanged`] takes. A listing may give less.
    pub revision: Revision,
}

impl Metadata {
    /// For a storage to describe one of its objects.
    pub fn new(key: ObjectKey, size: u64, modified: Timestamp, revision: Revision) -> Self {
        Self { key, size, modified, revision }
    }
}

/// A stored file, as it was read.
#[derive(Clone, Debug)]
pub struct Object {
    pub metadata: Metadata,
    pub bytes: Bytes,
}

/// What must hold for a write to happen. Otherwise it fails with [`StorageError::Changed`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precondition {
    Always,
    Absent,
    Unchanged(Revision),
}

/// How far a listing goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Only the objects directly in the folder.
    Children,
    Descendants,
}

/// Proof that this process is alive, attached to a lock file until it is dropped.
pub(crate) type Hold = Box<dyn Any + Send + Sync>;

/// Why a call to a storage failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    #[error("{object} changed underneath us")]
    Changed { object: String },
    /// `object` is a path or a URL without credentials; `hint` answers the likely cause.
    #[error("cannot {action} {object}: {cause}")]
    Failed { action: &'static str, object: String, cause: String, hint: Option<Box<Remedy>> },
    /// As `Failed`, but certain to have changed nothing. For a read it means that access was denied.
    #[error("cannot {action} {object}: {cause}")]
    Refused { action: &'static str, object: String, cause: String, hint: Option<Box<Remedy>> },
    #[error("cannot read {object}: it holds more than the limit of {limit} bytes")]
    TooLarge { object: String, limit: u64 },
    #[error("cannot use the backend {url}: {reason}")]
    BadUrl { url: String, reason: String },
}

impl Diagnostic for StorageError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Changed { .. } => ErrorKind::TryAgain,
            Self::Refused { hint: Some(hint), .. } if matches!(**hint, Remedy::TryAgain) => ErrorKind::TryAgain,
            Self::Failed { .. } | Self::Refused { .. } | Self::BadUrl { .. } => ErrorKind::Storage,
            Self::TooLarge { .. } => ErrorKind::Unreadable,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Changed { .. } => vec![Remedy::TryAgain],
            Self::Failed { hint, .. } | Self::Refused { hint, .. } => hint.as_deref().into_iter().cloned().collect(),
            Self::TooLarge { .. } | Self::BadUrl { .. } => Vec::new(),
        }
    }
}

/// A backend's `.pulumi` folder.
///
/// Every write is atomic, and durable when it returns. An object is never changed in place.
pub trait Storage: fmt::Debug + Send + Sync {
    fn location(&self) -> &Location;

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError>;

    /// As [`Storage::get`], but refuses an object of more than `limit` bytes without reading it.
    fn get_within(&self, key: &ObjectKey, limit: u64) -> Result<Option<Object>, StorageError> {
        if self.head(key)?.is_some_and(|file| file.size > limit) {
            return Err(StorageError::TooLarge { object: format!(".pulumi/{key} in {}", self.location()), limit });
        }
        self.get(key)
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError>;

    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError>;

    /// Replaces `to` with the content of `from`, without moving the bytes through this process where it can.
    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError>;

    /// The objects in `folder`, ordered by key. A folder that does not exist is empty.
    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError>;

    /// The keys of the objects directly in `folder`, in order. Some services need far less time for these alone.
    fn keys(&self, folder: &ObjectKey) -> Result<Vec<ObjectKey>, StorageError> {
        Ok(self.list(folder, Depth::Children)?.into_iter().map(|file| file.key).collect())
    }

    /// Succeeds if the object is already gone.
    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError>;

    /// Gives `key` the `content`, and a fresh modification time. If `staged` exists it holds the same, and may be used up.
    fn promote(
        &self,
        _staged: &ObjectKey,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
    ) -> Result<(), StorageError> {
        self.put(key, content, when)
    }

    /// Whether each call is a round trip, so that those which do not depend on each other are best sent together.
    fn is_remote(&self) -> bool {
        self.path_of(&ObjectKey::trusted("stacks")).is_none()
    }

    /// Where the object is or would be, if it is a file on this machine.
    fn path_of(&self, _key: &ObjectKey) -> Option<PathBuf> {
        None
    }

    /// Writes what the file `original` holds or is to hold. Where objects have their own access, it gets that file's.
    fn put_copy(&self, key: &ObjectKey, content: &Content, _original: Option<&Path>) -> Result<(), StorageError> {
        self.put(key, content, &Precondition::Always)
    }

    /// Whether [`Storage::seize`] can tell that a holder is dead.
    fn proves_death(&self) -> bool {
        false
    }

    /// Writes a lock file that nobody can [seize](Storage::seize) while the result lives.
    fn put_held(&self, key: &ObjectKey, content: &Content) -> Result<Hold, StorageError> {
        self.put(key, content, &Precondition::Always)?;
        Ok(Box::new(()))
    }

    /// Takes over a lock file written by [`Storage::put_held`], if it still exists and nobody holds it.
    fn seize(&self, _key: &ObjectKey) -> Result<Option<Hold>, StorageError> {
        Ok(None)
    }
}
