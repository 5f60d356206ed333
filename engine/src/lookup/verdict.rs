//! When the cloud's answer settles a pending operation without anybody's say.

use super::Sighting;
use super::candidates::has_generated_name;
use super::properties::differing_inputs;
use crate::ops::pending::{Settlement, Surplus};
use crate::state::{Document, Field, OperationKind, Resource};

#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    /// With the reason, which completes "because".
    Settled(Settlement, String),
    Open(Doubt),
}

/// Why an operation is left to the user.
#[derive(Clone, Debug, Default)]
pub(crate) struct Doubt {
    /// Whole sentences. It is empty if the cloud had nothing to say.
    pub explanation: String,
    /// Objects that may be the one that a create made.
    pub offers: Vec<Resource>,
}

fn open(explanation: impl Into<String>) -> Verdict {
    Verdict::Open(Doubt { explanation: explanation.into(), offers: Vec::new() })
}

/// `last_success` is the state after the last update that ended well, if that is known.
pub(crate) fn verdict(
    document: &Document,
    index: usize,
    sighting: Sighting,
    last_success: Option<&Document>,
) -> Verdict {
    let operation = document.pending().get(index);
    let Some((kind, record)) = operation.and_then(|it| Some((&it.kind, it.resource.as_ref()?))) else {
        return open("");
    };
    let settled = |settlement: Settlement, reason: &str| Verdict::Settled(settlement, reason.to_owned());
    match (kind, sighting) {
        (OperationKind::Other(_), _) => open(""),
        (OperationKind::Reading, _) => settled(Settlement::Clear(None), "a read changes nothing in the cloud"),
        _ if !record.has_object() => settled(Settlement::Clear(None), "it has no object in the cloud"),
        (_, Sighting::Unread) => open(""),
        (OperationKind::Creating | OperationKind::Importing, Sighting::Found(objects)) => {
            created(document, kind, record, objects, last_success)
        }
        (OperationKind::Updating, Sighting::Found(mut objects)) => {
            settled(Settlement::Clear(objects.pop()), "the state now has what the cloud shows")
        }
        (OperationKind::Updating, Sighting::Echoed(_)) => {
            settled(Settlement::Clear(None), "its provider cannot read it, and the next update does it again")
        }
        (OperationKind::Deleting, Sighting::Found(_)) => settled(Settlement::Clear(None), "the object still exists"),
        (OperationKind::Deleting, Sighting::NotFound) => settled(Settlement::Complete, "the object is gone"),
        (_, Sighting::Echoed(_)) => open("Its provider answers for any id, so it cannot tell what exists."),
        (_, Sighting::NothingFound) => {
            open("The object was not found, but nor was any other of its provider. Check the credentials.")
        }
        (OperationKind::Updating, Sighting::NotFound) => {
            open("The object was not found. It is gone, or the credentials are those of another account.")
        }
        (OperationKind::Creating | OperationKind::Importing, Sighting::NotFound) => {
            open("No object was found under the ids that its inputs suggest, which does not prove that there is none.")
        }
    }
}

fn created(
    document: &Document,
    kind: &OperationKind,
    record: &Resource,
    mut objects: Vec<Resource>,
    last_success: Option<&Document>,
) -> Verdict {
    let is_tracked = |object: &Resource| {
        let mut same = document.resources().filter(|other| other.id() == object.id());
        same.any(|other| other.resource_type() == record.resource_type() && !other.has(Field::PendingReplacement))
    };
    objects.retain(|object| !is_tracked(object));
    let offer = |explanation: String| Verdict::Open(Doubt { explanation, offers: objects.clone() });
    let object = match objects.as_slice() {
        [] => return open("The only objects found are tracked already, which does not prove that there is no other."),
        [only] => only,
        _ => return offer("Several objects were found that it may have made.".to_owned()),
    };
    let id = object.id().unwrap_or_default();
    let differing = differing_inputs(record, object);
    if !differing.is_empty() {
        return offer(format!("{id} exists, but differs in {}.", differing.join(", ")));
    }
    let is_import = *kind == OperationKind::Importing;
    if !is_import && !has_generated_name(record, id) {
        return offer(format!("{id} exists with these inputs, but its name is fixed, so it may be somebody else's."));
    }
    let live = document.live_copy(record.urn()).map(|live| &document[live]);
    let surplus = match live.filter(|live| !live.has(Field::PendingReplacement)) {
        None => None,
        Some(live) if !is_import && was_being_replaced(live, last_success) => Some(Surplus::Existing),
        Some(_) => return offer(format!("{id} exists with these inputs, and either object may be the one to keep.")),
    };
    let proof = if is_import { "the id that was to be imported" } else { "the name that was generated for it" };
    let reason = format!("the cloud has an object with {proof}, and with its inputs");
    Verdict::Settled(Settlement::Adopt { id: id.to_owned(), surplus, object: Some(object.clone()) }, reason)
}

/// A live copy that is younger than the pending create comes from running the create again, and holds the data.
fn was_being_replaced(live: &Resource, last_success: Option<&Document>) -> bool {
    let Some(earlier) = last_success else { return false };
    let was_live = earlier.live_copy(live.urn()).is_some_and(|entry| earlier[entry].id() == live.id());
    was_live && !live.has(Field::Protect) && earlier.pending_records().all(|record| record.urn() != live.urn())
}
