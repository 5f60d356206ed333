//! Our lock on a hosted stack: a file on this machine, taken while no update runs. Pulumi does not see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Cloud, failed};
use crate::base::names::StackId;
use crate::net::Failure;
use crate::net::pulumi_cloud::NAME;
use crate::state::Compression;
use crate::storage::{ObjectKey, Precondition, StorageError};
use crate::store::diy::locks::LockFile;
use crate::store::{Attempt, Holder, Lease, Lock, LockId, Stack, Staged};

/// The id of a running update's lock is this and the update's id.
const UPDATE: &str = "update-";

impl Cloud {
    /// The update that is running, unless it is among the `known` locks.
    pub(super) fn running_update(&self, stack: &StackId, known: &[Lock]) -> Result<Option<Lock>, StorageError> {
        let activity = self.activity_of(stack)?;
        let Some(update) = activity.running else { return Ok(None) };
        let id = activity.latest_update.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c), "");
        let id = LockId::of_file(&format!("{UPDATE}{id}"));
        if known.iter().any(|lock| lock.id == id) {
            return Ok(None);
        }
        let since = update.started;
        let holder =
            Holder { username: update.author, hostname: NAME.to_owned(), timestamp: Some(since), ..Holder::default() };
        Ok(Some(Lock { id, file: None, holder: Some(holder), since }))
    }

    pub(super) fn cancel(&self, stack: &StackId, lock: &Lock) -> Result<(), StorageError> {
        let update = lock.id.as_str().strip_prefix(UPDATE).unwrap_or_default();
        self.api(stack).cancel(update).map_err(failed("cancel the update of", self.shown(stack)))
    }
}

pub(super) fn take(cloud: Arc<Cloud>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
    // Every write begins here. The folder is about to hold states that only the service's members may read.
    cloud.folder.create_private()?;
    Ok(match LockFile::take(stack, holder, known, || cloud.running_update(stack.id(), known))? {
        Ok(file) => Attempt::Won(Arc::new(CloudLease { cloud, file, has_reserved: AtomicBool::new(false) })),
        Err(rivals) => Attempt::Lost(rivals),
    })
}

struct CloudLease {
    cloud: Arc<Cloud>,
    file: LockFile,
    /// A stack that a dead process reserved must stay: its unfinished transaction may need the key.
    has_reserved: AtomicBool,
}

impl CloudLease {
    fn stack(&self) -> &StackId {
        self.file.stack.id()
    }
}

impl Lease for CloudLease {
    fn id(&self) -> &LockId {
        self.file.id()
    }

    fn is_held(&self) -> Result<bool, StorageError> {
        self.file.is_held()
    }

    fn reserve(&self) -> Result<(), StorageError> {
        self.has_reserved.store(true, Ordering::SeqCst);
        self.cloud.checkpoint(self.stack()).reserve()
    }

    fn publish(&self, staged: &Staged<'_>, when: &Precondition) -> Result<(), StorageError> {
        let checkpoint = self.cloud.checkpoint(self.stack());
        // Recovery would look for the state under the compressed name, and never find it.
        if *staged.key != self.file.stack.checkpoint_key(Compression::None) {
            return Err(checkpoint.refused("import", &Failure::Invalid("the state is compressed".to_owned())));
        }
        checkpoint.put(staged.content.concat().into(), when)?;
        self.cloud.local.delete(staged.copy)
    }

    fn remove(&self, _: &ObjectKey) -> Result<(), StorageError> {
        self.cloud.checkpoint(self.stack()).delete()
    }

    fn rename(&self, to: &StackId) -> Result<(), StorageError> {
        let failed = failed("rename", self.cloud.shown(self.stack()));
        if self.stack().organization != to.organization {
            let reason = "a stack changes its organization by a transfer, in the console";
            return Err(failed(Failure::Invalid(reason.to_owned())));
        }
        self.cloud.api(self.stack()).rename(to).map_err(failed)
    }

    fn hand_over(&self, holder: &Holder) -> Result<(), StorageError> {
        self.file.hand_over(holder)
    }

    fn release(&self) -> Result<(), StorageError> {
        let mut removal = Ok(());
        if self.has_reserved.swap(false, Ordering::SeqCst) {
            removal = self.cloud.checkpoint(self.stack()).release();
        }
        self.file.release().and(removal)
    }
}
