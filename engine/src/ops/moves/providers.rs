//! Which provider serves a moved resource in the destination, and which ones the source keeps.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{MoveError, MoveKeys, MoveOptions, Travellers};
use crate::json::{Kind, Node};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Resource, Secret, Signed, UrnMap, secrets};

/// What stands for one of the source's providers in the destination.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProviderChoice {
    /// This entry of the destination, whatever its inputs.
    Existing(EntryId),
    /// A copy with this name.
    CopyAs(String),
}

#[derive(Default)]
pub(super) struct Providers {
    /// The source's entries for which the destination has a provider already.
    reused: HashMap<EntryId, ProviderRef>,
    /// Pairs of the source's and the destination's entry that are equal only if their secrets are.
    doubtful: Vec<(EntryId, EntryId)>,
    /// Providers that move with their parent while others still use them, and the URN that each keeps in the source.
    pub kept: UrnMap,
    /// The destination's providers that are used although these inputs differ.
    pub forced: Vec<(Urn, Vec<String>)>,
}

/// The entry that a record names as its provider.
pub(super) fn serving(source: &Document, record: &Resource) -> Option<EntryId> {
    source.provider(record.provider()?)
}

/// The providers of `records`, and theirs in turn.
pub(super) fn used_by<'a>(source: &'a Document, records: impl Iterator<Item = &'a Resource>) -> Vec<EntryId> {
    let (mut used, mut seen) = (Vec::new(), HashSet::default());
    for mut record in records {
        while let Some(id) =
            record.provider().filter(|reference| seen.insert(*reference)).and_then(|_| serving(source, record))
        {
            used.push(id);
            record = &source[id];
        }
    }
    used
}

impl Providers {
    pub fn decide(
        source: &Document,
        destination: &Document,
        arriving: &[EntryId],
        travellers: &Travellers,
        options: &MoveOptions,
        urns: &UrnMap,
    ) -> Result<Self, MoveError> {
        if let Some((unused, _)) = options.providers.iter().find(|(urn, _)| !urns.contains_key(urn)) {
            return Err(MoveError::UnusedProvider(unused.clone()));
        }
        let mut providers = Self { kept: kept(source, travellers)?, ..Self::default() };
        for &id in arriving.iter().filter(|id| source[**id].is_provider()) {
            let provider = &source[id];
            let counterpart = match options.providers.iter().find(|(urn, _)| urn == provider.urn()) {
                Some((from, ProviderChoice::Existing(chosen))) => {
                    let to = destination[*chosen].urn().clone();
                    if destination[*chosen].resource_type() != provider.resource_type() {
                        return Err(MoveError::WrongProvider { from: from.clone(), to });
                    }
                    Some(*chosen)
                }
                _ => providers.counterpart(source, id, destination, &urns[provider.urn()], options.force)?,
            };
            providers.reused.extend(counterpart.map(|counterpart| (id, destination[counterpart].provider_ref())));
        }
        Ok(providers)
    }

    /// The destination's provider with this URN, if it has the same id or may have the same inputs, or with `force`.
    fn counterpart(
        &mut self,
        source: &Document,
        id: EntryId,
        destination: &Document,
        urn: &Urn,
        force: bool,
    ) -> Result<Option<EntryId>, MoveError> {
        let provider = &source[id];
        let same = destination.copies(urn).into_iter().find(|copy| destination[*copy].id() == provider.id());
        let Some(live) = destination.live_copy(urn).filter(|_| same.is_none() && provider.is_live()) else {
            return Ok(same);
        };
        let (different, sealed) = compare_inputs(provider, &destination[live]);
        if force {
            if !different.is_empty() {
                self.forced.push((urn.clone(), different));
            }
            return Ok(Some(live));
        }
        if !different.is_empty() {
            return Err(clash(provider, &destination[live], different));
        }
        self.doubtful.extend(sealed.then_some((id, live)));
        Ok(Some(live))
    }

    pub fn is_reused(&self, id: EntryId) -> bool {
        self.reused.contains_key(&id)
    }

    /// Each reused entry of the source, with its counterpart.
    pub fn reused_entries(&self, destination: &Document) -> impl Iterator<Item = (EntryId, EntryId)> {
        self.reused.iter().filter_map(|(id, counterpart)| Some((*id, destination.provider(counterpart)?)))
    }

    pub fn replacement(&self, source: &Document, record: &Resource) -> Option<&ProviderRef> {
        self.reused.get(&serving(source, record)?)
    }

    pub fn need_keys(&self) -> bool {
        !self.doubtful.is_empty()
    }

    pub fn compare_secrets(
        &self,
        source: &Document,
        destination: &Document,
        keys: MoveKeys<'_>,
    ) -> Result<(), MoveError> {
        for (ours, theirs) in &self.doubtful {
            let (mut ours, mut theirs) = (source[*ours].clone(), destination[*theirs].clone());
            secrets::reveal(&mut ours, keys.source.ok_or(MoveError::NeedsKeys)?)?;
            secrets::reveal(&mut theirs, keys.destination.ok_or(MoveError::NeedsKeys)?)?;
            let (different, _) = compare_inputs(&ours, &theirs);
            if !different.is_empty() {
                return Err(clash(&ours, &theirs, different));
            }
        }
        Ok(())
    }
}

fn kept(source: &Document, travellers: &Travellers) -> Result<UrnMap, MoveError> {
    let mut kept = UrnMap::default();
    let mut users = Vec::new();
    for provider in travellers.entries.iter().map(|id| &source[*id]).filter(|entry| entry.is_provider()) {
        users.extend(source.referrers(provider.urn()).into_iter().map(|id| &source[id]));
    }
    let staying = users.into_iter().chain(source.pending_records()).filter(|record| !travellers.has(record.urn()));
    for from in used_by(source, staying).into_iter().map(|id| source[id].urn()).filter(|urn| travellers.has(urn)) {
        let parts = from.parts().ok_or_else(|| MoveError::Malformed(from.clone()))?;
        let to = parts.derived(None, parts.own_type());
        let staying = (!source.copies(&to).is_empty() && !travellers.has(&to)).then_some(&to);
        if let Some(first) =
            staying.or(kept.iter().find(|(other, urn)| *other != from && **urn == to).map(|(other, _)| other))
        {
            return Err(MoveError::Merged { first: first.clone(), second: from.clone(), to });
        }
        kept.insert(from.clone(), to);
    }
    Ok(kept)
}

fn clash(ours: &Resource, theirs: &Resource, inputs: Vec<String>) -> MoveError {
    MoveError::ProviderClash { from: ours.urn().clone(), to: theirs.urn().clone(), inputs }
}

/// The inputs that are known to differ, and whether ciphertext hides the answer for any other.
fn compare_inputs(ours: &Resource, theirs: &Resource) -> (Vec<String>, bool) {
    let [ours, theirs] = [ours, theirs].map(|provider| -> BTreeMap<_, _> {
        provider.properties(Field::Inputs).into_iter().map(|member| (member.name(), member.value)).collect()
    });
    let mut sealed = false;
    let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    let different = names.into_iter().filter(|name| {
        !ours.get(*name).zip(theirs.get(*name)).is_some_and(|(ours, theirs)| may_be_equal(*ours, *theirs, &mut sealed))
    });
    (different.map(ToString::to_string).collect(), sealed)
}

fn may_be_equal(ours: Node<'_>, theirs: Node<'_>, sealed: &mut bool) -> bool {
    match (Signed::read(ours), Signed::read(theirs), ours.kind()) {
        (Some(Signed::Secret(ours)), Some(Signed::Secret(theirs)), _) => {
            let is_open = matches!((&ours, &theirs), (Secret::Plaintext(_), Secret::Plaintext(_)));
            *sealed |= !is_open && ours != theirs;
            !is_open || ours == theirs
        }
        _ if ours.kind() != theirs.kind() || ours.children().count() != theirs.children().count() => false,
        (.., Kind::Array) => {
            ours.elements().zip(theirs.elements()).all(|(ours, theirs)| may_be_equal(ours, theirs, sealed))
        }
        (.., Kind::Object) => ours
            .members()
            .all(|member| theirs.get(&member.name()).is_some_and(|theirs| may_be_equal(member.value, theirs, sealed))),
        (.., Kind::Number) => ours.to_value().as_f64() == theirs.to_value().as_f64(),
        _ => ours.to_value() == theirs.to_value(),
    }
}
