//! A hosted stack's checkpoint: export to read it; check, import and audit to write it.

use bytes::Bytes;

use super::api::{StackApi, Status};
use super::{Cloud, envelope, failed};
use crate::Remedy;
use crate::base::names::StackId;
use crate::net::{Failure, pulumi_cloud};
use crate::storage::{Metadata, Object, ObjectKey, Precondition, Revision, StorageError};

/// What this machine remembers of a stack, in files beside the journal.
#[derive(Clone, Copy)]
enum Note {
    /// We created the stack, and it counts as absent until it has a state.
    Reserved,
    /// The checkpoint that we are importing, or were when we died.
    Sent,
    /// The last checkpoint that we imported. The journal knows a state by the hash of its bytes, and the service gives
    /// back other bytes than it got, so these stand in for as long as they mean the same.
    Imported,
}

impl Note {
    fn key(self, stack: &StackId) -> ObjectKey {
        let ending = match self {
            Self::Reserved => "reserved",
            Self::Sent => "sent",
            Self::Imported => "imported",
        };
        ObjectKey::trusted(format!("notes/{stack}.{ending}"))
    }
}

pub(super) struct Checkpoint<'a> {
    pub(super) cloud: &'a Cloud,
    pub(super) api: StackApi<'a>,
}

impl Checkpoint<'_> {
    fn id(&self) -> &StackId {
        self.api.id
    }

    fn note(&self, note: Note) -> Result<Option<Bytes>, StorageError> {
        Ok(self.cloud.local.get(&note.key(self.id()))?.map(|object| object.bytes))
    }

    fn failed(&self, action: &'static str) -> impl Fn(Failure) -> StorageError {
        failed(action, self.cloud.shown(self.id()))
    }

    fn changed(&self) -> StorageError {
        StorageError::Changed { object: self.cloud.shown(self.id()) }
    }

    fn is_reserved(&self, status: &Status) -> Result<bool, StorageError> {
        Ok(status.version == 0 && !status.is_busy() && self.note(Note::Reserved)?.is_some())
    }

    pub(super) fn status(&self) -> Result<Option<Status>, StorageError> {
        match self.api.status().map_err(self.failed("read"))? {
            Some(status) if !self.is_reserved(&status)? => Ok(Some(status)),
            _ => Ok(None),
        }
    }

    /// The service does not tell the size without sending the state.
    pub(super) fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        let Some(revision) = self.status()?.map(|status| status.revision()) else { return Ok(None) };
        if let Some(known) = self.downloaded(&revision) {
            return Ok(Some(known.metadata));
        }
        let modified = self.api.time_of_last_update().map_err(self.failed("read"))?;
        Ok(Some(Metadata::new(key.clone(), 0, modified, revision)))
    }

    fn downloaded(&self, revision: &Revision) -> Option<Object> {
        self.cloud.downloads().get(self.id()).filter(|known| known.metadata.revision == *revision).cloned()
    }

    /// The revision is taken first. If an update comes between the two calls, a write on that condition is refused.
    pub(super) fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        let Some(mut metadata) = self.head(key)? else { return Ok(None) };
        if let Some(known) = self.downloaded(&metadata.revision) {
            return Ok(Some(known));
        }
        let export = self.api.export(None).map_err(self.failed("export"))?;
        let means_the_same =
            |ours: &Bytes| envelope::export_of(ours, true).is_ok_and(|ours| envelope::same_state(&ours, &export));
        let bytes =
            match [self.note(Note::Sent)?, self.note(Note::Imported)?].into_iter().flatten().find(means_the_same) {
                Some(ours) => ours,
                None => envelope::checkpoint_of(&export, self.id()).map_err(self.failed("export"))?,
            };
        metadata.size = bytes.len() as u64;
        Ok(Some(self.cloud.downloads().entry(self.id().clone()).insert_entry(Object { metadata, bytes }).get().clone()))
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
            Err(if failure.status() == Some(409) { self.changed() } else { self.refused("create", &failure) })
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

    /// Deleting a stack deletes its history for good, so only one that was never deployed here may go.
    pub(super) fn delete(&self) -> Result<(), StorageError> {
        if self.status()?.is_none() {
            return self.release();
        }
        if self.api.history().map_err(self.failed("read"))?.iter().any(|update| update["kind"] != "import") {
            let reason = "that would delete its history too; `pulumi stack rm` does so".to_owned();
            return Err(self.refused("delete", &Failure::Invalid(reason)));
        }
        self.api.delete(true).map_err(self.failed("delete"))?;
        self.cloud.downloads().clear();
        self.cloud.local.delete(&Note::Imported.key(self.id()))
    }

    pub(super) fn refused(&self, action: &'static str, failure: &Failure) -> StorageError {
        let (object, cause) = (self.cloud.shown(self.id()), failure.to_string());
        let hint = pulumi_cloud::hint(failure).map(Remedy::advice).map(Box::new);
        StorageError::Refused { action, object, cause, hint }
    }

    pub(super) fn put(&self, checkpoint: Bytes, when: &Precondition) -> Result<(), StorageError> {
        let schema = self.cloud.client.capability("deployment-schema-version").map_err(self.failed("import"))?;
        let takes_version_4 = schema.is_some_and(|schema| schema["configuration"]["version"].as_u64() > Some(3));
        let export =
            envelope::export_of(&checkpoint, takes_version_4).map_err(|failure| self.refused("import", &failure))?;
        let (local, content) = (&self.cloud.local, [checkpoint]);
        let [sent, imported, reserved] = [Note::Sent, Note::Imported, Note::Reserved].map(|note| note.key(self.id()));
        // After a death, the state may still be what that process sent. Its bytes must outlive our own note.
        if let Some(earlier) = self.note(Note::Sent)?
            && self.cloud.downloads().values().any(|read| read.bytes == earlier)
        {
            local.copy(&sent, &imported)?;
        }
        local.put(&sent, &content, &Precondition::Always)?;

        let outcome = self.import(&export, when);
        match &outcome {
            Ok(()) => local
                .promote(&sent, &imported, &content, &Precondition::Always)
                .and_then(|()| local.delete(&reserved))?,
            Err(StorageError::Changed { .. } | StorageError::Refused { .. }) => {
                local.delete(&sent).and_then(|()| self.release())?
            }
            Err(_) => {}
        }
        outcome
    }

    /// The version that an import would replace, if it is the one that we read.
    fn check(&self, when: &Precondition) -> Result<u64, StorageError> {
        match (self.status()?, when) {
            (None, Precondition::Absent | Precondition::Always) => self.reserve().map(|()| 0),
            (Some(now), Precondition::Always) if !now.is_busy() => Ok(now.version),
            (Some(now), Precondition::Unchanged(read)) if now.revision() == *read => Ok(now.version),
            _ => Err(self.changed()),
        }
    }

    fn import(&self, export: &Bytes, when: &Precondition) -> Result<(), StorageError> {
        let mut attempts = self.cloud.client.http.patience.attempts();
        let mut in_doubt = false;
        let mut base = self.check(when)?;
        loop {
            let failure = match self.api.start_import(std::slice::from_ref(export)) {
                Ok(update) => match self.api.outcome_of(&update).map_err(self.failed("follow the import into"))? {
                    status if status == "succeeded" => return self.audit(base, export, true),
                    status => {
                        return Err(self.failed("import")(Failure::Invalid(format!("the update ended as {status}"))));
                    }
                },
                Err(failure) => failure,
            };
            in_doubt |= failure.leaves_doubt();
            let last_failure = attempts.pause_after(failure).err();
            if in_doubt && self.api.status_when_idle().map_err(self.failed("confirm the import into"))?.version != base
            {
                return self.audit(base, export, false);
            }
            match last_failure {
                Some(failure) if in_doubt => return Err(self.failed("import")(failure)),
                Some(failure) if failure.status() == Some(409) => return Err(self.changed()),
                Some(failure) => return Err(self.refused("import", &failure)),
                None => base = self.check(when)?,
            }
        }
    }

    /// Import takes no condition, so an update that came and went since the check has been overwritten. This finds it.
    fn audit(&self, base: u64, export: &Bytes, is_acknowledged: bool) -> Result<(), StorageError> {
        let alarm = |cause: String, hint: Remedy| StorageError::Failed {
            action: "vouch for",
            object: self.cloud.shown(self.id()),
            cause,
            hint: Some(Box::new(hint)),
        };
        let unsure = |reason: String| {
            let hint = Remedy::ReviewUpdates { stack: self.id().clone(), version: base };
            alarm(format!("another update may have been overwritten: {reason}"), hint)
        };
        let latest = self.api.status().map_err(|failure| unsure(failure.to_string()))?.unwrap_or_default().version;
        if is_acknowledged && latest <= base + 1 {
            return Ok(());
        }
        for version in base + 1..=latest {
            match self.api.export(Some(version)) {
                Ok(stored) if !envelope::same_state(&stored, export) => {}
                Ok(_) if version == base + 1 => return Ok(()),
                Ok(_) => {
                    let lost = version - 1;
                    return Err(alarm(
                        format!(
                            "AN UPDATE WAS OVERWRITTEN: version {lost} came between our check of version {base} and our import, version {version}"
                        ),
                        Remedy::ImportOverwritten { stack: self.id().clone(), version: lost },
                    ));
                }
                // An update that failed early has no state.
                Err(failure) if failure.status() == Some(404) => {}
                Err(failure) => return Err(unsure(failure.to_string())),
            }
        }
        Err(unsure(format!("none of the versions after {base} is recognisably our import")))
    }
}
