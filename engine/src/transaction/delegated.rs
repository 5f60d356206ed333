//! The renaming of a stack that only its backend's [custodian](crate::store::Backend::custodian) can do.
//!
//! The transaction still locks, finds what is in the way and gets the keys, so that it can refuse while nothing has
//! changed. No journal records the renaming, since undo could not take it back.

use std::fs;

use super::locks::Locks;
use super::open::OtherSlot;
use super::{OtherFile, Target, Transaction, TransactionError};
use crate::state::secrets::Census;
use crate::state::{Document, UrnMap};
use crate::storage::{LocalStorage, Precondition, Storage, StorageError, paths};
use crate::store::Stack;

pub(super) struct Delegated {
    from: Stack,
    to: Stack,
    urns: UrnMap,
    /// The state as the renaming alone leaves it.
    expected: Document,
}

impl Transaction {
    /// The old and the new name of a stack that committing has the backend's custodian rename.
    pub fn delegated_rename(&self) -> Option<(&Stack, &Stack)> {
        self.delegated.as_ref().map(|rename| (&rename.from, &rename.to))
    }

    pub(super) fn delegate_rename(&mut self, from: &Stack, to: &Stack) -> Result<(), TransactionError> {
        let mut expected = self.loaded(&Target::Stack(from.clone()))?.document()?.clone();
        let urns = crate::ops::rehome(&mut expected, to.id()).map_err(|error| refusal(from, error.to_string()))?;
        if self.delegated.is_some() || to.backend() != from.backend() {
            return Err(not_alone(from));
        }
        self.delegated = Some(Delegated { from: from.clone(), to: to.clone(), urns, expected });
        Ok(())
    }

    /// Settles secrets, unless there is an edit that the custodian would not make, and that would therefore be lost.
    pub(super) fn settle_beside_rename(&mut self) -> Result<(), TransactionError> {
        let Some(rename) = &self.delegated else { return self.settle_secrets() };
        let source = Target::Stack(rename.from.clone());
        if !self.document(&source)?.is_identical(&rename.expected)
            || self.slots.iter().any(|slot| slot.is_changed() && *slot.loaded.target() != source)
            || self.others.iter().any(|other| other.is_changed() && other.file.backend().is_some())
        {
            return Err(not_alone(&rename.from));
        }
        self.settle_secrets()?;
        let settled = self.document(&source)?.clone();
        if let Some(rename) = &mut self.delegated {
            rename.expected = settled;
        }
        Ok(())
    }
}

impl Delegated {
    pub fn commit(&self, transaction: &Transaction, locks: Locks) -> Result<(), TransactionError> {
        let left = |left, source: TransactionError| TransactionError::Renamed { left, source: source.into() };
        let mut progress = transaction.options.interrupt.defer()?;
        locks.check()?;
        locks.lease(&self.from)?.rename(self.to.id())?;
        progress.has_written = true;
        move_settings(&transaction.others).map_err(|error| left("its settings file", error.into()))?;
        // The next transaction needs both.
        drop(progress);
        drop(locks);
        if Census::of(&self.expected).long > 0 {
            self.follow_into_secrets(transaction).map_err(|error| left("the references inside its secrets", error))?;
        }
        Ok(())
    }

    /// The custodian cannot open a secret whose key is the user's, so that takes a write of our own.
    fn follow_into_secrets(&self, renaming: &Transaction) -> Result<(), TransactionError> {
        let renamed = Target::Stack(self.to.clone());
        let mut transaction = Transaction::begin(std::slice::from_ref(&renamed), renaming.options.clone())?;
        transaction.note_renames(&renamed, self.urns.clone())?;
        transaction.describe("follow the stack's new name into secrets");
        transaction.verify()?.commit().map(drop)
    }
}

/// A file that changes its name is renamed rather than copied, so that it keeps its access, and stays a link if it is one.
fn move_settings(others: &[OtherSlot]) -> Result<(), StorageError> {
    let (mut removed, mut written) = (None, Vec::new());
    for other in others.iter().filter(|other| other.is_changed()) {
        match (&other.file, &other.after) {
            (OtherFile::Settings(path), Some(content)) => written.push((path, content)),
            (OtherFile::Settings(path), None) => removed = Some(path),
            (OtherFile::Stored(..), _) => {}
        }
    }
    for (path, content) in written {
        if let Some(old) = removed.take() {
            fs::rename(old, path).map_err(|error| StorageError::Failed {
                action: "rename",
                object: format!("{} to {}", old.display(), path.display()),
                cause: error.to_string(),
                hint: None,
            })?;
        }
        let (folder, key) = LocalStorage::around(path)?;
        if folder.get(&key)?.is_none_or(|present| present.bytes != content) {
            folder.put(&key, std::slice::from_ref(content), &Precondition::Always)?;
        }
    }
    removed.map_or(Ok(()), |path| paths::remove(path))
}

fn not_alone(stack: &Stack) -> TransactionError {
    refusal(stack, "its backend does the renaming, which can include no other change".to_owned())
}

fn refusal(stack: &Stack, cause: String) -> TransactionError {
    StorageError::Refused { action: "rename", object: stack.to_string(), cause, hint: None }.into()
}
