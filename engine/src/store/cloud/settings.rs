//! The settings that the service keeps for some stacks, in the form of the file that Pulumi then ignores.

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{Cloud, failed, stack_named};
use crate::Digest;
use crate::base::names::StackId;
use crate::net::Failure;
use crate::storage::{Metadata, Object, ObjectKey, Precondition, Revision, StorageError};

/// Each member that holds the key: its name in the service, and in a settings file.
const KEY_MEMBERS: [(&str, &str); 3] =
    [("secretsProvider", "secretsprovider"), ("encryptedKey", "encryptedkey"), ("encryptionSalt", "encryptionsalt")];

/// The stack whose [`remote_settings_key`](crate::store::Stack::remote_settings_key) this is.
pub(super) fn owner_of(key: &ObjectKey) -> Option<StackId> {
    match *key.as_str().strip_suffix(".json")?.split('/').collect::<Vec<_>>() {
        ["settings", organization, project, name] => stack_named(organization, project, name),
        _ => None,
    }
}

impl Cloud {
    pub(super) fn get_settings(&self, stack: &StackId, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        let config = self.checkpoint(stack).status()?.map(|status| status.config).unwrap_or_default();
        if !config.is_object() {
            return Ok(None);
        }
        let mut settings = json!({ "environment": [config["environment"]] });
        for (in_service, in_file) in KEY_MEMBERS {
            if let Some(value) = config[in_service].as_str().filter(|value| !value.is_empty()) {
                settings[in_file] = value.into();
            }
        }
        let bytes = Bytes::from(settings.to_string());
        let revision = Revision(Digest::of(&bytes).to_string());
        let metadata = Metadata::new(key.clone(), bytes.len() as u64, Timestamp::default(), revision);
        Ok(Some(Object { metadata, bytes }))
    }

    /// The service has no conditional write, so `when` is checked just before.
    pub(super) fn put_settings(
        &self,
        stack: &StackId,
        key: &ObjectKey,
        content: &[u8],
        when: &Precondition,
    ) -> Result<(), StorageError> {
        let is_as_expected = match (self.get_settings(stack, key)?, when) {
            (Some(_), Precondition::Always) => true,
            (Some(present), Precondition::Unchanged(revision)) => present.metadata.revision == *revision,
            _ => false,
        };
        if !is_as_expected {
            return Err(StorageError::Changed { object: format!("the settings of {}", self.shown(stack)) });
        }
        let failed = failed("change the settings of", self.shown(stack));
        let settings: Value = serde_json::from_slice(content).map_err(|error| failed(Failure::invalid(error)))?;
        let mut config = Map::from_iter([("environment".to_owned(), settings["environment"][0].clone())]);
        for (in_service, in_file) in KEY_MEMBERS {
            if let Some(value) = settings.get(in_file) {
                config.insert(in_service.to_owned(), value.clone());
            }
        }
        self.api(stack).set_config(&config.into()).map_err(failed)
    }
}
