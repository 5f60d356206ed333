//! Makes a pending create a tracked resource.

use foldhash::HashMap;

use super::{PendingError, Settled, Settlement, operation, restore_order, with_object, with_outputs_started};
use crate::ops::bring_back::insert_before_dependents;
use crate::state::{Document, EntryId, Field, OperationKind, Resource, Rewrite, Site};

/// When the URN is already live, the copy that the next update deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Surplus {
    /// The one in the state. This finishes an interrupted replacement.
    Existing,
    /// The one that is being adopted. This cleans up after a create that was run again.
    Adopted,
}

/// The adoptions of one call, which share the work that depends on the size of the state.
pub(super) struct Adoptions<'a> {
    /// The entries that have each id that is to be adopted.
    holders: HashMap<&'a str, Vec<EntryId>>,
    adopted: Vec<EntryId>,
}

impl<'a> Adoptions<'a> {
    pub fn new(document: &Document, settlements: &'a [(usize, Settlement)]) -> Self {
        let mut holders: HashMap<&str, Vec<EntryId>> = HashMap::default();
        for (_, settlement) in settlements {
            if let Settlement::Adopt { id, .. } = settlement {
                holders.insert(id, Vec::new());
            }
        }
        if !holders.is_empty() {
            for (entry, resource) in document.entries() {
                if let Some(holders) = resource.id().and_then(|id| holders.get_mut(id)) {
                    holders.push(entry);
                }
            }
        }
        Self { holders, adopted: Vec::new() }
    }

    /// An entry that already has this id is never marked for deletion, whatever `surplus` says.
    pub fn adopt(
        &mut self,
        document: &mut Document,
        index: usize,
        id: &str,
        surplus: Option<Surplus>,
        object: Option<&Resource>,
    ) -> Result<Settled, PendingError> {
        let (kind, record) = operation(document, index)?;
        let (urn, name) = (record.urn().clone(), record.name());
        match kind {
            OperationKind::Creating | OperationKind::Importing if id.is_empty() => return Err(PendingError::EmptyId),
            OperationKind::Creating | OperationKind::Importing if record.has(Field::Custom) => {}
            OperationKind::Creating | OperationKind::Importing => return Err(PendingError::Component(urn)),
            kind => return Err(PendingError::NotACreate { urn, kind }),
        }
        let mut copies = document.copies(&urn).into_iter().map(|copy| &document[copy]);
        match copies.find(|copy| copy.id() == Some(id) && !copy.has(Field::PendingReplacement)) {
            Some(copy) if copy.is_live() => {
                let what = format!("the operation, since {name} is already tracked as {id}");
                return Ok(Settled::new(&urn, ["clear", "Cleared"], what));
            }
            Some(_) => return Err(PendingError::IdOfOldCopy { urn, id: id.to_owned() }),
            None => {}
        }

        let mut settled = Settled::new(record.urn(), ["adopt", "Adopted"], format!("{name} as {id}"));
        let mut holders = self.holders.get(id).into_iter().flatten().map(|holder| &document[*holder]);
        if let Some(other) = holders.find(|it| it.resource_type() == record.resource_type() && *it.urn() != urn) {
            let other = other.urn();
            settled
                .warnings
                .push(format!("{other} has the id {id} too; if it is the same object, deleting either deletes it"));
        }
        let attached = attached(document, &record, &mut settled.warnings)?.with_string(Field::Id, Some(id));
        let attached = attached.with_flag(Field::Delete, false).with_flag(Field::PendingReplacement, false);
        let tracked = match object {
            Some(object) => with_object(&attached, object, &record),
            None => with_outputs_started(&attached),
        };
        settled.is_unconfirmed = object.is_none();
        let entry = track(document, &tracked, surplus, &mut settled)?;
        self.adopted.push(entry);
        if let Some(holders) = self.holders.get_mut(id) {
            holders.push(entry);
        }
        Ok(settled)
    }

    pub fn finish(self, document: &mut Document) {
        restore_order(document, &self.adopted);
    }
}

/// Returns the live copy.
fn track(
    document: &mut Document,
    record: &Resource,
    surplus: Option<Surplus>,
    settled: &mut Settled,
) -> Result<EntryId, PendingError> {
    match (document.live_copy(record.urn()), surplus) {
        (None, _) => Ok(insert_before_dependents(document, record)),
        (Some(gone), _) if document[gone].has(Field::PendingReplacement) => {
            document.replace(gone, document.fitted(record));
            settled.what += ", in place of the copy that was already deleted";
            Ok(gone)
        }
        (Some(live), None) => {
            Err(PendingError::AlreadyLive { urn: record.urn().clone(), id: document[live].id().map(str::to_owned) })
        }
        (Some(live), Some(surplus)) => {
            let (entry, doomed) = match surplus {
                Surplus::Existing => (insert_before_dependents(document, record), live),
                Surplus::Adopted => (live, document.push(record)),
            };
            document.replace(doomed, document[doomed].with_flag(Field::Delete, true));
            let protection = if document[doomed].has(Field::Protect) { ", although it is protected" } else { "" };
            let doomed = document[doomed].id().unwrap_or(record.name());
            settled.warnings.push(format!("the next update deletes {doomed} in the cloud{protection}"));
            settled.what += &format!("; {doomed} now awaits deletion");
            Ok(entry)
        }
    }
}

/// The record without its edges to what has left the state since. Pulumi checks none in a pending operation.
///
/// It keeps its URN even if its parent is gone, since that is the URN which the program gives it.
fn attached(document: &Document, record: &Resource, warnings: &mut Vec<String>) -> Result<Resource, PendingError> {
    if let Some(provider) = record.provider()
        && document.provider(provider).is_none()
    {
        return Err(PendingError::MissingProvider { urn: record.urn().clone(), provider: provider.clone() });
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
    for gone in gone {
        warnings.push(format!("{} no longer refers to {gone}, which is not in the state", record.name()));
    }
    if pruned.parent() == record.parent() {
        return Ok(pruned);
    }
    Ok(pruned.with_parent(document.root().map(|root| document[root].urn())))
}
