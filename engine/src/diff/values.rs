//! The differences inside one record.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashSet;
use jsonptr::{PointerBuf, Token};
use schemars::JsonSchema;
use serde::Serialize;

use super::renames::Renames;
use crate::json::{Kind, Member, Node};
use crate::state::{Field, Resource, Secret, Signed};

/// What happened to a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum PropertyKind {
    Added,
    Removed,
    Changed,
    /// A secret's ciphertext differs. Its value may well be the same: only the key can tell.
    Reencrypted,
    /// A plain value became a secret. It may be the same value, so the plain side needs masking too.
    Concealed,
    /// The reverse, with the same need.
    Revealed,
}

/// A change that takes a safeguard away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Loss {
    /// `protect`, `retainOnDelete` or `external` no longer keeps Pulumi from deleting the real object.
    Protection,
    /// A parent, provider or dependency no longer orders the resource.
    Edge,
    /// The entry no longer names the same real object.
    Id,
    /// The entry now awaits deletion.
    Life,
    Secrecy,
}

/// One value that differs. It is never inside a secret, but either side may be or hold one, perhaps as plaintext.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyChange<'a> {
    pub pointer: PointerBuf,
    pub kind: PropertyKind,
    pub before: Option<Node<'a>>,
    pub after: Option<Node<'a>>,
    pub loss: Option<Loss>,
}

pub(super) struct Comparison<'a, 'r> {
    renames: &'r Renames<'r>,
    pointer: PointerBuf,
    /// The record's field that `pointer` is in.
    field: Option<Field>,
    pub changes: Vec<PropertyChange<'a>>,
    /// Whether a reference followed a rename, which is not among the changes.
    pub has_followed: bool,
    /// How deep a secret's value may be to be compared by meaning.
    deepest_secret: usize,
}

type Sides<'a> = [Option<Node<'a>>; 2];

pub(super) fn compare_records<'a, 'r>(
    old: &'a Resource,
    new: &'a Resource,
    renames: &'r Renames<'r>,
) -> Comparison<'a, 'r> {
    let mut comparison = Comparison::new(renames);
    if [old, new].iter().any(|side| side.node().kind() != Kind::Object) {
        comparison.values([old, new].map(|side| Some(side.node())));
        return comparison;
    }
    let mut known: BTreeMap<Field, Sides<'a>> = BTreeMap::new();
    let mut unknown = [Vec::new(), Vec::new()];
    for (side, resource) in [old, new].into_iter().enumerate() {
        for member in resource.node().members() {
            match Field::named(&member.name()) {
                Some(field) if resource.is_irregular() => known.entry(field).or_default()[side] = resource.field(field),
                Some(field) => known.entry(field).or_default()[side] = Some(member.value),
                None => unknown[side].push(member),
            }
        }
    }
    known.remove(&Field::Urn);
    let is_irregular = old.is_irregular() || new.is_irregular();
    for (field, sides) in known {
        // Of a repeated map, `sides` has only the last.
        if !is_irregular && sides[0].map(|it| it.raw()) == sides[1].map(|it| it.raw()) {
            continue;
        }
        comparison.field = Some(field);
        // To Pulumi an empty field is an absent one.
        let sides = sides.map(|side| side.filter(|value| !value.is_empty()));
        let is_map = sides.iter().flatten().all(|value| value.kind() == Kind::Object && !is_secret(*value));
        comparison.within(field.name(), |comparison| match field {
            _ if !field.merges() || !is_map => comparison.values(sides),
            _ if is_irregular => comparison.members([old, new].map(|it| it.properties(field))),
            _ => comparison.members(sides.map(members_of)),
        });
    }
    comparison.field = None;
    comparison.members(unknown);
    comparison
}

fn members_of(side: Option<Node<'_>>) -> Vec<Member<'_>> {
    side.iter().flat_map(Node::members).collect()
}

/// A malformed secret may still hold a value.
pub(crate) fn is_secret(value: Node<'_>) -> bool {
    matches!(Signed::read(value), Some(Signed::Secret(_) | Signed::Malformed(_)))
}

/// Pulumi reads every number as a float, but two whole numbers that differ were not written by the same hand.
fn is_same_number(old: &str, new: &str) -> bool {
    match (old.parse::<i128>(), new.parse::<i128>()) {
        (Ok(old), Ok(new)) => old == new,
        _ => old.parse::<f64>().is_ok_and(|old| old.is_finite() && Ok(old) == new.parse()),
    }
}

impl<'a, 'r> Comparison<'a, 'r> {
    pub fn new(renames: &'r Renames<'r>) -> Self {
        Self {
            renames,
            pointer: PointerBuf::new(),
            field: None,
            changes: Vec::new(),
            has_followed: false,
            deepest_secret: Secret::DEEPEST,
        }
    }

    pub fn within<'t>(&mut self, token: impl Into<Token<'t>>, compare: impl FnOnce(&mut Self)) {
        self.pointer.push_back(token);
        compare(self);
        self.pointer.pop_back();
    }

    pub fn values(&mut self, sides: Sides<'a>) {
        let lists_edges =
            matches!(self.field, Some(Field::Dependencies | Field::PropertyDependencies | Field::ReplaceWith));
        let is_urn_list = |value: &Node<'_>| {
            value.is_null() || (value.kind() == Kind::Array && value.elements().all(|it| it.kind() == Kind::String))
        };
        match sides {
            [None, None] => {}
            [Some(old), Some(new)] if old.raw() == new.raw() => {}
            _ if lists_edges && sides.iter().flatten().all(is_urn_list) => self.edges(sides),
            [None, Some(_)] => self.found(PropertyKind::Added, sides),
            [Some(_), None] => self.found(PropertyKind::Removed, sides),
            [Some(old), Some(new)] => self.differing(old, new),
        }
    }

    fn differing(&mut self, old: Node<'a>, new: Node<'a>) {
        let sides = [Some(old), Some(new)];
        match (is_secret(old), is_secret(new), old.kind(), new.kind()) {
            (true, true, ..) => self.secrets(old, new),
            (false, true, ..) => self.found(PropertyKind::Concealed, sides),
            (true, false, ..) => self.found(PropertyKind::Revealed, sides),
            (.., Kind::Object, Kind::Object) => self.members(sides.map(members_of)),
            (.., Kind::Array, Kind::Array) => self.elements(old, new),
            (.., Kind::Number, Kind::Number) if is_same_number(old.raw(), new.raw()) => {}
            (.., Kind::String, Kind::String) if old.as_str() == new.as_str() => {}
            (.., Kind::String, Kind::String)
                if old.as_str().and_then(|old| self.renames.followed(&old)).as_deref() == new.as_str().as_deref() =>
            {
                self.has_followed = true;
            }
            _ => self.found(PropertyKind::Changed, sides),
        }
    }

    fn secrets(&mut self, old: Node<'a>, new: Node<'a>) {
        let kind = match [old, new].map(Signed::read) {
            [Some(Signed::Secret(old)), Some(Signed::Secret(new))] if old == new => return,
            [Some(Signed::Secret(Secret::Plaintext(old))), Some(Signed::Secret(Secret::Plaintext(new)))] => {
                let mut inside =
                    Comparison { deepest_secret: self.deepest_secret / 2, ..Comparison::new(self.renames) };
                if let [Ok(old), Ok(new)] = [&old, &new].map(|text| Node::parse_within(text, self.deepest_secret)) {
                    inside.values([Some(old), Some(new)]);
                    if inside.changes.is_empty() {
                        self.has_followed |= inside.has_followed;
                        return;
                    }
                }
                PropertyKind::Changed
            }
            [Some(Signed::Secret(_)), Some(Signed::Secret(_))] => PropertyKind::Reencrypted,
            _ if old.to_value() == new.to_value() => return,
            _ => PropertyKind::Changed,
        };
        self.found(kind, [Some(old), Some(new)]);
    }

    fn members(&mut self, sides: [Vec<Member<'a>>; 2]) {
        let mut by_name: BTreeMap<Cow<'a, str>, Sides<'a>> = BTreeMap::new();
        for (side, members) in sides.iter().enumerate() {
            members.iter().for_each(|member| by_name.entry(member.name()).or_default()[side] = Some(member.value));
        }
        for (name, sides) in by_name {
            self.within(&*name, |comparison| comparison.values(sides));
        }
    }

    /// Ends that are alike are set aside, so that one element put in or taken out is one change.
    fn elements(&mut self, old: Node<'a>, new: Node<'a>) {
        let [mut old, mut new] = [old, new].map(|list| list.elements().collect::<Vec<_>>());
        while old.len() != new.len()
            && old.last().zip(new.last()).is_some_and(|(old, new)| old.to_value() == new.to_value())
        {
            old.pop();
            new.pop();
        }
        for index in 0..old.len().max(new.len()) {
            self.within(index, |comparison| comparison.values([old.get(index).copied(), new.get(index).copied()]));
        }
    }

    /// A list of edges is a set.
    fn edges(&mut self, sides: Sides<'a>) {
        let text = |urn: &Node<'a>| urn.as_str().unwrap_or_default();
        let [old, new] = sides.map(|side| side.iter().flat_map(Node::elements).collect::<Vec<_>>());
        let present: HashSet<Cow<'a, str>> = new.iter().map(text).collect();
        let mut kept = HashSet::default();
        for urn in &old {
            let followed = self.renames.followed(&text(urn)).map(Cow::Owned).filter(|new| present.contains(new));
            self.has_followed |= followed.is_some();
            match followed.or_else(|| present.get(&text(urn)).cloned()) {
                Some(target) => drop(kept.insert(target)),
                None => self.found(PropertyKind::Removed, [Some(*urn), None]),
            }
        }
        for urn in new.into_iter().filter(|urn| !kept.contains(&text(urn))) {
            self.found(PropertyKind::Added, [None, Some(urn)]);
        }
    }

    fn found(&mut self, kind: PropertyKind, [before, after]: Sides<'a>) {
        use Field::*;
        let loss = match (self.field, kind) {
            (_, PropertyKind::Revealed) => Some(Loss::Secrecy),
            (Some(Protect | RetainOnDelete | External), PropertyKind::Removed) => Some(Loss::Protection),
            (Some(Id), PropertyKind::Removed | PropertyKind::Changed) => Some(Loss::Id),
            (Some(Delete), PropertyKind::Added) => Some(Loss::Life),
            (
                Some(Parent | Provider | Dependencies | PropertyDependencies | DeletedWith | ReplaceWith),
                PropertyKind::Removed,
            ) => Some(Loss::Edge),
            _ => None,
        };
        self.changes.push(PropertyChange { pointer: self.pointer.clone(), kind, before, after, loss });
    }
}
