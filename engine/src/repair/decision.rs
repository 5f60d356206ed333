//! The repairs that only a user can ask for.

use super::missing::{Missing, Witnesses};
use super::parents::{Parents, root_parent};
use super::{Mend, RepairOptions, edges, providers};
use crate::ops::pending::{self, PendingError, Settlement};
use crate::ops::{Collision, ReplaceProviderError};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Resource, graph};
use crate::verify::Code;
use crate::{Diagnostic, Remedy};

/// What becomes of the live copies of a URN that are not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Others {
    /// They leave the state, and their cloud objects stay.
    Forget,
    /// The next update deletes their cloud objects. One that has the kept copy's id is forgotten instead.
    Delete,
}

/// A choice that has been made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Decision {
    /// Make `entry` the only live copy of its URN.
    Keep { entry: EntryId, others: Others },
    /// Remove the edges from `entry` to `target`. If that is its parent, it goes under the root.
    Cut { entry: EntryId, target: Urn },
    /// Give `provider` to all that name `gone`.
    Repoint { gone: ProviderRef, provider: EntryId },
    /// Make a missing provider again, as the program configures it.
    Recreate(ProviderRef),
    /// Bring a missing resource or provider back from the past, with all that it has an edge to.
    Restore(Urn),
    /// Remove the edges to a missing resource. Its children keep their URNs.
    Drop(Urn),
    /// Add a component with a missing parent's URN.
    StandIn(Urn),
    /// Move a missing parent's children under the root, which changes their URNs.
    MoveToRoot(Urn),
    /// Settle the pending operation with this index.
    Settle(usize, Settlement),
}

/// Why a decision does not fit the state.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecisionError {
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error("{from} has no edge to {to} that can be cut")]
    NoSuchEdge { from: Urn, to: Urn },
    #[error(transparent)]
    Provider(#[from] ReplaceProviderError),
    #[error(transparent)]
    Pending(#[from] PendingError),
    #[error("no resource lacks {0}")]
    NotMissing(Urn),
    #[error("no earlier version has {0} in a form that can come back")]
    NotRemembered(Urn),
    #[error("a preview of the program does not show the inputs of {0}")]
    NotInProgram(Urn),
}

impl Diagnostic for DecisionError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Collision(collision) => collision.remedies(),
            Self::Provider(error) => error.remedies(),
            Self::Pending(error) => error.remedies(),
            Self::NotMissing(_) | Self::NotRemembered(_) | Self::NotInProgram(_) => {
                vec![Remedy::ListRepairChoices]
            }
            Self::NoSuchEdge { .. } => Vec::new(),
        }
    }
}

/// Carries out a decision, or leaves the document as it was. Call [`repair`](super::repair) afterwards, for the order.
pub fn decide(
    document: &mut Document,
    decision: &Decision,
    options: &RepairOptions,
) -> Result<Vec<Mend>, DecisionError> {
    match decision {
        Decision::Keep { entry, others } => Ok(keep(document, *entry, *others)),
        Decision::Cut { entry, target } => cut(document, *entry, target),
        Decision::Repoint { gone, provider } => Ok(vec![providers::repoint(document, gone, *provider)?]),
        Decision::Recreate(gone) => {
            let provider = options.program.as_ref().and_then(|it| providers::as_in_program(document, it, gone));
            let provider = provider.ok_or_else(|| DecisionError::NotInProgram(gone.urn().clone()))?;
            Ok(vec![providers::recreate(document, &provider)])
        }
        Decision::Restore(urn) => restore(document, urn, options),
        Decision::Drop(urn) => Ok(drop_all_edges(document, &missing(document, urn)?)),
        Decision::StandIn(urn) => Ok(vec![missing(document, urn)?.stand_in(document, &Parents::of(document))]),
        Decision::MoveToRoot(urn) => move_to_root(document, &missing(document, urn)?),
        Decision::Settle(index, settlement) => {
            let settled = pending::settle(document, &[(*index, settlement.clone())])?;
            Ok(settled.into_iter().map(|settled| super::objects::change(settled, CHOSEN)).collect())
        }
    }
}

const CHOSEN: &str = "this was chosen";

fn missing(document: &Document, urn: &Urn) -> Result<Missing, DecisionError> {
    let found = Missing::all(document).into_iter().find(|missing| missing.urn == *urn);
    found.ok_or_else(|| DecisionError::NotMissing(urn.clone()))
}

fn restore(document: &mut Document, urn: &Urn, options: &RepairOptions) -> Result<Vec<Mend>, DecisionError> {
    let records = &options.past.records;
    let (entry, code) = match providers::missing(document).iter().find(|gone| gone.urn() == urn) {
        Some(gone) => (records.provider(gone), Code::MissingProvider),
        None => (records.main_copy(urn), missing(document, urn)?.code()),
    };
    let returning = entry.and_then(|entry| Witnesses::new(document, options).returning(document, entry));
    let returning = returning.ok_or_else(|| DecisionError::NotRemembered(urn.clone()))?;
    Ok(super::restore(document, &returning, code, &options.past))
}

fn drop_all_edges(document: &mut Document, missing: &Missing) -> Vec<Mend> {
    let mut changes = missing.drop_edges(document, CHOSEN);
    let root = root_parent(document);
    for &child in &missing.children {
        document
            .replace(child, document[child].with_parent(root.as_ref().filter(|root| *root != document[child].urn())));
        let action =
            format!("drop {} as the parent of {}, which keeps its URN", missing.urn.name(), document[child].name());
        changes.push(Mend::new(Code::MissingParent, Some(document[child].urn()), action, CHOSEN));
    }
    changes
}

fn move_to_root(document: &mut Document, missing: &Missing) -> Result<Vec<Mend>, DecisionError> {
    const NEW_URNS: &str =
        "resources get new URNs, so the next update replaces them unless the program has moved them too";
    // The edges go first, so that none can come to mean a child that takes the missing URN.
    let mut moved = document.clone();
    let mut changes = missing.drop_edges(&mut moved, CHOSEN);
    let root = root_parent(&moved);
    let actions = edges::rehome(&mut moved, &missing.children, root.as_ref())?;
    for (child, action) in missing.children.iter().zip(actions) {
        let caution = (moved[*child].urn() != document[*child].urn()).then(|| NEW_URNS.to_owned());
        changes.push(Mend { caution, ..Mend::new(Code::MissingParent, Some(moved[*child].urn()), action, CHOSEN) });
    }
    *document = moved;
    Ok(changes)
}

/// `the copy with the id …`, for one that has an id.
fn described(copy: &Resource) -> String {
    copy.id().map_or_else(|| "a copy".to_owned(), |id| format!("the copy with the id {id}"))
}

fn keep(document: &mut Document, entry: EntryId, others: Others) -> Vec<Mend> {
    let kept = document[entry].clone();
    let mut rivals = document.copies(kept.urn());
    rivals.retain(|id| *id != entry && document[*id].is_live());
    let (mut forgotten, mut changes) = (Vec::new(), Vec::new());
    for id in rivals {
        let rival = document[id].clone();
        let is_another_object = rival.id().is_some() && rival.id() != kept.id();
        // Resources name a provider by its id, and deleting one touches nothing in the cloud.
        let verb = if is_another_object && (others == Others::Delete || rival.is_provider()) {
            document.replace(id, rival.with_flag(Field::Delete, true));
            "have the next update delete"
        } else {
            forgotten.push(id);
            "forget"
        };
        let reason = format!("{} of {} was chosen to stay", described(&kept), kept.name());
        let action = format!("{verb} {}", described(&rival));
        let mend = Mend::new(Code::DuplicateUrn, Some(kept.urn()), action, reason);
        let is_old_provider = is_another_object && rival.is_provider();
        changes.push(if is_old_provider { providers::with_replacement_caution(mend, &rival) } else { mend });
    }
    document.remove(&forgotten);
    changes
}

fn cut(document: &mut Document, entry: EntryId, target: &Urn) -> Result<Vec<Mend>, DecisionError> {
    const REASON: &str = "this edge was chosen to break the cycle";
    let (mut changes, mut target) = (Vec::new(), target.clone());
    if document[entry].parent() == Some(&target) {
        // All copies of a URN must get the same new one.
        let mut family = document.copies(document[entry].urn());
        family.retain(|id| document[*id].parent() == Some(&target));
        let parent = graph::parent(document, entry);
        let actions = edges::rehome(document, &family, root_parent(document).as_ref())?;
        let urn = document[entry].urn();
        changes.extend(actions.into_iter().map(|action| Mend::new(Code::Cycle, Some(urn), action, REASON)));
        // In a cycle of parents, the former parent is a descendant too, and has a new URN.
        target = parent.map_or(target, |parent| document[parent].urn().clone());
    }
    changes.extend(edges::drop_edges(document, entry, |_, urn| (*urn == target).then(|| (Code::Cycle, REASON.into()))));
    if changes.is_empty() {
        return Err(DecisionError::NoSuchEdge { from: document[entry].urn().clone(), to: target });
    }
    Ok(changes)
}
