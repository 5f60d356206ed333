//! When a plain value becomes a secret, no copy that suture made keeps it.
//!
//! Earlier copies are sealed before the commit point and the transaction's own as it is staged, so that recovery, which
//! has no key, finds nothing left to do. Sealing a copy twice does no harm.

use std::sync::Arc;

use bytes::Bytes;
use jsonptr::PointerBuf;

use super::copies::{self, Copy, Keeper};
use super::journal::{Format1, Original, Sealer, Shelf};
use super::keys::KeyFinder;
use super::open::Slot;
use super::scrub::{Scrubbed, Scrubber};
use super::{KeyError, Need, OpenKey, Options, Target, Transaction, TransactionError};
use crate::Digest;
use crate::diff::Diff;
use crate::keys::SecretsError;
use crate::state::secrets::{self, Census, Exposure, KeyServiceError};
use crate::state::urn::Urn;
use crate::storage::{LocalStorage, Object, ObjectKey, Precondition, Storage};

/// The values that one state makes secret, and where else they are.
#[non_exhaustive]
pub struct Purge {
    pub target: Target,
    pub key: OpenKey,
    /// The copies that are sealed along with the state.
    pub sealed: Vec<ObjectKey>,
    /// Pulumi's copies that hold a value, which are sealed only on request.
    pub history: Vec<ObjectKey>,
    /// The copies that hold a value and cannot be sealed.
    pub stuck: Vec<ObjectKey>,
    /// Where the state itself still has one in the clear.
    pub remaining: Vec<(Urn, PointerBuf)>,
    exposure: Exposure,
    /// Where those of `sealed` are: in files of their own, and on shelves.
    files: Vec<ObjectKey>,
    shelves: Vec<Arc<Shelf>>,
}

struct Sealing<'a> {
    purge: &'a Purge,
    options: &'a Options,
}

impl Sealer for Sealing<'_> {
    fn scrub(&self, checkpoint: &Bytes) -> Scrubbed {
        self.purge.scrubber(self.options).checkpoint(checkpoint)
    }

    fn encrypt(&self, bytes: &[u8]) -> Result<Original, TransactionError> {
        Original::new(bytes, &self.purge.key).map_err(|error| self.purge.failure(error))
    }
}

impl Transaction {
    /// Finds the copies to seal. They are read now, and again when they are written.
    pub(super) fn plan_purges(&mut self) -> Result<(), TransactionError> {
        self.purges.clear();
        for index in 0..self.slots.len() {
            let slot = &self.slots[index];
            let (Some(after), Some(exposure)) = (slot.after(), slot.exposure(&self.options, self.slots.len() > 1))
            else {
                continue;
            };
            let Some(key) = self.key_finder(index, after).for_need(&Need::SealCopies)? else {
                self.slots[index].unmet.push(Need::SealCopies);
                continue;
            };
            let mut remaining = Vec::new();
            for record in after.records() {
                let outside = exposure.places_outside_properties(record).into_iter().map(|(_, place)| place);
                let places = exposure.places(record).into_iter().chain(outside);
                remaining.extend(places.map(|it| (record.urn().clone(), record.node().pointer_to(it.span().start))));
            }
            let (target, sealed, history, stuck) = (slot.loaded.target().clone(), Vec::new(), Vec::new(), Vec::new());
            let (files, shelves) = (Vec::new(), Vec::new());
            let mut purge = Purge { target, key, sealed, history, stuck, remaining, exposure, files, shelves };
            purge.survey(slot.seals_history, &self.options)?;
            self.purges.push(purge);
        }
        Ok(())
    }
}

impl Slot {
    /// What was to be sealed, and what any edit has turned into a secret.
    fn exposure(&self, options: &Options, spans_stacks: bool) -> Option<Exposure> {
        // A secret that was stored unencrypted is encrypted by the stack that it moves to.
        let (mut exposure, mut has_concealed) = (self.sealing.clone(), spans_stacks && self.loses_plaintext());
        if let (Some(before), Some(after)) = (self.loaded.readable(), self.after())
            && self.is_changed()
            && !secrets::ciphertexts(before).eq(secrets::ciphertexts(after))
        {
            let diff = Diff::between(Some(before), Some(after));
            let open = |ciphertexts: &[&str]| {
                let key = KeyFinder { slot: self, document: after, options }.at_hand();
                key.and_then(|key| key.crypter.decrypt(ciphertexts).ok()).unwrap_or_default()
            };
            for (record, pointer) in diff.concealed().into_iter().chain(diff.absorbed(open)) {
                has_concealed |= record.node().locate(&pointer).is_some_and(|value| !value.is_empty());
                exposure.add_value(record, &pointer, after);
            }
        }
        if has_concealed || !exposure.is_empty() { Some(exposure) } else { None }
    }

    fn loses_plaintext(&self) -> bool {
        let Some((before, after)) = self.loaded.readable().zip(self.after()) else { return false };
        let mut left = before.entries().filter(|(entry, _)| after.position(*entry).is_none());
        after.shares_entries_with(before) && left.any(|(_, record)| Census::of(record).plaintext > 0)
    }
}

impl Purge {
    /// Whether `text` holds one of the values, and so must not be shown.
    pub fn is_in(&self, text: &str) -> bool {
        self.exposure.is_in(text)
    }

    fn survey(&mut self, seals_history: bool, options: &Options) -> Result<(), TransactionError> {
        let copies = copies::around(&self.target)?;
        let (mut sealed, mut history, mut stuck) = (Vec::new(), Vec::new(), copies.denied);
        self.with_storage(|storage| {
            for Copy { key, keeper } in copies.files {
                let Some(object) = storage.get(&key)? else { continue };
                match self.scrubbed(&object, options)? {
                    Scrubbed::Clean => {}
                    Scrubbed::Stuck => stuck.push(key),
                    Scrubbed::Sealed(_) if keeper == Keeper::Nobody => stuck.push(key),
                    Scrubbed::Sealed(_) if keeper == Keeper::Pulumi && !seals_history => history.push(key),
                    Scrubbed::Sealed(_) => sealed.push(key),
                }
            }
            Ok(())
        })?;
        (self.files, self.sealed, self.history, self.stuck) = (sealed.clone(), sealed, history, stuck);
        for shelf in copies.shelves {
            let (exposed, damaged) = shelf.exposed(&self.sealer(options), options.limits.max_size)?;
            self.shelves.extend((!exposed.is_empty()).then_some(shelf));
            self.sealed.extend(exposed);
            self.stuck.extend(damaged);
        }
        Ok(())
    }

    pub(super) fn sealer<'a>(&'a self, options: &'a Options) -> impl Sealer + use<'a> {
        Sealing { purge: self, options }
    }

    fn scrubber<'a>(&'a self, options: &'a Options) -> Scrubber<'a> {
        Scrubber { target: &self.target, exposure: &self.exposure, key: &self.key, options }
    }

    pub(super) fn seal_earlier_copies(&self, options: &Options) -> Result<(), TransactionError> {
        for shelf in &self.shelves {
            let _deferred = options.interrupt.defer()?;
            // Another of the transaction's stacks may have had values sealed there since.
            Shelf::list(shelf.stack())?.reseal(&self.sealer(options), options.limits.max_size)?;
        }
        self.with_storage(|storage| {
            for key in &self.files {
                let _deferred = options.interrupt.defer()?;
                self.seal_copy(storage, key, options)?;
            }
            Ok(())
        })
    }

    pub(super) fn seal_copy(
        &self,
        storage: &dyn Storage,
        key: &ObjectKey,
        options: &Options,
    ) -> Result<(), TransactionError> {
        let Some(object) = storage.get(key)? else { return Ok(()) };
        let Scrubbed::Sealed(sealed) = self.scrubbed(&object, options)? else { return Ok(()) };
        if Format1::keeps(key) {
            let beside = Format1::original_of(key);
            let mut original = match Original::read(storage, &beside, options.limits.max_size)? {
                Some(original) => original,
                None => self.sealer(options).encrypt(&object.bytes)?,
            };
            original.sealed.push(Digest::of(&sealed));
            original.write(storage, &beside, storage.path_of(key).as_deref())?;
        }
        Ok(storage.put(key, &[sealed], &Precondition::Unchanged(object.metadata.revision))?)
    }

    fn scrubbed(&self, Object { metadata, bytes }: &Object, options: &Options) -> Result<Scrubbed, TransactionError> {
        let scrubber = self.scrubber(options);
        let name = metadata.key.name();
        let scrubbed =
            if name.contains(".history.json") { scrubber.update_record(bytes) } else { Ok(scrubber.checkpoint(bytes)) };
        Ok(match scrubbed.map_err(|error| self.failure(error))? {
            // Undo still has the original.
            Scrubbed::Stuck if Format1::keeps(&metadata.key) => Scrubbed::Sealed(Bytes::new()),
            Scrubbed::Stuck if name.ends_with(".damaged") => {
                scrubber.masked(bytes).map_or(Scrubbed::Stuck, Scrubbed::Sealed)
            }
            scrubbed => scrubbed,
        })
    }

    fn with_storage(
        &self,
        action: impl FnOnce(&dyn Storage) -> Result<(), TransactionError>,
    ) -> Result<(), TransactionError> {
        match &self.target {
            Target::Stack(stack) => action(stack.storage()),
            Target::File(path) => action(&LocalStorage::around(path)?.0),
            Target::Stream(_) => Ok(()),
        }
    }

    fn failure(&self, source: KeyServiceError) -> TransactionError {
        let source = SecretsError::Service { stack: self.target.to_string(), source };
        Box::new(KeyError { need: Need::SealCopies, source, can_do_without: false }).into()
    }
}
