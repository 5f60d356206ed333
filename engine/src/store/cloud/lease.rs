//! Our lock on a hosted stack. It begins as a file on this machine, which Pulumi does not see. From the claim on it is
//! also an update in the service, so that a change that is declined leaves no row in the stack's history.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::checkpoint::Checkpoint;
use super::notes::{Note, OwnUpdate};
use super::update::Update;
use super::{Cloud, failed};
use crate::Remedy;
use crate::base::names::StackId;
use crate::net::Failure;
use crate::net::pulumi_cloud::NAME;
use crate::state::Compression;
use crate::storage::{ObjectKey, Precondition, StorageError};
use crate::store::diy::locks::{self, LockFile};
use crate::store::{Attempt, Claim, Holder, Lease, Lock, LockId, Stack, Staged};

/// The id of a running update's lock is this and the update's id.
const UPDATE: &str = "update-";
const BUSY: &str = "another update is in progress";

impl Cloud {
    /// The update that is running, unless it is one of the `known` locks or part of one.
    pub(super) fn running_update(&self, stack: &StackId, known: &[Lock]) -> Result<Option<Lock>, StorageError> {
        let activity = self.activity_of(stack)?;
        let Some(update) = activity.running else { return Ok(None) };
        let own = self.own_update(stack)?.filter(|own| own.id == activity.latest_update).unwrap_or_default();
        let id = activity.latest_update.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c), "");
        let id = LockId::of_file(&format!("{UPDATE}{id}"));
        if known.iter().any(|lock| lock.id == id || own.is_part_of(lock)) {
            return Ok(None);
        }
        let since = update.started;
        let holder =
            Holder { username: update.author, hostname: NAME.to_owned(), timestamp: Some(since), ..Holder::default() };
        Ok(Some(Lock { id, file: None, holder: Some(holder), since, command: None }))
    }

    pub(super) fn remove_lock(&self, stack: &Stack, lock: &Lock) -> Result<(), StorageError> {
        let failed = failed("cancel the update of", self.shown(stack.id()));
        let Some(file) = &lock.file else {
            let update = lock.id.as_str().strip_prefix(UPDATE).unwrap_or_default();
            return self.api(stack.id()).cancel(update).map_err(failed);
        };
        if let Some(own) = self.update_ending_with(stack, &lock.id)? {
            self.api(stack.id()).abort(&own.id).map_err(failed)?;
            self.local.delete(&Note::Update.key(stack.id()))?;
        }
        self.local.delete(file)
    }

    /// Our update, if `lock` is the last that it is part of. While another stays, the stack may be half-written.
    fn update_ending_with(&self, stack: &Stack, lock: &LockId) -> Result<Option<OwnUpdate>, StorageError> {
        let Some(own) = self.own_update(stack.id())? else { return Ok(None) };
        let is_needed = locks::list(stack, &[])?.iter().any(|other| other.id != *lock && own.is_part_of(other));
        Ok((!is_needed).then_some(own))
    }
}

pub(super) fn take(cloud: Arc<Cloud>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
    // Every write begins here. The folder is about to hold states that only the service's members may read.
    cloud.folder.create_private()?;
    Ok(match LockFile::take(stack, holder, known, || cloud.running_update(stack.id(), known))? {
        Ok(file) => {
            let (has_reserved, writing) = Default::default();
            Attempt::Won(Arc::new(CloudLease { cloud, file, has_reserved, writing }))
        }
        Err(rivals) => Attempt::Lost(rivals),
    })
}

struct CloudLease {
    cloud: Arc<Cloud>,
    file: LockFile,
    /// A stack that a dead process reserved must stay: its unfinished transaction may need the key.
    has_reserved: AtomicBool,
    writing: Mutex<Writing>,
}

#[derive(Default)]
enum Writing {
    #[default]
    Unclaimed,
    ByImport,
    ByUpdate {
        update: Update,
        has_written: bool,
    },
}

impl CloudLease {
    fn stack(&self) -> &StackId {
        self.file.stack.id()
    }

    fn checkpoint(&self) -> Checkpoint<'_> {
        self.cloud.checkpoint(self.stack())
    }

    fn writing(&self) -> MutexGuard<'_, Writing> {
        self.writing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the update that the note names, which no other living process can hold while we have the lock file.
    fn end_update(&self, own: &OwnUpdate, writing: Writing) -> Result<(), StorageError> {
        let is_complete = match writing {
            Writing::ByUpdate { update, has_written } => update.id == own.id && update.complete(has_written).is_ok(),
            _ => false,
        };
        if !is_complete {
            let checkpoint = self.checkpoint();
            checkpoint.api.abort(&own.id).map_err(checkpoint.failed("end our update of"))?;
        }
        Ok(())
    }

    /// The update's id is noted before it starts, so that it is found again however this process ends.
    fn start_update(&self, operations: &[String], locks: &[String]) -> Result<Update, StorageError> {
        let checkpoint = self.checkpoint();
        let mut attempts = self.cloud.client.http.patience.attempts();
        loop {
            let failure = match checkpoint.api.create_update(operations) {
                Ok(id) => {
                    let own = OwnUpdate { id, locks: locks.to_vec() };
                    let note = serde_json::to_vec(&own).expect("it holds only text").into();
                    self.cloud.local.put(&Note::Update.key(self.stack()), &[note], &Precondition::Always)?;
                    match Update::start(&checkpoint.api, own.id.clone()) {
                        Ok(update) => return Ok(update),
                        // It may have started all the same, and its token would then be lost.
                        Err(failure) => self.end_update(&own, Writing::Unclaimed).map(|()| failure)?,
                    }
                }
                Err(failure) => failure,
            };
            attempts.pause_after(failure).map_err(|failure| match failure.status() {
                Some(409) => checkpoint.refused_for("lock", &failure, Some(Remedy::TryAgain)),
                Some(403) => checkpoint.refused_for("lock", &failure, Some(Remedy::WriteWithoutLease)),
                _ => checkpoint.refused("lock", &failure),
            })?;
        }
    }
}

impl Lease for CloudLease {
    fn id(&self) -> &LockId {
        self.file.id()
    }

    fn is_held(&self) -> Result<bool, StorageError> {
        let is_running = match &*self.writing() {
            Writing::ByUpdate { update, .. } => {
                update.is_running().map_err(self.checkpoint().failed("renew our lease on"))?
            }
            _ => true,
        };
        Ok(is_running && self.file.is_held()?)
    }

    fn reserve(&self) -> Result<(), StorageError> {
        self.has_reserved.store(true, Ordering::SeqCst);
        self.checkpoint().reserve()
    }

    fn claim(&self, claim: &Claim<'_>) -> Result<(), StorageError> {
        let (checkpoint, mut writing) = (self.checkpoint(), self.writing());
        checkpoint.unpin();
        // A recovery replaces the dead process's update, and the transaction that follows replaces the recovery's.
        let mut locks = vec![self.id().to_string()];
        if let Some(earlier) = self.cloud.own_update(self.stack())? {
            self.end_update(&earlier, std::mem::take(&mut *writing))?;
            locks.extend(earlier.locks);
        }
        if *claim.expected == Precondition::Absent
            && checkpoint.api.status().map_err(checkpoint.failed("read"))?.is_none()
        {
            self.reserve()?;
        }
        *writing = if claim.without_update_lease {
            checkpoint.idle_version()?;
            Writing::ByImport
        } else {
            Writing::ByUpdate { update: self.start_update(claim.operations, &locks)?, has_written: false }
        };
        checkpoint.pin(claim.expected)
    }

    fn publish(&self, staged: &Staged<'_>, when: &Precondition) -> Result<(), StorageError> {
        let checkpoint = self.checkpoint();
        let refused = |reason: &str| checkpoint.refused("write", &Failure::Invalid(reason.to_owned()));
        // Recovery would look for the state under the compressed name, and never find it.
        if *staged.key != self.file.stack.checkpoint_key(Compression::None) {
            return Err(refused("the state is compressed"));
        }
        let content = staged.content.concat().into();
        match &mut *self.writing() {
            Writing::Unclaimed => return Err(refused("it has not been claimed")),
            Writing::ByImport => checkpoint.put(content, when, |export| checkpoint.import(export, when))?,
            Writing::ByUpdate { update, has_written } => {
                checkpoint.put(content, when, |export| checkpoint.write(update, export))?;
                *has_written = true;
            }
        }
        self.cloud.local.delete(staged.copy)
    }

    fn remove(&self, _: &ObjectKey) -> Result<(), StorageError> {
        let checkpoint = self.checkpoint();
        let mut refusal = checkpoint.delete()?;
        // A service may delete no stack during an update, not even ours. It then protects anyone else's too.
        if refusal.as_ref().is_some_and(|failure| matches!(failure.status(), Some(400 | 409)))
            && let Some(own) = self.cloud.own_update(self.stack())?
        {
            self.end_update(&own, std::mem::take(&mut *self.writing()))?;
            refusal = checkpoint.delete()?;
        }
        refusal.map_or(Ok(()), |failure| Err(checkpoint.refused("delete", &failure)))
    }

    /// The service renames in one step, and refuses during any update, so this needs no claim.
    fn rename(&self, to: &StackId) -> Result<(), StorageError> {
        let checkpoint = self.checkpoint();
        if self.stack().organization != to.organization {
            let reason = "a stack changes its organization by a transfer, in the console";
            return Err(checkpoint.refused("rename", &Failure::Invalid(reason.to_owned())));
        }
        checkpoint.api.rename(to).map_err(|failure| match failure.status() {
            Some(409) if matches!(self.cloud.api(to).status(), Ok(None)) => {
                checkpoint.refused_for("rename", &Failure::Invalid(BUSY.to_owned()), Some(Remedy::TryAgain))
            }
            _ if failure.leaves_doubt() => checkpoint.failed("rename")(failure),
            _ => checkpoint.refused("rename", &failure),
        })
    }

    fn hand_over(&self, holder: &Holder) -> Result<(), StorageError> {
        self.file.hand_over(holder)
    }

    /// If the update cannot be ended, the lock file stays too, and whoever takes that over ends it.
    fn release(&self) -> Result<(), StorageError> {
        let writing = std::mem::take(&mut *self.writing());
        self.checkpoint().unpin();
        if let Some(own) = self.cloud.update_ending_with(&self.file.stack, self.id())? {
            self.end_update(&own, writing)?;
            self.cloud.local.delete(&Note::Update.key(self.stack()))?;
        }
        let mut removal = Ok(());
        if self.has_reserved.swap(false, Ordering::SeqCst) {
            removal = self.checkpoint().release();
        }
        self.file.release().and(removal)
    }
}
