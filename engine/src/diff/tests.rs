use serde_json::json;

use super::*;
use crate::state::Secret;
use crate::testing::state;

/// One line for each resource that differs, with its properties, then the counts that are not zero.
fn lines<'a>(before: &'a Document, after: &'a Document) -> Vec<String> {
    let diff = Diff::between(Some(before), Some(after));
    let line = |change: &ResourceChange<'a>| {
        let old_name = change.before.map(Resource::name).filter(|name| *name != change.resource.name());
        let mut line = format!("{:?} {}", change.kind, old_name.map(|name| format!("{name}>")).unwrap_or_default());
        line += change.resource.name();
        for property in diff.properties(change) {
            let loss = property.loss.map(|loss| format!("!{loss:?}")).unwrap_or_default();
            line += &format!(" {}:{:?}{loss}", property.pointer, property.kind);
        }
        line
    };
    let counts = [("followers", diff.followers()), ("reordered", diff.reordered()), ("pending", diff.pending().len())];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{count} {what}"));
    diff.resources().iter().map(line).chain(counts).collect()
}

fn between(before: &str, after: &str) -> Vec<String> {
    lines(&state(before), &state(after))
}

fn with_inputs(inputs: &str) -> Document {
    let mut document = state("a");
    document.edit_records(|record| record.with_field(Field::Inputs, crate::json::Node::parse(inputs).ok()));
    document
}

#[test]
fn a_rename_is_recognised_by_id_and_its_references_are_only_counted() {
    let before = "P(id=1) a(id=x) b(dep=a,prop=a,ref=a,provider=P#1) a(pending=updating)";
    let after = "P2(id=1) z(id=x) b(dep=z,prop=z,ref=z,provider=P2#1) z(pending=updating,id=a-id)";
    assert_eq!(between(before, after), ["Renamed P>P2", "Renamed a>z", "1 followers"]);
}

#[test]
fn swapped_names_are_two_renames() {
    assert_eq!(between("a(id=1) b(id=2)", "b(id=1) a(id=2)"), ["Renamed a>b", "Renamed b>a"]);
}

#[test]
fn an_id_that_several_share_proves_no_rename() {
    assert_eq!(between("a(id=1) b(id=1)", "c(id=1)"), ["Forgotten a", "Forgotten b", "Added c"]);
}

#[test]
fn nested_components_are_recognised_by_their_children() {
    let found = between("C D(parent=C) a(parent=D)", "C2 D2(parent=C2) a(parent=D2)");
    assert_eq!(found, ["Renamed C>C2", "Renamed D>D2", "1 followers"]);
    assert_eq!(between("C D", "C D(parent=C)"), ["Renamed D /parent:Added"]);
}

#[test]
fn losses_are_named_and_follow_the_forgotten() {
    let found = between("a b c(protect) d(dep=a,dep=b) e f g", "n a(taint) b c d(dep=b) e(id=other) f(delete)");
    let expected = [
        "Forgotten g",
        "Changed c /protect:Removed!Protection",
        "Changed d /dependencies:Removed!Edge",
        "Changed e /id:Changed!Id",
        "Changed f /delete:Added!Life",
        "Added n",
        "Changed a /taint:Added",
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_copies_of_a_urn_are_told_apart() {
    let (before, after) = (state("a(id=1) a(id=2,delete)"), state("a(id=1)"));
    let diff = Diff::between(Some(&before), Some(&after));
    assert_eq!(diff.resources().iter().map(|change| change.resource.id()).collect::<Vec<_>>(), [Some("2")]);
}

#[test]
fn an_edited_entry_is_itself_whatever_changed() {
    let before = state("a b");
    let mut after = before.clone();
    let first = after.ids()[0];
    after.replace(first, after[first].with_urn(&crate::testing::urn("z")).with_string(Field::Id, Some("new")));
    assert_eq!(lines(&before, &after), ["Renamed a>z /id:Changed!Id"]);
}

#[test]
fn a_change_beside_a_followed_reference_is_not_hidden() {
    assert_eq!(
        between("a b(dep=a,inputs:{\"n\":1})", "z(id=a-id) b(dep=z,inputs:{\"n\":2})"),
        ["Renamed a>z", "Changed b /inputs/n:Changed"]
    );
}

#[test]
fn spelling_is_no_difference() {
    let before = with_inputs(r#"{"a":1.0,"b":"\u003c","c":[1,2]}"#);
    assert!(Diff::between(Some(&before), Some(&with_inputs(r#"{"c": [1, 2], "b": "<", "a": 1}"#))).is_empty());
    assert_eq!(between("a b c(dep=a,dep=b,protect:false)", "a b c(dep=b,dep=a)"), [""; 0]);
    let [big, rounded] = ["9007199254740993", "9007199254740992"].map(|n| with_inputs(&format!(r#"{{"n":{n}}}"#)));
    assert_eq!(lines(&big, &rounded), ["Changed a /inputs/n:Changed"]);
}

#[test]
fn one_element_put_into_a_list_is_one_change() {
    let found = lines(&with_inputs(r#"{"a/b":[1,2,3]}"#), &with_inputs(r#"{"a/b":[1,9,2,3]}"#));
    assert_eq!(found, ["Changed a /inputs/a~1b/1:Added"]);
}

#[test]
fn secrets_are_compared_whole_and_ciphertext_proves_nothing() {
    let holding = |value: String| with_inputs(&format!(r#"{{"s":{value}}}"#));
    let cipher = |text: &str| holding(Secret::Ciphertext(text.into()).to_json());
    let plain = |text: &str| holding(Secret::Plaintext(text.into()).to_json());
    assert_eq!(lines(&cipher("v1:a:b"), &cipher("v1:c:d")), ["Reencrypted a /inputs/s:Reencrypted"]);
    assert_eq!(lines(&cipher("v1:a:b"), &plain("1")), ["Reencrypted a /inputs/s:Reencrypted"]);
    assert_eq!(lines(&plain(r#"{"k":1}"#), &plain(r#"{"k":2}"#)), ["Changed a /inputs/s:Changed"]);
    assert_eq!(lines(&plain(r#"{"k":1}"#), &plain(r#"{ "k": 1 }"#)), [""; 0]);
    assert_eq!(
        lines(&plain("1"), &holding(json!({"plaintext": 1}).to_string())),
        ["Changed a /inputs/s:Revealed!Secrecy"]
    );
}

#[test]
fn order_and_pending_operations_are_differences() {
    assert_eq!(between("a b c d", "b c d a"), ["1 reordered"]);
    assert_eq!(between("a b(pending=creating)", "a a(pending=deleting)"), ["2 pending"]);
}

#[test]
fn another_stack_is_compared_by_type_and_name() {
    let before = state("a b(dep=a)");
    let text = before.to_stored().unwrap().concat();
    let after =
        Document::parse(String::from_utf8(text).unwrap().replace("dev::", "prod::").replace("a-id", "x")).unwrap();
    assert_eq!(lines(&before, &after), ["Changed a /id:Changed!Id", "1 followers"]);
    assert_eq!(Diff::between(Some(&before), Some(&after)).rehomed(), Some(("dev::shop", "prod::shop")));
}
