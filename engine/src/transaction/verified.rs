//! A transaction that has passed verification: what it would change, and the way to commit it.

use bytes::Bytes;

use super::file_moves::Moves;
use super::open::Guard;
use super::{FileRef, Purge, RecordId, Target, Transaction, TransactionError, commit, loose};
use crate::Remedy;
use crate::state::{Document, Limits};
use crate::storage::StorageError;
use crate::verify::{Finding, new_errors};

/// A transaction that makes no state worse.
pub struct Verified<'a> {
    transaction: &'a mut Transaction,
    /// For each slot that changes, its index and the new errors that were tolerated.
    changed: Vec<(usize, Vec<Finding>)>,
}

/// What a transaction does to one target.
#[non_exhaustive]
pub struct Change<'a> {
    pub target: &'a Target,
    /// Absent if the file is missing or does not load.
    pub before: Option<&'a Document>,
    /// Likewise.
    pub after: Option<&'a Document>,
    /// Empty unless the transaction tolerates new errors.
    pub new_errors: &'a [Finding],
}

/// What a commit leaves for its caller.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Committed {
    /// The journal's record, if a stack was written.
    pub id: Option<RecordId>,
    /// The result for a [`Target::Stream`], changed or not.
    pub output: Option<Vec<Bytes>>,
}

impl<'a> Verified<'a> {
    pub(super) fn new(transaction: &'a mut Transaction) -> Result<Self, TransactionError> {
        let mut changed = Vec::new();
        for (index, slot) in transaction.slots.iter().enumerate().filter(|(_, slot)| slot.is_changed()) {
            let target = slot.loaded.target();
            if let Some(after) = slot.after() {
                check_size(target, after, &transaction.options.limits)?;
            }
            let before = slot.baseline.as_ref().or(transaction.slots[slot.origin.unwrap_or(index)].loaded.readable());
            let findings = slot.after().map(|after| new_errors(before, after, &target.scope()));
            match findings.unwrap_or_default() {
                findings if findings.is_empty() || transaction.tolerates_errors => changed.push((index, findings)),
                findings => return Err(TransactionError::NewErrors { target: target.to_string(), findings }),
            }
        }
        if transaction.delegated.is_some() {
            // The custodian writes the state, so we cannot say what it will be.
            changed.clear();
        }
        Ok(Self { transaction, changed })
    }

    /// The transaction, with its edits.
    pub fn transaction(&self) -> &Transaction {
        self.transaction
    }

    /// Each state that would be written.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.changed.iter().map(|(index, new_errors)| {
            let slot = &self.transaction.slots[*index];
            Change { target: slot.loaded.target(), before: slot.loaded.readable(), after: slot.after(), new_errors }
        })
    }

    /// The other files that change, each with its new content, or `None` if it is deleted.
    pub fn other_changes(&self) -> impl Iterator<Item = (FileRef, Option<&Bytes>)> {
        let changed = self.transaction.others.iter().filter(|other| other.is_changed());
        changed.map(|other| (other.file.reference(), other.after.as_ref()))
    }

    /// For each state in which plain values become secret, what that means for its copies.
    pub fn purges(&self) -> &[Purge] {
        &self.transaction.purges
    }

    /// Whether a commit would write nothing.
    pub fn is_empty(&self) -> bool {
        self.transaction.delegated.is_none()
            && self.has_nothing_to_journal()
            && self.purges().iter().all(|purge| purge.sealed.is_empty())
    }

    fn has_nothing_to_journal(&self) -> bool {
        self.changed.is_empty()
            && self.transaction.moves.values().all(Moves::is_empty)
            && self.other_changes().next().is_none()
    }

    /// Writes everything, and unlocks.
    pub fn commit(self) -> Result<Committed, TransactionError> {
        self.transaction.reserve_new_stacks()?;
        let guard = self.transaction.guard.take().ok_or(TransactionError::DryRun)?;
        let transaction = &*self.transaction;
        transaction.keep_new_passphrases()?;
        for purge in &transaction.purges {
            purge.seal_earlier_copies(&transaction.options)?;
        }
        let guard = match (guard, &transaction.delegated) {
            (Guard::Stacks(locks), Some(rename)) => {
                return rename.commit(transaction, *locks).map(|()| Committed::default());
            }
            (guard, _) => guard,
        };
        match (guard, transaction.slots.first().map(|slot| (slot, slot.loaded.target()))) {
            (_, Some((slot, Target::Stream(_)))) => Ok(Committed { id: None, output: slot.content()? }),
            _ if self.has_nothing_to_journal() => Ok(Committed::default()),
            (Guard::Stacks(mut locks), _) => {
                commit::commit(transaction, &mut locks).map(|id| Committed { id: Some(id), output: None })
            }
            (_held, Some((slot, Target::File(path)))) => {
                loose::write(path, slot, transaction).map(|()| Committed::default())
            }
            _ => Err(TransactionError::Mixed),
        }
    }
}

/// A state past the limit could not be read again, not even to undo the write.
fn check_size(target: &Target, document: &Document, limits: &Limits) -> Result<(), StorageError> {
    let size: usize = document.to_pieces().iter().map(Bytes::len).sum();
    limits.check_size(size as u64).map_err(|_| StorageError::Refused {
        action: "write",
        object: target.to_string(),
        cause: format!("it would hold {size} bytes, more than the limit of {}", limits.max_size),
        hint: Some(Box::new(Remedy::RaiseSizeLimit)),
    })
}
