//! Keys that Pulumi would drop without a word: unknown ones, and those that a duplicate hides.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::base::text::nearest_word;
use crate::json::{Kind, Node, Span, field_matches};
use crate::state::{DEPLOYMENT_FIELDS, Field, MANIFEST_FIELDS};

const TIMEOUT_FIELDS: &[&str] = &["create", "update", "delete", "read"];
const HOOKS: &[&str] =
    &["BeforeCreate", "AfterCreate", "BeforeUpdate", "AfterUpdate", "BeforeDelete", "AfterDelete", "OnError"];

/// An object whose keys are fixed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Struct {
    Deployment,
    Manifest,
    SecretsProvider,
    Operation,
    Record,
    Timeouts,
    Hooks,
}

impl Struct {
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Deployment => DEPLOYMENT_FIELDS,
            Self::Manifest => MANIFEST_FIELDS,
            Self::SecretsProvider => &["type", "state"],
            Self::Operation => &["resource", "type"],
            Self::Record => Field::NAMES,
            Self::Timeouts => TIMEOUT_FIELDS,
            Self::Hooks => HOOKS,
        }
    }

    /// What a field holds, alone or in a list.
    fn inside(self, field: &str) -> Option<Self> {
        match (self, field) {
            (Self::Deployment, "manifest") => Some(Self::Manifest),
            (Self::Deployment, "secrets_providers") => Some(Self::SecretsProvider),
            (Self::Deployment, "pending_operations") => Some(Self::Operation),
            (Self::Operation, "resource") => Some(Self::Record),
            (Self::Record, "customTimeouts") => Some(Self::Timeouts),
            (Self::Record, "resourceHooks") => Some(Self::Hooks),
            _ => None,
        }
    }

    fn unknown(self, key: &str) -> String {
        let fields = self.fields().iter().copied();
        let likeness = |field: &&str| (strsim::jaro_winkler(&key.to_lowercase(), &field.to_lowercase()) * 1e6) as u32;
        let nearest = nearest_word(key, fields.clone()).or_else(|| fields.max_by_key(likeness)).unwrap_or_default();
        format!("Pulumi has no field `{key}` here, and would drop it; the nearest is `{nearest}`")
    }
}

/// The faulty keys in `new`, with what is wrong. An unknown key that one of the `olds` had in that place is no fault,
/// and neither is a duplicate in a part that was left alone.
pub(super) fn faults(new: Node<'_>, olds: &[Node<'_>], kind: Struct) -> Vec<(Span, String)> {
    let mut found = Vec::new();
    collect(new, olds, Some(kind), true, &mut found);
    found
}

/// As [`faults`], for a record whose duplicates were resolved for the user.
pub(super) fn first_unknown(new: Node<'_>, old: Node<'_>) -> Option<String> {
    let mut found = Vec::new();
    collect(new, &[old], Some(Struct::Record), false, &mut found);
    found.into_iter().next().map(|(_, message)| message)
}

fn collect(
    new: Node<'_>,
    olds: &[Node<'_>],
    kind: Option<Struct>,
    with_duplicates: bool,
    found: &mut Vec<(Span, String)>,
) {
    if olds.iter().any(|old| old.raw() == new.raw()) || (kind.is_none() && !with_duplicates) {
        return;
    }
    if new.kind() == Kind::Array {
        let olds: Vec<_> = olds.iter().flat_map(Node::elements).collect();
        let unchanged: HashSet<&str> = olds.iter().map(Node::raw).collect();
        for element in new.elements().filter(|element| !unchanged.contains(element.raw())) {
            collect(element, if kind.is_some() { &olds } else { &[] }, kind, with_duplicates, found);
        }
        return;
    }
    let field = |key: &str| kind?.fields().iter().copied().find(|field| field_matches(key, field));
    let name = |key: Cow<'_, str>| field(&key).map_or_else(|| Cow::Owned(key.into_owned()), Cow::Borrowed);
    let mut before: HashMap<Cow<'_, str>, Vec<Node<'_>>> = HashMap::default();
    olds.iter().flat_map(Node::members).for_each(|old| before.entry(name(old.name())).or_default().push(old.value));
    let mut seen = HashSet::default();
    for member in new.members() {
        let (key, place) = (name(member.name()), member.key.span());
        let olds = before.get(&key).map_or(&[][..], Vec::as_slice);
        match kind {
            Some(Struct::Deployment) if key == "$schema" => {}
            Some(kind) if field(&key).is_none() && olds.is_empty() => found.push((place, kind.unknown(&key))),
            _ if with_duplicates && !seen.insert(key.clone()) => {
                found.push((place, format!("`{key}` is given more than once, so one would hide the other")));
            }
            _ => collect(member.value, olds, kind.and_then(|kind| kind.inside(&key)), with_duplicates, found),
        }
    }
}
