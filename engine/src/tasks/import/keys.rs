//! Makes sure that the secrets of an imported state open with the stack's key.

use std::fmt;

use super::{ImportRequest, Imported};
use crate::base::text::count;
use crate::keys::{KeyRequest, Keyring, key_in_settings};
use crate::state::Document;
use crate::state::secrets::{
    Census, SecretsProvider, are_all_null, check_sealable, drop_encrypted, provider_of, rekey, set_provider,
};
use crate::tasks::{TaskError, secrets, within};
use crate::transaction::Target;

/// Imported secrets whose key is not the target's.
#[derive(Debug)]
#[non_exhaustive]
pub struct ForeignKey {
    /// How many they are.
    pub secrets: usize,
    /// Their key.
    pub provider: SecretsProvider,
    target: String,
}

impl fmt::Display for ForeignKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { secrets, provider, target } = self;
        write!(f, "the imported state has {} under another key ({provider}) than {target}'s", count(*secrets, "secret"))
    }
}

pub(super) struct Adoption<'a> {
    pub keyring: &'a Keyring,
    pub target: &'a Target,
    /// The stack's state before the import, or an empty one if that cannot be read.
    pub present: &'a Document,
    pub request: &'a ImportRequest,
}

impl Adoption<'_> {
    /// Leaves `document` with no plaintext, and naming a provider that should open its ciphertext. The transaction checks that.
    pub fn adopt(&self, document: &mut Document, outcome: &mut Imported) -> Result<(), TaskError> {
        check_sealable(document)?;
        self.check_not_emptied(document)?;
        // An import may be what mends a provider that cannot be read.
        let own = secrets::provider(self.keyring, self.target, self.present).ok().flatten();
        let imported = provider_of(document).ok().flatten();
        if self.request.drop_secrets {
            outcome.dropped_secrets = drop_encrypted(document);
        }
        let census = Census::of(document);
        let has_dropped_all = self.request.drop_secrets && census.total() == 0;
        match imported {
            // Pulumi asks for the key that a state names even if nothing is encrypted with it.
            Some(lost) if has_dropped_all && own.as_ref().is_none_or(|own| *own == lost) => {
                set_provider(document, None);
                outcome.has_lost_key = true;
            }
            Some(imported) if census.encrypted == 0 && own.is_none() && self.can_use(&imported) => {
                set_provider(document, Some(&imported));
            }
            Some(_) if census.encrypted == 0 => set_provider(document, own.as_ref()),
            Some(imported) if self.is_stacks_key(&imported, own.as_ref()) => {}
            Some(imported) => outcome.foreign_key = self.take_over(document, imported, own)?,
            // Ciphertext without a provider is for verification to report.
            None if census.encrypted > 0 => return Ok(()),
            None if census.plaintext > 0 => set_provider(document, own.as_ref()),
            None => {}
        }
        secrets::seal(self.keyring, self.target, document)
    }

    /// Under a wrong passphrase, some versions of Pulumi export `null` for every secret and report no error.
    fn check_not_emptied(&self, document: &Document) -> Result<(), TaskError> {
        if self.request.force || !are_all_null(document) {
            return Ok(());
        }
        match secrets::revealed(self.keyring, self.target, self.present, self.present.clone()) {
            Ok(present) if are_all_null(&present) => Ok(()),
            _ => Err(TaskError::NullSecrets(Census::of(document).plaintext)),
        }
    }

    /// A key of Pulumi Cloud belongs to one stack there.
    fn can_use(&self, provider: &SecretsProvider) -> bool {
        !matches!(provider, SecretsProvider::Service { .. }) || self.target.stack().is_none()
    }

    fn is_stacks_key(&self, imported: &SecretsProvider, own: Option<&SecretsProvider>) -> bool {
        let in_settings = || key_in_settings(self.target.stack_id()?, self.keyring.environment());
        match own {
            Some(own) => own == imported || in_settings().as_ref() == Some(imported),
            None => self.can_use(imported),
        }
    }

    /// Encrypts another key's ciphertext with the stack's own. If that key cannot be had, only force goes on.
    fn take_over(
        &self,
        document: &mut Document,
        imported: SecretsProvider,
        own: Option<SecretsProvider>,
    ) -> Result<Option<ForeignKey>, TaskError> {
        let passphrase_file = self.request.source_passphrase_file.clone();
        let request =
            KeyRequest { passphrase_file, stack: "being imported".into(), ..self.target.key_request(imported) };
        // The file chooses the key service, so that is contacted only on request.
        let old = if self.request.ask_for_key || request.passphrase_file.is_some() {
            Some(self.keyring.open(&request)?)
        } else {
            self.keyring.open_unasked(&request)
        };
        let Some(old) = old else {
            let secrets = Census::of(document).encrypted;
            let foreign = ForeignKey { secrets, provider: request.provider, target: self.target.to_string() };
            return if self.request.force { Ok(Some(foreign)) } else { Err(TaskError::ForeignKey(foreign.into())) };
        };
        let own = secrets::request_for(self.target, own)?;
        rekey(document, &*old, &*self.keyring.open(&own)?, &|_| None).map_err(within("the imported state"))?;
        set_provider(document, Some(&own.provider));
        Ok(None)
    }
}
