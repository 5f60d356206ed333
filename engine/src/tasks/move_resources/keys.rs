//! The two keys of a move, of which it opens only those that it needs.

use std::path::PathBuf;
use std::sync::Arc;

use super::MoveRequest;
use crate::Remedy;
use crate::keys::{KeyRequest, Keyring, SecretsError, settings_path};
use crate::ops::Move;
use crate::state::Document;
use crate::state::secrets::{Census, Crypter, SecretsProvider};
use crate::store::Stack;
use crate::tasks::{TaskError, init, secrets};
use crate::transaction::{Target, Transaction};

pub(super) struct Providers {
    source: Option<SecretsProvider>,
    pub destination: Option<SecretsProvider>,
}

impl Providers {
    pub fn find(
        keyring: &Keyring,
        [from, to]: &[Target; 2],
        source: &Document,
        destination: &Document,
    ) -> Result<Self, TaskError> {
        Ok(Self {
            source: secrets::provider(keyring, from, source)?,
            destination: secrets::provider(keyring, to, destination)?,
        })
    }

    pub fn are_one(&self) -> bool {
        self.source.is_some() && self.source == self.destination
    }

    /// Gives the destination a key if it needs one, unless it has ciphertext whose key is lost.
    pub fn establish(
        &mut self,
        transaction: &mut Transaction,
        to: &Stack,
        request: &MoveRequest,
        plan: &Move,
    ) -> Result<(), TaskError> {
        let passphrase_file = request.destination_passphrase_file.as_deref();
        if self.destination.is_some() || (plan.secrets().total() == 0 && passphrase_file.is_none()) {
            return Ok(());
        }
        // Outside its project, a stack may have a key in a settings file that we cannot see.
        let may_get_key = request.create_destination
            || to.framework().is_some()
            || settings_path(to.id(), transaction.environment())?.is_some();
        if may_get_key && Census::of(transaction.document(&Target::Stack(to.clone()))?).encrypted == 0 {
            self.destination = Some(init::give_key(transaction, to, None, passphrase_file)?);
        }
        Ok(())
    }

    /// The source's key, if it is open or opens unasked.
    pub fn source_at_hand(&self, keyring: &Keyring, from: &Target) -> Option<Arc<dyn Crypter>> {
        keyring.open_unasked(&key_request(from, &self.source, &None).ok()?)
    }

    /// The source's key and the destination's, or none if the plan can do without.
    pub fn open(
        &self,
        keyring: &Keyring,
        [from, to]: &[Target; 2],
        request: &MoveRequest,
        plan: &Move,
    ) -> Result<Vec<Arc<dyn Crypter>>, TaskError> {
        let source = key_request(from, &self.source, &request.source_passphrase_file);
        let destination = key_request(to, &self.destination, &request.destination_passphrase_file);
        if plan.needs_keys() {
            return keyring.open_all(&[source?, destination?]).map_err(|error| match error {
                SecretsError::NoPassphrase { .. } | SecretsError::WrongPassphrase { .. } => {
                    TaskError::from(error).or_try(Remedy::GiveBothPassphrases)
                }
                error => error.into(),
            });
        }
        // With a passphrase that was given, the transaction can follow references inside secrets.
        for request in [&source, &destination].into_iter().flatten() {
            if request.passphrase_file.is_some() {
                keyring.open(request)?;
            }
        }
        // Pulumi crashes on a state that has secrets and no provider.
        if plan.secrets().total() > 0 {
            destination?;
        }
        Ok(Vec::new())
    }
}

fn key_request(
    target: &Target,
    provider: &Option<SecretsProvider>,
    passphrase_file: &Option<PathBuf>,
) -> Result<KeyRequest, SecretsError> {
    Ok(KeyRequest { passphrase_file: passphrase_file.clone(), ..secrets::request_for(target, provider.clone())? })
}
