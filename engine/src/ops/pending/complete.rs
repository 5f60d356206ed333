//! Records that pending operations did happen.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::object::with_inputs_of;
use super::{PendingError, Settled, restore_order};
use crate::state::{Document, EntryId, Field, OperationKind, Resource};

/// Does to the state what Pulumi would have done when the operations ended. Each result keeps its operation's number.
pub(super) fn complete(
    document: &mut Document,
    mut operations: Vec<(usize, (OperationKind, Resource))>,
) -> Result<Vec<(usize, Settled)>, PendingError> {
    let is_create = |kind: &OperationKind| matches!(kind, OperationKind::Creating | OperationKind::Importing);
    if let Some((_, (_, record))) = operations.iter().find(|(_, (kind, _))| is_create(kind)) {
        return Err(PendingError::NeedsId(record.urn().clone()));
    }
    // Dependents go first, so that they do not hold on to what was deleted with them.
    operations.sort_by_cached_key(|(_, (_, record))| {
        Reverse(deleted_entry(document, record).map(|id| document.position(id)))
    });

    let (mut removed, mut settled) = (HashSet::default(), Vec::new());
    for (number, (kind, record)) in &operations {
        let result = match kind {
            OperationKind::Updating => update(document, record),
            OperationKind::Deleting => delete(document, record, &mut removed),
            kind => Settled::new(
                record.urn(),
                ["clear", "Cleared"],
                format!("the pending operation: {kind} {}", record.name()),
            ),
        };
        settled.push((*number, result));
    }
    if !removed.is_empty() {
        let removed = Vec::from_iter(removed);
        document.remove(&removed);
        let dependents: Vec<EntryId> = removed.iter().flat_map(|id| document.referrers(document[*id].urn())).collect();
        restore_order(document, &dependents);
    }
    Ok(settled)
}

fn update(document: &mut Document, record: &Resource) -> Settled {
    let name = record.name();
    let Some(entry) = document.live_copy(record.urn()) else {
        return Settled::new(
            record.urn(),
            ["clear", "Cleared"],
            format!("the update of {name}, which is no longer in the state"),
        );
    };
    document.replace(entry, with_inputs_of(&document[entry], record));
    Settled {
        warnings: vec![format!("the outputs that the cloud computes for {name} are stale until it is refreshed")],
        is_unconfirmed: true,
        ..Settled::new(record.urn(), ["give", "Gave"], format!("{name} the inputs of its update"))
    }
}

/// The copy that a delete was about: the one with its id, and of two such, the old one.
pub(crate) fn deleted_entry(document: &Document, record: &Resource) -> Option<EntryId> {
    let copies = document.copies(record.urn()).into_iter().filter(|copy| document[*copy].id() == record.id());
    copies.min_by_key(|copy| document[*copy].is_live() != record.is_live())
}

fn delete(document: &mut Document, record: &Resource, removed: &mut HashSet<EntryId>) -> Settled {
    let name = record.name();
    let Some(entry) = deleted_entry(document, record) else {
        return Settled::new(
            record.urn(),
            ["clear", "Cleared"],
            format!("the delete of {name}, which is no longer in the state"),
        );
    };
    let mut others = document.copies(record.urn());
    others.retain(|copy| *copy != entry && !removed.contains(copy));
    let needs_it = |dependent: &Resource| {
        dependent.edges().any(|edge| {
            let serves = |copy: &EntryId| dependent.is_served_by(edge, &document[*copy]);
            serves(&entry) && !others.iter().any(serves)
        })
    };
    let mut dependents = document.referrers(record.urn()).into_iter().filter(|id| !removed.contains(id));
    let (verb, what) = match dependents.find(|id| needs_it(&document[*id])).map(|id| document[id].name().to_owned()) {
        None => {
            removed.insert(entry);
            (["remove", "Removed"], format!("{name}{}", record.id().map(|id| format!(" ({id})")).unwrap_or_default()))
        }
        Some(dependent) if others.is_empty() => {
            let gone = document[entry].with_flag(Field::Delete, false).with_flag(Field::PendingReplacement, true);
            document.replace(entry, gone);
            (
                ["mark", "Marked"],
                format!("{name} as deleted and not yet replaced, since {dependent} still depends on it"),
            )
        }
        // Only a provider is needed by its id, and it has no cloud object.
        Some(dependent) => {
            (["keep", "Kept"], format!("this copy of {name}, since it is still the provider of {dependent}"))
        }
    };
    Settled::new(record.urn(), verb, what)
}
