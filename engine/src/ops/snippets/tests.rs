use serde_json::{Value, json};

use super::*;
use crate::base::names::StackId;
use crate::ops::{self, DeleteError, DeleteOptions, Move, MoveError, MoveKeys, MoveOptions};
use crate::testing::{entry, state, urn};

/// As [`state`], with a snippet for each record whose name starts with `s` or `Ps`. It uses what the record has edges to.
fn declared(entries: &str) -> Document {
    let (mut document, mut snippets) = (state(entries), Vec::new());
    for id in document.ids().to_vec() {
        let record = document[id].clone();
        if record.name().trim_start_matches('P').starts_with('s') && !record.is_root() {
            let uuid = format!("uuid-{}", record.id().unwrap());
            let used = record.edges().filter(|edge| edge.urn.name() != "stack");
            let references: Value = used.enumerate().map(|(at, edge)| (format!("r{at}"), json!(edge.urn))).collect();
            let (name, own_type) = (record.name(), record.resource_type());
            snippets.push(json!({ "uuid": uuid, "name": name, "type": own_type, "references": references }));
            document.replace(id, record.with_string(Field::SnippetId, Some(&uuid)));
        }
    }
    append(&mut document, &snippets.iter().map(Value::to_string).collect::<Vec<_>>());
    document
}

fn read(document: &Document) -> Value {
    serde_json::from_str(&document.to_text()).unwrap()
}

fn replaced(document: &Document, old: &str, new: &str) -> Value {
    serde_json::from_str(&document.to_text().replace(old, new)).unwrap()
}

fn moved(entries: &str, chosen: &str) -> Result<[Value; 2], MoveError> {
    let (mut source, mut destination) = (declared(entries), state("stack"));
    let chosen: Vec<_> = chosen.split(' ').map(|name| entry(&source, name)).collect();
    let options = MoveOptions::new(StackId::new("shop".parse().unwrap(), "net".parse().unwrap()));
    destination = Document::parse(destination.to_text().replace("pulumi:dev::", "pulumi:net::")).unwrap();
    Move::plan(&source, &destination, &chosen, &options)?.apply(&mut source, &mut destination, MoveKeys::default())?;
    Ok([read(&source), replaced(&destination, "pulumi:net::", "pulumi:dev::")])
}

#[test]
fn a_snippet_takes_its_resources_new_name_and_type() {
    let mut document = declared("s1(id=1) s2(dep=s1)");
    let id = entry(&document, "s1");
    ops::rename(&mut document, &[(id, "s3".to_owned())]).unwrap();
    assert_eq!(read(&document), read(&declared("s3(id=1) s2(dep=s3)")));

    let mut document = declared("s1");
    let expected = replaced(&document, "demo:index:Thing", "demo:v2:Thing");
    ops::retype(&mut document, &[(id, "demo:v2:Thing".to_owned())]).unwrap();
    assert_eq!(read(&document), expected);
    let error = ops::retype(&mut document, &[(id, "aws:v2:Thing".to_owned())]).unwrap_err();
    assert!(matches!(error, ops::RetypeError::Snippet(SnippetError::Package(_))));
}

#[test]
fn a_name_that_the_code_derives_is_not_changed() {
    let text = declared("s-0").to_text().replace(r#""name": "s-0""#, r#""name": "s""#);
    let mut document = Document::parse(text).unwrap();
    let names = [(entry(&document, "s-0"), "t".to_owned())];
    assert_eq!(ops::rename(&mut document, &names), Err(SnippetError::NotAlone(urn("s-0")).into()));
}

#[test]
fn a_snippet_follows_its_parent_but_takes_no_other() {
    let mut document = declared("D C s(parent=C)");
    let [d, c, s] = ["D", "C", "s"].map(|name| entry(&document, name));
    assert!(matches!(ops::reparent(&mut document, &[s], None), Err(ops::ReparentError::Snippet(_))));
    ops::reparent(&mut document, &[c], Some(d)).unwrap();
    assert_eq!(read(&document), read(&declared("D C(parent=D) s(parent=C)")));
}

#[test]
fn a_snippet_is_deleted_with_its_resource_unless_another_uses_that() {
    let deleted = |name: &str, options: DeleteOptions| {
        let mut document = declared("a s1 s2(dep=s1)");
        let target = entry(&document, name);
        ops::delete(&mut document, &[target], options).map(|_| read(&document))
    };
    let plain = DeleteOptions::default();
    assert_eq!(deleted("s2", plain).unwrap(), read(&declared("a s1")));
    assert_eq!(deleted("s1", DeleteOptions { with_dependents: true, ..plain }).unwrap(), read(&state("a")));
    let refusal = deleted("s1", DeleteOptions { keep_dependents: true, ..plain });
    assert!(matches!(refusal, Err(DeleteError::Snippet(SnippetError::Uses { .. }))));
}

#[test]
fn a_snippet_moves_with_its_resource_and_a_providers_is_copied() {
    let provider = "stack Ps(parent=stack,id=1)";
    let pair = "s1(parent=stack,provider=Ps#1) s2(parent=stack,dep=s1)";
    let entries = format!("{provider} {pair} s3");
    let expected = [format!("{provider} s3"), format!("{provider} {pair}")];
    assert_eq!(moved(&entries, "s1 s2").unwrap(), expected.map(|entries| read(&declared(&entries))));
    for half in ["s1", "s2"] {
        assert!(matches!(moved(&entries, half), Err(MoveError::Snippet(SnippetError::Uses { .. }))), "{half}");
    }
}

#[test]
fn what_a_snippet_uses_follows_a_stacks_new_name() {
    let mut document = declared("a s(dep=a)");
    let expected = replaced(&document, "pulumi:dev::", "pulumi:prod::");
    ops::rehome(&mut document, &StackId::new("shop".parse().unwrap(), "prod".parse().unwrap())).unwrap();
    assert_eq!(read(&document), expected);
}
