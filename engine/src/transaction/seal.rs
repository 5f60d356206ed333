//! Encrypts, in place, values that were stored in the clear.

use jsonptr::{Pointer, PointerBuf};
use zeroize::Zeroizing;

use super::{Need, Target, Transaction, TransactionError};
use crate::json::Node;
use crate::state::secrets::{self, Crypter, Exposure, KeyServiceError, Unsealable};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Field, Resource, Secret, Signed};

/// Which values to encrypt.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub(crate) enum Sealing<'a> {
    /// The one at `pointer`, in each of the entries that has it.
    At { entries: &'a [EntryId], pointer: &'a Pointer },
    /// Every string that holds this text, with either kind of line break.
    Containing(&'a str),
    /// All that verification finds: unencrypted secrets, private keys, and the stack's own secrets in the clear.
    Found,
}

impl Transaction {
    /// Encrypts values in the target, and returns where they are. The commit seals the copies that suture made, even
    /// if the state itself has nothing left to encrypt, and with `history` Pulumi's as well.
    pub(crate) fn seal(
        &mut self,
        target: &Target,
        what: Sealing<'_>,
        history: bool,
    ) -> Result<Vec<(Urn, PointerBuf)>, TransactionError> {
        let (index, before) = (self.index(target)?, self.document(target)?.clone());
        secrets::check_sealable(&before).map_err(Box::new)?;
        let mut exposure = Exposure::default();
        match what {
            Sealing::At { entries, pointer } => check_pointer(&before, entries, pointer).map_err(Box::new)?,
            Sealing::Containing(text) => {
                let with_line_feeds = Zeroizing::new(text.replace("\r\n", "\n"));
                exposure.add_text(&with_line_feeds);
                exposure.add_text(&Zeroizing::new(with_line_feeds.replace('\n', "\r\n")));
                exposure.add_text(text);
            }
            Sealing::Found => exposure = Exposure::of_private_keys(),
        }
        let finder = self.key_finder(index, &before);
        let key = finder.demand(Need::Seal)?;
        let failure = |error| finder.failure(Need::Seal, error);

        let (mut after, mut sealed) = (before.clone(), Vec::new());
        if let Sealing::At { entries, pointer } = what {
            for id in entries {
                let record = seal_at(&before[*id], pointer, &*key.crypter, &before, &mut exposure).map_err(failure)?;
                if !record.is_identical(&before[*id]) {
                    sealed.push((record.urn().clone(), pointer.to_buf()));
                    after.replace(*id, record);
                }
            }
        } else {
            if matches!(what, Sealing::Found) {
                let environment = &self.options.environment;
                exposure.absorb(crate::keys::own_secrets(&before, target.stack_id(), &*key.crypter, environment));
            }
            for record in before.records() {
                let places = exposure.places(record).into_iter().chain(secrets::unencrypted_in(record));
                sealed.extend(places.map(|it| (record.urn().clone(), record.node().pointer_to(it.span().start))));
            }
            secrets::seal_places(&mut after, |record| exposure.places(record), &*key.crypter).map_err(failure)?;
        }
        if !sealed.is_empty() {
            secrets::set_provider(&mut after, Some(&key.provider));
            *self.document_mut(target)? = after;
        }
        self.slots[index].sealing.absorb(exposure);
        self.slots[index].seals_history |= history;
        Ok(sealed)
    }
}

/// A value that is a secret already is noted, so that the copies which still have it in the clear are found.
fn seal_at(
    record: &Resource,
    pointer: &Pointer,
    key: &dyn Crypter,
    state: &Document,
    exposure: &mut Exposure,
) -> Result<Resource, KeyServiceError> {
    let Some(value) = record.node().locate(pointer) else { return Ok(record.clone()) };
    let mut sealed = match Signed::read(value) {
        Some(Signed::Secret(Secret::Ciphertext(text))) => {
            for json in key.decrypt(&[&text])? {
                let Ok(plain) = Node::parse_within(&json, Secret::DEEPEST) else { continue };
                exposure.add_value(&record.spliced(|_, splice| splice.replace(value, plain)), pointer, state);
            }
            return Ok(record.clone());
        }
        Some(Signed::Secret(Secret::Plaintext(_))) => record.clone(),
        _ => secrets::concealed(record, &[value], key)?,
    };
    secrets::seal(&mut sealed, key)?;
    Ok(sealed)
}

fn check_pointer(state: &Document, entries: &[EntryId], pointer: &Pointer) -> Result<(), Unsealable> {
    let refusal = |urn: Option<&Urn>, reason| Err(Unsealable { urn: urn.cloned(), pointer: pointer.to_buf(), reason });
    let is_property = match pointer.first().and_then(|token| Field::named(&token.decoded())) {
        Some(Field::Inputs | Field::Outputs) => pointer.count() > 1,
        field => field == Some(Field::ReplacementTrigger),
    };
    if !is_property {
        return refusal(None, "only a value below /inputs or /outputs, or /replacementTrigger, can be a secret");
    }
    let records = || entries.iter().map(|id| &state[*id]);
    for record in records() {
        let mut outer = std::iter::successors(pointer.parent(), |outer| outer.parent());
        if outer.any(|outer| record.node().locate(outer).and_then(Signed::read).is_some()) {
            return refusal(Some(record.urn()), "it is inside a secret, an asset or a reference, which is one value");
        }
    }
    if records().all(|record| record.node().locate(pointer).is_none()) {
        return refusal(None, "no selected resource has such a value");
    }
    Ok(())
}
