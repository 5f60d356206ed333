//! Jobs on all the stacks of a backend. They take no lock and write nothing.

mod handover;
mod references;
mod verify;

use std::convert::Infallible;

pub use handover::Handover;
pub use references::{StackReference, StackReferences};
pub use verify::CrossCheck;

use crate::base::window::Window;
use crate::state::{Compression, Limits};
use crate::storage::StorageError;
use crate::store::{Backend, Listed, Stack, Summary};
use crate::transaction::{Loaded, Target, TransactionError};

/// How many bytes of state are held at once. A stack that is larger by itself is read alone.
const MEMORY: u64 = 96 << 20;
/// How much larger a state is taken to be than its compressed file.
const INFLATION: u64 = 20;
/// What a resource is taken to need where a listing gives no size.
const RESOURCE_SIZE: u64 = 4 << 10;

/// The stacks of one backend, listed but not yet read.
pub struct Fleet {
    stacks: Vec<Listed>,
    limits: Limits,
}

impl Fleet {
    /// The most stacks that are read at the same time.
    pub const AT_ONCE: usize = 16;

    /// Lists the backend's stacks, in name order.
    pub fn of(backend: &Backend, limits: &Limits) -> Result<Self, StorageError> {
        Ok(Self { stacks: backend.listed()?, limits: *limits })
    }

    /// Each stack, with what the listing itself tells of it.
    pub fn stacks(&self) -> impl ExactSizeIterator<Item = (&Stack, Option<&Summary>)> {
        self.stacks.iter().map(|listed| (&listed.stack, listed.summary.as_ref()))
    }

    /// Keeps the stacks for which `keep` returns true.
    pub fn retain(&mut self, mut keep: impl FnMut(&Stack, Option<&Summary>) -> bool) {
        self.stacks.retain(|listed| keep(&listed.stack, listed.summary.as_ref()));
    }

    /// Keeps the stacks that have this tag, with this value if one is given.
    pub fn retain_tagged(&mut self, name: &str, value: Option<&str>) -> Result<(), StorageError> {
        let mut verdicts = Vec::new();
        window(&self.limits).run(
            &self.stacks,
            |_| 0,
            |listed| listed.stack.tags(),
            |_, tags| {
                verdicts.push(tags?.get(name).is_some_and(|its| value.is_none_or(|value| value == its)));
                Ok(())
            },
        )?;
        let mut verdicts = verdicts.into_iter();
        self.stacks.retain(|_| verdicts.next() == Some(true));
        Ok(())
    }

    /// Reads several stacks at a time. `examine` gets each in the thread that read it, and `take` gets the results in
    /// name order on the caller's thread. A stack that cannot be read does not stop the others; an error of `take` does.
    ///
    /// Memory is bounded as long as `take` keeps no part of a state. Even a [`Urn`](crate::state::urn::Urn) keeps all
    /// of it, unless it is [detached](crate::state::urn::Urn::detached).
    pub fn read<T: Send, E>(
        &self,
        examine: impl Fn(Loaded) -> Result<T, TransactionError> + Sync,
        mut take: impl FnMut(&Stack, Result<T, TransactionError>) -> Result<(), E>,
    ) -> Result<(), E> {
        let work = |listed: &Listed| examine(load(listed, &self.limits)?);
        window(&self.limits).run(&self.stacks, size_of, work, |listed, result| take(&listed.stack, result))
    }

    /// Finds which stacks read which. `progress` is told how many stacks are done, and of how many.
    pub fn references(&self, mut progress: impl FnMut(usize, usize)) -> StackReferences {
        let (mut references, mut done) = (StackReferences::default(), 0);
        let Ok(()) = self.read(
            |loaded| StackReference::all_in(&loaded),
            |stack, found| {
                match found {
                    Ok(found) => references.found.extend(found),
                    Err(error) => references.unread.push((stack.clone(), error)),
                }
                done += 1;
                progress(done, self.stacks.len());
                Ok::<_, Infallible>(())
            },
        );
        references
    }
}

/// Values are walked by recursion, so a thread needs the room that the limit on nesting calls for.
pub(super) fn window(limits: &Limits) -> Window {
    let call_stack = if limits.max_depth <= Limits::default().max_depth { 8 << 20 } else { 128 << 20 };
    Window { items: Fleet::AT_ONCE, weight: MEMORY, call_stack }
}

fn size_of(listed: &Listed) -> u64 {
    let resources = listed.summary.as_ref().map(|summary| summary.resource_count.unwrap_or_default() as u64);
    match &listed.checkpoint {
        Some(file) if file.key == listed.stack.checkpoint_key(Compression::None) => file.size,
        Some(file) => file.size.saturating_mul(INFLATION),
        None => resources.map_or(MEMORY / 4, |resources| resources.saturating_mul(RESOURCE_SIZE)),
    }
}

fn load(listed: &Listed, limits: &Limits) -> Result<Loaded, TransactionError> {
    let target = Target::Stack(listed.stack.clone());
    if let Some(file) = listed.checkpoint.as_ref().filter(|file| limits.check_size(file.size).is_ok())
        && let Some(object) = listed.stack.read(&file.key)?
    {
        return Ok(Loaded::of_object(target, object, limits));
    }
    target.load(limits)
}
