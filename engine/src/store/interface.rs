//! What a kind of backend must offer. Nothing above this module asks which kind it has.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;

use super::{Activity, BackendError, Framework, Holder, Layout, Lock, LockId, Mirror, Run, RunState, Stack, Summary};
use crate::Environment;
use crate::base::names::{OrganizationName, ProjectName, StackId, StackRef};
use crate::state::secrets::SecretsProvider;
use crate::state::{Compression, Limits};
use crate::storage::{Content, Location, Metadata, Object, ObjectKey, Precondition, Storage, StorageError};

type Result<T, E = StorageError> = std::result::Result<T, E>;

/// The stacks of one backend. The defaults are those of a store that is only files.
pub(crate) trait StackStore: fmt::Debug + Send + Sync {
    fn location(&self) -> &Location;

    /// Where the journal, lock files and `.bak` files are. The stacks themselves may be elsewhere.
    fn storage(&self) -> &dyn Storage;

    /// Which of Pulumi's layouts the stacks are in, if any.
    fn layout(&self) -> Option<Layout>;

    /// The stack that a user means by `reference` when standing in `project`.
    fn identify(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<StackId, BackendError>;

    /// The stacks of one layout in name order, each with what the listing itself tells of it.
    fn stacks(&self, layout: Layout) -> Result<Vec<(StackId, Option<Summary>)>>;

    /// The stack's checkpoints, under the keys that the journal knows them by. Pulumi reads the last.
    fn checkpoints(&self, stack: &Stack) -> Result<Vec<Metadata>>;

    /// One of [`StackStore::checkpoints`].
    fn read(&self, stack: &Stack, checkpoint: &ObjectKey) -> Result<Option<Object>>;

    /// The checkpoint that Pulumi would read, unless it holds more than `limit` bytes.
    fn read_live(&self, stack: &Stack, limit: u64) -> Result<Option<Object>> {
        stack.find_and_read(limit)
    }

    /// What a compression adds to the key of a checkpoint.
    fn suffix(&self, compression: Compression) -> &'static str {
        compression.suffix()
    }

    /// How the live checkpoint is meant to be compressed, if there is one that tells.
    fn compression(&self, stack: &Stack) -> Result<Option<Compression>> {
        let live = stack.checkpoint()?.map(|file| file.key);
        Ok(Compression::ALL.iter().copied().find(|variant| Some(stack.checkpoint_key(*variant)) == live))
    }

    /// Whether a checkpoint that is replaced stays as a `.bak`.
    fn keeps_previous(&self) -> bool {
        true
    }

    /// Where in the backend a person would look for a file of [`StackStore::storage`].
    fn file_name(&self, key: &ObjectKey) -> String {
        format!(".pulumi/{key}")
    }

    /// The folder of the states that Pulumi's runs left.
    fn history_folder(&self, stack: &Stack) -> ObjectKey {
        ObjectKey::trusted(format!("history/{}", stack.path()))
    }

    /// The moves that renaming a stack takes, besides those of Pulumi's own files.
    fn followers(&self, _from: &Stack, _to: &Stack) -> Result<Vec<(ObjectKey, ObjectKey)>> {
        Ok(Vec::new())
    }

    /// Enters a transaction that has published the stack's checkpoint in the store's own history. Recovery may repeat it.
    fn note_write(&self, _stack: &Stack, _time: Timestamp, _transaction: &str) -> Result<()> {
        Ok(())
    }

    /// Takes back [`StackStore::note_write`], if that has happened, for a transaction that is to be rolled back.
    fn retract_write(&self, _stack: &Stack, _time: Timestamp, _transaction: &str) -> Result<()> {
        Ok(())
    }

    /// Pulumi's runs on the stack, newest first.
    fn runs(&self, stack: &Stack) -> Result<Vec<Run>>;

    /// The state that a run left.
    fn read_run(&self, stack: &Stack, state: &RunState, limit: u64) -> Result<Option<Bytes>>;

    fn tags(&self, stack: &Stack) -> Result<BTreeMap<String, String>>;

    /// The stacks that have a lock, whether or not they exist.
    fn locked_stacks(&self) -> Result<Vec<StackId>>;

    /// The stack's locks, other than those in `known`.
    fn locks(&self, stack: &Stack, known: &[Lock]) -> Result<Vec<Lock>>;

    /// One attempt to lock a stack, beside the `known` locks that the caller may work under or take over.
    fn lock(self: Arc<Self>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt>;

    /// Removes a lock, whoever holds it.
    fn break_lock(&self, stack: &Stack, lock: &Lock) -> Result<()>;

    /// Whether Pulumi respects our locks before they are [claimed](Lease::claim).
    fn locks_out_pulumi(&self) -> bool {
        true
    }

    /// How a stack that is created now is stored.
    fn new_stack(&self, environment: &Environment) -> Result<NewStack, BackendError>;

    /// Something that a transaction changes along with checkpoints, by the key that the journal knows it by.
    fn read_other(&self, key: &ObjectKey) -> Result<Option<Object>> {
        self.storage().get(key)
    }

    /// Replaces what [`StackStore::read_other`] reads.
    fn publish_other(&self, staged: &Staged<'_>, when: &Precondition) -> Result<()> {
        self.storage().promote(staged.copy, staged.key, staged.content, when)
    }

    /// Deletes what [`StackStore::read_other`] reads.
    fn remove_other(&self, key: &ObjectKey) -> Result<()> {
        self.storage().delete(key)
    }

    /// Keeps a checkpoint or other file, whose content is `bytes`, as `copy` in [`StackStore::storage`].
    fn keep(&self, key: &ObjectKey, _bytes: &Bytes, copy: &ObjectKey) -> Result<()> {
        self.storage().copy(key, copy)
    }

    /// The stack's settings as the JSON of a settings file, if the store has them in place of that file.
    fn settings(&self, _stack: &Stack) -> Result<Option<Bytes>> {
        Ok(None)
    }

    /// The key that the store has for a stack. It works only once the stack exists.
    fn default_key(&self, _stack: &StackId) -> Option<SecretsProvider> {
        None
    }

    /// The organization of a stack that is named without one.
    fn default_organization(&self) -> Result<Option<OrganizationName>> {
        Ok(None)
    }

    /// The organization of a stack that is selected without one.
    fn organization_of_selection(&self) -> Result<Option<OrganizationName>> {
        Ok(None)
    }

    fn activity(&self, _stack: &StackId) -> Result<Option<Activity>> {
        Ok(None)
    }

    /// Tells the store's audit log, if it has one.
    fn note_secrets_shown(&self, _stack: &StackId, _command: &str) {}

    fn console_url(&self, _stack: &StackId) -> Option<String> {
        None
    }

    /// The name of whoever keeps the stacks' history out of our reach, and so must be the one to rename them.
    fn custodian(&self) -> Option<&'static str> {
        None
    }

    /// The tool that runs Pulumi on these stacks, if their users do not.
    fn framework(&self) -> Option<&dyn Framework> {
        None
    }

    /// A stand-in for rehearsals, if a scratch folder will not do.
    fn mirror(&self, _limits: &Limits) -> Result<Option<Box<dyn Mirror>>> {
        Ok(None)
    }
}

/// Our lock on one stack, and the only way to change its checkpoint. It lasts until it is released, even if dropped.
pub(crate) trait Lease: Send + Sync {
    fn id(&self) -> &LockId;

    /// Someone may break a lock without telling its holder.
    fn is_held(&self) -> Result<bool>;

    /// Makes the [default key](StackStore::default_key) of a stack that does not exist work. The stack still counts as
    /// absent, and goes again if the lease is released before a checkpoint is published.
    fn reserve(&self) -> Result<()> {
        Ok(())
    }

    /// Comes after consent, and before any stack of the transaction is written. A store whose lock Pulumi does not see
    /// keeps Pulumi out from here on, and fails with [`StorageError::Changed`] if that is too late.
    fn claim(&self, _claim: &Claim<'_>) -> Result<()> {
        Ok(())
    }

    fn publish(&self, staged: &Staged<'_>, when: &Precondition) -> Result<()>;

    fn remove(&self, checkpoint: &ObjectKey) -> Result<()>;

    /// Has the [custodian](StackStore::custodian) rename the stack, with its URNs, history, key and permissions.
    fn rename(&self, to: &StackId) -> Result<()> {
        let cause = "only a transaction can move its files".to_owned();
        Err(StorageError::Refused { action: "rename a stack to", object: to.to_string(), cause, hint: None })
    }

    /// Gives the lock to another holder. The stack is not unlocked in between.
    fn hand_over(&self, holder: &Holder) -> Result<()>;

    /// Does no harm if it is repeated.
    fn release(&self) -> Result<()>;
}

pub(crate) enum Attempt {
    Won(Arc<dyn Lease>),
    /// These locks appeared while we took ours.
    Lost(Vec<Lock>),
}

/// A write that is about to happen.
#[cfg_attr(not(feature = "cloud"), expect(dead_code, reason = "only Pulumi Cloud needs a claim"))]
pub(crate) struct Claim<'a> {
    /// The checkpoint as it was read.
    pub expected: &'a Precondition,
    /// What the write does, in lines for people to read.
    pub operations: &'a [String],
    /// See [`Options::without_update_lease`](crate::transaction::Options::without_update_lease).
    pub without_update_lease: bool,
}

/// New content on its way from the journal to its place.
pub(crate) struct Staged<'a> {
    pub key: &'a ObjectKey,
    pub content: &'a Content,
    /// The journal's copy of the content, which publishing may use up. A remote storage does not always have it.
    pub copy: &'a ObjectKey,
}

#[derive(Default)]
pub(crate) struct NewStack {
    pub compression: Compression,
    /// A file that the backend must get along with its first stack.
    pub marker: Option<(ObjectKey, Bytes)>,
}
