//! Which files a transaction writes, in which order, and the record that says so.

use super::{Write, precondition};
use crate::state::{Compression, Document};
use crate::storage::Precondition;
use crate::store::{Backend, Holder, Stack};
use crate::transaction::open::Slot;
use crate::transaction::publish::Opened;
use crate::transaction::{
    FileChange, FileRef, OtherFile, Record, RecordedStack, Rename, Target, Transaction, TransactionError,
};

/// The order of publication. Stacks that gain resources come first, so that a crash leaves a resource in two stacks
/// rather than in none. No order can do that for a swap, where only the journal and the locks protect it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Gains,
    GainsAndLoses,
    OtherFile,
    Rest,
    /// Tags say which plans were applied, and must never say so too early. An undo writes them early for that reason.
    Tags,
    OtherFileDeleted,
    StackDeleted,
}

struct Planned {
    turn: Turn,
    file: FileChange,
    write: Write,
}

impl Planned {
    /// A file that is no stack's live checkpoint. `keeper` is the stack that keeps its copies.
    fn other(backend: usize, keeper: usize, file: FileRef, write: Write) -> Self {
        let turn = if write.after.is_some() { Turn::OtherFile } else { Turn::OtherFileDeleted };
        Self { turn, file: FileChange { keeper: Some(keeper), ..change_of(backend, file) }, write }
    }
}

/// The hashes are filled in while the file is staged.
fn change_of(backend: usize, file: FileRef) -> FileChange {
    let (stack, keeper, was, before, after, link) = (None, None, None, None, None, None);
    FileChange { backend, file, stack, keeper, was, before, after, keeps_bak: false, link }
}

/// The stack that a file belongs to, so that whoever may read the copy may read the file. Failing that, the first in its
/// backend.
fn keeper_of(file: &OtherFile, stacks: &[&Stack]) -> usize {
    let is_near = |stack: &&Stack| file.backend().is_none_or(|backend| backend == stack.backend());
    let owns = |stack: &&Stack| match file {
        OtherFile::Stored(_, key) => {
            let path = key.as_str().strip_prefix("suture/").unwrap_or(key.as_str()).split_once('/');
            path.and_then(|(_, path)| path.strip_prefix(&stack.id().path()))
                .is_some_and(|it| it.starts_with(['.', '/']))
        }
        OtherFile::Settings(path) => {
            path.file_stem().is_some_and(|stem| *stem == *format!("Pulumi.{}", stack.id().name))
        }
    };
    let owner = stacks.iter().position(|stack| is_near(stack) && owns(stack));
    owner.or_else(|| stacks.iter().position(is_near)).unwrap_or_default()
}

/// The record, and the content of each of its files.
pub(super) fn plan(transaction: &Transaction) -> Result<(Opened, Vec<Write>), TransactionError> {
    let stacks: Vec<&Stack> = transaction.targets().filter_map(Target::stack).collect();
    let backends = Backend::each_of(stacks.iter().copied());
    let index_of = |backend: &Backend| backends.iter().position(|known| known == backend).unwrap_or_default();

    let (mut planned, mut recorded) = (Vec::new(), Vec::new());
    for (index, (slot, stack)) in transaction.slots.iter().zip(stacks.iter().copied()).enumerate() {
        let (backend, mut moved_from) = (index_of(stack.backend()), None);
        if slot.is_changed() {
            planned.extend(plan_stack(transaction, index, stack, backend)?);
            moved_from = slot.origin;
        }
        recorded.push(RecordedStack { backend, id: stack.id().clone(), renames: renames(slot), moved_from });
    }
    for other in transaction.others.iter().filter(|other| other.is_changed()) {
        let write = Write {
            before: other.before.as_ref().map(|object| object.bytes.clone()),
            after: other.after.clone().map(|bytes| vec![bytes]),
            when: precondition(other.before.as_ref().map(|object| &object.metadata)),
        };
        let keeper = keeper_of(&other.file, &stacks);
        planned.push(Planned::other(recorded[keeper].backend, keeper, other.file.reference(), write));
    }
    for file in planned.iter_mut().filter(|file| file.turn == Turn::OtherFile && transaction.undoes.is_none()) {
        if stacks.iter().any(|stack| file.file.file == FileRef::Key(stack.tags_key())) {
            file.turn = Turn::Tags;
        }
    }
    planned.sort_by_key(|planned| planned.turn);
    let (files, writes): (Vec<FileChange>, _) = planned.into_iter().map(|it| (it.file, it.write)).unzip();

    let (mut locations, mut moves) = (Vec::new(), Vec::new());
    let reaches_outside = backends.len() > 1 || files.iter().any(|file| matches!(file.file, FileRef::Settings(_)));
    for (index, backend) in backends.iter().enumerate() {
        if reaches_outside {
            locations.push(backend.location().clone());
        }
        if let Some(its_moves) = transaction.moves.get(backend.location()) {
            moves.extend(its_moves.recorded(index));
        }
    }
    let author = Holder::here(&transaction.options.environment, "");
    let record = Record {
        format: Record::FORMAT,
        id: transaction.id.clone(),
        time: author.timestamp.unwrap_or_default(),
        user: author.username,
        host: author.hostname,
        operations: transaction.operations.clone(),
        backends: locations,
        home: 0,
        stacks: recorded,
        files,
        moves,
        moves_in_first: false,
        undoes: transaction.undoes.as_ref().map(|record| record.id.clone()),
        plan: transaction.plan,
    };
    if let Err(problem) = record.check() {
        return Err(TransactionError::Journal { object: "new record".into(), problem: problem.into() });
    }
    Ok((Opened::new(record, backends, &transaction.shelves)?, writes))
}

/// The checkpoint of the stack in the slot `index`, and any others that must go with it.
fn plan_stack(
    transaction: &Transaction,
    index: usize,
    stack: &Stack,
    backend: usize,
) -> Result<Vec<Planned>, TransactionError> {
    let slot = &transaction.slots[index];
    let after = slot.content()?;
    let key = match slot.loaded.metadata() {
        Some(file) => file.key.clone(),
        None => {
            let start = after.iter().flatten().next();
            stack.checkpoint_key(start.map(|start| Compression::of(start)).unwrap_or_default())
        }
    };
    let (mut planned, mut keeps_bak) = (Vec::new(), stack.backend().store().keeps_previous() && may_become_bak(slot));
    if after.is_none() {
        // Pulumi would take an older checkpoint in another compression for the live one.
        for file in stack.checkpoints()?.into_iter().filter(|file| file.key != key) {
            let before = stack.read(&file.key)?.map(|object| object.bytes);
            let write = Write { before, after: None, when: Precondition::Always };
            planned.push(Planned::other(backend, index, FileRef::Key(file.key), write));
        }
        // A state that lives on under another name leaves no `.bak`, which would invite bringing it back twice.
        if transaction.slots.iter().any(|other| other.origin == Some(index)) {
            keeps_bak = false;
        }
    }
    let turn = if after.is_some() { turn_of(slot) } else { Turn::StackDeleted };
    let file = FileChange { stack: Some(index), keeps_bak, ..change_of(backend, FileRef::Key(key)) };
    // The condition is set when the checkpoint is last looked at, just before the commit point.
    let write = Write { before: slot.loaded.bytes().cloned(), after, when: Precondition::Always };
    planned.push(Planned { turn, file, write });
    Ok(planned)
}

/// A damaged file must not replace the `.bak`. Nor may a state that lacks a resource which it names, unless the new
/// state is whole, since the `.bak` may be the only copy that has the resource.
fn may_become_bak(slot: &Slot) -> bool {
    let is_whole = |document: &Document| crate::repair::lost(document).is_empty();
    slot.loaded.readable().is_some_and(|before| slot.after().is_none_or(is_whole) || is_whole(before))
}

fn turn_of(slot: &Slot) -> Turn {
    let has_more = |one: &Document, other: &Document| one.ids().iter().any(|id| other.position(*id).is_none());
    let (gains, loses) = match (slot.loaded.readable(), slot.after()) {
        (Some(before), Some(after)) if after.shares_entries_with(before) => {
            (has_more(after, before), has_more(before, after))
        }
        // The entries of a state that came from elsewhere cannot be matched, only counted.
        (before, after) => (after.map_or(0, Document::len) > before.map_or(0, Document::len), false),
    };
    match (gains, loses) {
        (true, false) => Turn::Gains,
        (true, true) => Turn::GainsAndLoses,
        (false, _) => Turn::Rest,
    }
}

fn renames(slot: &Slot) -> Vec<Rename> {
    let (Some(before), Some(after)) = (slot.loaded.readable(), slot.after()) else { return Vec::new() };
    let mut renames: Vec<Rename> =
        after.renames_since(before).into_iter().map(|(from, to)| Rename { from, to }).collect();
    renames.sort_by(|a, b| a.from.cmp(&b.from));
    renames
}
