//! Pulumi Cloud, made to look like the files of a self-managed backend, so that every command works on it.
//!
//! | ObjectKey | Is |
//! |---|---|
//! | `stacks/ORG/PROJECT/STACK.json` | the stack's deployment |
//! | `stacks/ORG/PROJECT/STACK.pulumi-tags` | its tags |
//! | `settings/ORG/PROJECT/STACK.json` | its settings, if the service keeps them |
//! | `history/ORG/PROJECT/STACK/…` | its updates, and the deployment after each |
//! | `locks/ORG/PROJECT/STACK/update-ID.json` | a running update; deleting it cancels the update |
//! | any other, such as our locks and the journal | a file under the Pulumi home folder |

mod api;
mod checkpoint;
mod envelope;
mod host;
mod mirror;
mod settings;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::api::StackApi;
use self::checkpoint::Checkpoint;
use crate::base::names::{OrganizationName, StackId};
use crate::net::Failure;
use crate::net::pulumi_cloud::{self, Client, NAME};
use crate::storage::{
    Content, Depth, Hold, LocalStorage, Location, Metadata, Object, ObjectKey, Precondition, Revision, Storage,
    StorageError,
};
use crate::{BackendUrl, Digest, Environment};

/// A history file's name holds a time in nanoseconds. Ours holds the update's start, with its version as the fraction.
const NANOSECONDS: u64 = 1_000_000_000;

pub(crate) struct Cloud {
    client: Arc<Client>,
    location: Location,
    local: LocalStorage,
    /// What has been downloaded: checkpoints, and the records of the last listing of a history.
    downloads: Mutex<HashMap<ObjectKey, Object>>,
    organization: OnceLock<OrganizationName>,
}

impl fmt::Debug for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cloud").field(&self.location).finish()
    }
}

enum Place {
    Checkpoint(StackId),
    /// The deployment after an update.
    Version(StackId, u64),
    Record(StackId),
    Tags(StackId),
    Settings(StackId),
    RunningUpdate(StackId, String),
    Local,
}

fn stack_named(organization: &str, project: &str, name: &str) -> Option<StackId> {
    Some(StackId::hosted(organization.parse().ok()?, project.parse().ok()?, name.parse().ok()?))
}

impl Place {
    fn of(key: &ObjectKey) -> Self {
        let find = || match *key.as_str().split('/').collect::<Vec<_>>() {
            ["stacks", organization, project, file] => match file.strip_suffix(".pulumi-tags") {
                Some(name) => stack_named(organization, project, name).map(Self::Tags),
                None => stack_named(organization, project, file.strip_suffix(".json")?).map(Self::Checkpoint),
            },
            ["settings", organization, project, file] => {
                stack_named(organization, project, file.strip_suffix(".json")?).map(Self::Settings)
            }
            ["history", organization, project, name, file] => {
                let stack = stack_named(organization, project, name)?;
                let Some(stem) = file.strip_suffix(".checkpoint.json") else {
                    return file.ends_with(".history.json").then_some(Self::Record(stack));
                };
                Some(Self::Version(stack, stem.rsplit_once('-')?.1.parse::<u64>().ok()? % NANOSECONDS))
            }
            ["locks", organization, project, name, file] => {
                let update = file.strip_prefix("update-")?.strip_suffix(".json")?;
                Some(Self::RunningUpdate(stack_named(organization, project, name)?, update.to_owned()))
            }
            _ => None,
        };
        find().unwrap_or(Self::Local)
    }
}

fn failed(action: &'static str, object: String) -> impl Fn(Failure) -> StorageError {
    move |failure| {
        let hint = pulumi_cloud::hint(&failure);
        StorageError::Failed { action, object: object.clone(), cause: failure.to_string(), hint }
    }
}

fn made_up(key: ObjectKey, bytes: Bytes, second: i64) -> Object {
    let modified = Timestamp::from_second(second).unwrap_or_default();
    Object { metadata: Metadata::new(key, bytes.len() as u64, modified, Revision(second.to_string())), bytes }
}

impl Cloud {
    pub(crate) fn open(url: &BackendUrl, environment: &Environment) -> Result<Arc<Self>, StorageError> {
        let unusable = failed("use", format!("{NAME} at {url}"));
        let client = Arc::new(Client::new(url.as_given(), environment).map_err(&unusable)?);
        let no_home =
            || unusable(Failure::Invalid("there is no home folder for the journal; set PULUMI_HOME".to_owned()));
        let folder = environment.pulumi_home().ok_or_else(no_home)?.join("suture/cloud");
        let local = LocalStorage::at(folder.join(format!("{:.16}", Digest::of(client.url.as_bytes()))));
        let location = Location::new(&client.url);
        Ok(Arc::new(Self { client, location, local, downloads: Mutex::default(), organization: OnceLock::new() }))
    }

    fn downloads(&self) -> MutexGuard<'_, HashMap<ObjectKey, Object>> {
        self.downloads.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// The update that is running, as a lock file.
    fn running_update(&self, stack: &StackId) -> Result<Option<Object>, StorageError> {
        let status = self.api(stack).status().map_err(failed("read", self.shown(stack)))?.unwrap_or_default();
        let Some(operation) = status.current_operation else { return Ok(None) };
        let id: String =
            status.active_update.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
        let holder = json!({
            "username": operation.author,
            "hostname": NAME,
            "timestamp": Timestamp::from_second(operation.started).ok(),
        });
        let key = ObjectKey::trusted(format!("locks/{stack}/update-{id}.json"));
        Ok(Some(made_up(key, holder.to_string().into(), operation.started)))
    }

    /// The two files that each update would have left.
    fn history(&self, stack: &StackId) -> Result<Vec<Metadata>, StorageError> {
        let updates = match self.api(stack).history() {
            Err(failure) if failure.status() == Some(404) => Vec::new(),
            outcome => outcome.map_err(failed("read the history of", self.shown(stack)))?,
        };
        let mut downloads = self.downloads();
        let files = updates.iter().flat_map(|update: &Value| {
            let [started, version] = ["startTime", "version"].map(|name| update[name].as_u64().unwrap_or_default());
            let time = started.saturating_mul(NANOSECONDS).saturating_add(version);
            let key = |kind| ObjectKey::trusted(format!("history/{stack}/{}-{time:019}.{kind}.json", stack.name));
            let ended = api::time_of(update).as_second();
            let record = made_up(key("history"), envelope::record_of(update), ended);
            downloads.insert(key("history"), record.clone());
            [made_up(key("checkpoint"), Bytes::new(), ended).metadata, record.metadata]
        });
        Ok(files.collect())
    }

    fn read_only(&self, key: &ObjectKey) -> StorageError {
        let cause = format!("only {NAME} itself writes that");
        StorageError::Refused { action: "change", object: key.to_string(), cause, hint: None }
    }
}

impl Storage for Cloud {
    fn location(&self) -> &Location {
        &self.location
    }

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        match Place::of(key) {
            Place::Checkpoint(stack) => self.checkpoint(&stack).get(key),
            Place::Version(stack, version) => match self.api(&stack).export(Some(version)) {
                Err(failure) if failure.status() == Some(404) => Ok(None),
                export => export
                    .and_then(|export| envelope::checkpoint_of(&export, &stack))
                    .map(|bytes| Some(made_up(key.clone(), bytes, 0)))
                    .map_err(failed("export", self.shown(&stack))),
            },
            Place::Record(stack) => {
                let known = || self.downloads().get(key).cloned();
                known().map_or_else(|| self.history(&stack).map(|_| known()), |record| Ok(Some(record)))
            }
            Place::Tags(stack) => {
                let file =
                    |tags: Value| made_up(key.clone(), json!({ "version": 1, "tags": tags }).to_string().into(), 0);
                Ok(self.checkpoint(&stack).status()?.map(|status| status.tags).filter(Value::is_object).map(file))
            }
            Place::Settings(stack) => self.get_settings(&stack, key),
            Place::RunningUpdate(stack, _) => Ok(self.running_update(&stack)?.filter(|lock| lock.metadata.key == *key)),
            Place::Local => self.local.get(key),
        }
    }

    fn get_within(&self, key: &ObjectKey, limit: u64) -> Result<Option<Object>, StorageError> {
        match Place::of(key) {
            Place::Local => self.local.get_within(key, limit),
            // The service tells no size beforehand.
            _ => self.get(key),
        }
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        match Place::of(key) {
            Place::Checkpoint(stack) => self.checkpoint(&stack).head(key),
            Place::Version(stack, _) => Ok(self.history(&stack)?.into_iter().find(|file| file.key == *key)),
            Place::Record(_) | Place::Tags(_) | Place::Settings(_) | Place::RunningUpdate(..) => {
                Ok(self.get(key)?.map(|object| object.metadata))
            }
            Place::Local => self.local.head(key),
        }
    }

    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError> {
        match Place::of(key) {
            Place::Checkpoint(stack) => self.checkpoint(&stack).put(content.concat().into(), when),
            Place::Settings(stack) => self.put_settings(&stack, key, &content.concat(), when),
            // A compressed variant would hide the service's state from us, and from nobody else.
            Place::Local
                if key.as_str().starts_with("stacks/")
                    && key.name().ends_with(".gz") | key.name().ends_with(".zst") =>
            {
                Err(self.read_only(key))
            }
            Place::Local => self.local.put(key, content, when),
            _ => Err(self.read_only(key)),
        }
    }

    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError> {
        if let (Place::Local, Place::Local) = (Place::of(from), Place::of(to)) {
            return self.local.copy(from, to);
        }
        let source = self.get(from)?.ok_or_else(|| StorageError::Changed { object: from.to_string() })?;
        self.put(to, &[source.bytes], &Precondition::Always)
    }

    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError> {
        let mut files = self.local.list(folder, depth)?;
        if let [kind, organization, project, name] = *folder.as_str().split('/').collect::<Vec<_>>()
            && let Some(stack) = stack_named(organization, project, name)
        {
            match kind {
                "history" => files.extend(self.history(&stack)?),
                "locks" => files.extend(self.running_update(&stack)?.map(|lock| lock.metadata)),
                _ => {}
            }
        }
        files.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(files)
    }

    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError> {
        match Place::of(key) {
            Place::Checkpoint(stack) => self.checkpoint(&stack).delete(),
            Place::RunningUpdate(stack, update) => {
                self.api(&stack).cancel(&update).map_err(failed("cancel the update of", self.shown(&stack)))
            }
            Place::Version(..) | Place::Record(_) | Place::Tags(_) | Place::Settings(_) => Err(self.read_only(key)),
            Place::Local => self.local.delete(key),
        }
    }

    fn proves_death(&self) -> bool {
        self.local.proves_death()
    }

    fn put_held(&self, key: &ObjectKey, content: &Content) -> Result<Hold, StorageError> {
        // Every write begins here. The folder is about to hold states that only the service's members may read.
        self.local.create_private()?;
        self.local.put_held(key, content)
    }

    fn seize(&self, key: &ObjectKey) -> Result<Option<Hold>, StorageError> {
        self.local.seize(key)
    }
}
