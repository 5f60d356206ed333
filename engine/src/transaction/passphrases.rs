//! Where a framework keeps each stack's passphrase, no transaction leaves a state that this passphrase does not open.

use super::{KeyError, Need, Transaction, TransactionError};
use crate::keys::{NewKey, NewPassphrase, Passphrase, SecretsError};
use crate::state::Document;
use crate::state::secrets::{SecretsProvider, provider_of};
use crate::storage::StorageError;
use crate::store::Stack;

impl Transaction {
    /// A new key under the stack's own passphrase, if a framework keeps that. A stack that has none gets one on commit.
    pub(crate) fn key_from_framework(&mut self, stack: &Stack) -> Result<Option<SecretsProvider>, TransactionError> {
        let Some(framework) = stack.framework() else { return Ok(None) };
        let cannot_seal = |source| Box::new(KeyError { need: Need::Seal, source, can_do_without: false });
        let passphrase = match self.passphrase_of(stack)? {
            Some(passphrase) => passphrase,
            None => {
                let failed = |source| cannot_seal(SecretsError::Service { stack: stack.to_string(), source });
                let passphrase = framework.new_passphrase().map_err(failed)?;
                self.new_passphrases.push((stack.clone(), passphrase.clone()));
                passphrase
            }
        };
        let made = self.keyring().create(&NewKey::Passphrase, &stack.to_string(), NewPassphrase::Given(passphrase));
        Ok(Some(made.map_err(cannot_seal)?.0))
    }

    fn passphrase_of(&self, stack: &Stack) -> Result<Option<Passphrase>, StorageError> {
        match self.new_passphrases.iter().find(|(owner, _)| owner == stack) {
            Some((_, passphrase)) => Ok(Some(passphrase.clone())),
            None => stack.framework().map_or(Ok(None), |framework| framework.passphrase(stack)),
        }
    }

    /// A renamed stack takes its passphrase along, and any other may get only a key that its own passphrase opens.
    pub(super) fn check_passphrases(&mut self) -> Result<(), TransactionError> {
        for slot in self.slots.iter().filter(|slot| slot.is_changed()) {
            let Some((stack, after)) = slot.loaded.target().stack().zip(slot.after()) else { continue };
            let Some(framework) = stack.framework() else { continue };
            if !slot.loaded.exists() {
                framework.check_name(stack.id())?;
            }
            if let Some(origin) = slot.origin.and_then(|origin| self.slots[origin].loaded.target().stack()) {
                match (self.passphrase_of(origin)?, self.passphrase_of(stack)?) {
                    (Some(old), None) => self.new_passphrases.push((stack.clone(), old)),
                    (Some(old), Some(own)) if old.as_bytes() != own.as_bytes() => return Err(fixed_key(stack)),
                    _ => {}
                }
            } else if let Ok(Some(provider)) = provider_of(after) {
                let names_it = |state: &Document| provider_of(state).is_ok_and(|it| it.as_ref() == Some(&provider));
                let is_known = slot.loaded.readable().into_iter().chain(&slot.vouched).any(names_it);
                if !is_known && !self.tolerates_errors && !self.is_under_own_passphrase(stack, &provider)? {
                    return Err(fixed_key(stack));
                }
            }
        }
        Ok(())
    }

    fn is_under_own_passphrase(&self, stack: &Stack, provider: &SecretsProvider) -> Result<bool, StorageError> {
        let Some(own) = self.passphrase_of(stack)? else { return Ok(false) };
        self.keyring().open_unasked(&stack.key_request(provider.clone()));
        Ok(self.keyring().passphrase_of(provider).is_some_and(|used| used.as_bytes() == own.as_bytes()))
    }

    /// This comes before the commit point, since recovery could not make the same passphrases again.
    pub(super) fn keep_new_passphrases(&self) -> Result<(), TransactionError> {
        for (stack, passphrase) in &self.new_passphrases {
            let _deferred = self.options.interrupt.defer()?;
            stack.framework().map_or(Ok(()), |framework| framework.keep_passphrase(stack, passphrase))?;
        }
        Ok(())
    }
}

/// The refusal of any key but the stack's own passphrase.
pub(crate) fn fixed_key(stack: &Stack) -> TransactionError {
    TransactionError::FixedKey { stack: stack.id().clone(), runner: stack.runner() }
}
