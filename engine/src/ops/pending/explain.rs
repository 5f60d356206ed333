//! What a pending operation means, and the ways to settle it.

use schemars::JsonSchema;
use serde::Serialize;

use super::Surplus;
use crate::checkpoint::{Document, Field, OperationKind, Resource};
use crate::text::shell_quote;
use crate::urn::Urn;
use crate::verify::Scope;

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
    /// The recorded inputs in brief, which help to find the object. No secret is shown.
    pub inputs: Vec<String>,
    /// What may have happened in the cloud.
    pub meaning: String,
    #[serde(rename = "choices")]
    pub ways: Vec<Way>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Way {
    /// What must be true in the cloud, and what is then done.
    pub label: String,
    /// The word ID is for the user to fill in.
    pub command: String,
    #[serde(skip)]
    pub resolution: Resolution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution {
    Adopt(Option<Surplus>),
    Complete,
    Discard,
}

/// `None` for an operation that has no resource.
pub fn explain(document: &Document, index: usize, scope: &Scope) -> Option<Explanation> {
    let operation = document.pending().get(index)?;
    let record = operation.resource.as_ref()?;
    let live = document.live_copy(record.urn()).map(|id| &document[id]);
    let id = match operation.kind {
        OperationKind::Updating => record.id().or(live.and_then(Resource::id)).map(str::to_owned),
        _ => record.id().map(str::to_owned).or_else(|| Some(record.field(Field::ImportId)?.as_str()?.into_owned())),
    };
    let (meaning, labels) = situation(&operation.kind, live);

    // Several interrupted updates can leave operations for one URN.
    let is_about_it = |other: &&crate::checkpoint::PendingOperation| {
        other.resource.as_ref().is_some_and(|other| other.urn() == record.urn())
    };
    let number = match document.pending().iter().filter(is_about_it).nth(1) {
        Some(_) => format!(" --nth {}", document.pending()[..=index].iter().filter(is_about_it).count()),
        None => String::new(),
    };
    let known_id =
        id.as_deref().filter(|_| operation.kind == OperationKind::Importing).map_or("ID".into(), shell_quote);
    let way = |(resolution, label): (Resolution, String)| {
        let (verb, flags) = match resolution {
            Resolution::Adopt(None) => ("adopt", format!(" --id {known_id}")),
            Resolution::Adopt(Some(Surplus::Existing)) => ("adopt", format!(" --id {known_id} --delete existing")),
            Resolution::Adopt(Some(Surplus::Adopted)) => ("adopt", format!(" --id {known_id} --delete adopted")),
            Resolution::Complete => ("complete", String::new()),
            Resolution::Discard => ("discard", String::new()),
        };
        let command = scope.command(format_args!("state pending {verb} {}{number}{flags}", record.urn().quoted()));
        Way { label, command, resolution }
    };
    Some(Explanation {
        operation: operation.kind.to_string(),
        urn: record.urn().clone(),
        resource_type: record.resource_type().to_owned(),
        ways: labels.into_iter().map(way).collect(),
        inputs: crate::glimpse::inputs(record),
        id,
        meaning,
    })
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
