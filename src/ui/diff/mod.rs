//! A difference between states as it is shown: the `--json` form, from which the text is made.

mod revision;
mod text;

use std::collections::{HashMap, HashSet};

pub use revision::ShownRevision;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use suture_engine::diff::{Diff, Loss, PendingChange, PropertyChange, PropertyKind, ResourceKind};
use suture_engine::json::Node;
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, Field, Resource};

use crate::ui::values::{self, Secrets};

/// How many resources a brief view lists, and how many properties of each.
const BRIEF_RESOURCES: usize = 20;
const BRIEF_PROPERTIES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Full,
    /// For the preview that goes with a question. The edges that a move cuts are left to its warnings.
    Asked,
    /// For a preview that nobody asked for. What it leaves out is never looked into.
    Brief,
}

/// Two states to compare. A side that does not exist, or does not load, is absent.
pub struct Sides<'a> {
    pub title: String,
    pub before: Option<&'a Document>,
    pub after: Option<&'a Document>,
}

/// How one stack or file differs.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateChange {
    pub target: String,
    /// The number of resources before and after.
    pub resources: [usize; 2],
    /// The forgotten come first.
    pub entries: Vec<EntryChange>,
    /// How many other resources differ only in following a rename.
    pub followers: usize,
    /// How many resources changed places in the file.
    pub reordered: usize,
    /// `STACK::PROJECT` before and after, if URNs differ in that part.
    pub rehomed: Option<[String; 2]>,
    pub pending_operations: Vec<OperationChange>,
    /// The format version, features, secrets provider and other settings.
    pub settings: Vec<ValueChange>,
    /// What happens to the file as a whole, for people to read.
    pub note: Option<String>,
    /// How many entries there are of each kind, listed or not.
    #[serde(skip)]
    tally: Vec<(&'static str, usize)>,
    #[serde(skip)]
    detail: Detail,
    /// Whether the new side is the cloud.
    #[serde(skip)]
    is_drift: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntryChange {
    pub kind: ResourceKind,
    pub urn: Urn,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_urn: Option<Urn>,
    pub id: Option<String>,
    pub protected: bool,
    pub pending_delete: bool,
    /// The stack of the same write that a forgotten resource goes to, or that an added one comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_stack: Option<String>,
    pub properties: Vec<ValueChange>,
}

#[derive(Serialize, JsonSchema)]
pub struct ValueChange {
    /// RFC 6901, relative to the resource. For an edge in a list, the list.
    pub pointer: String,
    pub kind: PropertyKind,
    /// A secret is `"[secret]"`, unless secrets are shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
}

#[derive(Serialize, JsonSchema)]
pub struct OperationChange {
    /// `added`, `removed` or `changed`.
    pub kind: PropertyKind,
    /// Such as `creating`.
    pub operation: String,
    pub urn: Option<Urn>,
}

/// What a resource is known by in whichever stack it is.
type Identity<'a> = (&'a str, &'a str);

fn identity(resource: &Resource) -> Identity<'_> {
    (resource.resource_type(), if resource.is_root() { "" } else { resource.id().unwrap_or_else(|| resource.name()) })
}

/// Compares each pair of states. A resource that leaves one and enters another is shown as moved, on both.
pub fn compare(states: &[Sides<'_>], secrets: Secrets, detail: Detail) -> Vec<StateChange> {
    let diffs: Vec<Diff<'_>> = states.iter().map(|sides| Diff::between(sides.before, sides.after)).collect();
    let mut places: HashMap<(bool, Identity<'_>), usize> = HashMap::new();
    for (index, diff) in diffs.iter().enumerate().filter(|_| states.len() > 1) {
        let one_sided = diff.resources().iter().filter(|change| change.before.is_none() || change.after.is_none());
        places.extend(one_sided.map(|change| ((change.after.is_some(), identity(change.resource)), index)));
    }
    let view = |(index, (sides, diff)): (usize, (&Sides<'_>, &Diff<'_>))| {
        let mut state = StateChange::outline(sides, diff, secrets, detail);
        let mut entries: Vec<_> = (diff.resources().iter())
            .map(|change| {
                let is_one_sided = change.before.is_none() || change.after.is_none();
                let other = places.get(&(change.after.is_none(), identity(change.resource)));
                (change, other.filter(|other| is_one_sided && **other != index).map(|other| &states[*other].title))
            })
            .collect();
        // What is really lost must not drown in what only moves.
        entries.sort_by_key(|(_, other)| other.is_some());
        let folds_edges = detail != Detail::Full && entries.iter().any(|(_, other)| other.is_some());
        for (change, other) in entries {
            state.count(text::word_for(change.kind, other.is_some()));
            if detail != Detail::Brief || state.entries.len() < BRIEF_RESOURCES {
                let properties: Vec<_> =
                    diff.properties(change).iter().map(|it| ValueChange::of(it, secrets)).collect();
                let is_cut = |it: &ValueChange| it.loss == Some(Loss::Edge) && it.after.is_none();
                if folds_edges && change.kind == ResourceKind::Changed && properties.iter().all(is_cut) {
                    continue;
                }
                let resource = change.resource;
                state.entries.push(EntryChange {
                    kind: change.kind,
                    urn: resource.urn().clone(),
                    old_urn: change.before.map(|old| old.urn().clone()).filter(|old| old != resource.urn()),
                    id: resource.id().map(str::to_owned),
                    protected: resource.has(Field::Protect),
                    pending_delete: !resource.is_live(),
                    other_stack: other.cloned(),
                    properties,
                });
            }
        }
        state
    };
    states.iter().zip(&diffs).enumerate().map(view).collect()
}

impl StateChange {
    fn outline(sides: &Sides<'_>, diff: &Diff<'_>, secrets: Secrets, detail: Detail) -> Self {
        Self {
            target: sides.title.clone(),
            resources: [sides.before, sides.after].map(|side| side.map_or(0, Document::len)),
            entries: Vec::new(),
            followers: diff.followers(),
            reordered: diff.reordered(),
            rehomed: diff.rehomed().map(|(old, new)| [old.to_owned(), new.to_owned()]),
            pending_operations: diff.pending().iter().filter_map(OperationChange::of).collect(),
            settings: diff.settings().iter().map(|change| ValueChange::of_setting(change, secrets)).collect(),
            note: None,
            tally: Vec::new(),
            detail,
            is_drift: false,
        }
    }

    fn count(&mut self, word: &'static str) {
        match self.tally.iter_mut().find(|(known, _)| *known == word) {
            Some((_, count)) => *count += 1,
            None => self.tally.push((word, 1)),
        }
    }

    /// Leaves only what concerns the resources that have one of these URNs, before or after.
    pub fn narrow(&mut self, urns: &HashSet<Urn>) {
        self.entries
            .retain(|entry| urns.contains(&entry.urn) || entry.old_urn.as_ref().is_some_and(|old| urns.contains(old)));
        self.pending_operations.retain(|operation| operation.urn.as_ref().is_some_and(|urn| urns.contains(urn)));
        (self.followers, self.reordered, self.rehomed, self.settings) = (0, 0, None, Vec::new());
        self.recount();
    }

    /// For a difference between a state and the cloud. A provider repeats most inputs as outputs, and of a change that
    /// shows in both only the output's is kept.
    pub fn into_drift(mut self) -> Self {
        for entry in &mut self.entries {
            let values = |change: &ValueChange| (change.before.clone(), change.after.clone());
            let outputs = entry.properties.iter();
            let outputs: HashMap<String, _> =
                outputs.filter_map(|it| Some((it.pointer.strip_prefix("/outputs/")?.to_owned(), values(it)))).collect();
            entry.properties.retain(|change| {
                change.pointer.strip_prefix("/inputs/").and_then(|path| outputs.get(path)) != Some(&values(change))
            });
        }
        self.is_drift = true;
        self.recount();
        self
    }

    fn recount(&mut self) {
        self.tally.clear();
        for index in 0..self.entries.len() {
            self.count(match self.entries[index].kind {
                ResourceKind::Forgotten if self.is_drift => "gone",
                kind => text::word_for(kind, self.entries[index].other_stack.is_some()),
            });
        }
    }

    /// Whether the two states mean the same.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
            && self.followers + self.reordered == 0
            && self.pending_operations.is_empty()
            && self.settings.is_empty()
    }
}

impl ValueChange {
    fn of(change: &PropertyChange<'_>, secrets: Secrets) -> Self {
        let is_secret = matches!(change.kind, PropertyKind::Concealed | PropertyKind::Revealed);
        let shown = |value: Node<'_>| match secrets {
            Secrets::Masked if is_secret => values::MASK.into(),
            _ => values::shown(value, secrets),
        };
        let (before, after) = (change.before.map(shown), change.after.map(shown));
        Self { pointer: change.pointer.to_string(), kind: change.kind, before, after, loss: change.loss }
    }

    /// A salt or a wrapped key is of no use to a reader, and lets a passphrase be guessed from a log.
    fn of_setting(change: &PropertyChange<'_>, secrets: Secrets) -> Self {
        let mut shown = Self::of(change, secrets);
        if shown.pointer.starts_with("/secrets_providers") && !shown.pointer.ends_with("/type") {
            let hidden = |value: Value| value.get("type").cloned().unwrap_or_else(|| "[key]".into());
            (shown.before, shown.after) = (shown.before.map(hidden), shown.after.map(hidden));
        }
        shown
    }
}

impl OperationChange {
    fn of(change: &PendingChange<'_>) -> Option<Self> {
        let (kind, operation) = match (change.before, change.after) {
            (Some(_), Some(new)) => (PropertyKind::Changed, new),
            (None, new) => (PropertyKind::Added, new?),
            (Some(old), None) => (PropertyKind::Removed, old),
        };
        let urn = operation.resource.as_ref().map(|resource| resource.urn().clone());
        Some(Self { kind, operation: operation.kind.to_string(), urn })
    }
}
