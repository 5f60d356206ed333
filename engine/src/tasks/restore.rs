//! Brings back an earlier version of a stack's state, whole or a few resources at a time.

use std::fmt;

use bytes::Bytes;

use super::{TaskError, secrets, summarised, within};
use crate::base::text::bullets;
use crate::diff::{Diff, ResourceKind};
use crate::history::{self, Source, Timeline, Version, VersionName};
use crate::keys::{SecretsError, key_in_settings};
use crate::ops;
use crate::ops::bring_back::{Along, Earlier, Returning};
use crate::state::secrets::{Census, provider_of, rekey};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Limits, Resource, UrnMap, graph};
use crate::transaction::{Target, Transaction};

/// What bringing a whole version back puts out of step.
#[derive(Debug)]
pub enum Hazard {
    /// These later transactions involved other stacks, so a resource may end up in two stacks or in none.
    OtherStacks(Vec<String>),
    /// The version has another key than the stack has now.
    OtherKey,
    /// The live state cannot be read, and its newest readable copy has resources that the version lacks.
    Forgets { newer: VersionName, urns: Vec<Urn> },
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherStacks(changes) => write!(
                f,
                "these later changes involved other stacks, which stay as they are, so a resource may end up in two \
                 stacks or in none, which undoing them avoids:{}",
                bullets(changes.iter())
            ),
            Self::OtherKey => {
                write!(
                    f,
                    "that version has another key than the stack has now, and its secrets open only with that one"
                )
            }
            Self::Forgets { newer, urns } => {
                write!(f, "the newer version {newer} has these too, which will be forgotten:{}", bullets(urns.iter()))
            }
        }
    }
}

/// An earlier version that has been read, and may be brought back.
pub struct Restore<'a> {
    timeline: &'a Timeline,
    version: &'a Version,
    bytes: Bytes,
    document: Document,
    is_foreign: bool,
}

impl<'a> Restore<'a> {
    /// Reads one of the timeline's versions. One from before the stack was renamed is refused without `rewrite_urns`.
    pub fn read(
        timeline: &'a Timeline,
        version: &'a Version,
        rewrite_urns: bool,
        limits: &Limits,
    ) -> Result<Self, TaskError> {
        let bytes = version.bytes_to_restore(limits).map_err(TaskError::of_version)?;
        let document = version.parse(bytes.clone(), limits).map_err(TaskError::of_version)?;
        let is_foreign = match ops::check_belongs(&document, timeline.stack().id()) {
            Ok(()) => false,
            Err(_) if rewrite_urns => true,
            Err(foreign) => return Err(within(version)(foreign)),
        };
        Ok(Self { timeline, version, bytes, document, is_foreign })
    }

    /// Makes the version the stack's state, even if the present one is missing or damaged.
    pub fn whole(self, transaction: &mut Transaction) -> Result<Vec<Hazard>, TaskError> {
        let stack = self.timeline.stack();
        let target = Target::Stack(stack.clone());
        let mut hazards = hazards(transaction, self.timeline, self.version, &self.document)?;
        if transaction.loaded(&target)?.readable().is_none() {
            hazards.extend(self.forgotten(transaction.limits()));
        }
        if self.is_foreign {
            transaction.bring_back(&target, self.document)?;
            let document = transaction.document_mut(&target)?;
            ops::rehome(document, stack.id())?;
            document.set_stack_label(stack.id());
        } else {
            transaction.restore(&target, self.bytes)?;
        }
        transaction.tolerate_new_errors();
        transaction.describe(format!("restore {}", self.version.name));
        Ok(hazards)
    }

    /// Brings back the entries that `choose` picks from the version, with the parents and providers that they need.
    pub fn selected<E: From<TaskError>>(
        mut self,
        transaction: &mut Transaction,
        choose: impl FnOnce(&Document) -> Result<Vec<EntryId>, E>,
    ) -> Result<Returning, E> {
        let stack = self.timeline.stack();
        transaction.document(&Target::Stack(stack.clone())).map_err(TaskError::from)?;
        let new_urns = ops::rehome(&mut self.document, stack.id()).map_err(TaskError::from)?;
        let chosen = choose(&self.document)?;
        Ok(self.bring_back(transaction, &chosen, &new_urns)?)
    }

    fn bring_back(
        &self,
        transaction: &mut Transaction,
        chosen: &[EntryId],
        new_urns: &UrnMap,
    ) -> Result<Returning, TaskError> {
        let (stack, earlier) = (self.timeline.stack(), &self.document);
        let target = Target::Stack(stack.clone());
        let (keyring, document) = (transaction.keyring(), transaction.document(&target)?);
        let mut returning = Earlier::new(document, earlier).plan(document, chosen, Along::Needs)?;

        let absent = returning.records.iter().filter(|record| document.copies(record.urn()).is_empty());
        if let Some((urn, to)) = self.timeline.moved_away(absent, transaction.limits())?.into_iter().min() {
            return Err(TaskError::MovedAway { urn, from: stack.id().clone().into(), to: to.into() });
        }
        let provider = |state| provider_of(state).map_err(SecretsError::from);
        let has_secrets = Census::of(&returning.records).encrypted > 0;
        if has_secrets && (!new_urns.is_empty() || provider(earlier)? != provider(document)?) {
            let (old, new) = (secrets::key(keyring, &target, earlier)?, secrets::key(keyring, &target, document)?);
            rekey(&mut returning.records, &*old, &*new, &|urn| new_urns.get(urn).cloned())
                .map_err(within(self.version))?;
        }
        transaction.vouch_for_secrets(&target, earlier)?;

        let document = transaction.document_mut(&target)?;
        returning.apply(document);
        graph::sort(document);
        let names = summarised(returning.records.iter().map(Resource::name));
        transaction.describe(format!("restore {names} from {}", self.version.name));
        Ok(returning)
    }

    fn forgotten(&self, limits: &Limits) -> Option<Hazard> {
        let mut newer = self.timeline.versions().iter().take_while(|other| other.name != self.version.name);
        let (newest, document) = newer.find_map(|other| Some((other, other.document(limits).ok()?)))?;
        let diff = Diff::between(Some(&document), Some(&self.document));
        let forgotten = diff.resources().iter().filter(|change| change.kind == ResourceKind::Forgotten);
        let urns: Vec<Urn> = forgotten.map(|change| change.resource.urn().clone()).collect();
        if urns.is_empty() { None } else { Some(Hazard::Forgets { newer: newest.name.clone(), urns }) }
    }
}

/// What bringing `version` back, as `restored`, would put out of step outside the stack's own state.
pub(super) fn hazards(
    transaction: &Transaction,
    timeline: &Timeline,
    version: &Version,
    restored: &Document,
) -> Result<Vec<Hazard>, TaskError> {
    let (stack, mut hazards) = (timeline.stack(), Vec::new());
    let shared = shared_since(timeline, version);
    if !shared.is_empty() {
        hazards.push(Hazard::OtherStacks(shared));
    }
    let live = transaction.loaded(&Target::Stack(stack.clone()))?.readable();
    let present = live.and_then(|live| provider_of(live).ok()?);
    if let Some(present) = present.or_else(|| key_in_settings(stack.id(), transaction.environment()))
        && let Ok(Some(earlier)) = provider_of(restored)
        && present != earlier
    {
        hazards.push(Hazard::OtherKey);
    }
    Ok(hazards)
}

/// The summaries of the transactions since `version` that involved other stacks, and that still stand.
fn shared_since(timeline: &Timeline, version: &Version) -> Vec<String> {
    let place = timeline.versions().iter().position(|other| other.name == version.name).unwrap_or_default();
    let later = timeline.versions().iter().take(place + 1).filter(|other| other.source == Source::Journal);
    let records: Vec<_> = later.filter_map(|other| other.record.as_deref()).collect();
    let mut shared = Vec::new();
    for record in &records {
        let own = record.stack_index(timeline.stack().id());
        let has_others = record.files.iter().any(|file| file.stack.is_some() && file.stack != own);
        let is_undone = records.iter().any(|other| other.undoes.as_ref() == Some(&record.id));
        let undoes_one = records.iter().any(|other| record.undoes.as_ref() == Some(&other.id));
        if has_others && !is_undone && !undoes_one {
            shared.push(history::summary(record));
        }
    }
    shared
}
