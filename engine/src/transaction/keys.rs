//! When a transaction gets a key, and what it says if it cannot.

use std::fmt;
use std::sync::Arc;

use super::open::Slot;
use super::{Options, TransactionError};
use crate::base::text::count;
use crate::keys::{KeyRequest, SecretsError};
use crate::state::Document;
use crate::state::secrets::{self, Crypter, KeyServiceError, SecretsProvider};
use crate::state::urn::Urn;
use crate::store::provider_for;
use crate::{Diagnostic, Remedy};

/// How far a transaction goes for a key. One that is at hand is used in any case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyUse {
    /// Where a secret's value matters, get the key as Pulumi would, or refuse. A key service that only a loose or an
    /// imported file names is not contacted, since anyone may have written that file.
    #[default]
    WhereNeeded,
    /// Get it wherever a secret could hold a changed URN, and from any key service.
    Insist,
    /// Go ahead without it, unless that would store a secret unencrypted.
    DoWithout,
}

/// Why a transaction wants a key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Need {
    /// A secret of `holder` may refer to a resource whose URN changes.
    Follow {
        holder: Urn,
    },
    /// Pulumi cannot load a state with even one secret that the key does not open.
    Check {
        secrets: usize,
    },
    Encrypt {
        secrets: usize,
    },
    Seal,
    /// A plain value has become a secret, and copies of the state still hold it.
    SealCopies,
    /// Undo is to bring back a state from before that.
    OpenCopy,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Follow { holder } => write!(f, "update the URNs that the secrets of {} may hold", holder.name()),
            Self::Check { secrets } => write!(f, "check that Pulumi can open {}", count(*secrets, "new secret")),
            Self::Encrypt { secrets } => write!(f, "encrypt {}", count(*secrets, "secret")),
            Self::Seal => f.write_str("encrypt values"),
            Self::SealCopies => f.write_str("encrypt, in earlier copies, the values that are now secret"),
            Self::OpenCopy => f.write_str("bring back a state in which a secret's value was in the clear"),
        }
    }
}

/// A key that was needed, and could not be had or did not work.
#[derive(Debug, thiserror::Error)]
#[error("cannot {need}")]
#[non_exhaustive]
pub struct KeyError {
    pub need: Need,
    pub source: SecretsError,
    /// Whether [`KeyUse::DoWithout`] would go ahead.
    pub can_do_without: bool,
}

impl Diagnostic for KeyError {
    fn kind(&self) -> crate::ErrorKind {
        self.source.kind()
    }

    fn remedies(&self) -> Vec<Remedy> {
        let mut remedies = self.source.remedies();
        if matches!(self.need, Need::OpenCopy) {
            remedies.push(Remedy::RestoreWithoutKey);
        }
        if self.can_do_without {
            remedies.push(Remedy::LeaveSecrets);
        }
        remedies
    }
}

/// A key that is open.
#[derive(Clone)]
#[non_exhaustive]
pub struct OpenKey {
    pub provider: SecretsProvider,
    pub crypter: Arc<dyn Crypter>,
}

/// The way to the key of one state of a transaction.
pub(super) struct KeyFinder<'a> {
    pub slot: &'a Slot,
    pub document: &'a Document,
    pub options: &'a Options,
}

impl KeyFinder<'_> {
    /// The key, if that takes no prompt and no key service.
    pub fn at_hand(&self) -> Option<OpenKey> {
        let request = self.request().ok()?;
        Some(OpenKey { crypter: self.options.keyring.open_unasked(&request)?, provider: request.provider })
    }

    /// The key, whatever it takes, unless the caller chose [`KeyUse::DoWithout`].
    pub fn for_need(&self, need: &Need) -> Result<Option<OpenKey>, TransactionError> {
        if self.options.key_use == KeyUse::DoWithout {
            return Ok(self.at_hand());
        }
        self.open()
            .map(Some)
            .map_err(|source| Box::new(KeyError { need: need.clone(), source, can_do_without: true }).into())
    }

    /// The key, for work that cannot be done without it.
    pub fn demand(&self, need: Need) -> Result<OpenKey, TransactionError> {
        self.open().map_err(|source| Box::new(KeyError { need, source, can_do_without: false }).into())
    }

    /// For a key that opened and then failed on a secret.
    pub fn failure(&self, need: Need, source: KeyServiceError) -> TransactionError {
        let source = SecretsError::Service { stack: self.slot.loaded.target().to_string(), source };
        Box::new(KeyError { can_do_without: matches!(need, Need::Follow { .. }), need, source }).into()
    }

    fn open(&self) -> Result<OpenKey, SecretsError> {
        let request = self.request()?;
        let is_local = matches!(request.provider, SecretsProvider::Passphrase { .. });
        if is_local || self.options.key_use == KeyUse::Insist || self.is_stacks_own(&request.provider) {
            return Ok(OpenKey { crypter: self.options.keyring.open(&request)?, provider: request.provider });
        }
        self.at_hand()
            .ok_or(SecretsError::NotContacted { stack: request.stack, provider: request.provider.to_string() })
    }

    fn request(&self) -> Result<KeyRequest, SecretsError> {
        let target = self.slot.loaded.target();
        match provider_for(self.document, target.stack(), &self.options.environment)? {
            Some(provider) => Ok(target.key_request(provider)),
            None => Err(SecretsError::NoProvider { owner: target.to_string(), stack: target.stack_id().cloned() }),
        }
    }

    /// Whether a backend or the project names the provider, rather than only a file that was given to us.
    fn is_stacks_own(&self, provider: &SecretsProvider) -> bool {
        let Some(stack) = self.slot.loaded.target().stack() else { return false };
        let is_in = |state: &Document| secrets::provider_of(state).is_ok_and(|named| named.as_ref() == Some(provider));
        if self.slot.loaded.readable().into_iter().chain(&self.slot.vouched).any(is_in) {
            return true;
        }
        let undeployed = Document::empty_export(self.document.style());
        let usual = provider_for(&undeployed, Some(stack), &self.options.environment);
        usual.is_ok_and(|usual| usual.as_ref() == Some(provider))
    }
}
