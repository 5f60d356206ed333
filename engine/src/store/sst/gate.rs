//! SST's lock on a stage: one object, which SST writes without a condition and deletes whoever holds it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::names::Kind;
use super::read_note;
use super::updates::{self, UpdateId};
use crate::storage::{Metadata, Precondition, StorageError};
use crate::store::{Lock, LockId, Stack};

/// The object's content. SST reads only `created`, and the id when it unlocks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Content {
    created: Option<Timestamp>,
    #[serde(rename = "updateID")]
    update: String,
    #[serde(rename = "runID")]
    run: String,
    command: String,
    ignore: bool,
    suture: bool,
}

pub(super) struct Gate {
    metadata: Metadata,
    /// Absent if it is not what SST writes. SST then fails, and so may be in the middle of writing it.
    content: Option<Content>,
}

impl Gate {
    pub fn read(stage: &Stack) -> Result<Option<Self>, StorageError> {
        let object = read_note(stage.storage(), &Kind::Lock.key_of(stage))?;
        Ok(object.map(|object| Self { metadata: object.metadata, content: serde_json::from_slice(&object.bytes).ok() }))
    }

    /// Shuts it in our name, in place of `old`.
    pub fn shut(stage: &Stack, id: &UpdateId, old: Option<&Self>) -> Result<(), StorageError> {
        let content = Content {
            created: Some(Timestamp::now()),
            update: id.to_string(),
            run: String::new(),
            command: updates::EDIT.to_owned(),
            ignore: true,
            suture: true,
        };
        let bytes = serde_json::to_vec(&content).expect("it holds only text").into();
        let when = old.map_or(Precondition::Absent, |old| Precondition::Unchanged(old.metadata.revision.clone()));
        stage.storage().put(&Kind::Lock.key_of(stage), &[bytes], &when)
    }

    pub fn remove(&self, stage: &Stack) -> Result<(), StorageError> {
        stage.storage().delete(&self.metadata.key)
    }

    /// Go writes a time that was never set as the year 1.
    pub fn is_shut(&self) -> bool {
        self.content.as_ref().is_none_or(|content| content.created.is_some_and(|time| time >= Timestamp::UNIX_EPOCH))
    }

    /// Whether a suture shut it.
    pub fn is_ours(&self) -> bool {
        self.content.as_ref().is_some_and(|content| content.suture)
    }

    pub fn id(&self) -> Option<UpdateId> {
        UpdateId::parse(&self.content.as_ref()?.update)
    }

    pub fn as_lock(&self) -> Lock {
        let id = LockId::of_file(&self.id().map_or_else(|| "sst".to_owned(), |id| id.to_string()));
        let command = self.content.as_ref().map(|content| match content.run.as_str() {
            _ if content.suture => "a suture that has ended".to_owned(),
            "" => format!("sst {}", content.command),
            run => format!("sst {} (run {run})", content.command),
        });
        Lock { id, file: None, holder: None, since: self.since(), command }
    }

    fn since(&self) -> Timestamp {
        self.content.as_ref().and_then(|content| content.created).unwrap_or(self.metadata.modified)
    }

    /// As `sst unlock` does, marks the holder's update as failed.
    pub fn give_up_on_holder(&self, stage: &Stack) -> Result<(), StorageError> {
        match (self.id(), &self.content) {
            (Some(id), Some(Content { command, run, suture: false, .. })) => {
                updates::add_failure(stage, &id, command, run, self.since())
            }
            _ => Ok(()),
        }
    }
}
