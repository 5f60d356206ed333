//! Records that pending operations did happen.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::{PendingError, Settled, operation, remove_operations, restore_order};
use crate::checkpoint::{Document, EntryId, Field, OperationKind, Resource};

/// Does to the state what Pulumi would have done when the operations ended. A create needs [`adopt`](super::adopt).
pub fn complete(document: &mut Document, indexes: &[usize]) -> Result<Vec<Settled>, PendingError> {
    let mut operations = indexes.iter().map(|index| operation(document, *index)).collect::<Result<Vec<_>, _>>()?;
    let is_create = |kind: &OperationKind| matches!(kind, OperationKind::Creating | OperationKind::Importing);
    if let Some((_, record)) = operations.iter().find(|(kind, _)| is_create(kind)) {
        return Err(PendingError::NeedsId(record.urn().clone()));
    }
    // Dependents go first, so that they do not hold on to what was deleted with them.
    operations
        .sort_by_cached_key(|(_, record)| Reverse(deleted_entry(document, record).map(|id| document.position(id))));

    let mut removed = HashSet::default();
    let mut settle = |(kind, record): &(OperationKind, Resource)| match kind {
        OperationKind::Updating => update(document, record),
        OperationKind::Deleting => delete(document, record, &mut removed),
        kind => Settled::new(record, format!("Cleared the pending operation: {kind} {}", record.name())),
    };
    let settled = operations.iter().map(&mut settle).collect();
    let removed = Vec::from_iter(removed);
    document.remove(&removed);
    let dependents: Vec<EntryId> = removed.iter().flat_map(|id| document.referrers(document[*id].urn())).collect();
    restore_order(document, &dependents);
    remove_operations(document, indexes);
    Ok(settled)
}

fn update(document: &mut Document, record: &Resource) -> Settled {
    let name = record.name();
    let Some(entry) = document.live_copy(record.urn()) else {
        return Settled::new(record, format!("Cleared the update of {name}, which is no longer in the state"));
    };
    document.replace(entry, document[entry].with_field(Field::Inputs, record.field(Field::Inputs)));
    let warning = format!("the outputs of {name} are stale until it is refreshed");
    Settled { warnings: vec![warning], ..Settled::new(record, format!("Gave {name} the inputs of its update")) }
}

/// The copy that a delete was about: the one with its id, and of two such, the old one.
fn deleted_entry(document: &Document, record: &Resource) -> Option<EntryId> {
    let copies = document.copies(record.urn()).into_iter().filter(|copy| document[*copy].id() == record.id());
    copies.min_by_key(|copy| document[*copy].is_live() != record.is_live())
}

fn delete(document: &mut Document, record: &Resource, removed: &mut HashSet<EntryId>) -> Settled {
    let name = record.name();
    let Some(entry) = deleted_entry(document, record) else {
        return Settled::new(record, format!("Cleared the delete of {name}, which is no longer in the state"));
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
    let summary = match dependents.find(|id| needs_it(&document[*id])).map(|id| document[id].name().to_owned()) {
        None => {
            removed.insert(entry);
            format!("Removed {name}{}", record.id().map(|id| format!(" ({id})")).unwrap_or_default())
        }
        Some(dependent) if others.is_empty() => {
            let gone = document[entry].with_flag(Field::Delete, false).with_flag(Field::PendingReplacement, true);
            document.replace(entry, gone);
            format!("Marked {name} as deleted and not yet replaced, since {dependent} still depends on it")
        }
        // Only a provider is needed by its id, and it has no cloud object.
        Some(dependent) => format!("Kept this copy of {name}, since it is still the provider of {dependent}"),
    };
    Settled::new(record, summary)
}
