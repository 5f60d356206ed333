//! A hosted stack's checkpoint. Its revision is the hash of its export, since some servers do not count their updates.

use bytes::Bytes;

use super::api::{StackApi, Status};
use super::notes::Note;
use super::update::{self, Update};
use super::{Cloud, envelope, failed};
use crate::base::names::StackId;
use crate::net::{Failure, pulumi_cloud};
use crate::storage::{Metadata, Object, ObjectKey, Precondition, Revision, StorageError};
use crate::{Digest, Remedy};

pub(super) struct Checkpoint<'a> {
    pub(super) cloud: &'a Cloud,
    pub(super) api: StackApi<'a>,
}

impl Checkpoint<'_> {
    pub(super) fn id(&self) -> &StackId {
        self.api.id
    }

    fn note(&self, note: Note) -> Result<Option<Bytes>, StorageError> {
        self.cloud.note(self.id(), note)
    }

    pub(super) fn failed(&self, action: &'static str) -> impl Fn(Failure) -> StorageError {
        failed(action, self.cloud.shown(self.id()))
    }

    pub(super) fn changed(&self) -> StorageError {
        StorageError::Changed { object: self.cloud.shown(self.id()) }
    }

    pub(super) fn refused(&self, action: &'static str, failure: &Failure) -> StorageError {
        self.refused_for(action, failure, pulumi_cloud::hint(failure).map(Remedy::advice))
    }

    pub(super) fn refused_for(&self, action: &'static str, failure: &Failure, hint: Option<Remedy>) -> StorageError {
        let (object, cause) = (self.cloud.shown(self.id()), failure.to_string());
        StorageError::Refused { action, object, cause, hint: hint.map(Box::new) }
    }

    fn export(&self) -> Result<Bytes, StorageError> {
        self.api.export(None).map_err(self.failed("export"))
    }

    fn was_never_deployed(&self) -> Result<bool, StorageError> {
        Ok(self.api.history().map_err(self.failed("read"))?.iter().all(update::is_edit))
    }

    fn is_reserved(&self, status: &Status) -> Result<bool, StorageError> {
        let is_ours =
            || self.cloud.own_update(self.id()).map(|own| own.is_some_and(|it| it.id == status.active_update));
        Ok(self.note(Note::Reserved)?.is_some()
            && (!status.is_busy() || is_ours()?)
            && self.was_never_deployed()?
            && envelope::is_blank(&self.export()?))
    }

    pub(super) fn status(&self) -> Result<Option<Status>, StorageError> {
        match self.api.status().map_err(self.failed("read"))? {
            Some(status) if !self.is_reserved(&status)? => Ok(Some(status)),
            _ => Ok(None),
        }
    }

    /// Only the state itself tells its size and its revision, so no two looks without it are alike.
    fn look(&self) -> Result<Option<Metadata>, StorageError> {
        if self.status()?.is_none() {
            return Ok(None);
        }
        let modified = self.api.time_of_last_update().map_err(self.failed("read"))?;
        let unknown = Revision(uuid::Uuid::new_v4().to_string());
        let key = ObjectKey::trusted(format!("stacks/{}.json", self.id()));
        Ok(Some(Metadata::new(key, 0, modified, unknown)))
    }

    pub(super) fn download(&self) -> Result<Option<Object>, StorageError> {
        let Some(mut metadata) = self.look()? else { return Ok(None) };
        let export = self.export()?;
        let means_the_same =
            |ours: &Bytes| envelope::export_of(ours, true).is_ok_and(|ours| envelope::same_state(&ours, &export));
        let bytes = match [self.note(Note::Sent)?, self.note(Note::Written)?].into_iter().flatten().find(means_the_same)
        {
            Some(ours) => ours,
            None => envelope::checkpoint_of(&export, self.id()).map_err(self.failed("export"))?,
        };
        (metadata.size, metadata.revision) = (bytes.len() as u64, Revision(Digest::of(&export).to_string()));
        Ok(Some(Object { metadata, bytes }))
    }

    pub(super) fn head(&self) -> Result<Option<Metadata>, StorageError> {
        let pinned = self.cloud.pinned().get(self.id()).cloned();
        pinned.map_or_else(|| self.look(), |object| Ok(object.map(|object| object.metadata)))
    }

    pub(super) fn get(&self) -> Result<Option<Object>, StorageError> {
        let pinned = self.cloud.pinned().get(self.id()).cloned();
        pinned.map_or_else(|| self.download(), Ok)
    }

    pub(super) fn check(&self, now: Option<&Object>, when: &Precondition) -> Result<(), StorageError> {
        match (now, when) {
            (_, Precondition::Always) | (None, Precondition::Absent) => Ok(()),
            (Some(now), Precondition::Unchanged(read)) if now.metadata.revision == *read => Ok(()),
            _ => Err(self.changed()),
        }
    }

    /// Reads a stack that has just been claimed, and answers from that until it is written or released.
    pub(super) fn pin(&self, expected: &Precondition) -> Result<(), StorageError> {
        let now = self.download()?;
        self.check(now.as_ref(), expected)?;
        self.cloud.pinned().insert(self.id().clone(), now);
        Ok(())
    }

    pub(super) fn unpin(&self) {
        self.cloud.pinned().remove(self.id());
    }

    pub(super) fn reserve(&self) -> Result<(), StorageError> {
        match self.api.status().map_err(self.failed("read"))? {
            Some(status) if self.is_reserved(&status)? => return Ok(()),
            Some(_) => return Err(self.changed()),
            None => {}
        }
        let note = Note::Reserved.key(self.id());
        self.cloud.local.put(&note, &[], &Precondition::Always)?;
        self.api.create().or_else(|failure| {
            if !failure.leaves_doubt() {
                self.cloud.local.delete(&note)?;
            }
            // An organization that has reached its limit of stacks gets 409 too.
            let is_race = failure.status() == Some(409) && matches!(self.api.status(), Ok(Some(_)));
            Err(if is_race { self.changed() } else { self.refused("create", &failure) })
        })
    }

    pub(super) fn release(&self) -> Result<(), StorageError> {
        if let Some(status) = self.api.status().map_err(self.failed("read"))?
            && self.is_reserved(&status)?
        {
            self.api.delete(false).map_err(self.failed("delete"))?;
        }
        self.cloud.local.delete(&Note::Reserved.key(self.id()))
    }

    /// Deleting a stack deletes its history for good, so only one that was never deployed here may go. Gives
    /// the service's refusal apart from other errors.
    pub(super) fn delete(&self) -> Result<Option<Failure>, StorageError> {
        self.unpin();
        if self.status()?.is_none() {
            return self.release().map(|()| None);
        }
        if !self.was_never_deployed()? {
            let reason = "that would delete its history too; `pulumi stack rm` does so".to_owned();
            return Err(self.refused("delete", &Failure::Invalid(reason)));
        }
        match self.api.delete(true) {
            Ok(()) => self.cloud.local.delete(&Note::Written.key(self.id())).map(|()| None),
            Err(failure) if matches!(failure.status(), Some(400..500)) => Ok(Some(failure)),
            Err(failure) => Err(self.failed("delete")(failure)),
        }
    }

    /// Has `send` replace the state with the export of `checkpoint`, and keeps the notes in step.
    pub(super) fn put(
        &self,
        checkpoint: Bytes,
        when: &Precondition,
        send: impl FnOnce(&Bytes) -> Result<(), StorageError>,
    ) -> Result<(), StorageError> {
        let schema = self.cloud.client.capability("deployment-schema-version");
        let schema = schema.map_err(|failure| self.refused("write", &failure))?;
        let takes_version_4 = schema.is_some_and(|schema| schema["configuration"]["version"].as_u64() > Some(3));
        let export =
            envelope::export_of(&checkpoint, takes_version_4).map_err(|failure| self.refused("write", &failure))?;
        let present = self.get()?;
        self.check(present.as_ref(), when)?;
        self.unpin();

        let (local, content) = (&self.cloud.local, [checkpoint]);
        let [sent, written, reserved] = [Note::Sent, Note::Written, Note::Reserved].map(|note| note.key(self.id()));
        // After a death, the state may still be what that process sent. Its bytes must outlive our own note.
        if self.note(Note::Sent)?.is_some_and(|earlier| present.is_some_and(|present| present.bytes == earlier)) {
            local.copy(&sent, &written)?;
        }
        local.put(&sent, &content, &Precondition::Always)?;
        let outcome = send(&export);
        match &outcome {
            Ok(()) => local
                .promote(&sent, &written, &content, &Precondition::Always)
                .and_then(|()| local.delete(&reserved))?,
            Err(StorageError::Changed { .. } | StorageError::Refused { .. }) => local.delete(&sent)?,
            Err(_) => {}
        }
        outcome
    }

    /// Under the lease a write can be repeated freely, since nobody else can have written in between.
    pub(super) fn write(&self, update: &Update, export: &Bytes) -> Result<(), StorageError> {
        let mut in_doubt = false;
        let attempt = || update.write(export, self.api.meter()).inspect_err(|it| in_doubt |= it.leaves_doubt());
        let Err(failure) = self.cloud.client.http.patience.retry(attempt) else { return Ok(()) };
        if in_doubt {
            return if self.holds(export)? { Ok(()) } else { Err(self.failed("write")(failure)) };
        }
        if update::is_lease_lost(&failure) {
            let cause = Failure::Invalid(format!("our update was cancelled, or its lease ran out: {failure}"));
            return Err(self.refused_for("write", &cause, Some(Remedy::TryAgain)));
        }
        Err(self.refused("write", &failure))
    }

    pub(super) fn holds(&self, export: &Bytes) -> Result<bool, StorageError> {
        let stored = self.api.export(None).map_err(self.failed("confirm the write of"))?;
        Ok(envelope::same_state(&stored, export))
    }
}
