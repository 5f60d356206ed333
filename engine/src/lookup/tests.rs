use serde_json::{Value, json};

use super::candidates::has_generated_name;
use super::*;
use crate::json::Style;
use crate::ops::pending::Settlement;
use crate::state::{Document, Field, Resource};
use crate::testing::state;

fn record(kind: &str, name: &str, fields: Value) -> Resource {
    let mut record = json!({ "urn": format!("urn:pulumi:dev::shop::{kind}::{name}"), "custom": true, "type": kind });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Resource::from_value(&record)
}

#[test]
fn candidates_come_from_names_and_from_other_resources_of_the_type() {
    let mut document = Document::empty_export(&Style::minified());
    document.push(&record(
        "a:b:Policy",
        "x",
        json!({ "id": "p/admin:read", "inputs": { "role": "admin", "key": "read" } }),
    ));
    let ids = |kind, inputs| Candidates::new(&document).ids_for(&record(kind, "n", json!({ "inputs": inputs })));
    assert_eq!(ids("a:b:Policy", json!({ "role": "guest", "key": "write" })), ["p/guest:write"]);
    assert_eq!(ids("a:b:Cluster", json!({ "clusterName": "main", "roleName": "other" })), ["main"]);
    assert_eq!(ids("kubernetes:core/v1:Pod", json!({ "metadata": { "name": "p", "namespace": "ns" } })), ["ns/p", "p"]);
    assert_eq!(ids("a:b:Server", json!({ "size": "large" })), [""; 0]);
}

#[test]
fn only_a_name_that_the_provider_made_up_counts_as_generated() {
    let is_generated = |id: &str, mut fields: Value| {
        fields["inputs"]["name"] = json!(id);
        has_generated_name(&record("a:b:C", "my-logs", fields), id)
    };
    assert!(["my-logs-3f9a12c", "mylogs3f9a12c4", "my-logs-1234567"].iter().all(|id| is_generated(id, json!({}))));
    assert!(!["my-logs", "my-logs-20260102", "other-3f9a12c"].iter().any(|id| is_generated(id, json!({}))));
    assert!(is_generated("my-logs-3f9a12c", json!({ "inputs": { "__defaults": ["name"] } })));
    assert!(!is_generated("my-logs-3f9a12c", json!({ "inputs": { "__defaults": [] } })));
    assert!(!is_generated("my-logs-3f9a12c", json!({ "propertyDependencies": { "name": ["urn"] } })));
}

/// What Pulumi makes of the first operation's probe, if its provider reads with `read`. `Err` is a read that fails.
fn judged(entries: &str, read: impl Fn(&Resource) -> Result<Option<Resource>, ()>) -> Verdict {
    let document = state(entries);
    let ids = Candidates::new(&document).ids_for(document.pending()[0].resource.as_ref().unwrap());
    let (inquiry, mut answers) = (Inquiry::about_operation(&document, 0, &ids).unwrap(), Answers::default());
    let probe = Probe::new(&document, &inquiry.questions(), &answers).unwrap();
    assert!(crate::verify::errors(probe.document(), &Default::default()).is_empty());
    let mut refreshed = probe.document().clone();
    for (entry, asked) in probe.document().entries().filter(|(_, resource)| resource.has_object()) {
        match read(asked) {
            Ok(Some(object)) => refreshed.replace(entry, object.with_field(Field::InitErrors, None)),
            Ok(None) => refreshed.remove(&[entry]),
            Err(()) => {}
        }
    }
    answers.learn(probe, Some(&refreshed));
    verdict(&document, 0, inquiry.sighting(&answers), None)
}

fn cloud<'a>(ids: &'a [&str]) -> impl Fn(&Resource) -> Result<Option<Resource>, ()> + 'a {
    |asked| Ok(ids.contains(&asked.id().unwrap()).then(|| asked.clone()))
}

#[test]
fn a_create_is_adopted_only_on_the_word_of_a_provider_that_looks() {
    let create = r#"P(id=1) n(provider=P#1,inputs:{"name":"n-3f9a12c"},pending=creating)"#;
    assert!(matches!(judged(create, cloud(&["n-3f9a12c"])), Verdict::Settled(Settlement::Adopt { .. }, _)));
    let other_inputs = record("a:b:C", "n", json!({ "inputs": { "name": "other" } }));
    let differing = |asked: &Resource| {
        Ok(cloud(&["n-3f9a12c"])(asked)?.map(|it| it.with_field(Field::Inputs, other_inputs.field(Field::Inputs))))
    };
    let echoing = judged(create, |asked| Ok(Some(asked.clone())));
    for verdict in [judged(create, cloud(&[])), judged(create, |_| Err(())), judged(create, differing), echoing] {
        assert!(matches!(verdict, Verdict::Open(_)), "{verdict:?}");
    }
}

#[test]
fn a_delete_counts_as_done_only_if_the_provider_finds_something_else() {
    let delete = "P(id=1) a(provider=P#1) b(provider=P#1) a(provider=P#1,pending=deleting)";
    assert!(matches!(judged(delete, cloud(&["b-id"])), Verdict::Settled(Settlement::Complete, _)));
    assert!(matches!(judged(delete, cloud(&["a-id"])), Verdict::Settled(Settlement::Clear(None), _)));
    assert!(matches!(judged(delete, cloud(&[])), Verdict::Open(_)));
    assert!(matches!(judged("a a(pending=updating)", cloud(&[])), Verdict::Open(_)));
}
