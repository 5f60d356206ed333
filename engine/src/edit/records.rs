//! Puts edited records into a document, and makes the rest of it follow.

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use zeroize::Zeroizing;

use crate::json::{Node, field_matches};
use crate::ops::{Collision, change_urns};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Field, FormatError, Reference, Resource, Rewrite, Site, graph};
use crate::verify::{Code, Scope, new_errors};

/// `old` with the meaning of `new`, a changed [`Resource::to_value`]. No duplicate of a changed field is left to hide it.
pub(super) fn with_value(old: &Resource, new: &Value) -> Resource {
    let before = old.to_value();
    let (Some(before), Some(after)) = (before.as_object(), new.as_object()) else { return Resource::from_value(new) };
    let names = after.keys().chain(before.keys().filter(|name| !after.contains_key(*name)));
    names.filter(|name| before.get(*name) != after.get(*name)).fold(old.clone(), |record, name| {
        let text = after.get(name).map(|value| Zeroizing::new(value.to_string()));
        let value = text.as_ref().map(|text| Node::whole(text));
        record.spliced(|root, splice| {
            let mut written = root.members().filter(|member| field_matches(&member.name(), name));
            match (written.next(), written.next(), value) {
                (Some(only), None, Some(value)) => splice.reconcile(only.value, value),
                _ => splice.set_field(root, name, value, Field::NAMES),
            }
        })
    })
}

/// `old` with the keys and the meaning of `new`.
pub(super) fn reconciled(old: &Resource, new: &Resource) -> Resource {
    old.spliced(|root, splice| splice.reconcile_children(root, new.node()))
}

/// Replaces entries, all or none. Unless something has to follow, the cost does not depend on the size of the state.
pub(super) fn store(document: &mut Document, records: &[(EntryId, Resource)]) -> Result<(), Collision> {
    if !records.iter().any(|(id, new)| concerns_others(document, *id, new)) {
        for (id, new) in records {
            document.replace(*id, new.clone());
        }
        return Ok(());
    }
    let (mut result, mut changed) = (document.clone(), Vec::new());
    for (id, new) in records {
        result.replace(*id, new.clone());
        changed.push(*id);
    }
    follow(&mut result, document, &changed)?;
    mend_order(&mut result, document);
    *document = result;
    Ok(())
}

/// Whether references may have to follow the new record of an entry, or the order may have to change.
fn concerns_others(document: &Document, id: EntryId, new: &Resource) -> bool {
    let old = &document[id];
    let points_back = |edge: &Reference| {
        let serves = |copy: &EntryId| new.is_served_by(edge, &document[*copy]);
        document
            .copies(&edge.urn)
            .into_iter()
            .find(serves)
            .is_some_and(|it| document.position(it) < document.position(id))
    };
    old.urn() != new.urn()
        || (old.is_provider() && old.id() != new.id())
        || (!mentions(old).eq(mentions(new)) && !new.edges().all(points_back))
}

/// Makes references follow the URNs and provider ids that the `changed` entries had in `before`.
pub(super) fn follow(document: &mut Document, before: &Document, changed: &[EntryId]) -> Result<(), Collision> {
    let moved = changed.iter().filter(|id| before[**id].urn() != document[**id].urn());
    // With no URN on one side there is nothing to follow, and `verify` says what is wrong.
    let moved = moved.filter(|id| !before[**id].urn().is_empty() && document[**id].urn().parts().is_some());
    let moves: Vec<(EntryId, Urn)> = moved.map(|id| (*id, document[*id].urn().clone())).collect();
    follow_provider_ids(document, before, changed);
    if moves.is_empty() {
        return Ok(());
    }

    // `relocate` starts from the old URNs, also where a search and replace has changed them already.
    let typed = document.clone();
    let sources: HashMap<&Urn, &Urn> = moves.iter().map(|(id, urn)| (urn, before[*id].urn())).collect();
    let was_pending: HashSet<&Urn> = before.pending_records().map(Resource::urn).collect();
    moves.iter().for_each(|(id, _)| document.replace(*id, typed[*id].with_urn(before[*id].urn())));
    document.edit_pending(|_, record| match sources.get(record.urn()) {
        Some(old) if !was_pending.contains(record.urn()) => record.with_urn(old),
        _ => record.clone(),
    });
    let followed = change_urns(document, &moves)?;

    // A URN that one entry gave up and another took means the newer, where the user has retyped references.
    let is_ambiguous =
        |reference: &Reference| sources.contains_key(&reference.urn) && followed.contains_key(&reference.urn);
    for (id, record) in typed.entries().filter(|(_, record)| record.references().iter().any(is_ambiguous)) {
        if before.position(id).is_none() || !mentions(record).eq(mentions(&before[id])) {
            let kept = record.with_references(|reference| match reference.site {
                Site::Alias => Rewrite::Keep,
                _ => followed.get(&reference.urn).filter(|_| !is_ambiguous(reference)).cloned().into(),
            });
            document.replace(id, kept.with_urn(document[id].urn()));
        }
    }
    Ok(())
}

fn mentions(record: &Resource) -> impl Iterator<Item = (Site, &Urn)> {
    record.references().iter().map(|reference| (reference.site, &reference.urn))
}

fn follow_provider_ids(document: &mut Document, before: &Document, changed: &[EntryId]) {
    for id in changed.iter().filter(|id| before[**id].is_provider()) {
        let (old, new) = (&before[*id], document[*id].with_urn(before[*id].urn()));
        let has_heir = document.provider(&old.provider_ref()).is_some();
        if new.is_provider() && new.id() != old.id() && !has_heir {
            document.edit_records(|record| match record.provider() {
                Some(provider) if old.answers_to(provider) => record.with_provider(&new.provider_ref()),
                _ => record.clone(),
            });
        }
    }
}

/// Sorts if a new edge points forwards. It is for edits in which the user cannot see or change the order.
pub(super) fn mend_order(document: &mut Document, before: &Document) {
    let has_new_edges = document.entries().any(|(id, record)| {
        before.position(id).is_none()
            || (!record.is_identical(&before[id]) && !mentions(record).eq(mentions(&before[id])))
    });
    if has_new_edges
        && new_errors(Some(before), document, &Scope::default()).iter().any(|error| error.code == Code::OutOfOrder)
    {
        graph::sort(document);
    }
}

/// Refuses a new field that Pulumi would discard on reading the document's version.
pub(super) fn check_version(document: &Document, old: Option<&Resource>, new: &Resource) -> Result<(), FormatError> {
    let is_new = |field: Field| new.has(field) && old.is_none_or(|old| !old.has(field));
    let is_lost = Field::ALL.iter().any(|field| field.since_version() > document.version() && is_new(*field));
    if is_lost { Err(document.too_old()) } else { Ok(()) }
}
