//! What can be read and edited, and reading it.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use bytes::Bytes;

use super::{Health, TransactionError};
use crate::Digest;
use crate::base::names::StackId;
use crate::keys::KeyRequest;
use crate::state::secrets::SecretsProvider;
use crate::state::{Document, Limits, LoadError};
use crate::storage::{LocalStorage, Metadata, Object, ObjectKey, Storage, StorageError};
use crate::store::{Runner, Stack};
use crate::verify::{Finding, Scope, verify};

/// A state to read or write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    Stack(Stack),
    /// A loose export or checkpoint. It is replaced atomically and gets a `.bak`, but has no journal.
    File(PathBuf),
    /// A state in memory. Committing hands the result back.
    Stream(Bytes),
}

impl Target {
    /// The stack, unless it is a loose file or a stream.
    pub fn stack(&self) -> Option<&Stack> {
        if let Self::Stack(stack) = self { Some(stack) } else { None }
    }

    /// The name of that stack.
    pub fn stack_id(&self) -> Option<&StackId> {
        self.stack().map(Stack::id)
    }

    /// What verification may assume of it.
    pub fn scope(&self) -> Scope {
        Scope::new(self.stack_id())
    }

    /// The tool with which users update it. A loose file is taken for Pulumi's.
    pub fn runner(&self) -> Runner {
        self.stack().map(Stack::runner).unwrap_or_default()
    }

    /// A request for one of its keys, which finds the passphrase if its backend keeps that.
    pub fn key_request(&self, provider: SecretsProvider) -> KeyRequest {
        match self.stack() {
            Some(stack) => stack.key_request(provider),
            None => KeyRequest::new(provider, self.to_string()),
        }
    }

    /// Fails for a stack that has no checkpoint, without reading it.
    pub fn check_exists(&self) -> Result<(), TransactionError> {
        if self.stack().map(Stack::checkpoint).transpose()? == Some(None) { Err(self.missing()) } else { Ok(()) }
    }

    /// Reads without a lock. A missing or damaged file is no error until its document is asked for.
    pub fn load(&self, limits: &Limits) -> Result<Loaded, TransactionError> {
        let within_limit = |file: Option<Metadata>| match file {
            Some(file) => limits.check_size(file.size).map(|()| Some(file.key)).map_err(|error| self.unreadable(error)),
            None => Ok(None),
        };
        let parts = |object: Object| (Some(object.metadata), object.bytes);
        let found = match self {
            Self::Stack(stack) => match stack.read_live(limits.max_size) {
                Err(StorageError::TooLarge { limit, .. }) => return Err(self.unreadable(LoadError::TooLarge(limit))),
                live => live?.map(parts),
            },
            Self::File(path) => {
                let (folder, key) = LocalStorage::around(path)?;
                match within_limit(folder.head(&key)?)? {
                    Some(key) => folder.get(&key)?.map(parts),
                    None => None,
                }
            }
            Self::Stream(bytes) => Some((None, bytes.clone())),
        };
        let stored = found.map(|(metadata, bytes)| Stored::new(metadata, bytes, limits));
        Ok(Loaded { target: self.clone(), stored })
    }

    pub(super) fn unreadable(&self, error: LoadError) -> TransactionError {
        TransactionError::Unreadable { target: self.to_string(), error }
    }

    pub(super) fn missing(&self) -> TransactionError {
        match self {
            Self::Stack(stack) => {
                let has_backup = stack.previous_checkpoints().is_ok_and(|files| !files.is_empty());
                TransactionError::NoSuchStack { stack: stack.id().clone(), has_backup }
            }
            Self::File(_) | Self::Stream(_) => TransactionError::NoSuchFile(self.to_string()),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stack(stack) => stack.fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Stream(_) => f.write_str("standard input"),
        }
    }
}

/// A target as it was when it was read.
#[derive(Clone)]
pub struct Loaded {
    target: Target,
    stored: Option<Stored>,
}

#[derive(Clone)]
struct Stored {
    metadata: Option<Metadata>,
    bytes: Bytes,
    document: Result<Document, LoadError>,
    health: OnceLock<Health>,
}

impl Stored {
    fn new(metadata: Option<Metadata>, bytes: Bytes, limits: &Limits) -> Self {
        Self { document: Document::load(bytes.clone(), limits), metadata, bytes, health: OnceLock::new() }
    }
}

impl Loaded {
    /// For a checkpoint that the caller has read.
    pub(crate) fn of_object(target: Target, Object { metadata, bytes }: Object, limits: &Limits) -> Self {
        Self { target, stored: Some(Stored::new(Some(metadata), bytes, limits)) }
    }

    /// What was read.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Whether there was a file, readable or not.
    pub fn exists(&self) -> bool {
        self.stored.is_some()
    }

    /// The file as it is stored, perhaps compressed.
    pub(crate) fn bytes(&self) -> Option<&Bytes> {
        self.stored.as_ref().map(|stored| &stored.bytes)
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        self.stored.as_ref()?.metadata.as_ref()
    }

    /// The hash of [`Loaded::bytes`].
    pub fn digest(&self) -> Option<Digest> {
        self.bytes().map(|bytes| Digest::of(bytes))
    }

    /// The document, if the file exists and loads.
    pub fn readable(&self) -> Option<&Document> {
        self.stored.as_ref()?.document.as_ref().ok()
    }

    /// The state, or why it is missing or damaged.
    pub fn document(&self) -> Result<&Document, TransactionError> {
        let stored = self.stored.as_ref().ok_or_else(|| self.target.missing())?;
        stored.document.as_ref().map_err(|error| self.target.unreadable(error.clone()))
    }

    /// Every finding, those about the file itself included. A stack that left no trace is an error, not a finding.
    pub fn findings(&self, scope: &Scope) -> Result<Vec<Finding>, TransactionError> {
        let mut findings = Vec::new();
        if let (Some(stack), Some(file)) = (self.target.stack(), self.metadata())
            && let Some(sidecar) = stack.broken_sidecar(&file.key)?
        {
            findings.push(Finding::bad_sidecar(sidecar.name()));
        }
        match self.document() {
            Ok(document) => findings.extend(verify(document, scope)),
            Err(error) if error.is_damage() => findings.push(Finding::unreadable(error.to_string())),
            Err(error) => return Err(error),
        }
        Ok(findings)
    }

    /// Worked out once, by whichever thread asks first.
    pub(super) fn health(&self) -> Option<Health> {
        let Stored { bytes, health, .. } = self.stored.as_ref()?;
        Some(*health.get_or_init(|| Health::of(bytes.len() as u64, self.readable(), &self.target.scope())))
    }

    /// Whether `now`, the present state of the file that was read, still has the same content.
    pub(super) fn is_current(
        &self,
        now: Option<&Metadata>,
        read_again: impl FnOnce(&ObjectKey) -> Result<Option<Object>, StorageError>,
    ) -> Result<bool, TransactionError> {
        Ok(match (self.metadata(), now) {
            (None, None) => true,
            (Some(read), Some(now)) if read.key == now.key => {
                read.revision == now.revision
                    || read_again(&now.key)?.as_ref().map(|object| &object.bytes) == self.bytes()
            }
            _ => false,
        })
    }
}
