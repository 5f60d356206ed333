//! What to ask the cloud about one operation or entry, and what its answers show.

use super::probe::Answer;
use super::{Answers, Question};
use crate::ops::pending::{self, Settlement};
use crate::state::{Document, EntryId, Field, OperationKind, Resource};

/// No object has this id. A provider that finds it does not look at ids, as when it has no `read` of its own.
const IMPOSSIBLE_ID: &str = "suture-no-such-object";
const MOST_BYSTANDERS: usize = 3;

/// The questions about one object, with those that show whether the answers can be trusted.
#[derive(Clone, Debug)]
pub(crate) struct Inquiry {
    /// One for each id that the object may have.
    subjects: Vec<Question>,
    impossible: Option<Question>,
    /// Other objects of the same provider, which should exist.
    bystanders: Vec<Question>,
}

/// What the cloud shows.
#[derive(Clone, Debug)]
pub(crate) enum Sighting {
    /// The records of distinct objects, each with its real id, inputs and outputs. Never empty.
    Found(Vec<Resource>),
    /// The provider answers with this for any id, so that proves nothing.
    Echoed(Resource),
    NotFound,
    /// Nor was any other object of the provider, as happens with the credentials of another account.
    NothingFound,
    /// The provider failed, or was not asked.
    Unread,
}

impl Inquiry {
    /// About the object of a pending operation that is to be settled so.
    pub fn about_claim(document: &Document, index: usize, claim: &Settlement) -> Option<Self> {
        let is_create =
            matches!(document.pending().get(index)?.kind, OperationKind::Creating | OperationKind::Importing);
        match claim {
            Settlement::Adopt { id, .. } if is_create => {
                Self::about_operation(document, index, std::slice::from_ref(id))
            }
            Settlement::Adopt { .. } => None,
            _ => Self::about_operation(document, index, &[]),
        }
    }

    /// About the object of a pending operation. `ids` are those to try for a create or an import.
    ///
    /// `None` if there is nothing to ask, or nobody to ask it of.
    pub(crate) fn about_operation(document: &Document, index: usize, ids: &[String]) -> Option<Self> {
        let operation = document.pending().get(index)?;
        let record = operation.resource.as_ref()?;
        match operation.kind {
            OperationKind::Creating | OperationKind::Importing => {
                let started = pending::with_outputs_started(record);
                let subjects: Vec<_> = ids.iter().map(|id| started.with_string(Field::Id, Some(id))).collect();
                Self::new(document, &subjects)
            }
            OperationKind::Updating => Self::about_entry(document, document.live_copy(record.urn())?),
            OperationKind::Deleting => {
                let entry = &document[pending::deleted_entry(document, record)?];
                let inquiry = Self::new(document, std::slice::from_ref(entry))?;
                Some(Self { bystanders: bystanders(document, entry), ..inquiry })
            }
            OperationKind::Reading | OperationKind::Other(_) => None,
        }
    }

    /// About an object that the state tracks.
    pub(crate) fn about_entry(document: &Document, entry: EntryId) -> Option<Self> {
        Self::new(document, &[pending::with_outputs_started(&document[entry])])
    }

    /// About an object of which only the id is known. A provider that is given no properties reads it as for an import.
    pub(crate) fn about_stray(document: &Document, record: &Resource) -> Option<Self> {
        Self::new(document, std::slice::from_ref(record))
    }

    fn new(document: &Document, subjects: &[Resource]) -> Option<Self> {
        let first = subjects.first().filter(|first| first.has_object() && first.id().is_some())?;
        let impossible = Question::about(document, &first.with_string(Field::Id, Some(IMPOSSIBLE_ID)));
        let subjects = subjects.iter().map(|subject| Question::about(document, subject)).collect::<Option<_>>()?;
        Some(Self { subjects, impossible, bystanders: Vec::new() })
    }

    pub fn questions(&self) -> Vec<Question> {
        self.subjects.iter().chain(&self.impossible).chain(&self.bystanders).cloned().collect()
    }

    /// The first id that is tried.
    pub(super) fn id(&self) -> &str {
        self.subjects.first().map_or("", Question::id)
    }

    pub(crate) fn sighting(&self, answers: &Answers) -> Sighting {
        let mut objects: Vec<Resource> = Vec::new();
        for subject in &self.subjects {
            if let Answer::Found(object) = answers.to(subject)
                && objects.iter().all(|other| other.id() != object.id())
            {
                objects.push(object.clone());
            }
        }
        let is_found = |question: &Question| matches!(answers.to(question), Answer::Found(_));
        let is_missing = |question: &Question| matches!(answers.to(question), Answer::NotFound);
        match objects.first() {
            Some(first) if self.impossible.iter().any(is_found) => Sighting::Echoed(first.clone()),
            Some(_) => Sighting::Found(objects),
            None if !self.subjects.iter().all(is_missing) => Sighting::Unread,
            None if self.bystanders.is_empty() || self.bystanders.iter().any(is_found) => Sighting::NotFound,
            None => Sighting::NothingFound,
        }
    }
}

fn bystanders(document: &Document, entry: &Resource) -> Vec<Question> {
    let Some(provider) = entry.provider() else { return Vec::new() };
    let is_bystander = |other: &&Resource| {
        let is_settled = || document.pending_records().all(|record| record.urn() != other.urn());
        let should_exist = other.has_object() && other.is_live() && !other.has(Field::PendingReplacement);
        other.provider() == Some(provider) && should_exist && is_settled()
    };
    let users = document.referrers(provider.urn()).into_iter().map(|user| &document[user]);
    users.filter(is_bystander).take(MOST_BYSTANDERS).filter_map(|other| Question::about(document, other)).collect()
}
