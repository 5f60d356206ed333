//! Pulumi's self-managed layout and lock files, in any storage.

mod layout;
pub(super) mod locks;
mod runs;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

pub use self::layout::Layout;
pub(crate) use self::runs::{stem, time_in};
use super::{Attempt, Backend, BackendError, Holder, Lock, NewStack, Run, RunState, Stack, StackStore, Summary};
use crate::Environment;
use crate::base::names::{ProjectName, SELF_MANAGED_ORGANIZATION, StackId, StackRef};
use crate::json::Node;
use crate::state::Compression;
use crate::storage::{LARGEST_NOTE, Location, Metadata, Object, ObjectKey, Storage, StorageError, together};

#[derive(Debug)]
pub(super) struct Diy {
    storage: Arc<dyn Storage>,
    layout: Layout,
}

impl Diy {
    pub fn open(storage: Arc<dyn Storage>, environment: &Environment) -> Result<Self, BackendError> {
        Ok(Self { layout: layout::detect(&*storage, environment)?, storage })
    }
}

impl StackStore for Diy {
    fn location(&self) -> &Location {
        self.storage.location()
    }

    fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    fn layout(&self) -> Option<Layout> {
        Some(self.layout)
    }

    fn identify(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<StackId, BackendError> {
        let name = reference.name.clone();
        match (self.layout, &reference.organization) {
            (Layout::Legacy, Some(_)) => Err(BackendError::LegacyLayout(reference.clone())),
            (Layout::Legacy, None) => Ok(StackId::legacy(name)),
            (Layout::Project, Some(organization)) if organization.as_str() != SELF_MANAGED_ORGANIZATION => {
                Err(BackendError::Organization(reference.clone()))
            }
            (Layout::Project, _) => Ok(StackId::new(super::backend::project_of(reference, project)?, name)),
        }
    }

    fn stacks(&self, layout: Layout) -> Result<Vec<(StackId, Option<Summary>)>, StorageError> {
        Ok(layout::stacks_in(self.storage(), layout)?.into_iter().map(|id| (id, None)).collect())
    }

    /// Of the variants in several compressions, Pulumi reads the newest, or on a tie the later name.
    fn checkpoints(&self, stack: &Stack) -> Result<Vec<Metadata>, StorageError> {
        let head = |variant: &Compression| self.storage.head(&stack.checkpoint_key(*variant));
        let mut found: Vec<_> =
            together(self.storage.is_remote(), Compression::ALL, head)?.into_iter().flatten().collect();
        found.sort_by_key(|file| file.modified);
        Ok(found)
    }

    fn read(&self, _: &Stack, checkpoint: &ObjectKey) -> Result<Option<Object>, StorageError> {
        self.storage.get(checkpoint)
    }

    /// A stack seldom has more than one variant, so asking for all at once saves a round trip and costs nothing.
    fn read_live(&self, stack: &Stack, limit: u64) -> Result<Option<Object>, StorageError> {
        let get = |variant: &Compression| self.storage.get_within(&stack.checkpoint_key(*variant), limit);
        match self.storage.is_remote().then(|| together(true, Compression::ALL, get)) {
            None | Some(Err(StorageError::TooLarge { .. })) => stack.find_and_read(limit),
            Some(found) => Ok(found?.into_iter().flatten().max_by_key(|file| file.metadata.modified)),
        }
    }

    fn runs(&self, stack: &Stack) -> Result<Vec<Run>, StorageError> {
        runs::list(stack)
    }

    fn read_run(&self, _: &Stack, state: &RunState, limit: u64) -> Result<Option<Bytes>, StorageError> {
        let Some(file) = &state.file else { return Ok(None) };
        Ok(self.storage.get_within(file, limit)?.map(|object| object.bytes))
    }

    /// A tags file that cannot be understood counts as empty.
    fn tags(&self, stack: &Stack) -> Result<BTreeMap<String, String>, StorageError> {
        let file = self.storage.get_within(&stack.tags_key(), LARGEST_NOTE)?.map(|file| file.bytes).unwrap_or_default();
        let text = String::from_utf8_lossy(&file);
        let tags =
            Node::parse(&text).ok().and_then(|file| file.field("tags")).into_iter().flat_map(|tags| tags.members());
        Ok(tags.filter_map(|tag| Some((tag.name().into(), tag.value.as_str()?.into()))).collect())
    }

    fn locked_stacks(&self) -> Result<Vec<StackId>, StorageError> {
        locks::locked_stacks(self.storage())
    }

    fn locks(&self, stack: &Stack, known: &[Lock]) -> Result<Vec<Lock>, StorageError> {
        locks::list(stack, &locks::files_of(known))
    }

    fn lock(self: Arc<Self>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
        Ok(match locks::LockFile::take(stack, holder, known, || Ok(None))? {
            Ok(file) => Attempt::Won(Arc::new(file)),
            Err(rivals) => Attempt::Lost(rivals),
        })
    }

    fn break_lock(&self, _: &Stack, lock: &Lock) -> Result<(), StorageError> {
        lock.file.as_ref().map_or(Ok(()), |file| self.storage.delete(file))
    }

    fn new_stack(&self, environment: &Environment) -> Result<NewStack, BackendError> {
        let compression = match (Backend::switch(environment, "GZIP"), Backend::switch(environment, "ZSTD")) {
            (true, true) => return Err(BackendError::TwoCompressions),
            (true, false) => Compression::Gzip,
            (false, true) => Compression::Zstd,
            (false, false) => Compression::None,
        };
        let mut marker = None;
        if self.layout == Layout::Project && self.storage.head(&Backend::marker_key())?.is_none() {
            marker = Some((Backend::marker_key(), Backend::PROJECT_LAYOUT_MARKER.into()));
        }
        Ok(NewStack { compression, marker })
    }
}
