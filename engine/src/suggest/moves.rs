//! Finds the resources that one stack's program has dropped and another's has gained.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::pairing::{Pairing, candidates, grouped, one_to_one, own_type};
use super::preview::{Preview, State};
use super::{inputs, replacements};
use crate::json::Node;
use crate::state::secrets::MASK;
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Resource, Signed};

/// One stack, and what its program would do to it.
pub(crate) struct Side {
    pub document: Document,
    pub preview: Preview,
}

/// All that goes from one side to another, by their indexes.
pub(crate) struct Transfer {
    pub from: usize,
    pub to: usize,
    entries: HashSet<EntryId>,
    /// What the source's program still has, and what goes to a third side.
    not_along: HashSet<EntryId>,
}

/// Pairs deletes with creates of any side, one to one. Those of one name go first.
pub(crate) fn transfers(sides: &[Side]) -> Vec<Transfer> {
    let (mut deleted, mut created, mut homes) = (Vec::new(), Vec::new(), HashMap::default());
    for (index, side) in sides.iter().enumerate() {
        for step in &side.preview.steps {
            let (list, state) = match step.op.as_str() {
                "delete" => (&mut deleted, &step.old_state),
                "create" => (&mut created, &step.new_state),
                _ => continue,
            };
            // A move brings the providers that it needs.
            list.extend(state.as_ref().filter(|state| !state.delete && !own_type(state).starts_with("pulumi:")));
            homes.insert(&step.urn, index);
        }
    }
    let home = |state: &State| homes.get(&state.urn).copied().unwrap_or_default();
    let reaches_same = |old: &State, new: &State| {
        let [old, new] = [old, new].map(|state| provider_inputs(&sides[home(state)], state));
        replacements::conflicts(&old, &new).is_empty()
    };

    let mut pairs = Vec::new();
    for has_same_name in [true, false] {
        let matches = |old: &State, new: &State| are_alike(old, new, has_same_name) && reaches_same(old, new);
        let groups = grouped(&deleted, &created, |it| Some((own_type(it), has_same_name.then(|| it.urn.name()))));
        pairs.extend(groups.iter().flat_map(|group| one_to_one(candidates(group, &matches).unwrap_or_default())));
        let paired: HashSet<&Urn> = pairs.iter().flat_map(|(old, new)| [&old.urn, &new.urn]).collect();
        [&mut deleted, &mut created].into_iter().for_each(|list| list.retain(|state| !paired.contains(&state.urn)));
    }
    pairs.retain(|(old, new)| home(old) != home(new));

    let mut routes: Vec<(usize, usize)> = pairs.iter().map(|(old, new)| (home(old), home(new))).collect();
    routes.sort_unstable();
    routes.dedup();
    let transfer = |(from, to): (usize, usize)| {
        let Side { document, preview } = &sides[from];
        let leaving = |is_ours: bool| {
            let pairs = pairs.iter().filter(move |(old, new)| home(old) == from && (home(new) == to) == is_ours);
            pairs.flat_map(|(old, _)| document.copies(&old.urn))
        };
        let not_along = kept(document, preview).chain(leaving(false)).collect();
        Transfer { from, to, entries: leaving(true).collect(), not_along }
    };
    routes.into_iter().map(transfer).collect()
}

fn are_alike(old: &State, new: &State, has_same_name: bool) -> bool {
    if old.custom != new.custom || !old.custom {
        return has_same_name && old.custom == new.custom;
    }
    // What came from another resource may now come from a stack output that does not exist yet.
    let is_unwired = |key: &str| {
        let sources = old.property_dependencies.as_ref().and_then(|all| all.get(key)?.as_ref());
        has_same_name && new.inputs[key].is_null() && sources.is_some_and(|sources| !sources.is_empty())
    };
    (has_same_name || inputs::chosen(new).any(|(_, value)| inputs::is_plain(value)))
        && inputs::differences(old, new, &|_, _| true).into_iter().all(is_unwired)
}

fn provider_inputs(side: &Side, state: &State) -> Value {
    let Some(provider) = state.provider.as_deref().and_then(|text| text.parse::<ProviderRef>().ok()) else {
        return Value::Null;
    };
    let stored = side.document.provider(&provider).map(|id| side.document[id].property_map(Field::Inputs).into());
    let planned = || side.preview.steps.iter().find(|step| step.urn == *provider.urn())?.new_state.as_ref();
    stored.or_else(|| Some(planned()?.inputs.clone())).unwrap_or_default()
}

/// The entries that the program still has, under their URN or another.
fn kept(document: &Document, preview: &Preview) -> impl Iterator<Item = EntryId> {
    let dropped: HashSet<&Urn> = Pairing::of(preview).deleted.iter().map(|state| &state.urn).collect();
    let is_kept = move |it: &Resource| !dropped.contains(it.urn()) && !it.is_provider() && !it.has(Field::ViewOf);
    document.entries().filter(move |(_, record)| is_kept(record)).map(|(id, _)| id)
}

impl Transfer {
    /// What a move must name, and what it must exclude, in the source as earlier moves have left it.
    pub fn selection(&self, source: &Document) -> (Vec<Urn>, Vec<Urn>) {
        let (mut named, mut excluded, mut leaving) = (Vec::new(), Vec::new(), HashSet::default());
        for (id, record) in source.entries().filter(|(_, record)| record.is_live()) {
            let parent_leaves = record.parent().is_some_and(|parent| leaving.contains(parent));
            if self.entries.contains(&id) {
                named.extend((!parent_leaves).then(|| record.urn().clone()));
            } else if !parent_leaves {
                continue;
            } else if self.not_along.contains(&id) {
                excluded.push(record.urn().clone());
                continue;
            }
            leaving.insert(record.urn());
        }
        (named, excluded)
    }
}

/// `document` with the stack outputs of `all` that it lacks, and with no new secret's value. Until the moves are known,
/// nobody can tell in which stack a program will look for one. `root` is for a stack that has none.
pub(crate) fn with_outputs_of(document: &Document, root: &Urn, all: &[&Document]) -> Document {
    let outputs = |document: &Document| document.root().map(|root| document[root].property_map(Field::Outputs));
    let mut lent: Value = all.iter().filter_map(|other| outputs(other)).flatten().collect();
    mask(&mut lent);
    outputs(document).into_iter().flatten().for_each(|(name, value)| lent[name] = value);
    let mut document = document.clone();
    let root = document.root().unwrap_or_else(|| document.insert(0, &Resource::component(root, None)));
    document.replace(root, document[root].with_field(Field::Outputs, Some(Node::whole(&lent.to_string()))));
    document
}

fn mask(value: &mut Value) {
    match value {
        _ if value.get(Signed::KEY).and(value.get("ciphertext").or(value.get("plaintext"))).is_some() => {
            *value = json!(MASK);
        }
        Value::Array(elements) => elements.iter_mut().for_each(mask),
        Value::Object(members) => members.values_mut().for_each(mask),
        _ => {}
    }
}
