//! Why a stack's key could not be had.

use std::io;
use std::path::PathBuf;

use super::PassphraseSource;
use crate::base::names::StackId;
use crate::base::text::EncodingError;
use crate::state::secrets::{KeyServiceError, ProviderError};
use crate::workspace::{SettingsError, WorkspaceError};
use crate::{Diagnostic, ErrorKind, Remedy};

/// A failure to get a key. It never holds a passphrase, a key or a secret's value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SecretsError {
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error("{0:?} is not a secrets provider")]
    UnknownProviderName(String),
    #[error("the salt of stack {stack} is damaged: it is not of the form v1:SALT:v1:NONCE:DATA")]
    MalformedSalt { stack: String },
    #[error("the secrets of stack {stack} need a passphrase, and none was given")]
    NoPassphrase { stack: String },
    #[error("incorrect passphrase for stack {stack} ({origin})")]
    WrongPassphrase { stack: String, origin: PassphraseSource },
    #[error("cannot read the passphrase file {}", path.display())]
    PassphraseFile { path: PathBuf, source: io::Error },
    #[error("cannot read the passphrase file {}", path.display())]
    PassphraseEncoding { path: PathBuf, source: EncodingError },
    #[error("no passphrase was entered for stack {stack}")]
    Prompt { stack: String, source: io::Error },
    #[error("this build has no support for {provider}, which holds the key of stack {stack}")]
    Unsupported { stack: String, provider: String },
    #[error("{owner} has no key for secrets: its state names no secrets provider")]
    NoProvider { owner: String, stack: Option<StackId> },
    #[error("the key of {stack} is with {provider}, which only a file names and so was not contacted")]
    NotContacted { stack: String, provider: String },
    #[error(transparent)]
    Workspace(#[from] Box<WorkspaceError>),
    #[error("cannot read {}", path.display())]
    SettingsFile { path: PathBuf, source: io::Error },
    #[error("{}", path.display())]
    Settings { path: PathBuf, source: SettingsError },
    #[error("cannot use the key of stack {stack}")]
    Service { stack: String, source: KeyServiceError },
}

impl Diagnostic for SecretsError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoPassphrase { .. } => ErrorKind::NoPassphrase,
            Self::WrongPassphrase { .. } => ErrorKind::WrongPassphrase,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        let remedy = match self {
            Self::UnknownProviderName(_) => Remedy::advice(
                "use `default`, `passphrase`, or a URL that starts with awskms://, azurekeyvault://, gcpkms:// or \
                 hashivault://",
            ),
            Self::MalformedSalt { .. } => Remedy::advice(
                "the salt is kept twice: in the state, and as `encryptionsalt` in the stack's settings file",
            ),
            Self::NoPassphrase { .. } => {
                Remedy::advice("set PULUMI_CONFIG_PASSPHRASE or PULUMI_CONFIG_PASSPHRASE_FILE")
            }
            Self::WrongPassphrase { origin: PassphraseSource::Variable, .. } => {
                Remedy::advice("correct PULUMI_CONFIG_PASSPHRASE, or unset it to be asked")
            }
            Self::PassphraseEncoding { source, .. } => return source.remedies(),
            Self::NoProvider { stack: Some(stack), .. } => Remedy::GiveKey(stack.clone()),
            Self::NotContacted { .. } => Remedy::TrustKeyService,
            Self::Workspace(error) => return error.remedies(),
            Self::Settings { source, .. } => return source.remedies(),
            Self::Unsupported { .. } => Remedy::advice("install suture with its default features"),
            Self::Service { source, .. } => return source.remedies(),
            _ => return Vec::new(),
        };
        vec![remedy]
    }
}
