//! No transaction writes a new secret unencrypted, or ciphertext that the state's key does not open.

use std::borrow::Cow;

use foldhash::HashSet;

use super::copies::{self, Keeper};
use super::journal::{CopyOf, Journal, Reading, Side};
use super::keys::{KeyFinder, Need};
use super::open::Draft;
use super::{Target, Transaction, TransactionError};
use crate::state::secrets::{self, SecretsProvider};
use crate::state::{Document, Resource};

/// How many of a stack's latest copies, of suture's and of Pulumi's each, are searched for ciphertext that seems new.
const COPIES_SEARCHED: usize = 20;

impl Transaction {
    /// Makes the secrets of `source` count as known, so that they can enter the target with no key. That is for a state
    /// which Pulumi wrote for this stack. It holds for ciphertext only if the target ends up with the same provider.
    pub(crate) fn vouch_for_secrets(&mut self, target: &Target, source: &Document) -> Result<(), TransactionError> {
        let index = self.index(target)?;
        self.slots[index].vouched.push(source.clone());
        Ok(())
    }

    /// What was left undone under [`KeyUse::DoWithout`](super::KeyUse::DoWithout).
    pub fn unmet_needs(&self) -> impl Iterator<Item = (&Target, &Need)> {
        self.slots.iter().flat_map(|slot| slot.unmet.iter().map(|need| (slot.loaded.target(), need)))
    }

    /// Brings the secrets of every edited state in line with the edits so far.
    pub(super) fn settle_secrets(&mut self) -> Result<(), TransactionError> {
        let changed_urns = self.changed_urns();
        for (index, urns) in changed_urns.iter().enumerate() {
            self.slots[index].unmet.clear();
            let Draft::Edited { document, .. } = &self.slots[index].draft else { continue };
            let mut document = document.clone();
            self.encrypt_new_plaintext(index, &mut document)?;
            self.check_new_ciphertext(index, &mut document)?;
            self.follow_into_secrets(index, &mut document, urns)?;

            let slot = &mut self.slots[index];
            slot.settled = Some(document.clone());
            slot.departures.clear();
            if let Draft::Edited { document: draft, .. } = &mut slot.draft {
                *draft = document;
            }
        }
        Ok(())
    }

    pub(super) fn key_finder<'a>(&'a self, index: usize, document: &'a Document) -> KeyFinder<'a> {
        KeyFinder { slot: &self.slots[index], document, options: &self.options }
    }

    /// The states whose secrets are not new to a slot: what it held, and what was vouched for.
    fn known_to(&self, index: usize) -> impl Iterator<Item = &Document> {
        let slot = &self.slots[index];
        slot.loaded.readable().into_iter().chain(&slot.vouched)
    }

    fn encrypt_new_plaintext(&self, index: usize, document: &mut Document) -> Result<(), TransactionError> {
        let loaded = &self.slots[index].loaded;
        // A loose export that was made with `--show-secrets` stays as it is.
        if loaded.target().stack().is_none() && loaded.readable().is_some_and(secrets::is_revealed) {
            return Ok(());
        }
        let mut new = plaintexts(document, touched(loaded.readable(), document));
        for known in self.known_to(index) {
            if !new.is_empty() {
                let old = plaintexts(known, known.records());
                new.retain(|text| !old.contains(text));
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let need = Need::Encrypt { secrets: new.len() };
        secrets::check_sealable(document).map_err(Box::new)?;
        let mut sealed = document.clone();
        let finder = self.key_finder(index, document);
        let key = finder.demand(need.clone())?;
        secrets::seal(&mut sealed, &*key.crypter).map_err(|error| finder.failure(need, error))?;
        secrets::set_provider(&mut sealed, Some(&key.provider));
        *document = sealed;
        Ok(())
    }

    fn check_new_ciphertext(&mut self, index: usize, document: &mut Document) -> Result<(), TransactionError> {
        // A malformed provider is for verification to report.
        let Ok(provider) = secrets::provider_of(document) else { return Ok(()) };
        let mut new = self.unknown_ciphertexts(index, document, provider.as_ref());
        if new.is_empty() || self.tolerates_errors {
            return Ok(());
        }
        let finder = self.key_finder(index, document);
        let mut key = finder.at_hand();
        if key.is_none() {
            self.drop_those_of_the_past(index, provider.as_ref(), &mut new)?;
            if new.is_empty() || provider.is_none() {
                return Ok(());
            }
            key = finder.for_need(&Need::Check { secrets: new.len() })?;
        }
        let need = Need::Check { secrets: new.len() };
        let Some(key) = key else {
            self.slots[index].unmet.push(need);
            return Ok(());
        };
        let texts: Vec<&str> = new.iter().map(AsRef::as_ref).collect();
        key.crypter.decrypt(&texts).map_err(|error| finder.failure(need, error))?;
        // A stack that had its key only in its settings file now names it, as it would after an update.
        secrets::set_provider(document, Some(&key.provider));
        Ok(())
    }

    fn unknown_ciphertexts<'a>(
        &self,
        index: usize,
        document: &'a Document,
        provider: Option<&SecretsProvider>,
    ) -> HashSet<Cow<'a, str>> {
        let before = self.slots[index].loaded.readable();
        let mut new: HashSet<Cow<'a, str>> = touched(before, document).flat_map(secrets::ciphertexts).collect();
        let others = self.slots.iter().filter_map(|slot| slot.loaded.readable()).chain(&self.slots[index].vouched);
        for known in before.into_iter().chain(others.filter(|other| names(other, provider))) {
            remove_known(&mut new, known);
        }
        new
    }

    /// What the stack itself held not long ago needs no check, so its own export can come back without a key.
    fn drop_those_of_the_past(
        &self,
        index: usize,
        provider: Option<&SecretsProvider>,
        new: &mut HashSet<Cow<'_, str>>,
    ) -> Result<(), TransactionError> {
        let Some(stack) = self.slots[index].loaded.target().stack() else { return Ok(()) };
        let remove_those_in = |new: &mut HashSet<Cow<'_, str>>, bytes: Option<bytes::Bytes>| {
            if let Some(Ok(earlier)) = bytes.map(|bytes| Document::load(bytes, self.limits()))
                && names(&earlier, provider)
            {
                remove_known(new, &earlier);
            }
        };
        let journal = Journal::on(&self.shelf(stack)?, |_| true)?;
        for entry in journal.entries.iter().filter(|entry| entry.record.format > 1).take(COPIES_SEARCHED) {
            let copy =
                entry.record.checkpoint_of(stack.id()).and_then(|it| CopyOf::new(&entry.record, it.0, Side::Before));
            if let Some(copy) = copy.filter(|_| !new.is_empty()) {
                remove_those_in(new, entry.archive.read(&copy, Reading::within(self.limits().max_size)).ok());
            }
        }
        let copies = copies::of(stack, &journal)?;
        for keeper in [Keeper::Suture, Keeper::Pulumi] {
            for copy in copies.iter().filter(|copy| copy.keeper == keeper).take(COPIES_SEARCHED) {
                if new.is_empty() {
                    return Ok(());
                }
                remove_those_in(new, stack.storage().get(&copy.key)?.map(|object| object.bytes));
            }
        }
        // The states that are files were among the copies.
        let states = stack.runs()?.into_iter().filter_map(|run| run.state).filter(|state| state.file.is_none());
        for state in states.take(COPIES_SEARCHED) {
            if !new.is_empty() {
                remove_those_in(new, stack.read_run(&state, self.limits().max_size)?);
            }
        }
        Ok(())
    }
}

fn names(state: &Document, provider: Option<&SecretsProvider>) -> bool {
    secrets::provider_of(state).is_ok_and(|named| named.as_ref() == provider)
}

fn remove_known(new: &mut HashSet<Cow<'_, str>>, known: &Document) {
    if new.is_empty() {
        return;
    }
    for text in secrets::ciphertexts(known) {
        new.remove(text.as_ref());
    }
}

/// The records of `after` that may differ from those of `before`.
fn touched<'a>(before: Option<&Document>, after: &'a Document) -> impl Iterator<Item = &'a Resource> {
    let before = before.filter(|before| after.shares_entries_with(before));
    let is_same = move |id| before.is_some_and(|old| old.position(id).is_some() && old[id].is_identical(&after[id]));
    after.entries().filter(move |(id, _)| !is_same(*id)).map(|(_, record)| record).chain(after.pending_records())
}

/// The text of each unencrypted secret in `records`, and in the parts of `document` that are no record.
fn plaintexts<'a>(document: &'a Document, records: impl Iterator<Item = &'a Resource>) -> HashSet<&'a str> {
    let nodes = records.flat_map(secrets::unencrypted_in).chain(secrets::unencrypted_outside_records(document));
    nodes.filter_map(|node| Some(node.field("plaintext")?.raw())).collect()
}
