//! One stack of a backend.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use bytes::Bytes;

use super::{Activity, Backend, BackendError, Run, RunState};
use crate::Environment;
use crate::base::names::StackId;
use crate::json::{Kind, Node};
use crate::state::Compression;
use crate::state::secrets::SecretsProvider;
use crate::storage::{LARGEST_NOTE, Metadata, Object, ObjectKey, Storage, StorageError, together};

/// A stack of an open backend. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stack {
    backend: Backend,
    id: StackId,
}

impl Stack {
    pub(super) fn new(backend: Backend, id: StackId) -> Self {
        Self { backend, id }
    }

    /// The stack whose live checkpoint `file` is, if it is one.
    pub fn owning(file: &Path, environment: &Environment) -> Result<Option<Self>, BackendError> {
        if let Some((home, stage)) = super::sst::stage_at(file) {
            return Ok(Some(Backend::open(&home, environment)?.stack(stage)));
        }
        let Some((url, key)) = crate::storage::backend_around(file) else { return Ok(None) };
        let Some(id) = StackId::of_checkpoint(&key) else { return Ok(None) };
        let stack = Backend::open(&url, environment)?.stack(id);
        Ok(stack.checkpoint()?.is_some_and(|live| live.key == key).then_some(stack))
    }

    /// The backend that it belongs to.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// The storage of its backend.
    pub fn storage(&self) -> &dyn Storage {
        self.backend.storage()
    }

    /// Its name within the backend.
    pub fn id(&self) -> &StackId {
        &self.id
    }

    /// The JSON of a settings file, if the backend keeps the stack's settings in place of `Pulumi.<stack>.yaml`.
    pub(crate) fn remote_settings(&self) -> Result<Option<Bytes>, StorageError> {
        self.backend.store().settings(self)
    }

    /// The key that the backend has for the stack, if it has keys.
    pub(crate) fn default_key(&self) -> Option<SecretsProvider> {
        self.backend.store().default_key(&self.id)
    }

    /// What the backend says of the stack's updates, if it counts them.
    pub fn activity(&self) -> Result<Option<Activity>, StorageError> {
        self.backend.store().activity(&self.id)
    }

    /// Tells the backend's audit log, if it has one, that `command` shows the stack's secrets, whatever their key.
    pub fn note_secrets_shown(&self, command: &str) {
        self.backend.store().note_secrets_shown(&self.id, command);
    }

    /// Where a console shows the stack, if that can be told.
    pub fn console_url(&self) -> Option<String> {
        self.backend.store().console_url(&self.id)
    }

    /// The variants of the checkpoint that exist. Pulumi reads the last.
    pub(crate) fn checkpoints(&self) -> Result<Vec<Metadata>, StorageError> {
        self.backend.store().checkpoints(self)
    }

    /// One of [`Stack::checkpoints`].
    pub(crate) fn read(&self, checkpoint: &ObjectKey) -> Result<Option<Object>, StorageError> {
        self.backend.store().read(self, checkpoint)
    }

    /// The checkpoint that Pulumi would read, unless it holds more than `limit` bytes.
    pub(crate) fn read_live(&self, limit: u64) -> Result<Option<Object>, StorageError> {
        self.backend.store().read_live(self, limit)
    }

    /// As [`Stack::read_live`], in two steps.
    pub(super) fn find_and_read(&self, limit: u64) -> Result<Option<Object>, StorageError> {
        match self.checkpoint()? {
            Some(file) if file.size > limit => Err(StorageError::TooLarge { object: self.to_string(), limit }),
            Some(file) => self.read(&file.key),
            None => Ok(None),
        }
    }

    /// Pulumi's runs, newest first.
    pub(crate) fn runs(&self) -> Result<Vec<Run>, StorageError> {
        self.backend.store().runs(self)
    }

    pub(crate) fn read_run(&self, state: &RunState, limit: u64) -> Result<Option<Bytes>, StorageError> {
        self.backend.store().read_run(self, state, limit)
    }

    /// The file that Pulumi would read.
    pub fn checkpoint(&self) -> Result<Option<Metadata>, StorageError> {
        Ok(self.checkpoints()?.pop())
    }

    /// How the live checkpoint is meant to be compressed, if there is one that tells.
    pub(crate) fn compression(&self) -> Result<Option<Compression>, StorageError> {
        self.backend.store().compression(self)
    }

    /// The `.bak` files, which hold the checkpoint before the last save.
    pub(crate) fn previous_checkpoints(&self) -> Result<Vec<Metadata>, StorageError> {
        if !self.backend.store().keeps_previous() {
            return Ok(Vec::new());
        }
        let keys = Compression::ALL.iter().map(|variant| self.checkpoint_key(*variant).with_suffix(".bak"));
        Ok(together(self.storage().is_remote(), keys, |key| self.storage().head(&key))?.into_iter().flatten().collect())
    }

    /// The stack's tags, by name.
    pub fn tags(&self) -> Result<BTreeMap<String, String>, StorageError> {
        self.backend.store().tags(self)
    }

    /// The sidecar of `checkpoint`, if it is so damaged that Pulumi cannot load the stack. Only local files have them.
    pub(crate) fn broken_sidecar(&self, checkpoint: &ObjectKey) -> Result<Option<ObjectKey>, StorageError> {
        if self.storage().path_of(checkpoint).is_none() {
            return Ok(None);
        }
        let key = checkpoint.with_suffix(".attrs");
        let is_sound = |bytes: &[u8]| {
            Node::parse(&String::from_utf8_lossy(bytes))
                .is_ok_and(|node| matches!(node.kind(), Kind::Object | Kind::Null))
        };
        Ok(self.storage().get_within(&key, LARGEST_NOTE)?.filter(|sidecar| !is_sound(&sidecar.bytes)).map(|_| key))
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}
