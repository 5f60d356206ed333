//! Creates a stack. Its store hears of it only when the transaction is committed.
//!
//! A key that the store keeps for a stack works only once the stack exists. Until then a throwaway key stands in.

use std::collections::HashMap;
use std::sync::Arc;

use super::open::{Draft, Guard};
use super::{KeyError, Need, OtherFile, Target, Transaction, TransactionError};
use crate::json::Style;
use crate::keys::{KeyRequest, SecretsError, StandIn};
use crate::state::Document;
use crate::state::secrets::{self, Crypter, KeyServiceError, SecretsProvider};
use crate::store::Stack;
use crate::workspace::StackSettings;

/// A new stack whose key does not work yet.
pub(super) struct Unreserved {
    stack: Stack,
    provider: SecretsProvider,
    stand_in: Arc<StandIn>,
}

impl Transaction {
    /// Gives `stack` an empty state that names no key. Its [`Stack::default_key`] can be used from now on.
    pub(crate) fn create_stack(&mut self, stack: &Stack) -> Result<(), TransactionError> {
        let new = stack.backend().store().new_stack(&self.options.environment)?;
        let document = Document::empty_checkpoint(stack.id(), &Style::indented(), new.compression);
        self.replace(&Target::Stack(stack.clone()), document)?;
        if let Some((key, content)) = new.marker {
            self.write_file(&OtherFile::Stored(stack.backend().clone(), key), Some(content))?;
        }
        if let Some(provider) = stack.default_key()
            && self.unreserved.iter().all(|known| known.stack != *stack)
        {
            let stand_in = self.keyring().stand_in_for(&provider).map_err(|error| key_failed(stack, error))?;
            self.unreserved.push(Unreserved { stack: stack.clone(), provider, stand_in });
        }
        Ok(())
    }

    /// Makes the keys of new stacks real, as committing does. A rehearsal needs that earlier, since Pulumi must open
    /// the secrets. The stacks go again unless the transaction is committed. A dry run reserves nothing.
    pub fn reserve_new_stacks(&mut self) -> Result<(), TransactionError> {
        while let (Some(Guard::Stacks(locks)), Some(new)) = (&self.guard, self.unreserved.last()) {
            let (stack, provider, stand_in) = (new.stack.clone(), new.provider.clone(), new.stand_in.clone());
            let deferred = self.options.interrupt.defer()?;
            locks.lease(&stack)?.reserve()?;
            drop(deferred);
            let request = KeyRequest::new(provider.clone(), stack.to_string());
            stand_in.give_way(&request, &self.options.environment).map_err(cannot_seal)?;
            self.seal_again(&provider, &stand_in).map_err(|error| key_failed(&stack, error))?;
            self.unreserved.pop();
        }
        Ok(())
    }

    /// Replaces the stand-in's ciphertext, in states and in settings files, with that of the real key.
    fn seal_again(&mut self, provider: &SecretsProvider, key: &StandIn) -> Result<(), KeyServiceError> {
        for slot in &mut self.slots {
            if let Draft::Edited { document, .. } = &mut slot.draft
                && secrets::ciphertexts(document).any(|text| key.open_own(&text).is_some())
            {
                secrets::rekey(document, key, key, &|_| None)?;
            }
        }
        for other in &mut self.others {
            let Some(Ok(settings)) = other.after.as_deref().map(StackSettings::parse) else { continue };
            let ciphertexts = settings.secure_values();
            if ciphertexts.iter().any(|text| key.open_own(text).is_some()) {
                let sealed = key.encrypt(&key.decrypt(&ciphertexts)?)?;
                let replacements: HashMap<_, _> = ciphertexts.into_iter().map(str::to_owned).zip(sealed).collect();
                let content = settings.rekeyed(provider, &replacements);
                other.after = Some(content.map_err(|error| KeyServiceError::new(error.to_string(), None))?.into());
            }
        }
        Ok(())
    }
}

fn key_failed(stack: &Stack, source: KeyServiceError) -> TransactionError {
    cannot_seal(SecretsError::Service { stack: stack.to_string(), source })
}

fn cannot_seal(source: SecretsError) -> TransactionError {
    Box::new(KeyError { need: Need::Seal, source, can_do_without: false }).into()
}
