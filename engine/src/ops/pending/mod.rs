//! Settles the operations that an interrupted update left. Each is named by its index in [`Document::pending`].

mod adopt;
mod complete;
mod explain;
#[cfg(test)]
mod tests;

pub use adopt::{Surplus, adopt};
pub use complete::complete;
pub use explain::{Explanation, Resolution, Way, explain};
use foldhash::HashSet;

use crate::checkpoint::{Document, EntryId, Field, OperationKind, Resource};
use crate::urn::{ProviderRef, Urn};
use crate::{Diagnostic, graph};

/// What became of one operation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settled {
    /// The URN of the operation's resource. It is empty for an empty operation.
    pub urn: Urn,
    /// In the past tense.
    pub summary: String,
    pub warnings: Vec<String>,
}

impl Settled {
    fn new(record: &Resource, summary: String) -> Self {
        Self { urn: record.urn().clone(), summary, warnings: Vec::new() }
    }

    /// Whether the state has something for `pulumi refresh --target` to read. It fails on a URN that is not there.
    pub fn is_refreshable(&self, document: &Document) -> bool {
        let is_read = |copy: &Resource| copy.has(Field::Custom) && !copy.has(Field::PendingReplacement);
        document.copies(&self.urn).into_iter().any(|id| is_read(&document[id]))
    }
}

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
    #[error("the parent of {} is gone, and under the root it would clash with {taken}", .urn.name())]
    MissingParent { urn: Urn, taken: Urn },
}

impl Diagnostic for PendingError {
    fn hints(&self) -> Vec<String> {
        vec![match self {
            Self::NoOperation | Self::NotACreate { .. } | Self::Component(_) => {
                "`suture state pending list` shows each operation's choices".to_owned()
            }
            Self::NeedsId(urn) => format!("run `suture state pending adopt {} --id ID`", urn.quoted()),
            Self::EmptyId | Self::IdOfOldCopy { .. } => "look up the new object's id in the cloud".to_owned(),
            Self::AlreadyLive { .. } => {
                "say which the next update is to delete: --delete existing, or --delete adopted".to_owned()
            }
            Self::MissingProvider { provider, .. } => format!(
                "give it another first: suture state replace-provider {} PROVIDER",
                crate::text::shell_quote(&provider.to_string())
            ),
            Self::MissingParent { taken, .. } => {
                format!("rename that one first: suture state rename {} NAME", taken.quoted())
            }
        }]
    }
}

/// Records that the operations did not happen.
pub fn discard(document: &mut Document, indexes: &[usize]) -> Vec<Settled> {
    let operations = indexes.iter().filter_map(|index| document.pending().get(*index));
    let settled = operations.map(|operation| {
        let Some(record) = &operation.resource else {
            return Settled {
                urn: Urn::default(),
                summary: "Discarded an empty operation".into(),
                warnings: Vec::new(),
            };
        };
        let name = record.name();
        let warning = match operation.kind {
            OperationKind::Creating => {
                Some(format!("{name} may exist in the cloud all the same, and nothing tracks it"))
            }
            OperationKind::Importing => Some(format!("{name} still exists in the cloud, and nothing tracks it")),
            OperationKind::Updating => Some(format!("{name} may have changed in the cloud all the same")),
            OperationKind::Deleting => Some(format!("{name} may be gone from the cloud all the same")),
            OperationKind::Reading | OperationKind::Other(_) => None,
        };
        let summary = format!("Discarded the pending operation: {} {name}", operation.kind);
        Settled { warnings: Vec::from_iter(warning), ..Settled::new(record, summary) }
    });
    let settled = settled.collect();
    remove_operations(document, indexes);
    settled
}

fn remove_operations(document: &mut Document, indexes: &[usize]) {
    let removed: HashSet<usize> = indexes.iter().copied().collect();
    document.retain_pending(|index, _| !removed.contains(&index));
}

fn operation(document: &Document, index: usize) -> Result<(OperationKind, Resource), PendingError> {
    let operation = document.pending().get(index).ok_or(PendingError::NoOperation)?;
    Ok((operation.kind.clone(), operation.resource.clone().ok_or(PendingError::NoOperation)?))
}

/// Sorts only if one of `entries` comes too early, so that a state's other disorder is not touched unasked.
fn restore_order(document: &mut Document, entries: &[EntryId]) {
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
