//! What SST does for its stages besides storing them: it keeps their passphrases, and runs a Pulumi of its own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;

use super::names::Kind;
use super::{Sst, home, read_note};
use crate::base::names::StackId;
use crate::keys::{DataKey, Passphrase};
#[cfg(feature = "s3")]
use crate::net::{Failure, ssm::Parameters};
use crate::state::secrets::KeyServiceError;
use crate::storage::{Precondition, StorageError};
use crate::store::{Framework, Installation, Runner, Stack};

/// Where a home has its passphrases.
#[derive(Debug)]
pub(super) enum Passphrases {
    /// Beside the checkpoints, as plain text.
    Objects,
    #[cfg(feature = "s3")]
    Parameters(Box<Parameters>),
}

#[cfg(feature = "s3")]
fn parameter_of(stage: &Stack) -> String {
    format!("/sst/passphrase/{}", stage.path())
}

#[cfg(feature = "s3")]
pub(super) fn failed(
    action: &'static str,
    at: &Parameters,
    name: &str,
) -> impl FnOnce(Failure) -> StorageError + use<> {
    let object = format!("the parameter {name} in {}", at.region());
    move |failure| {
        let hint = Parameters::hint(&failure).map(crate::Remedy::advice).map(Box::new);
        StorageError::Failed { action, object, cause: failure.to_string(), hint }
    }
}

impl Framework for Sst {
    fn runner(&self) -> Runner {
        Runner::Sst
    }

    /// To SST, an empty passphrase is none.
    fn passphrase(&self, stage: &Stack) -> Result<Option<Passphrase>, StorageError> {
        let text = match &self.passphrases {
            Passphrases::Objects => read_note(&*self.storage, &Kind::Passphrase.key_of(stage))?
                .map(|object| String::from_utf8_lossy(&object.bytes).into_owned()),
            #[cfg(feature = "s3")]
            Passphrases::Parameters(parameters) => {
                let name = parameter_of(stage);
                parameters.get(&name).map_err(failed("read", parameters, &name))?
            }
        };
        Ok(text.filter(|text| !text.is_empty()).map(Passphrase::from))
    }

    /// SST also decodes it, as the key of the values of `sst secret`.
    fn new_passphrase(&self) -> Result<Passphrase, KeyServiceError> {
        Ok(match self.environment.get("SST_PASSPHRASE") {
            Some(chosen) => chosen.to_owned().into(),
            None => BASE64.encode(DataKey::random_bytes()?).into(),
        })
    }

    fn keep_passphrase(&self, stage: &Stack, passphrase: &Passphrase) -> Result<(), StorageError> {
        let outcome = match &self.passphrases {
            Passphrases::Objects => {
                let content = [Bytes::copy_from_slice(passphrase.as_bytes())];
                self.storage.put(&Kind::Passphrase.key_of(stage), &content, &Precondition::Absent)
            }
            #[cfg(feature = "s3")]
            Passphrases::Parameters(parameters) => {
                let (name, value) = (parameter_of(stage), String::from_utf8_lossy(passphrase.as_bytes()));
                let description = "Do not delete: the secrets in this stage's state cannot be opened without it";
                parameters.create_secure(&name, &value, description).map_err(failed("create", parameters, &name))
            }
        };
        // `sst secret set` makes one without the lock, and an attempt whose answer was lost may have made ours.
        match self.passphrase(stage)? {
            Some(stored) if stored.as_bytes() == passphrase.as_bytes() => Ok(()),
            Some(_) => Err(StorageError::Changed { object: format!("the passphrase of {stage}") }),
            None => outcome.and(Err(StorageError::Changed { object: format!("the passphrase of {stage}") })),
        }
    }

    fn check_name(&self, stage: &StackId) -> Result<(), StorageError> {
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let app = stage.project.as_ref().map_or("", |app| app.as_str());
        if is_plain(stage.name.as_str()) && is_plain(app) && app.starts_with(|first: char| first.is_ascii_alphabetic())
        {
            return Ok(());
        }
        let cause = "SST's names hold only letters, digits and `-`, and an app's starts with a letter".to_owned();
        Err(StorageError::Refused { action: "create", object: stage.to_string(), cause, hint: None })
    }

    fn installation(&self) -> Option<Installation> {
        let home = home::config_folder(&self.environment).filter(|folder| folder.is_dir())?;
        let program = match self.environment.get("SST_PULUMI_PATH") {
            Some(path) => self.environment.directory().join(path),
            None => home.join(format!("bin/pulumi{}", std::env::consts::EXE_SUFFIX)),
        };
        Some(Installation { program, home })
    }
}
