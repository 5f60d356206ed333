//! The scratch state that asks many questions in one run of Pulumi.

use std::hash::{Hash, Hasher};

use foldhash::{HashMap, HashSet};

use crate::json::Node;
use crate::state::urn::{ProviderRef, Urn, UrnParts};
use crate::state::{Document, Field, Resource};

/// A read that succeeds clears `initErrors`, so an entry that still has this one was not read.
const UNREAD: &str = "not read yet";

/// All that a provider's read is given.
const READ_FIELDS: [Field; 7] =
    [Field::Custom, Field::Id, Field::Type, Field::Inputs, Field::Outputs, Field::CustomTimeouts, Field::ExtensionRef];

/// Whether the object of one record exists, and what it is like.
#[derive(Clone, Debug)]
pub(crate) struct Question {
    record: Resource,
    provider: Option<Resource>,
}

#[derive(Clone, Debug)]
pub(super) enum Answer {
    /// The record with the object's id, inputs and outputs.
    Found(Resource),
    NotFound,
    /// The provider failed, or was not asked.
    Unread,
}

/// What the cloud has said so far.
#[derive(Clone, Debug, Default)]
pub struct Answers(HashMap<Question, Answer>);

/// A state of only a root, providers and the records in question.
pub(crate) struct Probe {
    document: Document,
    asked: Vec<(Question, Urn)>,
}

impl Question {
    /// `None` if the record's provider is not in the state.
    pub(super) fn about(document: &Document, record: &Resource) -> Option<Self> {
        let provider = match record.provider() {
            Some(reference) => Some(document[document.provider(reference)?].only(&READ_FIELDS)),
            None => None,
        };
        Some(Self { record: record.only(&READ_FIELDS), provider })
    }

    pub(super) fn id(&self) -> &str {
        self.record.id().unwrap_or_default()
    }

    fn texts(&self) -> (&str, Option<&str>) {
        (self.record.text(), self.provider.as_ref().map(Resource::text))
    }
}

impl PartialEq for Question {
    fn eq(&self, other: &Self) -> bool {
        self.texts() == other.texts()
    }
}

impl Eq for Question {}

impl Hash for Question {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.texts().hash(state);
    }
}

impl Answers {
    pub(super) fn to(&self, question: &Question) -> &Answer {
        self.0.get(question).unwrap_or(&Answer::Unread)
    }

    /// Whether each question was put to Pulumi already, with whatever result.
    pub(crate) fn cover(&self, questions: &[Question]) -> bool {
        questions.iter().all(|question| self.0.contains_key(question))
    }

    /// Reads what Pulumi made of the probe, even if it ended with an error. `None` is a run that left nothing.
    pub(crate) fn learn(&mut self, probe: Probe, refreshed: Option<&Document>) {
        for (question, urn) in probe.asked {
            let answer = match refreshed.map(|refreshed| refreshed.main_copy(&urn).map(|entry| &refreshed[entry])) {
                Some(None) => Answer::NotFound,
                Some(Some(object)) if !is_unread(object) => Answer::Found(object.clone()),
                _ => Answer::Unread,
            };
            self.0.insert(question, answer);
        }
    }
}

fn is_unread(record: &Resource) -> bool {
    let mut errors = record.field(Field::InitErrors).into_iter().flat_map(|list| list.elements());
    errors.any(|error| error.as_str().is_some_and(|error| error == UNREAD))
}

impl Probe {
    /// `None` if `answers` has them all. The rest of `document` may be broken in any way.
    pub fn new(document: &Document, questions: &[Question], answers: &Answers) -> Option<Self> {
        let mut seen = HashSet::default();
        let open: Vec<_> = questions.iter().filter(|it| !answers.0.contains_key(*it) && seen.insert(*it)).collect();
        let home = open.iter().find_map(|question| question.record.urn().parts())?;
        let mut probe = Self { document: document.emptied(), asked: Vec::new() };
        probe.document.push(&Resource::component(&Urn::root(home.stack, home.project), None));

        let unread = serde_json::json!([UNREAD]).to_string();
        let mut providers: HashMap<&str, ProviderRef> = HashMap::default();
        for question in open {
            let mut record = question.record.with_field(Field::InitErrors, Some(Node::whole(&unread)));
            if let Some(provider) = &question.provider {
                let reference = providers.entry(provider.text()).or_insert_with(|| probe.add(provider).provider_ref());
                record = record.with_provider(reference);
            }
            let urn = probe.add(&record).urn().clone();
            probe.asked.push((question.clone(), urn));
        }
        probe.document.declare_features(&probe.document.needed_features()).ok()?;
        Some(probe)
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    /// A URN that is taken gets a made-up name, so that several ids can be tried for one resource.
    fn add(&mut self, record: &Resource) -> Resource {
        let mut record = record.clone();
        if let Some(parts) = record.urn().parts().filter(|_| !self.document.copies(record.urn()).is_empty()) {
            let name = &format!("{}-probe-{}", parts.name, self.document.len());
            record = record.with_urn(&UrnParts { name, ..parts }.to_urn());
        }
        self.document.push(&record);
        record
    }
}
