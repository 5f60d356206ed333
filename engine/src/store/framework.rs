//! A tool that runs Pulumi on its users' behalf, and so is the one that has their stacks' passphrases and programs.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::Stack;
use crate::base::names::StackId;
use crate::keys::{KeyRequest, Passphrase, PassphraseKeeper};
use crate::state::secrets::{KeyServiceError, SecretsProvider};
use crate::storage::StorageError;

/// The tool with which users update a backend's stacks. It decides what a message tells them to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runner {
    /// The Pulumi CLI.
    #[default]
    Pulumi,
    /// SST's CLI.
    Sst,
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pulumi => "Pulumi",
            Self::Sst => "SST",
        })
    }
}

/// Its stacks have no settings file, and no key but the passphrase that it keeps for each.
pub(crate) trait Framework {
    fn runner(&self) -> Runner;

    fn passphrase(&self, stack: &Stack) -> Result<Option<Passphrase>, StorageError>;

    /// A passphrase such as it would give a new stack.
    fn new_passphrase(&self) -> Result<Passphrase, KeyServiceError>;

    /// Stores a stack's first passphrase. It never replaces one.
    fn keep_passphrase(&self, stack: &Stack, passphrase: &Passphrase) -> Result<(), StorageError>;

    /// Refuses a new stack whose name it could not use.
    fn check_name(&self, stack: &StackId) -> Result<(), StorageError>;

    /// Its own Pulumi, if it has ever run on this machine.
    fn installation(&self) -> Option<Installation>;
}

pub(crate) struct Installation {
    /// The CLI, which need not exist.
    pub program: PathBuf,
    /// The `PULUMI_HOME` that has its providers.
    pub home: PathBuf,
}

impl Stack {
    pub(crate) fn framework(&self) -> Option<&dyn Framework> {
        self.backend().store().framework()
    }

    /// The tool with which users update it.
    pub fn runner(&self) -> Runner {
        self.framework().map(Framework::runner).unwrap_or_default()
    }

    /// A request for one of the stack's keys, which knows where its backend keeps the passphrase.
    pub(crate) fn key_request(&self, provider: SecretsProvider) -> KeyRequest {
        let keeper = self.framework().map(|_| Arc::new(self.clone()) as _);
        KeyRequest { keeper, ..KeyRequest::new(provider, self.to_string()) }
    }
}

impl PassphraseKeeper for Stack {
    fn passphrase(&self) -> Result<Option<Passphrase>, KeyServiceError> {
        let kept = self.framework().map_or(Ok(None), |framework| framework.passphrase(self));
        kept.map_err(|error| {
            let hint = "allow that, or put the passphrase in PULUMI_CONFIG_PASSPHRASE";
            KeyServiceError::new(error.to_string(), Some(hint.to_owned()))
        })
    }
}
