//! Writes a file that belongs to no backend.

use std::path::Path;

use super::locks::Patience;
use super::open::Slot;
use super::{Options, Transaction, TransactionError};
use crate::storage::{Hold, LocalStorage, Precondition, Storage};

/// Keeps other sutures off the file. Nothing else knows to ask, so the write checks the content again.
pub(super) fn hold(path: &Path, options: &Options) -> Result<Option<Hold>, TransactionError> {
    let (folder, key) = LocalStorage::around(path)?;
    let mut patience = Patience::new(options.lock_timeout);
    while folder.proves_death() && folder.head(&key)?.is_some() {
        match folder.seize(&key)? {
            None if patience.is_over() => return Err(TransactionError::FileBusy(path.display().to_string())),
            None => patience.pause(),
            hold => return Ok(hold),
        }
    }
    Ok(None)
}

pub(super) fn write(path: &Path, slot: &Slot, transaction: &Transaction) -> Result<(), TransactionError> {
    let options = &transaction.options;
    let (folder, key) = LocalStorage::around(path)?;
    let content = slot.content()?.unwrap_or_default();
    let mut progress = options.interrupt.defer()?;
    let now = folder.head(&key)?;
    if !slot.loaded.is_current(now.as_ref(), |key| folder.get(key))? {
        return Err(TransactionError::Changed(path.display().to_string()));
    }
    if now.is_some() {
        // There is no journal to keep a damaged file, and it must not replace what may be the last good copy.
        let kept = key.with_suffix(if slot.loaded.readable().is_some() { ".bak" } else { ".damaged" });
        folder.copy(&key, &kept)?;
        for purge in &transaction.purges {
            purge.seal_copy(&folder, &kept, options)?;
        }
    }
    folder.put(&key, &content, &now.map_or(Precondition::Absent, |now| Precondition::Unchanged(now.revision)))?;
    progress.has_written = true;
    Ok(())
}
