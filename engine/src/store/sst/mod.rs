//! SST's stages, in any of its three homes. The stack `organization/APP/STAGE` is that stage of that app.

mod gate;
mod home;
mod lease;
mod names;
mod passphrases;
mod updates;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use jiff::Timestamp;

use self::gate::Gate;
use self::home::Home;
pub(super) use self::home::stage_at;
use self::names::{Kind, Names, Renamed};
use self::passphrases::Passphrases;
use super::diy::locks;
use super::{
    Attempt, BackendError, Framework, Holder, Layout, Lock, NewStack, Run, RunState, Stack, StackStore, Summary,
};
use crate::base::names::{ProjectName, SELF_MANAGED_ORGANIZATION, StackId, StackRef};
use crate::state::Compression;
use crate::storage::{Depth, LARGEST_NOTE, Location, Metadata, Object, ObjectKey, Storage, StorageError};
use crate::{BackendUrl, Environment};

#[derive(Debug)]
pub(super) struct Sst {
    storage: Arc<dyn Storage>,
    names: Names,
    passphrases: Passphrases,
    can_copy: bool,
    environment: Environment,
    /// Of each checkpoint that was read or written. No name tells it, and reading again would be a download.
    compressions: Mutex<HashMap<StackId, Compression>>,
}

impl Sst {
    pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, StorageError> {
        let Home { location, objects, names, passphrases, can_copy } = Home::open(url, environment)?;
        let storage = super::backend::with_faults(Arc::new(Renamed { location, objects, names }), environment);
        Ok(Self {
            storage,
            names,
            passphrases,
            can_copy,
            environment: environment.clone(),
            compressions: Mutex::default(),
        })
    }

    fn compressions(&self) -> MutexGuard<'_, HashMap<StackId, Compression>> {
        self.compressions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An empty file has no compression to go by.
    fn note_compression(&self, stack: &Stack, start: &[u8]) {
        if !start.is_empty() {
            self.compressions().insert(stack.id().clone(), Compression::of(start));
        }
    }

    fn stages_with(&self, kind: Kind) -> Result<Vec<StackId>, StorageError> {
        let files = self.storage.list(&kind.folder(), Depth::Descendants)?;
        let mut ids: Vec<StackId> = files.iter().filter_map(|file| kind.stage_of(file.key.as_str())).collect();
        ids.sort();
        Ok(ids)
    }
}

/// A small object, decompressed: with `state.compress`, SST gzips all that it stores. One that is damaged stays as it is.
fn read_note(storage: &dyn Storage, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
    Ok(storage.get_within(key, LARGEST_NOTE)?.map(|Object { metadata, bytes }| {
        let plain = Compression::of(&bytes).decompress(&bytes, LARGEST_NOTE as usize);
        Object { metadata, bytes: plain.ok().flatten().unwrap_or(bytes) }
    }))
}

impl StackStore for Sst {
    fn location(&self) -> &Location {
        self.storage.location()
    }

    fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    fn layout(&self) -> Option<Layout> {
        None
    }

    /// No file names the app, and a guess could lead to another app's stage of the same name.
    fn identify(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<StackId, BackendError> {
        let first = reference.organization.as_ref().filter(|name| name.as_str() != SELF_MANAGED_ORGANIZATION);
        let app = match (first, &reference.project) {
            (Some(_), Some(_)) => return Err(BackendError::Organization(reference.clone())),
            (Some(app), None) => app.as_str().parse().ok(),
            (None, app) => app.as_ref().or(project).cloned(),
        };
        if let Some(app) = app {
            return Ok(StackId::new(app, reference.name.clone()));
        }
        let namesakes = self.stages_with(Kind::App)?.into_iter().filter(|id| id.name == reference.name);
        Err(BackendError::NoApp {
            stage: reference.name.clone(),
            apps: namesakes.filter_map(|id| id.project).collect(),
        })
    }

    fn stacks(&self, layout: Layout) -> Result<Vec<(StackId, Option<Summary>)>, StorageError> {
        if layout == Layout::Legacy {
            return Ok(Vec::new());
        }
        Ok(self.stages_with(Kind::App)?.into_iter().map(|id| (id, None)).collect())
    }

    fn checkpoints(&self, stack: &Stack) -> Result<Vec<Metadata>, StorageError> {
        Ok(Vec::from_iter(self.storage.head(&stack.checkpoint_key(Compression::None))?))
    }

    fn read(&self, stack: &Stack, checkpoint: &ObjectKey) -> Result<Option<Object>, StorageError> {
        Ok(self.storage.get(checkpoint)?.inspect(|object| self.note_compression(stack, &object.bytes)))
    }

    fn read_live(&self, stack: &Stack, limit: u64) -> Result<Option<Object>, StorageError> {
        let live = self.storage.get_within(&stack.checkpoint_key(Compression::None), limit)?;
        Ok(live.inspect(|object| self.note_compression(stack, &object.bytes)))
    }

    fn suffix(&self, _: Compression) -> &'static str {
        ""
    }

    fn compression(&self, stack: &Stack) -> Result<Option<Compression>, StorageError> {
        if !self.compressions().contains_key(stack.id()) {
            self.read(stack, &stack.checkpoint_key(Compression::None))?;
        }
        Ok(self.compressions().get(stack.id()).copied())
    }

    /// A snapshot follows each write, and a `.bak` of what came before would pass for newer than that.
    fn keeps_previous(&self) -> bool {
        false
    }

    fn file_name(&self, key: &ObjectKey) -> String {
        self.names.stored(key).to_string()
    }

    fn history_folder(&self, stack: &Stack) -> ObjectKey {
        Kind::Snapshot.folder_of(stack)
    }

    fn runs(&self, stack: &Stack) -> Result<Vec<Run>, StorageError> {
        updates::list(stack)
    }

    fn read_run(&self, _: &Stack, state: &RunState, limit: u64) -> Result<Option<Bytes>, StorageError> {
        let Some(file) = &state.file else { return Ok(None) };
        Ok(self.storage.get_within(file, limit)?.map(|object| object.bytes))
    }

    fn note_write(&self, stack: &Stack, time: Timestamp, transaction: &str) -> Result<(), StorageError> {
        updates::add_edit(stack, time, transaction)
    }

    fn retract_write(&self, stack: &Stack, time: Timestamp, transaction: &str) -> Result<(), StorageError> {
        updates::remove_edit(stack, time, transaction)
    }

    fn followers(&self, from: &Stack, to: &Stack) -> Result<Vec<(ObjectKey, ObjectKey)>, StorageError> {
        let mut moves = vec![(Kind::Secret.key_of(from), Kind::Secret.key_of(to))];
        for kind in [Kind::Update, Kind::EventLog, Kind::Summary] {
            let files = self.storage.list(&kind.folder_of(from), Depth::Children)?;
            moves.extend(files.into_iter().map(|file| (file.key.clone(), kind.folder_of(to).join(file.key.name()))));
        }
        Ok(moves)
    }

    fn tags(&self, _: &Stack) -> Result<BTreeMap<String, String>, StorageError> {
        Ok(BTreeMap::new())
    }

    fn locked_stacks(&self) -> Result<Vec<StackId>, StorageError> {
        let mut ids = locks::locked_stacks(self.storage())?;
        ids.extend(self.stages_with(Kind::Lock)?);
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    fn locks(&self, stack: &Stack, known: &[Lock]) -> Result<Vec<Lock>, StorageError> {
        let mut found = locks::list(stack, &[])?;
        // A gate that we shut is told of through the lock files that it stands for, unless those are gone.
        let gate = Gate::read(stack)?.filter(|gate| gate.is_shut() && (found.is_empty() || !gate.is_ours()));
        found.extend(gate.map(|gate| gate.as_lock()));
        found.retain(|lock| known.iter().all(|other| other.id != lock.id));
        Ok(found)
    }

    fn lock(self: Arc<Self>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
        lease::take(self, stack, holder, known)
    }

    fn break_lock(&self, stack: &Stack, lock: &Lock) -> Result<(), StorageError> {
        lease::break_lock(stack, lock)
    }

    fn new_stack(&self, _: &Environment) -> Result<NewStack, BackendError> {
        Ok(NewStack::default())
    }

    fn keep(&self, key: &ObjectKey, bytes: &Bytes, copy: &ObjectKey) -> Result<(), StorageError> {
        match self.can_copy {
            true => self.storage.copy(key, copy),
            false => self.storage.put_copy(copy, std::slice::from_ref(bytes), self.storage.path_of(key).as_deref()),
        }
    }

    fn framework(&self) -> Option<&dyn Framework> {
        Some(self)
    }
}
