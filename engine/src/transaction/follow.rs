//! Resource references inside secrets follow changed URNs, once, however many edits changed them.

use foldhash::{HashMap, HashSet};

use super::keys::{KeyUse, Need};
use super::open::Slot;
use super::{Target, Transaction, TransactionError};
use crate::state::urn::{Urn, UrnParts};
use crate::state::{Document, EntryId, Field, Resource, Site, UrnMap, secrets};

/// An entry of one of the transaction's slots.
pub(super) type Place = (usize, EntryId);

impl Transaction {
    /// Says which entry of `to` each of some entries of `from` has become or was copied to, so that the references
    /// inside the secrets of both can follow.
    pub(crate) fn note_move(
        &mut self,
        from: &Target,
        to: &Target,
        entries: impl IntoIterator<Item = (EntryId, EntryId)>,
    ) -> Result<(), TransactionError> {
        let (from, to) = (self.index(from)?, self.index(to)?);
        self.slots[from].departures.extend(entries.into_iter().map(|(old, new)| (old, (to, new))));
        Ok(())
    }

    /// Has references inside the target's secrets follow URNs that the backend's custodian has changed everywhere else.
    pub(super) fn note_renames(&mut self, target: &Target, urns: UrnMap) -> Result<(), TransactionError> {
        let index = self.index(target)?;
        self.document_mut(target)?;
        self.slots[index].renamed = urns;
        Ok(())
    }

    /// For each slot, what the URNs inside its secrets are to become.
    pub(super) fn changed_urns(&self) -> Vec<UrnMap> {
        let mut own: Vec<UrnMap> = Vec::new();
        let mut copied = vec![UrnMap::default(); self.slots.len()];
        // Secrets travel with their resources, so stacks that moves connect share what they know.
        let mut groups: Vec<usize> = (0..self.slots.len()).collect();
        for (index, slot) in self.slots.iter().enumerate() {
            let (Some(earlier), Some(now)) = (slot.settled(), slot.after()) else {
                own.push(UrnMap::default());
                continue;
            };
            let mut urns = now.renames_since(earlier);
            urns.extend(slot.renamed.clone());
            let mut main_copies = foldhash::HashMap::default();
            for (id, (to, new_id)) in &slot.departures {
                let (kept, merged) = (groups[index], groups[*to]);
                if kept != merged {
                    groups = groups.iter().map(|group| if *group == merged { kept } else { *group }).collect();
                }
                if earlier.position(*id).is_none() {
                    continue;
                }
                let urn = earlier[*id].urn();
                if *main_copies.entry(urn).or_insert_with(|| earlier.main_copy(urn)) != Some(*id) {
                    continue;
                }
                let Some(new) = self.last_urn((*to, *new_id)) else { continue };
                let map = if now.position(*id).is_some() { &mut copied[*to] } else { &mut urns };
                map.insert(earlier[*id].urn().clone(), new.clone());
            }
            own.push(urns);
        }
        let for_slot = |(index, copied): (usize, UrnMap)| {
            let mut urns = UrnMap::default();
            for other in (0..own.len()).filter(|other| groups[*other] == groups[index] && *other != index) {
                urns.extend(own[other].clone());
            }
            urns.extend(copied);
            urns.extend(own[index].clone());
            urns.retain(|old, new| old != new);
            urns
        };
        copied.into_iter().enumerate().map(for_slot).collect()
    }

    /// The URN that an entry ends up with, however often it moves on.
    fn last_urn(&self, (mut index, mut id): Place) -> Option<&Urn> {
        let mut visited = HashSet::default();
        while visited.insert((index, id)) {
            let (slot, document) = (&self.slots[index], self.slots[index].after()?);
            if document.position(id).is_some() {
                return Some(document[id].urn());
            }
            (index, id) = *slot.departures.get(&id)?;
        }
        None
    }

    /// The key is demanded only if a secret is likely to hold a changed URN. Otherwise it is used if it is at hand.
    pub(super) fn follow_into_secrets(
        &mut self,
        index: usize,
        document: &mut Document,
        urns: &UrnMap,
    ) -> Result<(), TransactionError> {
        if urns.is_empty() {
            return Ok(());
        }
        let (snapshot, new_urn) = (document.clone(), with_new_homes(urns));
        let finder = self.key_finder(index, &snapshot);
        let any_holder = snapshot.records().find(|record| secrets::could_hold_reference(record, None));
        let holder = match self.options.key_use {
            KeyUse::Insist => any_holder,
            _ => likely_holder(self.slots[index].settled(), &snapshot, urns),
        };
        let need = holder.map(|holder| Need::Follow { holder: holder.urn().clone() });
        let key = match &need {
            Some(need) => finder.for_need(need)?,
            None if any_holder.is_some() => finder.at_hand(),
            None => None,
        };
        match (key.map(|key| secrets::follow(document, Some(&*key.crypter), &new_urn)), need) {
            (Some(Ok(_)), _) => return Ok(()),
            (Some(Err(error)), Some(need)) if self.options.key_use != KeyUse::DoWithout => {
                return Err(finder.failure(need, error));
            }
            (_, need) => self.slots[index].unmet.extend(need),
        }
        // Without a key only unencrypted secrets are opened, and that cannot fail.
        let _ = secrets::follow(document, None, &new_urn);
        Ok(())
    }
}

impl Slot {
    /// The last snapshot whose secrets agreed with its URNs.
    pub(super) fn settled(&self) -> Option<&Document> {
        self.settled.as_ref().or(self.loaded.readable())
    }
}

/// A custom resource that depends on one whose URN changes, and has a secret long enough to refer to it. `urns` lead
/// from `earlier` to `now`.
///
/// A reference in a component's secret does no harm, since the next update writes it anew and asks no provider.
pub fn likely_holder<'a>(earlier: Option<&Document>, now: &'a Document, urns: &UrnMap) -> Option<&'a Resource> {
    let old_urns: HashMap<&Urn, &Urn> = urns.iter().map(|(old, new)| (new, old)).collect();
    // A move cuts the edges that would cross stacks, so the record as it was has a say too.
    let earlier = earlier.filter(|earlier| now.shares_entries_with(earlier));
    let as_it_was = |id: EntryId| earlier.filter(|earlier| earlier.position(id).is_some()).map(|earlier| &earlier[id]);
    let entries = now.entries().map(|(id, record)| (record, as_it_was(id)));
    for (record, before) in entries.chain(now.pending_records().map(|record| (record, None))) {
        if !record.has(Field::Custom) {
            continue;
        }
        let renamed = dependencies(record).filter_map(|urn| old_urns.get(urn).copied());
        let departed = before.into_iter().flat_map(dependencies).filter(|urn| urns.contains_key(*urn));
        if let Some(shortest) = renamed.chain(departed).min_by_key(|urn| urn.as_str().len())
            && secrets::could_hold_reference(record, Some(shortest))
        {
            return Some(record);
        }
    }
    None
}

fn dependencies(record: &Resource) -> impl Iterator<Item = &Urn> {
    let edges = record.references().iter().filter(|it| matches!(it.site, Site::Dependency | Site::PropertyDependency));
    edges.map(|edge| &edge.urn)
}

/// If a stack's root has changed its stack or project, so does a reference to a resource that is no longer there.
fn with_new_homes(urns: &UrnMap) -> impl Fn(&Urn) -> Option<Urn> {
    let parts = urns.iter().filter_map(|(old, new)| old.parts().zip(new.parts()));
    let roots: Vec<_> = parts.filter(|(old, _)| old.qualified_type == crate::state::urn::ROOT_TYPE).collect();
    move |urn| {
        if let Some(new) = urns.get(urn) {
            return Some(new.clone());
        }
        let parts = urn.parts()?;
        let (_, new) = roots.iter().find(|(old, _)| (old.stack, old.project) == (parts.stack, parts.project))?;
        Some(UrnParts { stack: new.stack, project: new.project, ..parts }.to_urn())
    }
}
