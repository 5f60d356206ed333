//! Makes a pending create a tracked resource.

use super::{PendingError, Settled, operation, remove_operations, restore_order};
use crate::checkpoint::{Document, EntryId, Field, OperationKind, Resource, Rewrite, Site};

/// When the URN is already live, the copy that the next update deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Surplus {
    /// The one in the state. This finishes an interrupted replacement.
    Existing,
    /// The one that is being adopted. This cleans up after a create that was run again.
    Adopted,
}

/// Tracks the object `id` as the resource that the operation was creating or importing, with its recorded inputs.
///
/// An entry that already has this id is never marked for deletion, whatever `surplus` says.
pub fn adopt(
    document: &mut Document,
    index: usize,
    id: &str,
    surplus: Option<Surplus>,
) -> Result<Settled, PendingError> {
    let (kind, record) = operation(document, index)?;
    let urn = record.urn().clone();
    match kind {
        OperationKind::Creating | OperationKind::Importing if id.is_empty() => return Err(PendingError::EmptyId),
        OperationKind::Creating | OperationKind::Importing if record.has(Field::Custom) => {}
        OperationKind::Creating | OperationKind::Importing => return Err(PendingError::Component(urn)),
        kind => return Err(PendingError::NotACreate { urn, kind }),
    }
    let copies = document.copies(&urn);
    let holder = copies
        .iter()
        .map(|copy| &document[*copy])
        .find(|copy| copy.id() == Some(id) && !copy.has(Field::PendingReplacement));
    let settled = match holder {
        Some(copy) if copy.is_live() => {
            Settled::new(&record, format!("Cleared the operation, since {} is already tracked as {id}", record.name()))
        }
        Some(_) => return Err(PendingError::IdOfOldCopy { urn, id: id.to_owned() }),
        None => track(document, &record, id, surplus)?,
    };
    remove_operations(document, &[index]);
    Ok(settled)
}

fn track(
    document: &mut Document,
    record: &Resource,
    id: &str,
    surplus: Option<Surplus>,
) -> Result<Settled, PendingError> {
    let mut warnings = Vec::new();
    let record = attached(document, record, &mut warnings)?.with_string(Field::Id, Some(id));
    let record = record.with_flag(Field::Delete, false).with_flag(Field::PendingReplacement, false);
    let name = record.name();
    let is_same_object = |other: &&Resource| other.id() == Some(id) && other.resource_type() == record.resource_type();
    if let Some(other) = document.resources().filter(is_same_object).find(|other| other.urn() != record.urn()) {
        warnings
            .push(format!("{} has the id {id} too; if it is the same object, deleting either deletes it", other.urn()));
    }

    let mut summary = format!("Adopted {name} as {id}");
    let entry = match (document.live_copy(record.urn()), surplus) {
        (None, _) => insert_before_dependents(document, &record),
        (Some(gone), _) if document[gone].has(Field::PendingReplacement) => {
            document.replace(gone, document.fitted(&record));
            summary += ", in place of the copy that was already deleted";
            gone
        }
        (Some(live), None) => {
            let id = document[live].id().map(str::to_owned);
            return Err(PendingError::AlreadyLive { urn: record.urn().clone(), id });
        }
        (Some(live), Some(surplus)) => {
            let (entry, doomed) = match surplus {
                Surplus::Existing => (insert_before_dependents(document, &record), live),
                Surplus::Adopted => (live, document.push(&record)),
            };
            document.replace(doomed, document[doomed].with_flag(Field::Delete, true));
            let protection = if document[doomed].has(Field::Protect) { ", although it is protected" } else { "" };
            let doomed = document[doomed].id().unwrap_or(name);
            warnings.push(format!("the next `pulumi up` deletes {doomed} in the cloud{protection}"));
            summary += &format!("; {doomed} now awaits deletion");
            entry
        }
    };
    restore_order(document, &[entry]);
    Ok(Settled { warnings, ..Settled::new(&record, summary) })
}

/// A live copy goes ahead of old ones, and of all that mention it.
fn insert_before_dependents(document: &mut Document, record: &Resource) -> EntryId {
    let mut later = document.referrers(record.urn());
    later.retain(|id| document[*id].edges().any(|edge| edge.urn == *record.urn()));
    later.extend(document.copies(record.urn()));
    let position = later.into_iter().filter_map(|id| document.position(id)).min();
    document.insert(position.unwrap_or(document.len()), record)
}

/// The record without its edges to what has left the state since. Pulumi checks none in a pending operation.
fn attached(document: &Document, record: &Resource, warnings: &mut Vec<String>) -> Result<Resource, PendingError> {
    let urn = record.urn().clone();
    if let Some(provider) = record.provider()
        && document.provider(provider).is_none()
    {
        return Err(PendingError::MissingProvider { urn, provider: provider.clone() });
    }
    let mut gone = Vec::new();
    let pruned = record.with_references(|reference| {
        if !reference.site.is_edge() || reference.site == Site::Provider || !document.copies(&reference.urn).is_empty()
        {
            return Rewrite::Keep;
        }
        gone.push(reference.urn.clone());
        Rewrite::Remove
    });
    gone.sort_unstable();
    gone.dedup();
    warnings.extend(
        gone.iter().map(|gone| format!("{} no longer refers to {gone}, which is not in the state", urn.name())),
    );
    let Some(parts) = urn.parts().filter(|_| pruned.parent() != record.parent()) else { return Ok(pruned) };

    let rehomed = parts.derived(None, parts.own_type());
    if rehomed != urn && !document.copies(&rehomed).is_empty() {
        return Err(PendingError::MissingParent { urn, taken: rehomed });
    }
    Ok(pruned.with_urn(&rehomed).with_parent(document.root().map(|root| document[root].urn())))
}
