//! One stack's files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::{Backend, BackendError};
use crate::Environment;
use crate::base::names::StackId;
use crate::json::{Kind, Node};
use crate::state::Compression;
use crate::storage::{LARGEST_NOTE, Metadata, ObjectKey, Storage, StorageError};
use bytes::Bytes;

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
        let Some((url, key)) = crate::storage::backend_around(file) else { return Ok(None) };
        let Some(id) = StackId::of_checkpoint(&key) else { return Ok(None) };
        let stack = Backend::open(&url, environment)?.stack(id);
        Ok(stack.checkpoint()?.is_some_and(|live| live.key == key).then_some(stack))
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub fn storage(&self) -> &dyn Storage {
        self.backend.storage()
    }

    pub fn id(&self) -> &StackId {
        &self.id
    }

    /// `PROJECT/STACK`, or `STACK` in the legacy layout. In Pulumi Cloud the organization comes first.
    fn path(&self) -> String {
        let (organization, project) = (self.id.organization.as_ref(), self.id.project.as_ref());
        let parts =
            [organization.map(|name| name.as_str()), project.map(|name| name.as_str()), Some(self.id.name.as_str())];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }

    pub fn checkpoint_key(&self, compression: Compression) -> ObjectKey {
        ObjectKey::trusted(format!("stacks/{}.json{}", self.path(), compression.suffix()))
    }

    pub fn tags_key(&self) -> ObjectKey {
        ObjectKey::trusted(format!("stacks/{}.pulumi-tags", self.path()))
    }

    /// Where Pulumi Cloud has the stack's settings, if it keeps them in place of `Pulumi.<stack>.yaml`.
    pub fn remote_settings_key(&self) -> ObjectKey {
        ObjectKey::trusted(format!("settings/{}.json", self.path()))
    }

    /// Those settings, as the JSON of a settings file.
    pub fn remote_settings(&self) -> Result<Option<Bytes>, StorageError> {
        if self.backend.host().is_none() {
            return Ok(None);
        }
        Ok(self.storage().get(&self.remote_settings_key())?.map(|file| file.bytes))
    }

    pub fn history_folder(&self) -> ObjectKey {
        ObjectKey::trusted(format!("history/{}", self.path()))
    }

    pub fn backups_folder(&self) -> ObjectKey {
        ObjectKey::trusted(format!("backups/{}", self.path()))
    }

    pub fn lock_folder(&self) -> ObjectKey {
        ObjectKey::trusted(format!("locks/{}", self.id))
    }

    /// The variants of the checkpoint that exist. Pulumi reads the last: the newest, or on a tie the later name.
    pub fn checkpoints(&self) -> Result<Vec<Metadata>, StorageError> {
        let variants = Compression::ALL.iter().map(|variant| self.storage().head(&self.checkpoint_key(*variant)));
        let mut found: Vec<Metadata> = variants.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        found.sort_by_key(|file| file.modified);
        Ok(found)
    }

    /// The file that Pulumi would read.
    pub fn checkpoint(&self) -> Result<Option<Metadata>, StorageError> {
        Ok(self.checkpoints()?.pop())
    }

    /// The `.bak` files, which hold the checkpoint before the last save.
    pub fn previous_checkpoints(&self) -> Result<Vec<Metadata>, StorageError> {
        let keys = Compression::ALL.iter().map(|variant| self.checkpoint_key(*variant).with_suffix(".bak"));
        keys.filter_map(|key| self.storage().head(&key).transpose()).collect()
    }

    /// A tags file that cannot be understood counts as empty.
    pub fn tags(&self) -> Result<BTreeMap<String, String>, StorageError> {
        let file =
            self.storage().get_within(&self.tags_key(), LARGEST_NOTE)?.map(|file| file.bytes).unwrap_or_default();
        let text = String::from_utf8_lossy(&file);
        let tags =
            Node::parse(&text).ok().and_then(|file| file.field("tags")).into_iter().flat_map(|tags| tags.members());
        Ok(tags.filter_map(|tag| Some((tag.name().into(), tag.value.as_str()?.into()))).collect())
    }

    /// The sidecar of `checkpoint`, if it is so damaged that Pulumi cannot load the stack. Only `file://` has them.
    pub fn broken_sidecar(&self, checkpoint: &ObjectKey) -> Result<Option<ObjectKey>, StorageError> {
        if !self.backend.location().as_str().starts_with("file:") {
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
