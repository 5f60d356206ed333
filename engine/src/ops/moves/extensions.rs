//! The deployment's `extensions`, which go where their resources go.

use std::collections::BTreeSet;

use crate::json::{Kind, NewChild, Node};
use crate::state::{Document, Field, Resource};

const EXTENSIONS: &str = "extensions";

pub(super) fn used_by<'a>(records: impl Iterator<Item = &'a Resource>) -> BTreeSet<String> {
    let users = records.filter(|record| record.has(Field::ExtensionRef));
    users.filter_map(|record| Some(record.field(Field::ExtensionRef)?.as_str()?.into_owned())).collect()
}

/// Gives the destination the extensions in `moved`, and takes from the source those that it no longer uses.
pub(super) fn follow(source: &mut Document, destination: &mut Document, moved: &BTreeSet<String>) {
    let Some(known) = source.deployment_field(EXTENSIONS).filter(|_| !moved.is_empty()) else { return };
    let present = destination.deployment_field(EXTENSIONS).filter(|map| map.kind() == Kind::Object);
    let missing = moved.iter().filter(|hash| present.is_none_or(|map| map.get(hash).is_none()));
    let new: Vec<_> = missing
        .filter_map(|hash| Some(NewChild { before: usize::MAX, key: Some(hash), value: known.get(hash)? }))
        .collect();
    if present.is_none() && !new.is_empty() {
        destination.set_deployment_field(EXTENSIONS, Some(Node::whole("{}")));
    }
    destination.edit_frame(|document, splice| {
        document
            .deployment_field(EXTENSIONS)
            .into_iter()
            .for_each(|map| splice.edit_children(map, |_, _, _| false, &new));
    });

    let used = used_by(source.records());
    let is_spent = |key: Node<'_>| key.as_str().is_some_and(|hash| moved.contains(&*hash) && !used.contains(&*hash));
    if known.members().all(|member| is_spent(member.key)) {
        return source.set_deployment_field(EXTENSIONS, None);
    }
    source.edit_frame(|document, splice| {
        let map = document.deployment_field(EXTENSIONS);
        map.into_iter().for_each(|map| splice.edit_children(map, |_, key, _| key.is_some_and(is_spent), &[]));
    });
}
