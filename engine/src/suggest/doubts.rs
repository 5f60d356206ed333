//! Says why a deleted resource was left without a partner.

use foldhash::{HashMap, HashSet};

use super::pairing::{Pairing, candidates, grouped, is_default_provider, own_type};
use super::preview::{Preview, State};
use super::{Doubt, DoubtKind, inputs};
use crate::state::urn::Urn;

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
            doubts.push(Doubt::new(DoubtKind::Ambiguous, urns(&deleted), urns(&created), reason));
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
        Doubt::new(kind, vec![old.urn.clone()], created, reason)
    }));
    doubts
}

/// The deletions that pairing does not look at.
pub(super) fn leftovers(preview: &Preview) -> Vec<Doubt> {
    let replaced: HashSet<&Urn> = preview.steps.iter().filter(|it| it.is_replacement()).map(|it| &it.urn).collect();
    let mut doubts = Vec::new();
    for step in &preview.steps {
        let (kind, reason) = match (step.op.as_str(), &step.old_state) {
            ("delete-replaced", _) if replaced.contains(&step.urn) => continue,
            ("delete-replaced", _) | ("delete", Some(State { delete: true, .. })) => {
                (DoubtKind::Leftover, "an old copy that already awaits deletion")
            }
            ("delete", _) if is_default_provider(&step.urn) => {
                (DoubtKind::Leftover, "a default provider that nothing uses any more, and no real object")
            }
            ("delete", state) if state.as_ref().is_none_or(|state| state.urn.parts().is_none()) => {
                (DoubtKind::Unmatched, "the preview does not say what it is")
            }
            _ => continue,
        };
        doubts.push(Doubt::new(kind, vec![step.urn.clone()], Vec::new(), reason.to_owned()));
    }
    doubts
}
