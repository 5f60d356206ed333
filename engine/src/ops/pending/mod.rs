//! Settles the operations that an interrupted update left. Each is named by its index in [`Document::pending`].

mod adopt;
mod complete;
mod explain;
mod object;
#[cfg(test)]
mod tests;

pub use adopt::Surplus;
pub(crate) use complete::deleted_entry;
pub use explain::{Explanation, Request, Resolution, Way, explain};
use foldhash::HashSet;
pub(crate) use object::{as_secret, holds_secret, with_object, with_outputs_started};

use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, OperationKind, Resource, graph};
use crate::{Diagnostic, Remedy};

/// What happened in the cloud. An `object` is the resource's record as it was read from there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Settlement {
    /// A create or an import made the object `id`. Unless it was read, its outputs start as its inputs.
    Adopt { id: String, surplus: Option<Surplus>, object: Option<Resource> },
    /// An update or a delete happened.
    Complete,
    /// The operation is taken not to have happened, though nobody has looked.
    Discard,
    /// The state is right without the operation, once it has the object's inputs and outputs if those are given.
    Clear(Option<Resource>),
}

/// What became of one operation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settled {
    /// The URN of the operation's resource. It is empty for an empty operation.
    pub urn: Urn,
    /// What was done, in the imperative and in the past tense.
    verb: [&'static str; 2],
    /// The rest of that sentence.
    what: String,
    pub warnings: Vec<String>,
    /// Whether the state now has an entry that may not agree with its object, until that is refreshed.
    pub is_unconfirmed: bool,
}

impl Settled {
    fn new(urn: &Urn, verb: [&'static str; 2], what: String) -> Self {
        Self { urn: urn.clone(), verb, what, warnings: Vec::new(), is_unconfirmed: false }
    }

    /// In the past tense.
    pub fn summary(&self) -> String {
        format!("{} {}", self.verb[1], self.what)
    }

    /// In the imperative.
    pub(crate) fn action(&self) -> String {
        format!("{} {}", self.verb[0], self.what)
    }
}

/// Why an operation cannot be settled in that way.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PendingError {
    #[error("there is no such pending operation, or it has no resource")]
    NoOperation,
    #[error("Pulumi was {kind} {}, and only a create or an import can be adopted", .urn.name())]
    NotACreate { urn: Urn, kind: OperationKind },
    #[error("Pulumi was creating {}, so the state needs the new object's id", .0.name())]
    NeedsId(Urn),
    #[error("the id is empty")]
    EmptyId,
    #[error("{} is a component, which has no id", .0.name())]
    Component(Urn),
    #[error("{} is already live{}, and only one copy can stay so", .urn.name(), .id.as_ref().map(|id| format!(" with the id {id}")).unwrap_or_default())]
    AlreadyLive { urn: Urn, id: Option<String> },
    #[error("{id} is the id of an old copy of {}, which the next update deletes", .urn.name())]
    IdOfOldCopy { urn: Urn, id: String },
    #[error("{provider}, the provider of {}, is not in the state", .urn.name())]
    MissingProvider { urn: Urn, provider: ProviderRef },
}

impl Diagnostic for PendingError {
    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::NoOperation | Self::NotACreate { .. } | Self::Component(_) => Remedy::ListPending,
            Self::NeedsId(urn) => Remedy::AdoptById(urn.to_string()),
            Self::EmptyId | Self::IdOfOldCopy { .. } => Remedy::advice("look up the new object's id in the cloud"),
            Self::AlreadyLive { .. } => Remedy::ChooseSurplus,
            Self::MissingProvider { .. } => Remedy::RepairProvider,
        }]
    }
}

/// Settles the operations with these indexes, all or none. The results are in the same order.
pub(crate) fn settle(
    document: &mut Document,
    settlements: &[(usize, Settlement)],
) -> Result<Vec<Settled>, PendingError> {
    let before = (settlements.len() > 1).then(|| document.clone());
    let settled = apply(document, settlements);
    if settled.is_ok() {
        let removed: HashSet<usize> = settlements.iter().map(|(index, _)| *index).collect();
        document.retain_pending(|index, _| !removed.contains(&index));
    } else if let Some(before) = before {
        *document = before;
    }
    settled
}

fn apply(document: &mut Document, settlements: &[(usize, Settlement)]) -> Result<Vec<Settled>, PendingError> {
    let (mut settled, mut completed) = (Vec::new(), Vec::new());
    let mut adoptions = adopt::Adoptions::new(document, settlements);
    for (place, (index, settlement)) in settlements.iter().enumerate() {
        let result = match settlement {
            Settlement::Adopt { id, surplus, object } => {
                adoptions.adopt(document, *index, id, *surplus, object.as_ref())?
            }
            Settlement::Discard => discard(document, *index),
            Settlement::Clear(object) => clear(document, *index, object.as_ref())?,
            Settlement::Complete => {
                completed.push((place, operation(document, *index)?));
                continue;
            }
        };
        settled.push((place, result));
    }
    adoptions.finish(document);
    settled.extend(complete::complete(document, completed)?);
    settled.sort_by_key(|(place, _)| *place);
    Ok(settled.into_iter().map(|(_, result)| result).collect())
}

fn discard(document: &mut Document, index: usize) -> Settled {
    let Ok((kind, record)) = operation(document, index) else {
        return Settled::new(&Urn::default(), ["discard", "Discarded"], "an empty operation".to_owned());
    };
    let name = record.name();
    let warning = match kind {
        OperationKind::Creating => Some(format!("{name} may exist in the cloud all the same, and nothing tracks it")),
        OperationKind::Importing => Some(format!("{name} still exists in the cloud, and nothing tracks it")),
        OperationKind::Updating => Some(format!("{name} may have changed in the cloud all the same")),
        OperationKind::Deleting => Some(format!("{name} may be gone from the cloud all the same")),
        OperationKind::Reading | OperationKind::Other(_) => None,
    };
    if kind == OperationKind::Deleting {
        keep_undeleted(document, &record);
    }
    let is_about_an_entry = matches!(kind, OperationKind::Updating | OperationKind::Deleting);
    Settled {
        warnings: Vec::from_iter(warning),
        is_unconfirmed: is_about_an_entry && !document.copies(record.urn()).is_empty(),
        ..Settled::new(record.urn(), ["discard", "Discarded"], format!("the pending operation: {kind} {name}"))
    }
}

fn clear(document: &mut Document, index: usize, object: Option<&Resource>) -> Result<Settled, PendingError> {
    let (kind, record) = operation(document, index)?;
    if kind == OperationKind::Deleting {
        keep_undeleted(document, &record);
    }
    let Some((entry, object)) = document.live_copy(record.urn()).zip(object) else {
        return Ok(Settled::new(
            record.urn(),
            ["clear", "Cleared"],
            format!("the pending operation: {kind} {}", record.name()),
        ));
    };
    document.replace(entry, with_object(&document[entry], object, &record));
    Ok(Settled::new(
        record.urn(),
        ["give", "Gave"],
        format!("{} the inputs and outputs that it has in the cloud", record.name()),
    ))
}

/// A replacement that deletes first marks the entry as deleted before it is. Left so, the object would be doubled.
fn keep_undeleted(document: &mut Document, record: &Resource) {
    if let Some(entry) = deleted_entry(document, record) {
        document.replace(entry, document[entry].with_flag(Field::PendingReplacement, false));
    }
}

fn operation(document: &Document, index: usize) -> Result<(OperationKind, Resource), PendingError> {
    let operation = document.pending().get(index).ok_or(PendingError::NoOperation)?;
    Ok((operation.kind.clone(), operation.resource.clone().ok_or(PendingError::NoOperation)?))
}

/// Sorts only if one of `entries` comes too early, so that a state's other disorder is not touched unasked.
pub(crate) fn restore_order(document: &mut Document, entries: &[EntryId]) {
    let is_early = |id: &EntryId| {
        document[*id].edges().any(|edge| {
            let serves = |copy: &EntryId| document[*id].is_served_by(edge, &document[*copy]);
            let first = document.copies(&edge.urn).into_iter().find(serves);
            first.is_some_and(|target| document.position(target) > document.position(*id))
        })
    };
    if entries.iter().any(is_early) {
        graph::sort(document);
    }
}
