//! Decides which deleted resource each created one is.
//!
//! The strongest evidence goes first, and every new pair may be evidence for others: a parent for its children, the
//! children for their parent. A rule pairs two resources only if neither has another candidate under it.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::preview::{Preview, State};
use super::{Evidence, inputs};
use crate::state::urn::{ProviderRef, Urn};

/// Resources that only comparing each with each could tell apart count as ambiguous beyond this many comparisons.
const MOST_COMPARISONS: usize = 40_000;
/// A round looks at all that is left, and a long chain of twins would need one for each link.
const MOST_ROUNDS: usize = 100;

pub(super) struct Pairing<'a> {
    /// Those without a partner so far.
    pub deleted: Vec<&'a State>,
    /// Likewise, parents first.
    pub created: Vec<&'a State>,
    /// By the new URN.
    pub pairs: HashMap<&'a str, (&'a State, Evidence)>,
    new_urns: HashMap<&'a str, &'a Urn>,
    all_deleted: HashSet<&'a str>,
    all_created: HashMap<&'a str, &'a State>,
    /// The resources that keep their URN, before and after.
    survivors: Vec<(&'a State, &'a State)>,
}

/// Deleted and created resources that share a key.
pub(super) type Group<'a> = (Vec<&'a State>, Vec<&'a State>);

pub(super) fn own_type(state: &State) -> &str {
    state.urn.parts().map_or("", |parts| parts.own_type())
}

impl<'a> Pairing<'a> {
    pub fn of(preview: &'a Preview) -> Self {
        let is_wanted =
            |state: &&State| !state.delete && state.urn.parts().is_some() && !is_default_provider(&state.urn);
        let with_op = |op: &'static str| preview.steps.iter().filter(move |step| step.op == op);
        let deleted: Vec<_> = with_op("delete").filter_map(|step| step.old_state.as_ref()).filter(is_wanted).collect();
        let created: Vec<_> = with_op("create").filter_map(|step| step.new_state.as_ref()).filter(is_wanted).collect();
        let mut pairing = Self {
            all_deleted: deleted.iter().map(|state| state.urn.as_str()).collect(),
            all_created: created.iter().map(|state| (state.urn.as_str(), *state)).collect(),
            survivors: preview.steps.iter().filter_map(|it| it.old_state.as_ref().zip(it.new_state.as_ref())).collect(),
            pairs: HashMap::default(),
            new_urns: HashMap::default(),
            deleted,
            created,
        };
        for _ in 0..MOST_ROUNDS {
            pairing.follow_parents();
            let Some((pairs, evidence)) = pairing.strongest_pairs() else { break };
            pairs.into_iter().for_each(|(old, new)| pairing.pair(old, new, evidence));
        }
        pairing.follow_parents();
        pairing
    }

    fn pair(&mut self, old: &'a State, new: &'a State, evidence: Evidence) {
        self.new_urns.insert(old.urn.as_str(), &new.urn);
        self.pairs.insert(new.urn.as_str(), (old, evidence));
    }

    /// A child whose URN is the one that its parent's move gives it has no choice, whatever its inputs are.
    fn follow_parents(&mut self) {
        let key = |parent: &'a str, child: &'a State| (parent, own_type(child), child.urn.name(), child.custom);
        let waiting = self.deleted.iter().filter(|old| !self.new_urns.contains_key(old.urn.as_str()));
        let children: HashMap<_, _> =
            waiting.filter_map(|old| Some((key(old.parent.as_ref()?.as_str(), old), *old))).collect();
        for new in self.created.clone() {
            let old_parent = new.parent.as_ref().and_then(|parent| self.pairs.get(parent.as_str()));
            let old = old_parent.and_then(|(parent, _)| children.get(&key(parent.urn.as_str(), new)));
            if let Some(old) = old.filter(|_| !self.pairs.contains_key(new.urn.as_str())) {
                self.pair(old, new, Evidence::Parent);
            }
        }
        self.deleted.retain(|old| !self.new_urns.contains_key(old.urn.as_str()));
        self.created.retain(|new| !self.pairs.contains_key(new.urn.as_str()));
    }

    fn strongest_pairs(&self) -> Option<(Vec<(&'a State, &'a State)>, Evidence)> {
        let matches = |old: &State, new: &State| self.obstacle(old, new).is_none();
        let name = |state: &'a State| state.urn.name();
        let parent = |state: &'a State| state.parent.as_ref().map(|parent| self.latest(parent.as_str()));
        let dependencies = |state: &'a State| {
            let mut urns: Vec<&str> =
                state.dependencies.iter().flatten().map(|urn| self.latest(urn.as_str())).collect();
            urns.sort_unstable();
            urns.dedup();
            Some(urns).filter(|urns| !urns.is_empty())
        };
        let retyped = |old: &State, new: &State| are_kindred(old, new) && matches(old, new);
        let rules: [(Evidence, &dyn Fn() -> Vec<_>); 7] = [
            (Evidence::Inputs, &|| self.unique(|it| it.custom.then(|| (own_type(it), name(it))), &matches)),
            (Evidence::Children, &|| self.by_children()),
            (Evidence::Shape, &|| self.by_shape()),
            (Evidence::Inputs, &|| self.unique(|it| Some((own_type(it), parent(it))), &matches)),
            (Evidence::Inputs, &|| self.unique(|it| Some((own_type(it), dependencies(it)?)), &matches)),
            (Evidence::Inputs, &|| self.unique(|it| Some(own_type(it)), &matches)),
            (Evidence::Inputs, &|| self.unique(|it| it.custom.then(|| name(it)), &retyped)),
        ];
        rules.iter().map(|(evidence, rule)| (rule(), *evidence)).find(|(pairs, _)| !pairs.is_empty())
    }

    /// What a URN has become, as far as is known.
    fn latest(&self, urn: &'a str) -> &'a str {
        self.new_urns.get(urn).map_or(urn, |new| new.as_str())
    }

    fn has_become(&self, old: &str, new: &str) -> bool {
        self.new_urns.get(old).map_or(old, |latest| latest.as_str()) == new
    }

    /// Why `new` cannot be `old`, apart from their types.
    pub fn obstacle(&self, old: &State, new: &State) -> Option<String> {
        let is_open = |old: &str, new: &str| {
            (self.all_deleted.contains(old) && !self.new_urns.contains_key(old))
                && (self.all_created.contains_key(new) && !self.pairs.contains_key(new))
        };
        // A component's inputs are seldom recorded, and there is no object behind it that they would identify.
        let differing = inputs::differences(old, new, &|old, new| self.has_become(old, new) || is_open(old, new));
        if old.custom != new.custom {
            Some("only one of them is a component".to_owned())
        } else if old.custom && !differing.is_empty() {
            Some(format!("their inputs differ in {}", differing.join(", ")))
        } else if !self.have_same_provider(old, new) {
            Some("they have different providers".to_owned())
        } else if old.urn.name() != new.urn.name() {
            self.input_from_elsewhere(old, new)
        } else {
            None
        }
    }

    fn have_same_provider(&self, old: &State, new: &State) -> bool {
        let provider = |state: &State| state.provider.as_deref()?.parse::<ProviderRef>().ok();
        provider(old).zip(provider(new)).is_none_or(|(old, new)| {
            self.has_become(old.urn().as_str(), new.urn().as_str())
                || (is_default_provider(old.urn()) && is_default_provider(new.urn()))
        })
    }

    /// An unknown input could be anything, but not the old value if it comes from another resource than that did.
    fn input_from_elsewhere(&self, old: &State, new: &State) -> Option<String> {
        let was_source =
            |urn: &Urn| old.dependencies.iter().flatten().any(|it| self.has_become(it.as_str(), urn.as_str()));
        let is_other = |urn: &&Urn| self.all_created.get(urn.as_str()).is_some_and(|it| it.custom) && !was_source(urn);
        new.property_dependencies.iter().flatten().find_map(|(key, sources)| {
            let source = sources.iter().flatten().find(is_other)?;
            let is_unknown = inputs::holds(&new.inputs[key], &inputs::is_unknown);
            is_unknown
                .then(|| format!("its input {key} now comes from {}, which the old one did not use", source.name()))
        })
    }

    /// Those with equal keys, split further by the inputs that are plain to see in all of them.
    pub fn groups<K: Hash + Eq>(&self, key: impl Fn(&'a State) -> Option<K>) -> Vec<Group<'a>> {
        let split = |(deleted, created): Group<'a>| {
            let all = || deleted.iter().chain(&created);
            let mut is_telling: BTreeMap<&str, bool> = BTreeMap::new();
            for (name, value) in all().filter(|it| it.custom).flat_map(|state| inputs::chosen(state)) {
                *is_telling.entry(name).or_insert(true) &= inputs::is_plain(value);
            }
            is_telling.retain(|name, is_telling| *is_telling && !all().any(|state| inputs::is_excused(state, name)));
            grouped(&deleted, &created, |state| {
                let mut text = String::new();
                is_telling.keys().for_each(|name| inputs::write_canonical(&state.inputs[*name], &mut text));
                Some(text)
            })
        };
        grouped(&self.deleted, &self.created, key).into_iter().flat_map(split).collect()
    }

    fn unique<K: Hash + Eq>(
        &self,
        key: impl Fn(&'a State) -> Option<K>,
        matches: &dyn Fn(&State, &State) -> bool,
    ) -> Vec<(&'a State, &'a State)> {
        self.groups(key).iter().flat_map(|group| one_to_one(candidates(group, matches).unwrap_or_default())).collect()
    }

    /// A component is the one to which all of its known children went, if that has none from another deleted one.
    fn by_children(&self) -> Vec<(&'a State, &'a State)> {
        let components = |states: &[&'a State]| -> HashMap<&'a Urn, &'a State> {
            states.iter().filter(|state| !state.custom).map(|state| (&state.urn, *state)).collect()
        };
        let (deleted, created) = (components(&self.deleted), components(&self.created));
        let paired = self.pairs.iter().map(|(new, (old, _))| (*old, self.all_created[new]));
        let parents = paired
            .chain(self.survivors.iter().copied())
            .filter_map(|(old, new)| Some((*deleted.get(old.parent.as_ref()?)?, *created.get(new.parent.as_ref()?)?)));
        let mut parents: Vec<_> = parents.collect();
        parents.sort_by_key(|(old, new)| (&old.urn, &new.urn));
        parents.dedup_by_key(|(old, new)| (&old.urn, &new.urn));
        one_to_one(parents)
    }

    /// Components of one name, with the same type or else with the same types of children.
    fn by_shape(&self) -> Vec<(&'a State, &'a State)> {
        let same_type = self.unique(|it| (!it.custom).then(|| (it.urn.name(), own_type(it))), &|_, _| true);
        if !same_type.is_empty() {
            return same_type;
        }
        let mut shapes: HashMap<&Urn, Vec<&str>> = HashMap::default();
        for child in self.deleted.iter().chain(&self.created) {
            child.parent.iter().for_each(|parent| shapes.entry(parent).or_default().push(own_type(child)));
        }
        shapes.values_mut().for_each(|types| types.sort_unstable());
        self.unique(|it| (!it.custom).then(|| (it.urn.name(), shapes.get(&it.urn))), &|_, _| true)
    }
}

/// The groups that have both sides, in the order of their first deleted resource.
pub(super) fn grouped<'a, K: Hash + Eq>(
    deleted: &[&'a State],
    created: &[&'a State],
    key: impl Fn(&'a State) -> Option<K>,
) -> Vec<Group<'a>> {
    let (mut groups, mut places) = (Vec::<Group<'a>>::new(), HashMap::default());
    for (key, old) in deleted.iter().filter_map(|old| Some((key(old)?, *old))) {
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(places.len(), Group::default);
        groups[place].0.push(old);
    }
    for new in created {
        key(new).and_then(|key| places.get(&key)).into_iter().for_each(|place| groups[*place].1.push(new));
    }
    groups.retain(|(_, created)| !created.is_empty());
    groups
}

/// Every pair in the group that matches, unless there are too many to try.
pub(super) fn candidates<'a>(
    (deleted, created): &Group<'a>,
    matches: &dyn Fn(&State, &State) -> bool,
) -> Option<Vec<(&'a State, &'a State)>> {
    let all = deleted.iter().flat_map(|old| created.iter().map(|new| (*old, *new)));
    (deleted.len() * created.len() <= MOST_COMPARISONS).then(|| all.filter(|(old, new)| matches(old, new)).collect())
}

pub(super) fn one_to_one<'a>(mut pairs: Vec<(&'a State, &'a State)>) -> Vec<(&'a State, &'a State)> {
    let mut uses: HashMap<&Urn, usize> = HashMap::default();
    pairs.iter().flat_map(|(old, new)| [&old.urn, &new.urn]).for_each(|urn| *uses.entry(urn).or_default() += 1);
    pairs.retain(|(old, new)| uses[&old.urn] == 1 && uses[&new.urn] == 1);
    pairs
}

/// Whether one type may be the other's new name, as `BucketV2` is `Bucket`'s. A bucket does not become a queue just
/// because both have the same name and tags, and without a known input there is nothing to go by.
fn are_kindred(old: &State, new: &State) -> bool {
    let [(old_package, old_kind), (new_package, new_kind)] = [old, new].map(|state| {
        let token = own_type(state);
        (token.split(':').next(), token.rsplit(':').next().unwrap_or(token).to_lowercase())
    });
    old_package == new_package
        && old.urn.parts().is_some_and(|parts| parts.provider_package().is_none())
        && (old_kind.contains(&new_kind) || new_kind.contains(&old_kind))
        && inputs::chosen(new).any(|(_, value)| inputs::is_plain(value))
}

/// Pulumi makes and drops these by itself.
pub(super) fn is_default_provider(urn: &Urn) -> bool {
    urn.parts().is_some_and(|parts| parts.provider_package().is_some() && parts.name.starts_with("default"))
}
