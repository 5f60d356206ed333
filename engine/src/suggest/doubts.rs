//! Says why a deleted resource was left without a partner.

use foldhash::{HashMap, HashSet};

use super::pairing::{Pairing, candidates, grouped, own_type};
use super::preview::State;
use super::{Doubt, DoubtKind, inputs};
use crate::urn::Urn;

/// How many created resources of its type a deleted one is compared with to find the nearest.
const MOST_COMPARED: usize = 20;

fn urns(states: &[&State]) -> Vec<Urn> {
    let mut urns: Vec<Urn> = states.iter().map(|state| state.urn.clone()).collect();
    urns.sort();
    urns.dedup();
    urns
}

pub(super) fn doubts(pairing: &Pairing<'_>) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for group in pairing.groups(|state| Some(own_type(state))) {
        let pairs = candidates(&group, &|old, new| pairing.obstacle(old, new).is_none());
        let (deleted, created) = pairs.map_or(group, |pairs| pairs.into_iter().unzip());
        if !deleted.is_empty() {
            let reason = "they have the same type, and no input tells which is which".to_owned();
            doubts.push(Doubt { kind: DoubtKind::Ambiguous, deleted: urns(&deleted), created: urns(&created), reason });
        }
    }

    let ambiguous: HashSet<&Urn> = doubts.iter().flat_map(|doubt| doubt.deleted.iter().chain(&doubt.created)).collect();
    let [deleted, created] = [&pairing.deleted, &pairing.created]
        .map(|states| states.iter().copied().filter(|state| !ambiguous.contains(&state.urn)).collect::<Vec<_>>());
    let mut nearest: HashMap<&Urn, &State> = HashMap::default();
    let groups = grouped(&deleted, &created, |state| Some((state.urn.name(), own_type(state))))
        .into_iter()
        .chain(grouped(&deleted, &created, |state| Some(own_type(state))))
        .chain(grouped(&deleted, &created, |state| Some(state.urn.name())));
    for (deleted, created) in groups {
        for old in deleted {
            let distance = |new: &&&State| inputs::differences(old, new, &|_, _| true).len();
            if let Some(new) = created.iter().take(MOST_COMPARED).min_by_key(distance) {
                nearest.entry(&old.urn).or_insert(new);
            }
        }
    }
    doubts.extend(deleted.iter().map(|old| {
        let (kind, created, reason) = match nearest.get(&old.urn) {
            Some(new) => {
                let reason = pairing.obstacle(old, new).unwrap_or_else(|| "their types differ".to_owned());
                (DoubtKind::NearMiss, vec![new.urn.clone()], reason)
            }
            None => (DoubtKind::Unmatched, Vec::new(), "the program creates nothing like it".to_owned()),
        };
        Doubt { kind, deleted: vec![old.urn.clone()], created, reason }
    }));
    doubts
}
