//! What a pending operation means, and the ways to settle it.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::Surplus;

use crate::state::urn::Urn;
use crate::state::{Document, Field, OperationKind, Resource};

/// What one pending operation means, and the ways to settle it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// Such as `creating`.
    pub operation: String,
    pub urn: Urn,
    #[serde(rename = "type")]
    pub resource_type: String,
    /// The id of the cloud object, where the state knows it.
    pub id: Option<String>,
    /// The recorded inputs in brief, which help to find the object. An update shows those that change, as
    /// `key: old -> new`. No secret is shown.
    pub inputs: Vec<String>,
    /// What may have happened in the cloud.
    pub meaning: String,
    /// The ways to settle it.
    #[serde(skip)]
    pub ways: Vec<Way>,
}

/// One way to settle an operation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Way {
    /// What must be true in the cloud, and what is then done.
    pub label: String,
    /// What to ask for.
    pub request: Request,
}

/// Names an operation, and how it is to be settled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The operation's resource.
    pub urn: Urn,
    /// Which of that URN's operations, counted from 1, if it has several.
    pub nth: Option<usize>,
    /// What becomes of it.
    pub resolution: Resolution,
    /// The id of the object to adopt, unless the user must look it up.
    pub id: Option<String>,
}

/// What a user may say became of a pending operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    Adopt(Option<Surplus>),
    Complete,
    Discard,
}

/// One for each pending operation, in their order. An operation that has no resource has `None`.
pub fn explain(document: &Document) -> Vec<Option<Explanation>> {
    // Several interrupted updates can leave operations for one URN.
    let mut counts: HashMap<&Urn, (usize, usize)> = HashMap::default();
    for record in document.pending_records() {
        counts.entry(record.urn()).or_default().1 += 1;
    }
    let mut explanations = Vec::new();
    for operation in document.pending() {
        explanations.push(operation.resource.as_ref().map(|record| {
            let (seen, all) = counts.entry(record.urn()).or_default();
            *seen += 1;
            let nth = if *all > 1 { Some(*seen) } else { None };
            explanation(document, &operation.kind, record, nth)
        }));
    }
    explanations
}

fn explanation(document: &Document, kind: &OperationKind, record: &Resource, nth: Option<usize>) -> Explanation {
    let live = document.live_copy(record.urn()).map(|id| &document[id]);
    let id = match kind {
        OperationKind::Updating => record.id().or(live.and_then(Resource::id)).map(str::to_owned),
        _ => record.id().map(str::to_owned).or_else(|| Some(record.field(Field::ImportId)?.as_str()?.into_owned())),
    };
    let (meaning, labels) = situation(kind, live);
    let known_id = id.clone().filter(|_| *kind == OperationKind::Importing);
    let way = |(resolution, label): (Resolution, String)| Way {
        label,
        request: Request { urn: record.urn().clone(), nth, resolution, id: known_id.clone() },
    };
    Explanation {
        operation: kind.to_string(),
        urn: record.urn().clone(),
        resource_type: record.resource_type().to_owned(),
        ways: labels.into_iter().map(way).collect(),
        inputs: match live.filter(|_| *kind == OperationKind::Updating) {
            Some(live) => crate::state::brief::changed_inputs(live, record),
            None => crate::state::brief::inputs(record),
        },
        id,
        meaning,
    }
}

fn situation(kind: &OperationKind, live: Option<&Resource>) -> (String, Vec<(Resolution, String)>) {
    let (meaning, ways): (&str, &[(Resolution, &str)]) = match (kind, live) {
        (OperationKind::Creating | OperationKind::Importing, Some(live)) if !live.has(Field::PendingReplacement) => {
            return second_object(live.id().unwrap_or("the tracked one"));
        }
        (OperationKind::Creating, live) => (
            match live {
                Some(_) => "The old object was deleted, and its replacement may exist with nothing to track it.",
                None => "The object may exist with nothing to track it. The next update would create another.",
            },
            &[
                (Resolution::Adopt(None), "it exists: track it"),
                (Resolution::Discard, "it does not exist: forget the attempt"),
            ],
        ),
        (OperationKind::Importing, _) => (
            "The object exists and was not changed, but is not tracked yet.",
            &[(Resolution::Adopt(None), "track it"), (Resolution::Discard, "leave it untracked")],
        ),
        (OperationKind::Updating, _) => (
            "The object may have its old settings, its new ones, or some of each.",
            &[
                (Resolution::Discard, "it was not updated, or only in part: keep the old inputs"),
                (Resolution::Complete, "it was updated: take the new inputs"),
            ],
        ),
        (OperationKind::Deleting, _) => (
            "The object may be gone, although the state still has it.",
            &[
                (Resolution::Discard, "it still exists: keep tracking it"),
                (Resolution::Complete, "it is gone: stop tracking it"),
            ],
        ),
        (OperationKind::Reading, _) => {
            ("A read changes nothing in the cloud.", &[(Resolution::Discard, "clear the operation")])
        }
        (OperationKind::Other(_), _) => (
            "This kind of operation is unknown, and Pulumi drops it at the next update.",
            &[(Resolution::Discard, "clear the operation")],
        ),
    };
    (meaning.to_owned(), ways.iter().map(|(resolution, label)| (*resolution, (*label).to_owned())).collect())
}

fn second_object(tracked: &str) -> (String, Vec<(Resolution, String)>) {
    let meaning = format!(
        "A second object may exist beside {tracked} with nothing to track it: a replacement, or a create that was run again."
    );
    let ways = [
        (
            Resolution::Adopt(Some(Surplus::Existing)),
            format!("it exists and is the replacement: track it, and have the next update delete {tracked}"),
        ),
        (
            Resolution::Adopt(Some(Surplus::Adopted)),
            format!("it exists and is left over: keep {tracked}, and have the next update delete the other"),
        ),
        (Resolution::Discard, "there is no second object: forget the attempt".to_owned()),
    ];
    (meaning, ways.into())
}
