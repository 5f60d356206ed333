//! Pulumi's lock files, and its protocol for taking one: list, write, list again.

use crate::base::names::{SELF_MANAGED_ORGANIZATION, StackId, StackRef};
use crate::storage::{Depth, Hold, LARGEST_NOTE, ObjectKey, Precondition, Storage, StorageError};
use crate::store::{Holder, Lease, Lock, LockId, Stack, Staged};

fn folder_of(stack: &Stack) -> ObjectKey {
    ObjectKey::trusted(format!("locks/{stack}"))
}

pub(in crate::store) fn files_of(locks: &[Lock]) -> Vec<&ObjectKey> {
    locks.iter().filter_map(|lock| lock.file.as_ref()).collect()
}

pub(in crate::store) fn locked_stacks(storage: &dyn Storage) -> Result<Vec<StackId>, StorageError> {
    let id = |lock: &ObjectKey| {
        let StackRef { organization, project, name } = lock.folder()?.as_str().strip_prefix("locks/")?.parse().ok()?;
        let organization = organization.filter(|name| name.as_str() != SELF_MANAGED_ORGANIZATION);
        Some(StackId { organization, project, name })
    };
    let locks = storage.list(&ObjectKey::trusted("locks"), Depth::Descendants)?;
    let mut ids: Vec<StackId> = locks.iter().filter_map(|lock| id(&lock.key)).collect();
    ids.dedup();
    Ok(ids)
}

/// Any file in the lock folder is a lock, whatever its name or content.
pub(in crate::store) fn list(stack: &Stack, except: &[&ObjectKey]) -> Result<Vec<Lock>, StorageError> {
    let mut locks = Vec::new();
    for file in stack.storage().list(&folder_of(stack), Depth::Children)? {
        if except.contains(&&file.key) {
            continue;
        }
        // A lock that went between the listing and now still counts: its holder's rival may have given way to it.
        // So does one that is too large to be read.
        let object = if file.size > LARGEST_NOTE { None } else { stack.storage().get(&file.key)? };
        let holder = object.and_then(|object| serde_json::from_slice::<Holder>(&object.bytes).ok());
        let since = holder.as_ref().and_then(|holder| holder.timestamp).unwrap_or(file.modified);
        locks.push(Lock { id: LockId::of_file(file.key.name()), file: Some(file.key), holder, since, command: None });
    }
    Ok(locks)
}

/// A lock file of ours.
pub(in crate::store) struct LockFile {
    pub stack: Stack,
    id: LockId,
    key: ObjectKey,
    _hold: Hold,
}

impl LockFile {
    /// Writes the file, and takes it back if there are rivals: other files that are not `known`, or `other_rival`.
    pub fn take(
        stack: &Stack,
        holder: &Holder,
        known: &[Lock],
        other_rival: impl FnOnce() -> Result<Option<Lock>, StorageError>,
    ) -> Result<Result<Self, Vec<Lock>>, StorageError> {
        let id = LockId::random();
        let key = folder_of(stack).join(format_args!("{id}.json"));
        let mut except = files_of(known);
        except.push(&key);
        let outcome = stack.storage().put_held(&key, &[holder.to_bytes()]).and_then(|hold| {
            let mut rivals = list(stack, &except)?;
            rivals.extend(other_rival()?);
            Ok((hold, rivals))
        });
        match outcome {
            Ok((hold, rivals)) if rivals.is_empty() => Ok(Ok(Self { stack: stack.clone(), id, key, _hold: hold })),
            Ok((_hold, rivals)) => {
                stack.storage().delete(&key)?;
                Ok(Err(rivals))
            }
            Err(error) => {
                // A write that reports failure may still have landed.
                let _ = stack.storage().delete(&key);
                Err(error)
            }
        }
    }
}

impl Lease for LockFile {
    fn id(&self) -> &LockId {
        &self.id
    }

    fn is_held(&self) -> Result<bool, StorageError> {
        Ok(self.stack.storage().head(&self.key)?.is_some())
    }

    fn publish(&self, staged: &Staged<'_>, when: &Precondition) -> Result<(), StorageError> {
        self.stack.storage().promote(staged.copy, staged.key, staged.content, when)
    }

    fn remove(&self, checkpoint: &ObjectKey) -> Result<(), StorageError> {
        self.stack.storage().delete(checkpoint)
    }

    fn hand_over(&self, holder: &Holder) -> Result<(), StorageError> {
        self.stack.storage().put_held(&self.key, &[holder.to_bytes()]).map(drop)
    }

    fn release(&self) -> Result<(), StorageError> {
        self.stack.storage().delete(&self.key)
    }
}
