//! A transaction up to the point where it is verified: all of it happens in memory.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use jiff::Timestamp;

use super::delegated::Delegated;
use super::file_moves::Moves;
use super::follow::Place;
use super::journal::Shelf;
use super::locks::Locks;
use super::new_stack::Unreserved;
use super::{
    FileRef, Loaded, Need, Options, Purge, Record, RecordId, Target, TransactionError, Verified, loose, recover,
};
use crate::Digest;
use crate::base::parallel::join_if;
use crate::keys::{Keyring, Passphrase};
use crate::state::secrets::Exposure;
use crate::state::{Document, EntryId, Limits, LoadError, UrnMap};
use crate::storage::{Hold, Location, Metadata, Object, ObjectKey, StorageError, together};
use crate::store::{Backend, Stack};

/// A file that is not a live checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub(crate) enum OtherFile {
    /// Such as `meta.yaml`, tags or history. The backend must be that of one of the transaction's stacks.
    Stored(Backend, ObjectKey),
    /// A `Pulumi.<stack>.yaml`, by its absolute path.
    Settings(PathBuf),
}

impl OtherFile {
    pub(super) fn reference(&self) -> FileRef {
        match self {
            Self::Stored(_, key) => FileRef::Key(key.clone()),
            Self::Settings(path) => FileRef::Settings(path.clone()),
        }
    }

    pub(super) fn backend(&self) -> Option<&Backend> {
        if let Self::Stored(backend, _) = self { Some(backend) } else { None }
    }
}

/// What is to become of a target.
#[expect(clippy::large_enum_variant, reason = "a transaction has only a few")]
pub(super) enum Draft {
    Untouched,
    /// `base` is what its version and features are compared with.
    Edited {
        document: Document,
        base: Document,
    },
    /// Exactly these bytes, whatever they hold.
    Restored {
        bytes: Bytes,
        document: Result<Document, LoadError>,
    },
    Removed,
}

pub(super) struct Slot {
    pub loaded: Loaded,
    pub draft: Draft,
    /// The state whose errors are not new, if that is not the one that was read.
    pub baseline: Option<Document>,
    /// The slot whose state was moved here, and whose errors are therefore not new.
    pub origin: Option<usize>,
    /// The last snapshot whose secrets agreed with its URNs, if that is not the one that was read.
    pub settled: Option<Document>,
    /// Where entries have gone, or been copied to, since then.
    pub departures: HashMap<EntryId, Place>,
    /// The URNs that had changed before it was read, other than inside secrets.
    pub renamed: UrnMap,
    /// Other states whose secrets are not new here.
    pub vouched: Vec<Document>,
    /// What was left undone for want of a key.
    pub unmet: Vec<Need>,
    /// The values that were sealed on request, and whether Pulumi's copies are to be sealed too.
    pub sealing: Exposure,
    pub seals_history: bool,
}

pub(super) struct OtherSlot {
    pub file: OtherFile,
    pub before: Option<Object>,
    pub after: Option<Bytes>,
}

/// Edits of any number of stacks that are written all or not at all. Dropping it unlocks and writes nothing.
pub struct Transaction {
    pub(super) id: RecordId,
    pub(super) options: Options,
    pub(super) slots: Vec<Slot>,
    /// In step with `slots`, if those are locked stacks.
    pub(crate) shelves: Vec<Arc<Shelf>>,
    pub(super) others: Vec<OtherSlot>,
    pub(super) moves: BTreeMap<Location, Moves>,
    pub(super) operations: Vec<String>,
    pub(super) undoes: Option<Record>,
    pub(super) plan: Option<Digest>,
    pub(super) tolerates_errors: bool,
    pub(super) delegated: Option<Delegated>,
    pub(super) unreserved: Vec<Unreserved>,
    /// Those that a framework is to keep from now on.
    pub(super) new_passphrases: Vec<(Stack, Passphrase)>,
    /// Planned by [`Transaction::verify`].
    pub(super) purges: Vec<Purge>,
    /// Absent in a dry run, and once committed.
    pub(super) guard: Option<Guard>,
}

pub(super) enum Guard {
    Stacks(Box<Locks>),
    Loose { _hold: Option<Hold> },
}

impl Transaction {
    /// Locks the targets, finishes what a dead process left on them, and loads them. They need not exist.
    pub fn begin(targets: &[Target], options: Options) -> Result<Self, TransactionError> {
        Self::begin_with(targets, &[], options)
    }

    /// As [`Transaction::begin`], when some stacks had to be read to learn what to lock. Each of `earlier` is used in
    /// place of a second read if, under the lock, its file is still the same revision.
    pub(crate) fn begin_with(
        targets: &[Target],
        earlier: &[Loaded],
        options: Options,
    ) -> Result<Self, TransactionError> {
        let mut distinct: Vec<&Target> = Vec::new();
        targets.iter().for_each(|target| distinct.extend((!distinct.contains(&target)).then_some(target)));
        let stacks: Vec<Stack> = distinct.iter().filter_map(|target| target.stack().cloned()).collect();
        let id = RecordId::new(Timestamp::now(), &stacks);
        let load = |target: &Target| {
            let revision = |file: &Metadata| (file.key.clone(), file.revision.clone());
            let loaded = match earlier.iter().find(|read| read.target() == target).zip(target.stack()) {
                Some((read, stack)) if stack.checkpoint()?.as_ref().map(revision) == read.metadata().map(revision) => {
                    read.clone()
                }
                _ => target.load(&options.limits)?,
            };
            Ok(Slot::new(loaded))
        };
        let is_remote = Backend::any_is_remote(&Backend::each_of(&stacks));
        let load_all = || together::<_, _, TransactionError>(is_remote, distinct.iter().copied(), load);
        let list_all = || together(is_remote, &stacks, |stack| Shelf::list(stack).map(Arc::new));
        let (guard, slots, shelves) = match distinct.as_slice() {
            [_, _, ..] if stacks.len() < distinct.len() => return Err(TransactionError::Mixed),
            _ if options.dry_run => (None, load_all()?, Vec::new()),
            [Target::File(path)] => {
                (Some(Guard::Loose { _hold: loose::hold(path, &options)? }), load_all()?, Vec::new())
            }
            [Target::Stream(_)] => (Some(Guard::Loose { _hold: None }), load_all()?, Vec::new()),
            _ => {
                let read = || join_if(is_remote, load_all, list_all);
                let (locks, (slots, shelves)) = recover::lock_and_recover(&stacks, &id, &options, read)?;
                (Some(Guard::Stacks(Box::new(locks))), slots?, shelves?)
            }
        };
        let (others, moves, operations) = (Vec::new(), BTreeMap::new(), Vec::new());
        Ok(Self {
            id,
            options,
            slots,
            shelves,
            others,
            moves,
            operations,
            undoes: None,
            plan: None,
            tolerates_errors: false,
            delegated: None,
            unreserved: Vec::new(),
            new_passphrases: Vec::new(),
            purges: Vec::new(),
            guard,
        })
    }

    /// Unlocks, forgets all edits, and begins again with `stacks` too. Returns false if it has them all already.
    pub(crate) fn widen(&mut self, stacks: &[Stack]) -> Result<bool, TransactionError> {
        let mut targets: Vec<Target> = self.targets().cloned().collect();
        let wanted: Vec<Target> = stacks.iter().cloned().map(Target::Stack).collect();
        if wanted.iter().all(|target| targets.contains(target)) {
            return Ok(false);
        }
        targets.extend(wanted);
        (self.guard, self.slots) = (None, Vec::new());
        *self = Self::begin(&targets, self.options.clone())?;
        Ok(true)
    }

    /// The stack's part of the journal. Under a lock it was listed along with the loading.
    pub(crate) fn shelf(&self, stack: &Stack) -> Result<Arc<Shelf>, StorageError> {
        match self.shelves.iter().find(|shelf| shelf.stack() == stack) {
            Some(shelf) => Ok(shelf.clone()),
            None => Shelf::list(stack).map(Arc::new),
        }
    }

    /// All that it has loaded.
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.slots.iter().map(|slot| slot.loaded.target())
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.options.limits
    }

    /// The variables and folder that it consults.
    pub(crate) fn environment(&self) -> &crate::Environment {
        &self.options.environment
    }

    /// The keys that it opens.
    pub fn keyring(&self) -> &Keyring {
        &self.options.keyring
    }

    pub(super) fn index(&self, target: &Target) -> Result<usize, TransactionError> {
        self.targets().position(|known| known == target).ok_or_else(|| TransactionError::NotLocked(target.to_string()))
    }

    /// The target as it was read.
    pub fn loaded(&self, target: &Target) -> Result<&Loaded, TransactionError> {
        Ok(&self.slots[self.index(target)?].loaded)
    }

    /// Whether the target exists, with the edits so far.
    pub fn exists(&self, target: &Target) -> Result<bool, TransactionError> {
        let slot = &self.slots[self.index(target)?];
        Ok(match slot.draft {
            Draft::Untouched => slot.loaded.exists(),
            Draft::Edited { .. } | Draft::Restored { .. } => true,
            Draft::Removed => false,
        })
    }

    /// The target with the edits so far.
    pub fn document(&self, target: &Target) -> Result<&Document, TransactionError> {
        self.slots[self.index(target)?].document()
    }

    /// The target, to be edited.
    pub fn document_mut(&mut self, target: &Target) -> Result<&mut Document, TransactionError> {
        let index = self.index(target)?;
        if !matches!(self.slots[index].draft, Draft::Edited { .. }) {
            self.replace(target, self.document(target)?.clone())?;
        }
        match &mut self.slots[index].draft {
            Draft::Edited { document, .. } => Ok(document),
            _ => unreachable!("the draft was just made an edit"),
        }
    }

    /// Two targets at once, for an edit that spans them.
    ///
    /// # Panics
    /// If they are the same.
    pub(crate) fn documents_mut(
        &mut self,
        first: &Target,
        second: &Target,
    ) -> Result<(&mut Document, &mut Document), TransactionError> {
        self.document_mut(first)?;
        self.document_mut(second)?;
        let indexes = [self.index(first)?, self.index(second)?];
        match self.slots.get_disjoint_mut(indexes).expect("the targets differ").map(|slot| &mut slot.draft) {
            [Draft::Edited { document: first, .. }, Draft::Edited { document: second, .. }] => Ok((first, second)),
            _ => unreachable!("both drafts were just made edits"),
        }
    }

    /// Makes `document` the target's state, whether or not the target exists or loads. Its version and features are
    /// taken as they are, and follow only later edits. So do the references inside its secrets, unless it was made from
    /// the target's own state.
    pub(crate) fn replace(&mut self, target: &Target, document: Document) -> Result<(), TransactionError> {
        document.check_editable()?;
        let index = self.index(target)?;
        let slot = &mut self.slots[index];
        if !slot.settled().is_some_and(|settled| document.shares_entries_with(settled)) {
            slot.settled = Some(document.clone());
            slot.departures.clear();
        }
        self.set(target, Draft::Edited { base: document.clone(), document })
    }

    /// As `Transaction::replace`, with an older copy. The errors that it comes with are not new; later ones are.
    pub(crate) fn bring_back(&mut self, target: &Target, document: Document) -> Result<(), TransactionError> {
        let index = self.index(target)?;
        self.replace(target, document.clone())?;
        self.vouch_for_secrets(target, &document)?;
        self.slots[index].baseline = Some(document);
        Ok(())
    }

    /// Makes the target's file exactly `bytes`.
    pub(crate) fn restore(&mut self, target: &Target, bytes: Bytes) -> Result<(), TransactionError> {
        let (index, document) = (self.index(target)?, Document::load(bytes.clone(), self.limits()));
        self.slots[index].vouched.extend(document.iter().cloned());
        self.slots[index].settled = document.as_ref().ok().cloned();
        self.set(target, Draft::Restored { document, bytes })
    }

    /// Deletes a stack's checkpoint, which stays as its `.bak` and in the journal.
    pub(crate) fn remove(&mut self, stack: &Stack) -> Result<(), TransactionError> {
        self.set(&Target::Stack(stack.clone()), Draft::Removed)
    }

    /// Forgets the edits of one target.
    pub fn reset(&mut self, target: &Target) -> Result<(), TransactionError> {
        let index = self.index(target)?;
        self.slots[index] = Slot::new(self.slots[index].loaded.clone());
        Ok(())
    }

    fn set(&mut self, target: &Target, draft: Draft) -> Result<(), TransactionError> {
        let index = self.index(target)?;
        self.slots[index].draft = draft;
        Ok(())
    }

    /// Another file, with the edits so far. The commit is refused if it changes after this.
    pub(crate) fn read_file(&mut self, file: &OtherFile) -> Result<Option<Bytes>, TransactionError> {
        Ok(self.other(file)?.after.clone())
    }

    /// Writes another file, or with `None` deletes it.
    pub(crate) fn write_file(&mut self, file: &OtherFile, content: Option<Bytes>) -> Result<(), TransactionError> {
        self.other(file)?.after = content;
        Ok(())
    }

    fn other(&mut self, file: &OtherFile) -> Result<&mut OtherSlot, TransactionError> {
        let index = self.others.iter().rposition(|other| other.file == *file).unwrap_or(self.others.len());
        if index == self.others.len() {
            let backend = self
                .targets()
                .filter_map(|target| Some(target.stack()?.backend()))
                .find(|backend| file.backend().is_none_or(|wanted| wanted == *backend));
            let backend = backend.ok_or_else(|| TransactionError::NotLocked(file.reference().to_string()))?;
            let before = super::publish::read_other(backend, &file.reference())?;
            let after = before.as_ref().map(|object| object.bytes.clone());
            self.others.push(OtherSlot { file: file.clone(), before, after });
        }
        Ok(&mut self.others[index])
    }

    /// Adds a line to what the journal says was done. It must not hold a secret's value.
    pub fn describe(&mut self, operation: impl Into<String>) {
        self.operations.push(operation.into());
    }

    pub(crate) fn set_undoes(&mut self, record: Record) {
        self.undoes = Some(record);
    }

    /// Makes [`Transaction::verify`] report new errors instead of refusing them, and take new ciphertext on trust.
    pub fn tolerate_new_errors(&mut self) {
        self.tolerates_errors = true;
    }

    /// Encrypts new plaintext, checks new ciphertext and follows changed URNs into secrets, each of which may need a key.
    /// Then refuses if any target has an error that it did not have before. Only what this returns can be committed.
    pub fn verify(&mut self) -> Result<Verified<'_>, TransactionError> {
        self.settle_beside_rename()?;
        for slot in &mut self.slots {
            if let Draft::Edited { document, base } = &mut slot.draft {
                document.follow_features(base)?;
                *base = document.clone();
            }
        }
        self.check_passphrases()?;
        self.plan_purges()?;
        Verified::new(self)
    }
}

impl Slot {
    fn new(loaded: Loaded) -> Self {
        Self {
            loaded,
            draft: Draft::Untouched,
            baseline: None,
            origin: None,
            settled: None,
            departures: HashMap::default(),
            renamed: UrnMap::default(),
            vouched: Vec::new(),
            unmet: Vec::new(),
            sealing: Exposure::default(),
            seals_history: false,
        }
    }

    pub fn document(&self) -> Result<&Document, TransactionError> {
        let target = self.loaded.target();
        match &self.draft {
            Draft::Untouched => self.loaded.document(),
            Draft::Edited { document, .. } => Ok(document),
            Draft::Restored { document, .. } => document.as_ref().map_err(|error| target.unreadable(error.clone())),
            Draft::Removed => Err(target.missing()),
        }
    }

    /// The state that is to be stored, unless there is none or it does not load.
    pub fn after(&self) -> Option<&Document> {
        if matches!(self.draft, Draft::Removed) { None } else { self.document().ok() }
    }

    pub fn is_changed(&self) -> bool {
        match &self.draft {
            Draft::Untouched => false,
            Draft::Edited { document, .. } => !self
                .loaded
                .readable()
                .is_some_and(|before| before.is_identical(document) && before.encoding() == document.encoding()),
            Draft::Restored { bytes, .. } => self.loaded.bytes() != Some(bytes),
            Draft::Removed => self.loaded.exists(),
        }
    }

    /// The bytes to store, or `None` if the target is to be deleted.
    pub fn content(&self) -> Result<Option<Vec<Bytes>>, TransactionError> {
        Ok(match &self.draft {
            Draft::Untouched => self.loaded.bytes().map(|bytes| vec![bytes.clone()]),
            Draft::Edited { document, .. } => {
                Some(document.to_stored().map_err(|error| crate::storage::StorageError::Failed {
                    action: "compress",
                    object: self.loaded.target().to_string(),
                    cause: error.to_string(),
                    hint: None,
                })?)
            }
            Draft::Restored { bytes, .. } => Some(vec![bytes.clone()]),
            Draft::Removed => None,
        })
    }
}

impl OtherSlot {
    pub fn is_changed(&self) -> bool {
        self.before.as_ref().map(|object| &object.bytes) != self.after.as_ref()
    }
}
