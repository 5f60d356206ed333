//! Our lock on a stage has two parts. A lock file, as in any self-managed backend, keeps other sutures out: it needs no
//! conditional write, shows whether its holder lives, and can stand beside another. SST's [`Gate`] keeps SST out.
//!
//! The gate is shut after the first lock file is taken and opened before the last one goes, so whoever touches it has
//! the other sutures out of the way, and a crash always leaves a lock file to recover from.

use std::sync::Arc;

use super::Sst;
use super::gate::Gate;
use super::updates::UpdateId;
use crate::storage::{ObjectKey, Precondition, StorageError};
use crate::store::diy::locks::{self, LockFile};
use crate::store::{Attempt, Holder, Lease, Lock, LockId, Stack, Staged};

pub(super) fn take(sst: Arc<Sst>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
    let file = match LockFile::take(stack, holder, known, || Ok(None))? {
        Ok(file) => file,
        Err(rivals) => return Ok(Attempt::Lost(rivals)),
    };
    let beside = locks::files_of(known).into_iter().cloned().collect();
    let mut lease = StageLease { sst, file, gate: UpdateId::random(), beside };
    match lease.shut_gate(known) {
        Ok(None) => Ok(Attempt::Won(Arc::new(lease))),
        Ok(Some(rival)) => lease.file.release().map(|()| Attempt::Lost(vec![rival])),
        Err(error) => {
            // A write that reports failure may still have landed.
            let _ = lease.release();
            Err(error)
        }
    }
}

pub(super) fn break_lock(stack: &Stack, lock: &Lock) -> Result<(), StorageError> {
    if let Some(gate) = Gate::read(stack)? {
        let is_meant = gate.as_lock().id == lock.id;
        let opens = match gate.is_ours() {
            true => (is_meant || lock.file.is_some()) && locks::list(stack, &Vec::from_iter(&lock.file))?.is_empty(),
            false => is_meant,
        };
        if opens {
            gate.give_up_on_holder(stack)?;
            gate.remove(stack)?;
        }
    }
    lock.file.as_ref().map_or(Ok(()), |file| stack.storage().delete(file))
}

struct StageLease {
    sst: Arc<Sst>,
    file: LockFile,
    /// The id in the gate, for as long as nobody has taken that from us.
    gate: UpdateId,
    /// The lock files of a person or of the dead, which need the gate shut for as long as they stay.
    beside: Vec<ObjectKey>,
}

impl StageLease {
    /// Returns SST's lock if that is in the way.
    fn shut_gate(&mut self, known: &[Lock]) -> Result<Option<Lock>, StorageError> {
        let stack = &self.file.stack;
        let old = Gate::read(stack)?;
        if let Some(gate) = old.as_ref().filter(|gate| gate.is_shut()) {
            if let Some(id) = gate.id().filter(|_| gate.is_ours()) {
                self.gate = id;
                return Ok(None);
            }
            let theirs = gate.as_lock();
            if known.iter().all(|lock| lock.id != theirs.id) {
                return Ok(Some(theirs));
            }
            gate.give_up_on_holder(stack)?;
        }
        match Gate::shut(stack, &self.gate, old.as_ref()) {
            Err(error @ StorageError::Changed { .. }) => Gate::read(stack)?.map(|it| Some(it.as_lock())).ok_or(error),
            outcome => outcome.map(|()| None),
        }
    }

    fn own_gate(&self) -> Result<Option<Gate>, StorageError> {
        Ok(Gate::read(&self.file.stack)?.filter(|gate| gate.id().as_ref() == Some(&self.gate)))
    }

    /// SST may have written its lock over ours, and a deploy would then overwrite whatever we write.
    fn check_gate(&self) -> Result<(), StorageError> {
        let lost = || StorageError::Changed { object: format!("SST's lock on {}", self.file.stack) };
        self.own_gate()?.map(drop).ok_or_else(lost)
    }

    fn is_last(&self) -> Result<bool, StorageError> {
        for file in &self.beside {
            if self.file.stack.storage().head(file)?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Lease for StageLease {
    fn id(&self) -> &LockId {
        self.file.id()
    }

    fn is_held(&self) -> Result<bool, StorageError> {
        Ok(self.file.is_held()? && self.own_gate()?.is_some())
    }

    fn publish(&self, staged: &Staged<'_>, when: &Precondition) -> Result<(), StorageError> {
        self.check_gate()?;
        self.file.publish(staged, when)?;
        let start: Vec<u8> = staged.content.iter().flatten().copied().take(4).collect();
        self.sst.note_compression(&self.file.stack, &start);
        Ok(())
    }

    fn remove(&self, checkpoint: &ObjectKey) -> Result<(), StorageError> {
        self.check_gate()?;
        self.file.remove(checkpoint)
    }

    fn hand_over(&self, holder: &Holder) -> Result<(), StorageError> {
        self.file.hand_over(holder)
    }

    fn release(&self) -> Result<(), StorageError> {
        // Whoever has taken over our lock file has our gate too.
        if self.is_last()?
            && self.file.is_held()?
            && let Some(gate) = self.own_gate()?
        {
            gate.remove(&self.file.stack)?;
        }
        self.file.release()
    }
}
