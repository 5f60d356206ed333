//! Pulumi Cloud: the stacks are in the service, and the journal and our lock files in a folder under the Pulumi home.

mod account;
mod api;
mod checkpoint;
mod envelope;
mod import;
mod lease;
mod mirror;
mod notes;
mod settings;
mod tags;
mod update;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use jiff::Timestamp;

use self::api::StackApi;
use self::checkpoint::Checkpoint;
use super::diy::locks;
use super::{
    Activity, Attempt, BackendError, Holder, Layout, Lock, Mirror, NewStack, Run, RunRecord, RunState, RunningUpdate,
    Stack, StackStore, Staged, Summary,
};
use crate::base::names::{OrganizationName, ProjectName, StackId, StackRef};
use crate::net::Failure;
use crate::net::pulumi_cloud::{self, Client, NAME};
use crate::state::Limits;
use crate::state::secrets::SecretsProvider;
use crate::storage::{LocalStorage, Location, Metadata, Object, ObjectKey, Precondition, Storage, StorageError};
use crate::{BackendUrl, Digest, Environment, Remedy};

pub(super) struct Cloud {
    client: Arc<Client>,
    location: Location,
    folder: Arc<LocalStorage>,
    /// `folder`, with any faults that a test has asked for.
    local: Arc<dyn Storage>,
    /// The checkpoints of claimed stacks. Any other may change at any time, and is downloaded whenever it is read.
    pinned: Mutex<HashMap<StackId, Option<Object>>>,
    organization: OnceLock<OrganizationName>,
}

impl fmt::Debug for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cloud").field(&self.location).finish()
    }
}

fn stack_named(organization: &str, project: &str, name: &str) -> Option<StackId> {
    Some(StackId::hosted(organization.parse().ok()?, project.parse().ok()?, name.parse().ok()?))
}

fn failed(action: &'static str, object: String) -> impl Fn(Failure) -> StorageError {
    move |failure| {
        let hint = pulumi_cloud::hint(&failure).map(Remedy::advice).map(Box::new);
        StorageError::Failed { action, object: object.clone(), cause: failure.to_string(), hint }
    }
}

impl Cloud {
    pub(super) fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, StorageError> {
        let unusable = failed("use", format!("{NAME} at {url}"));
        let client = Arc::new(Client::new(url.as_given(), environment).map_err(&unusable)?);
        let no_home =
            || unusable(Failure::Invalid("there is no home folder for the journal; set PULUMI_HOME".to_owned()));
        let folders = environment.pulumi_home().ok_or_else(no_home)?.join("suture/cloud");
        let folder = Arc::new(LocalStorage::at(folders.join(format!("{:.16}", Digest::of(client.url.as_bytes())))));
        let local = super::backend::with_faults(folder.clone(), environment);
        let location = Location::new(&client.url);
        Ok(Self { client, location, folder, local, pinned: Mutex::default(), organization: OnceLock::new() })
    }

    fn pinned(&self) -> MutexGuard<'_, HashMap<StackId, Option<Object>>> {
        self.pinned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn shown(&self, stack: &StackId) -> String {
        format!("{stack} in {NAME} at {}", self.location)
    }

    fn api<'a>(&'a self, id: &'a StackId) -> StackApi<'a> {
        StackApi { client: &self.client, id }
    }

    fn checkpoint<'a>(&'a self, id: &'a StackId) -> Checkpoint<'a> {
        Checkpoint { cloud: self, api: self.api(id) }
    }

    fn list(&self) -> Result<Vec<(StackId, Summary)>, StorageError> {
        api::list_stacks(&self.client).map_err(failed("list the stacks of", format!("{NAME} at {}", self.location)))
    }

    fn activity_of(&self, stack: &StackId) -> Result<Activity, StorageError> {
        let status = self.api(stack).status().map_err(failed("read", self.shown(stack)))?.unwrap_or_default();
        let running = status.current_operation.map(|operation| RunningUpdate {
            kind: operation.kind,
            author: operation.author,
            started: Timestamp::from_second(operation.started).unwrap_or_default(),
        });
        Ok(Activity { version: status.version, latest_update: status.active_update, running })
    }
}

impl StackStore for Cloud {
    fn location(&self) -> &Location {
        &self.location
    }

    fn storage(&self) -> &dyn Storage {
        &*self.local
    }

    fn layout(&self) -> Option<Layout> {
        None
    }

    fn identify(&self, reference: &StackRef, project: Option<&ProjectName>) -> Result<StackId, BackendError> {
        let project = super::backend::project_of(reference, project)?;
        let organization = match &reference.organization {
            Some(organization) => organization.clone(),
            None => self.usual_organization()?,
        };
        Ok(StackId::hosted(organization, project, reference.name.clone()))
    }

    fn stacks(&self, layout: Layout) -> Result<Vec<(StackId, Option<Summary>)>, StorageError> {
        if layout == Layout::Legacy {
            return Ok(Vec::new());
        }
        Ok(self.list()?.into_iter().map(|(id, summary)| (id, Some(summary))).collect())
    }

    fn checkpoints(&self, stack: &Stack) -> Result<Vec<Metadata>, StorageError> {
        Ok(Vec::from_iter(self.checkpoint(stack.id()).head()?))
    }

    fn read(&self, stack: &Stack, _: &ObjectKey) -> Result<Option<Object>, StorageError> {
        self.checkpoint(stack.id()).get()
    }

    fn runs(&self, stack: &Stack) -> Result<Vec<Run>, StorageError> {
        let updates = match self.api(stack.id()).history() {
            Err(failure) if failure.status() == Some(404) => Vec::new(),
            outcome => outcome.map_err(failed("read the history of", self.shown(stack.id())))?,
        };
        let mut runs = Vec::new();
        for update in &updates {
            let time = Timestamp::from_second(update["startTime"].as_i64().unwrap_or_default()).unwrap_or_default();
            let state = RunState { time, number: Some(update["version"].as_u64().unwrap_or_default()), file: None };
            runs.push(Run { state: Some(state), record: Some(RunRecord::Listed(envelope::record_of(update))) });
        }
        Ok(runs)
    }

    /// The service tells no size beforehand, so only loading the state can apply the limit.
    fn read_run(&self, stack: &Stack, state: &RunState, _limit: u64) -> Result<Option<Bytes>, StorageError> {
        match self.api(stack.id()).export(state.number) {
            Err(failure) if failure.status() == Some(404) => Ok(None),
            export => export
                .and_then(|export| envelope::checkpoint_of(&export, stack.id()))
                .map(Some)
                .map_err(failed("export", self.shown(stack.id()))),
        }
    }

    fn tags(&self, stack: &Stack) -> Result<BTreeMap<String, String>, StorageError> {
        self.all_tags(stack.id())
    }

    fn locked_stacks(&self) -> Result<Vec<StackId>, StorageError> {
        let mut ids = locks::locked_stacks(self.storage())?;
        ids.extend(self.list()?.into_iter().filter(|(_, summary)| summary.is_updating).map(|(id, _)| id));
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    fn locks(&self, stack: &Stack, known: &[Lock]) -> Result<Vec<Lock>, StorageError> {
        let mut found = locks::list(stack, &locks::files_of(known))?;
        found.extend(self.running_update(stack.id(), &[known, &found].concat())?);
        Ok(found)
    }

    fn lock(self: Arc<Self>, stack: &Stack, holder: &Holder, known: &[Lock]) -> Result<Attempt, StorageError> {
        lease::take(self, stack, holder, known)
    }

    fn break_lock(&self, stack: &Stack, lock: &Lock) -> Result<(), StorageError> {
        self.remove_lock(stack, lock)
    }

    fn locks_out_pulumi(&self) -> bool {
        false
    }

    fn new_stack(&self, _: &Environment) -> Result<NewStack, BackendError> {
        Ok(NewStack::default())
    }

    fn read_other(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        match (settings::owner_of(key), tags::owner_of(key)) {
            (Some(stack), _) => self.get_settings(&stack, key),
            (_, Some(stack)) => self.get_tags(&stack, key),
            _ => self.local.get(key),
        }
    }

    fn remove_other(&self, key: &ObjectKey) -> Result<(), StorageError> {
        match tags::owner_of(key) {
            Some(stack) => self.put_tags(&stack, key, None, &Precondition::Always),
            None => self.local.delete(key),
        }
    }

    fn publish_other(&self, staged: &Staged<'_>, when: &Precondition) -> Result<(), StorageError> {
        match (settings::owner_of(staged.key), tags::owner_of(staged.key)) {
            (Some(stack), _) => self.put_settings(&stack, staged.key, &staged.content.concat(), when)?,
            (_, Some(stack)) => self.put_tags(&stack, staged.key, Some(&staged.content.concat()), when)?,
            _ => self.local.put(staged.key, staged.content, when)?,
        }
        self.local.delete(staged.copy)
    }

    fn keep(&self, _: &ObjectKey, bytes: &Bytes, copy: &ObjectKey) -> Result<(), StorageError> {
        self.local.put(copy, std::slice::from_ref(bytes), &Precondition::Always)
    }

    fn settings(&self, stack: &Stack) -> Result<Option<Bytes>, StorageError> {
        Ok(self.get_settings(stack.id(), &stack.remote_settings_key())?.map(|settings| settings.bytes))
    }

    fn default_key(&self, stack: &StackId) -> Option<SecretsProvider> {
        Some(SecretsProvider::Service {
            url: Some(self.client.url.clone()),
            owner: stack.organization.as_ref().map(ToString::to_string).unwrap_or_default(),
            project: stack.project.as_ref().map(ToString::to_string).unwrap_or_default(),
            stack: stack.name.to_string(),
            insecure: self.client.is_insecure,
        })
    }

    fn default_organization(&self) -> Result<Option<OrganizationName>, StorageError> {
        self.usual_organization().map(Some)
    }

    fn organization_of_selection(&self) -> Result<Option<OrganizationName>, StorageError> {
        self.own_organization().map(Some)
    }

    fn activity(&self, stack: &StackId) -> Result<Option<Activity>, StorageError> {
        self.activity_of(stack).map(Some)
    }

    fn note_secrets_shown(&self, stack: &StackId, command: &str) {
        // As in Pulumi, a failure to record it stops nothing.
        let _ = self.api(stack).log_decryption(command);
    }

    fn console_url(&self, stack: &StackId) -> Option<String> {
        Some(format!("{}/{stack}", self.console()?))
    }

    fn custodian(&self) -> Option<&'static str> {
        Some(NAME)
    }

    fn mirror(&self, limits: &Limits) -> Result<Option<Box<dyn Mirror>>, StorageError> {
        Ok(Some(Box::new(mirror::Running::start(self.client.clone(), *limits)?)))
    }
}
