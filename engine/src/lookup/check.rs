//! Whether the cloud agrees with what a user says happened.

use super::properties::differing_inputs;
use super::{Answers, Inquiry, Sighting};
use crate::ops::pending::Settlement;
use crate::state::urn::Urn;
use crate::state::{Document, OperationKind};
use crate::{Diagnostic, Remedy};

/// A claim that the cloud does not contradict, with what it showed of the object.
#[derive(Clone, Debug)]
pub(crate) struct Checked {
    pub settlement: Settlement,
    pub warning: Option<String>,
}

/// Why the cloud does not confirm what a user says of a pending operation.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Objection {
    #[error("the provider of {} found no object with the id {id}", .urn.name())]
    NoSuchObject { urn: Urn, id: String },
    #[error("{id} still exists, so the delete of {} did not go through", .urn.name())]
    StillExists { urn: Urn, id: String },
    #[error("{} was not found, but nor was any other object of its provider", .0.name())]
    NothingFound(Urn),
    #[error("could not read {} from the cloud", .0.name())]
    Unread(Urn),
}

impl Objection {
    /// Whether the provider failed, rather than answered.
    pub(crate) fn is_unread(&self) -> bool {
        matches!(self, Self::Unread(_))
    }
}

impl Diagnostic for Objection {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NoSuchObject { .. } => vec![Remedy::advice("check the id, and that the credentials are the stack's")],
            Self::NothingFound(_) => vec![Remedy::advice("check that the credentials are the stack's")],
            Self::StillExists { .. } => vec![Remedy::RepairKeepsObject],
            Self::Unread(_) => Vec::new(),
        }
    }
}

/// `answers` must cover [`Inquiry::about_claim`]. A claim that no question bears on passes as it is.
pub(crate) fn check(
    document: &Document,
    index: usize,
    claim: Settlement,
    answers: &Answers,
) -> Result<Checked, Objection> {
    let operation = document.pending().get(index).and_then(|it| Some((&it.kind, it.resource.as_ref()?)));
    let Some(((kind, record), inquiry)) = operation.zip(Inquiry::about_claim(document, index, &claim)) else {
        return Ok(Checked { settlement: claim, warning: None });
    };
    let (urn, name, id) = (record.urn().clone(), record.name(), inquiry.id().to_owned());
    let (object, mut warning) = match inquiry.sighting(answers) {
        Sighting::Unread => return Err(Objection::Unread(urn)),
        Sighting::NothingFound => return Err(Objection::NothingFound(urn)),
        Sighting::NotFound => (None, None),
        Sighting::Found(mut objects) => (objects.pop(), None),
        Sighting::Echoed(object) => {
            (Some(object), Some(format!("the provider of {name} answers for any id, so this could not be checked")))
        }
    };
    let is_echo = warning.is_some();
    let settlement = match (claim, kind, object) {
        (Settlement::Adopt { surplus, .. }, _, Some(object)) => {
            let differing = differing_inputs(record, &object);
            if !differing.is_empty() {
                warning = Some(format!(
                    "{id} differs from what was being created in {}; if it is the right object, the next update \
                     changes or replaces it",
                    differing.join(", ")
                ));
            }
            Settlement::Adopt { id: object.id().unwrap_or(&id).to_owned(), surplus, object: Some(object) }
        }
        (claim, ..) if is_echo => claim,
        (Settlement::Complete, OperationKind::Deleting, None) => Settlement::Complete,
        (Settlement::Complete, OperationKind::Deleting, Some(_)) => return Err(Objection::StillExists { urn, id }),
        (_, OperationKind::Deleting, Some(_)) => Settlement::Clear(None),
        (_, _, Some(object)) => Settlement::Clear(Some(object)),
        (_, _, None) => return Err(Objection::NoSuchObject { urn, id }),
    };
    Ok(Checked { settlement, warning })
}
