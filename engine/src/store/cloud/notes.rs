//! What this machine remembers of a hosted stack, in files beside the journal. This is a storage format.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Cloud;
use crate::base::names::StackId;
use crate::storage::{ObjectKey, StorageError};
use crate::store::Lock;

#[derive(Clone, Copy)]
pub(super) enum Note {
    /// We created the stack, and it counts as absent until it has a state.
    Reserved,
    /// The checkpoint that we are writing, or were when we died.
    Sent,
    /// The last checkpoint that we wrote. The journal knows a state by the hash of its bytes, and the service gives
    /// back other bytes than it got, so these stand in for as long as they mean the same.
    Written,
    /// An [`OwnUpdate`].
    Update,
}

impl Note {
    pub(super) fn key(self, stack: &StackId) -> ObjectKey {
        let ending = match self {
            Self::Reserved => "reserved",
            Self::Sent => "sent",
            Self::Written => "imported",
            Self::Update => "update",
        };
        ObjectKey::trusted(format!("notes/{stack}.{ending}"))
    }
}

/// An update that this machine has created and may have started. Its token is never stored.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OwnUpdate {
    pub(super) id: String,
    /// The lock files that it is part of: its starter's, and those of dead processes whose update it replaced.
    pub(super) locks: Vec<String>,
}

impl OwnUpdate {
    pub(super) fn is_part_of(&self, lock: &Lock) -> bool {
        self.locks.iter().any(|id| id == lock.id.as_str())
    }
}

impl Cloud {
    pub(super) fn note(&self, stack: &StackId, note: Note) -> Result<Option<Bytes>, StorageError> {
        Ok(self.local.get(&note.key(stack))?.map(|object| object.bytes))
    }

    /// Without a readable note, the update counts as someone else's, which the user can cancel.
    pub(super) fn own_update(&self, stack: &StackId) -> Result<Option<OwnUpdate>, StorageError> {
        Ok(self.note(stack, Note::Update)?.and_then(|note| serde_json::from_slice(&note).ok()))
    }
}
