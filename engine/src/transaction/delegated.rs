//! The renaming of a stack that only its backend's [custodian](crate::store::Backend::custodian) can do.
//!
//! The transaction still locks, finds what is in the way and gets the keys, so that it can refuse while nothing has
//! changed. No journal records the renaming, since undo could not take it back. Instead the settings file has both
//! names meanwhile, so that the stack has its settings wherever the process dies.

use std::path::Path;

use bytes::Bytes;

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
        let (lease, settings) = (locks.lease(&self.from)?, Settings::among(&transaction.others));
        let added = settings.add_new_name()?;
        match lease.rename(self.to.id()) {
            Ok(()) => progress.has_written = true,
            Err(error @ StorageError::Refused { .. }) => {
                added.map_or(Ok(()), paths::remove)?;
                return Err(error.into());
            }
            Err(error) => return Err(TransactionError::MaybeRenamed(error)),
        }
        settings.finish().map_err(|error| left("its settings file", error.into()))?;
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

/// What becomes of the stack's settings file.
#[derive(Default)]
struct Settings<'a> {
    removed: Option<&'a Path>,
    written: Option<(&'a Path, &'a Bytes)>,
}

impl<'a> Settings<'a> {
    fn among(others: &'a [OtherSlot]) -> Self {
        let mut settings = Self::default();
        for other in others.iter().filter(|other| other.is_changed()) {
            match (&other.file, &other.after) {
                (OtherFile::Settings(path), Some(content)) => settings.written = Some((path, content)),
                (OtherFile::Settings(path), None) => settings.removed = Some(path),
                (OtherFile::Stored(..), _) => {}
            }
        }
        settings
    }

    /// Makes the file of the new name, with the old one's access or as the same link. Gives its path if it was absent.
    fn add_new_name(&self) -> Result<Option<&'a Path>, StorageError> {
        let (Some(old), Some((new, content))) = (self.removed, self.written) else { return Ok(None) };
        if new.symlink_metadata().is_ok() {
            return Ok(None);
        }
        let content = std::slice::from_ref(content);
        if !old.read_link().map_or(Ok(false), |target| paths::link_if_same(new, &target, content))? {
            let (folder, key) = LocalStorage::around(new)?;
            folder.put_like(&key, content, &Precondition::Absent, old)?;
        }
        Ok(Some(new))
    }

    fn finish(&self) -> Result<(), StorageError> {
        if let Some((path, content)) = self.written {
            let (folder, key) = LocalStorage::around(path)?;
            if folder.get(&key)?.is_none_or(|present| present.bytes != content) {
                folder.put(&key, std::slice::from_ref(content), &Precondition::Always)?;
            }
        }
        self.removed.map_or(Ok(()), paths::remove)
    }
}

fn not_alone(stack: &Stack) -> TransactionError {
    refusal(stack, "its backend does the renaming, which can include no other change".to_owned())
}

fn refusal(stack: &Stack, cause: String) -> TransactionError {
    StorageError::Refused { action: "rename", object: stack.to_string(), cause, hint: None }.into()
}
