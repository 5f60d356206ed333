//! From a verified transaction to durable files.

mod local;

use bytes::Bytes;

use super::locks::Locks;
use super::open::{Draft, Slot};
use super::publish::{Opened, with_file};
use super::{
    FileChange, FileRef, JOURNAL_FORMAT, Journal, Record, RecordId, RecordedStack, Rename, Target, Transaction,
    TransactionError,
};
use crate::Digest;
use crate::state::{Compression, Document};
use crate::storage::{Metadata, Precondition, StorageError};
use crate::store::{Backend, Holder, Stack};

/// Writes the transaction's stacks and other files through the journal.
pub(super) fn commit(transaction: &Transaction, locks: &mut Locks) -> Result<RecordId, TransactionError> {
    Commit::prepare(transaction)?.run(locks)
}

impl Slot {
    pub(super) fn after(&self) -> Option<&Document> {
        if matches!(self.draft, Draft::Removed) { None } else { self.document().ok() }
    }

    /// While a state lacks a resource that it names, the `.bak` may be the only copy that has it.
    fn may_become_bak(&self) -> bool {
        self.loaded.readable().is_some() && self.after().is_none_or(|after| crate::repair::lost(after).is_empty())
    }

    fn turn(&self) -> Turn {
        let has_more = |one: &Document, other: &Document| one.ids().iter().any(|id| other.position(*id).is_none());
        match (self.loaded.readable(), self.after()) {
            (Some(before), Some(after)) if after.shares_entries_with(before) => match has_more(after, before) {
                true if has_more(before, after) => Turn::GainsAndLoses,
                true => Turn::Gains,
                false => Turn::Rest,
            },
            (before, after) if after.map_or(0, Document::len) > before.map_or(0, Document::len) => Turn::Gains,
            _ => Turn::Rest,
        }
    }
}

/// Stacks that gain resources are published first, so that a crash leaves a resource in two stacks rather than in none.
/// No order can do that for a swap, where only the journal and the locks protect it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Gains,
    GainsAndLoses,
    Rest,
}

/// One file on its way, in step with the record's.
struct Write {
    before: Option<Bytes>,
    after: Option<Vec<Bytes>>,
    when: Precondition,
}

impl Write {
    fn digests(&self) -> (Option<Digest>, Option<Digest>) {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => {
                let (before, after) = Digest::of_versions(before, after);
                (Some(before), Some(after))
            }
            (before, after) => (before.as_deref().map(Digest::of), after.as_ref().map(Digest::of_pieces)),
        }
    }
}

struct Commit<'a> {
    transaction: &'a Transaction,
    opened: Opened,
    writes: Vec<Write>,
}

fn precondition(file: Option<&Metadata>) -> Precondition {
    file.map_or(Precondition::Absent, |file| Precondition::Unchanged(file.revision.clone()))
}

impl<'a> Commit<'a> {
    /// Plans the record. Its hashes are filled in while the files are staged.
    fn prepare(transaction: &'a Transaction) -> Result<Self, TransactionError> {
        let stacks: Vec<&Stack> = transaction.targets().filter_map(Target::stack).collect();
        let backends = Backend::each_of(stacks.iter().copied());
        let index_of = |backend: &Backend| backends.iter().position(|known| known == backend).unwrap_or_default();

        let mut planned = Vec::new();
        let mut plan = |backend: usize, file: FileRef, slot: Option<(usize, &Slot)>, write: Write| {
            let rank = (write.after.is_none(), slot.map_or(Turn::Rest, |(_, slot)| slot.turn()), slot.is_some());
            // A state that lives on under another name leaves no `.bak`, which would invite bringing it back twice.
            let has_moved =
                |index| write.after.is_none() && transaction.slots.iter().any(|slot| slot.origin == Some(index));
            let keeps_bak = slot.is_some_and(|(index, slot)| slot.may_become_bak() && !has_moved(index));
            let stack = slot.map(|(index, _)| index);
            let change = FileChange { backend, file, stack, before: None, after: None, keeps_bak, link: None };
            planned.push((rank, change, write));
        };
        for (index, (slot, stack)) in
            transaction.slots.iter().zip(&stacks).enumerate().filter(|(_, (slot, _))| slot.is_changed())
        {
            let (after, backend) = (slot.content()?, index_of(stack.backend()));
            let variant = after.iter().flatten().next().map(|start| Compression::of(start)).unwrap_or_default();
            let key = slot.loaded.metadata().map_or_else(|| stack.checkpoint_key(variant), |file| file.key.clone());
            // An older variant would otherwise come back to life.
            let outdated = if after.is_none() { stack.checkpoints()? } else { Vec::new() };
            for file in outdated.into_iter().filter(|file| file.key != key) {
                let before = stack.storage().get(&file.key)?.map(|object| object.bytes);
                plan(backend, FileRef::Key(file.key), None, Write { before, after: None, when: Precondition::Always });
            }
            let write = Write { before: slot.loaded.bytes().cloned(), after, when: Precondition::Always };
            plan(backend, FileRef::Key(key), Some((index, slot)), write);
        }
        for other in transaction.others.iter().filter(|other| other.is_changed()) {
            let write = Write {
                before: other.before.as_ref().map(|object| object.bytes.clone()),
                after: other.after.clone().map(|bytes| vec![bytes]),
                when: precondition(other.before.as_ref().map(|object| &object.metadata)),
            };
            plan(other.file.backend().map_or(0, index_of), other.file.reference(), None, write);
        }
        planned.sort_by_key(|(rank, ..)| *rank);
        let (files, writes): (Vec<FileChange>, _) = planned.into_iter().map(|(_, file, write)| (file, write)).unzip();

        let reaches_outside = backends.len() > 1 || files.iter().any(|file| matches!(file.file, FileRef::Settings(_)));
        let recorded = |(slot, stack): (&Slot, &&Stack)| RecordedStack {
            backend: index_of(stack.backend()),
            id: stack.id().clone(),
            renames: renames(slot),
            moved_from: slot.origin.filter(|_| slot.is_changed()),
        };
        let moves = backends
            .iter()
            .enumerate()
            .filter_map(|(index, backend)| Some(transaction.moves.get(backend.location())?.recorded(index)));
        let Holder { username: user, hostname: host, timestamp, .. } = Holder::here("");
        let record = Record {
            format: JOURNAL_FORMAT,
            id: transaction.id.clone(),
            time: timestamp.unwrap_or_default(),
            user,
            host,
            operations: transaction.operations.clone(),
            backends: backends.iter().filter(|_| reaches_outside).map(|backend| backend.location().clone()).collect(),
            home: 0,
            stacks: transaction.slots.iter().zip(&stacks).map(recorded).collect(),
            files,
            moves: moves.flatten().collect(),
            undoes: transaction.undoes.clone(),
            plan: transaction.plan,
        };
        record
            .check()
            .map_err(|problem| TransactionError::Journal { object: "new record".into(), problem: problem.into() })?;
        Ok(Self { transaction, opened: Opened { record, backends }, writes })
    }

    fn run(mut self, locks: &mut Locks) -> Result<RecordId, TransactionError> {
        let interrupt = &self.transaction.options.interrupt;
        let mut progress = interrupt.defer()?;
        let id = self.opened.record.id.clone();
        // A crash from here on is treated as a kill: whoever takes over the dead locks clears what was staged.
        locks.must_stay(&mut progress, true);
        if let Err(error) = self.stage(locks).and_then(|()| interrupt.check()) {
            // What cannot be removed now has no record, and is pruned later.
            let _ = self.opened.discard_files();
            locks.must_stay(&mut progress, false);
            return Err(error);
        }

        let unfinished =
            |error: TransactionError| TransactionError::Unfinished { id: id.clone(), source: error.into() };
        let mut steps = self
            .writes
            .iter()
            .enumerate()
            .map(|(index, write)| self.opened.publish(index, write.after.as_deref(), &write.when));
        // A record that may not have been written, or a first write that was refused, has changed nothing yet.
        let harmless = match self.opened.write_record().map(|()| steps.next()) {
            Err(error) | Ok(Some(Err(error @ (StorageError::Changed { .. } | StorageError::Refused { .. })))) => error,
            Ok(first) => {
                progress.has_written = true;
                first.into_iter().chain(steps).collect::<Result<(), _>>().map_err(|error| unfinished(error.into()))?;
                self.opened.finish(&self.transaction.options).map_err(unfinished)?;
                locks.must_stay(&mut progress, false);
                // The change is complete, and the next one prunes whatever this one cannot.
                self.opened.backends.iter().for_each(|backend| drop(Journal::of(backend).prune()));
                return Ok(id);
            }
        };
        if self.opened.discard().is_err() {
            return Err(unfinished(harmless.into()));
        }
        locks.must_stay(&mut progress, false);
        Err(harmless.into())
    }

    /// The slow part comes first, so that the check is as close to the commit point as it can be.
    fn stage(&mut self, locks: &Locks) -> Result<(), TransactionError> {
        self.check_writable()?;
        self.note_links()?;
        let originals: Vec<_> = (0..self.writes.len()).map(|index| self.original(index)).collect();
        let Self { opened, writes, .. } = self;
        // Hashing waits until now because the write leaves a core idle, which loading does not.
        let hash = || -> Vec<_> { writes.iter().map(Write::digests).collect() };
        let put = || {
            opened.record.files.iter().zip(&*writes).enumerate().try_for_each(|(index, (file, write))| {
                let (storage, key) =
                    (opened.backends[file.backend].storage(), Journal::new_key(&opened.record.id, index));
                write
                    .after
                    .as_ref()
                    .map_or(Ok(()), |content| storage.put_copy(&key, content, originals[index].as_deref()))
            })
        };
        let (staged, digests) = crate::base::parallel::join(put, hash);
        staged?;
        opened.record.files.iter_mut().zip(digests).for_each(|(file, digests)| (file.before, file.after) = digests);

        self.check_unchanged()?;
        let Opened { record, backends } = &self.opened;
        for (index, (file, write)) in record.files.iter().zip(&self.writes).enumerate() {
            let (storage, kept) = (backends[file.backend].storage(), Journal::old_key(&record.id, index));
            match (&write.before, &file.file) {
                (None, _) => {}
                (Some(_), FileRef::Key(key)) => {
                    storage.copy(key, &kept)?;
                    for purge in &self.transaction.purges {
                        purge.seal_copy(storage, &kept, &self.transaction.options)?;
                    }
                }
                (Some(bytes), FileRef::Settings(_)) => {
                    storage.put_copy(&kept, std::slice::from_ref(bytes), originals[index].as_deref())?
                }
            }
        }
        locks.check()
    }

    /// Also fixes what each publication is conditional on.
    fn check_unchanged(&mut self) -> Result<(), TransactionError> {
        for (index, slot) in self.transaction.slots.iter().enumerate() {
            let Some(stack) = slot.loaded.target().stack() else { continue };
            let now = stack.checkpoint()?;
            if !slot.loaded.is_current(stack.storage(), now.as_ref())? {
                return Err(TransactionError::Changed(stack.to_string()));
            }
            if let Some(file) = self.opened.record.files.iter().position(|file| file.stack == Some(index)) {
                self.writes[file].when = precondition(now.as_ref());
            }
        }
        for other in &self.transaction.others {
            let (backend, file) = (other.file.backend().unwrap_or(&self.opened.backends[0]), other.file.reference());
            let now = with_file(backend, &file, |storage, key| storage.head(key))?;
            if now.map(|now| now.revision) != other.before.as_ref().map(|object| object.metadata.revision.clone()) {
                return Err(TransactionError::Changed(file.to_string()));
            }
        }
        Ok(())
    }
}

fn renames(slot: &Slot) -> Vec<Rename> {
    let both = slot.loaded.readable().zip(slot.after());
    let renames = both.into_iter().flat_map(|(before, after)| after.renames_since(before));
    let mut renames: Vec<Rename> = renames.map(|(from, to)| Rename { from, to }).collect();
    renames.sort_by(|a, b| a.from.cmp(&b.from));
    renames
}
