//! The repairs that only a user can ask for.

use super::{Change, edges, providers};
use crate::checkpoint::{Document, EntryId, Field, Resource};
use crate::glimpse::inputs;
use crate::ops::{Collision, Cycle, ReplaceProviderError, replace_provider};
use crate::text::count;
use crate::urn::{ProviderRef, Urn};
use crate::verify::Code;
use crate::{Diagnostic, graph};

/// What becomes of the live copies of a URN that are not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Others {
    /// They leave the state, and their cloud objects stay.
    Forget,
    /// The next update deletes their cloud objects. One that has the kept copy's id is forgotten instead.
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Make `entry` the only live copy of its URN.
    Keep { entry: EntryId, others: Others },
    /// Remove the edges from `entry` to `target`. If that is its parent, it goes under the root.
    Cut { entry: EntryId, target: Urn },
    /// Give `provider` to all that name `gone`.
    Repoint { gone: ProviderRef, provider: EntryId },
}

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecisionError {
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error("{from} has no edge to {to} that can be cut")]
    NoSuchEdge { from: Urn, to: Urn },
    #[error(transparent)]
    Provider(#[from] ReplaceProviderError),
}

impl Diagnostic for DecisionError {
    fn hints(&self) -> Vec<String> {
        match self {
            Self::Collision(collision) => collision.hints(),
            Self::Provider(error) => error.hints(),
            Self::NoSuchEdge { .. } => Vec::new(),
        }
    }
}

/// Carries out a decision, or leaves the document as it was. Call [`repair`](super::repair) afterwards, for the order.
pub fn decide(document: &mut Document, decision: &Decision) -> Result<Vec<Change>, DecisionError> {
    match decision {
        Decision::Keep { entry, others } => Ok(keep(document, *entry, *others)),
        Decision::Cut { entry, target } => cut(document, *entry, target),
        Decision::Repoint { gone, provider } => repoint(document, gone, *provider).map(|change| vec![change]),
    }
}

/// `the copy with the id …`, for one that has an id.
fn described(copy: &Resource) -> String {
    copy.id().map_or_else(|| "a copy".to_owned(), |id| format!("the copy with the id {id}"))
}

fn keep(document: &mut Document, entry: EntryId, others: Others) -> Vec<Change> {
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
        let caution = (is_another_object && rival.is_provider()).then(|| providers::replacement_caution(&rival));
        changes.push(Change { caution, ..Change::new(Code::DuplicateUrn, Some(kept.urn()), action, reason) });
    }
    document.remove(&forgotten);
    changes
}

fn cut(document: &mut Document, entry: EntryId, target: &Urn) -> Result<Vec<Change>, DecisionError> {
    const REASON: &str = "this edge was chosen to break the cycle";
    let (mut changes, mut target) = (Vec::new(), target.clone());
    if document[entry].parent() == Some(&target) {
        // All copies of a URN must get the same new one.
        let mut family = document.copies(document[entry].urn());
        family.retain(|id| document[*id].parent() == Some(&target));
        let parent = graph::parent(document, entry);
        let actions = edges::rehome(document, &family, edges::foster_parent(document).as_ref())?;
        let urn = document[entry].urn();
        changes.extend(actions.into_iter().map(|action| Change::new(Code::Cycle, Some(urn), action, REASON)));
        // In a cycle of parents, the former parent is a descendant too, and has a new URN.
        target = parent.map_or(target, |parent| document[parent].urn().clone());
    }
    changes.extend(edges::drop_edges(document, entry, |_, urn| (*urn == target).then(|| (Code::Cycle, REASON.into()))));
    if changes.is_empty() {
        return Err(DecisionError::NoSuchEdge { from: document[entry].urn().clone(), to: target });
    }
    Ok(changes)
}

fn repoint(document: &mut Document, gone: &ProviderRef, provider: EntryId) -> Result<Change, DecisionError> {
    let chosen = document[provider].clone();
    // The operation looks for a cycle only where an ordered state can have one.
    let before = chosen.edges().next().map(|_| document.clone());
    let users = replace_provider(document, gone, provider, None)?;
    if let Some(before) = before
        && let Some(members) = graph::cycles(document).into_iter().find(|members| members.contains(&provider))
        && users.iter().any(|user| members.contains(user))
    {
        *document = before;
        let members = members.iter().map(|id| document[*id].urn().clone()).collect();
        return Err(ReplaceProviderError::from(Cycle { members }).into());
    }
    let (users, inputs) = (count(users.len(), "resource"), inputs(&chosen).join(", "));
    let action = format!("point {users} at the provider {} ({inputs})", chosen.name());
    Ok(Change::new(Code::MissingProvider, Some(chosen.urn()), action, format!("{gone} is not in the state")))
}
