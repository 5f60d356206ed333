//! Writes a hosted stack without the update lease: check, import, and see from the history if that came too late.

use bytes::Bytes;

use super::checkpoint::Checkpoint;
use super::envelope;
use crate::Remedy;
use crate::net::Failure;
use crate::storage::{Precondition, StorageError};

impl Checkpoint<'_> {
    /// The stack's version, unless an update is running.
    pub(super) fn idle_version(&self) -> Result<u64, StorageError> {
        let status = self.api.status().map_err(self.failed("read"))?;
        status.filter(|status| !status.is_busy()).map(|status| status.version).ok_or_else(|| self.changed())
    }

    /// The version that an import would replace, if it holds what we read. The number alone would prove nothing.
    fn check_base(&self, when: &Precondition) -> Result<u64, StorageError> {
        let version = self.idle_version()?;
        self.check(self.download()?.as_ref(), when).map(|()| version)
    }

    pub(super) fn import(&self, export: &Bytes, when: &Precondition) -> Result<(), StorageError> {
        let mut attempts = self.cloud.client.http.patience.attempts();
        let mut in_doubt = false;
        let mut base = self.check_base(when)?;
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
            if in_doubt {
                if self.api.status_when_idle().map_err(self.failed("confirm the import into"))?.version != base {
                    return self.audit(base, export, false);
                } else if self.holds(export)? {
                    return Ok(());
                }
            }
            match last_failure {
                Some(failure) if in_doubt => return Err(self.failed("import")(failure)),
                Some(failure) if failure.status() == Some(409) => return Err(self.changed()),
                Some(failure) => return Err(self.refused("import", &failure)),
                None => match self.check_base(when) {
                    // What changed may be our own import with an update on top of it.
                    Err(error) if in_doubt => {
                        return Err(self.failed("confirm the import into")(Failure::invalid(error)));
                    }
                    version => base = version?,
                },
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
