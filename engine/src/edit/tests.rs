use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::json::{Node, Style};
use crate::state::secrets::{self, Crypter, KeyServiceError, Plaintext};
use crate::state::{Document, EntryId, Field, Limits};
use crate::testing::{entry, names, state, urn};
use crate::verify::Scope;

/// Like a real key, it never gives the same ciphertext twice.
struct Toy;

impl Crypter for Toy {
    fn encrypt(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, KeyServiceError> {
        Ok(plaintexts.iter().map(|text| format!("v1:{}:{}", fastrand::u64(..), hex::encode(text))).collect())
    }

    fn decrypt(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, KeyServiceError> {
        let open = |text: &&str| String::from_utf8(hex::decode(text.rsplit(':').next().unwrap()).unwrap()).unwrap();
        Ok(ciphertexts.iter().map(|text| open(text).into()).collect())
    }
}

const KEY: Key<'_> = &|| Ok(Some(Arc::new(Toy)));
const NO_KEY: Key<'_> = &|| Err(KeyServiceError::new("no key", None));

fn patch(document: &mut Document, name: &str, operations: Value, key: Key<'_>) -> Result<Vec<EntryId>, PatchError> {
    let entries = [entry(document, name)];
    Patch::parse(&operations.to_string())?.apply(document, &entries, key)
}

fn set(document: &mut Document, name: &str, pointer: &str, value: Value, is_secret: bool) -> Result<bool, PatchError> {
    let entries = [entry(document, name)];
    let patch = Patch::set(pointer.parse().unwrap(), &value.to_string(), is_secret)?;
    patch.apply(document, &entries, KEY).map(|changed| !changed.is_empty())
}

fn revealed(document: &Document) -> Document {
    let mut shown = document.clone();
    secrets::reveal(&mut shown, &Toy).unwrap();
    shown
}

fn plaintext(document: &Document, pointer: &str) -> Value {
    let record = revealed(document).resources().next().unwrap().to_value();
    serde_json::from_str(record.pointer(pointer).unwrap()["plaintext"].as_str().unwrap()).unwrap()
}

fn with_secrets() -> Document {
    let mut document = state("a");
    set(&mut document, "a", "/inputs/token", json!("old"), true).unwrap();
    set(&mut document, "a", "/inputs/admin", json!({"user": "root", "pin": 1}), true).unwrap();
    document
}

fn export(record: &str) -> Document {
    Document::parse(format!(r#"{{"version":3,"deployment":{{"resources":[{record}]}}}}"#)).unwrap()
}

#[test]
fn a_patch_changes_nothing_else_and_no_duplicate_hides_it() {
    let record = |rest: &str| format!(r#"{{"urn":"{}","future":1.50,{rest}}}"#, urn("a"));
    for (before, pointer, value, after) in [
        (
            r#""Inputs":{"n":1.0,"s":"\u003c"}"#,
            "/inputs/x/y",
            json!(1),
            r#""Inputs":{"n":1.0,"s":"\u003c","x":{"y":1}}"#,
        ),
        (r#""protect":true,"Protect":true"#, "/PROTECT", json!(false), r#""Protect":false"#),
        (r#""inputs":{"a":1},"inputs":{"a":2,"b":2}"#, "/inputs/a", json!(3), r#""inputs":{"a":3,"b":2}"#),
        (r#""inputs":{"l":[1e2,2]}"#, "/inputs/l/1", json!(3), r#""inputs":{"l":[1e2,3]}"#),
        (r#""inputs":{"l":[1e2]}"#, "/inputs/l/-", json!(3), r#""inputs":{"l":[1e2,3]}"#),
    ] {
        let mut document = export(&record(before));
        set(&mut document, "a", pointer, value, false).unwrap();
        assert_eq!(document.to_text(), export(&record(after)).to_text());
    }
    let mut document = export(&record(r#""inputs":{"a":1,"b":1},"inputs":{"a":2}"#));
    patch(&mut document, "a", json!([{"op": "remove", "path": "/inputs/a"}]), NO_KEY).unwrap();
    assert_eq!(document.to_text(), export(&record(r#""inputs":{"b":1}"#)).to_text());
}

#[test]
fn a_refused_patch_says_why_and_changes_nothing() {
    let mut document = with_secrets();
    let before = document.to_text();
    for (operation, message) in [
        (json!({"op": "add", "path": "/protcet", "value": true}), "the nearest is `protect`"),
        (json!({"op": "add", "path": "/id/x", "value": 1}), "there is no /id/x"),
        (json!({"op": "test", "path": "/inputs/token", "value": "guess"}), "the test of /inputs/token failed"),
        (json!({"op": "copy", "from": "/inputs/admin/user", "path": "/outputs"}), "can be a secret"),
        (json!({"op": "move", "from": "/inputs", "path": "/inputs/x"}), "into itself"),
        (json!({"op": "remove", "path": ""}), "must stay an object"),
        (json!({"op": "guess"}), "operation 2 needs"),
    ] {
        let operations = json!([{"op": "add", "path": "/protect", "value": true}, operation]);
        let error = patch(&mut document, "a", operations, KEY).unwrap_err().to_string();
        assert!(error.contains(message) && !error.contains("guess"), "{error}");
        assert_eq!(document.to_text(), before);
    }
}

#[test]
fn copies_cannot_nest_a_value_without_end() {
    let nested = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let copy = json!({"op": "copy", "from": "/inputs/x", "path": format!("/inputs/x{}/-", "/0".repeat(99))});
    let operations = json!([{"op": "add", "path": "/inputs/x", "value": nested}, copy, copy, copy, copy, copy]);
    let error = patch(&mut with_secrets(), "a", operations, KEY).unwrap_err().to_string();
    assert!(error.contains("nested more than"), "{error}");
}

#[test]
fn what_was_secret_stays_secret_and_what_is_the_same_keeps_its_ciphertext() {
    let mut document = with_secrets();
    assert!(!set(&mut document, "a", "/inputs/token", json!("old"), false).unwrap());
    let token = |document: &Document| document.resources().next().unwrap().to_value()["inputs"]["token"].clone();
    let before = token(&document);
    set(&mut document, "a", "/inputs/admin/user", json!("ops"), false).unwrap();
    assert_eq!((plaintext(&document, "/inputs/admin"), token(&document)), (json!({"user": "ops", "pin": 1}), before));

    patch(&mut document, "a", json!([{"op": "move", "from": "/inputs/admin/pin", "path": "/inputs/pin"}]), KEY)
        .unwrap();
    assert_eq!(plaintext(&document, "/inputs/pin"), json!(1));
    patch(&mut document, "a", json!([{"op": "move", "from": "/inputs/pin", "path": "/inputs/code"}]), NO_KEY).unwrap();
    set(&mut document, "a", "/inputs", json!({"token": "new"}), false).unwrap();
    assert_eq!(plaintext(&document, "/inputs/token"), json!("new"));
    assert!(!document.to_text().contains("plaintext"));
}

#[test]
fn references_and_the_order_follow_a_patch() {
    let mut document = state("P(id=1) a(id=x,provider=P#1) b(dep=a) c");
    set(&mut document, "a", "/urn", json!(urn("z")), false).unwrap();
    set(&mut document, "P", "/id", json!("2"), false).unwrap();
    assert_eq!(document.to_text(), state("P(id=2) z(id=x,provider=P#2) b(dep=z) c").to_text());
    assert!(matches!(set(&mut document, "z", "/urn", json!(urn("b")), false), Err(PatchError::Collision(_))));
    set(&mut document, "z", "/deletedWith", json!(urn("c")), false).unwrap();
    assert_eq!(names(&document, document.ids()), "P c z b");
}

fn buffer(document: &Document, selected: &str) -> Buffer {
    let entries: Vec<EntryId> = selected.split_whitespace().map(|name| entry(document, name)).collect();
    let selected = Some(entries.as_slice()).filter(|entries| !entries.is_empty());
    Buffer::new(document, revealed(document), selected, &Limits::default()).unwrap()
}

fn revise(buffer: &Buffer, text: &str) -> Merged {
    buffer.revise(Typed::parse(text, &Limits::default()).unwrap().unwrap(), KEY).unwrap()
}

/// The buffer's text after a tool has parsed it, changed its list of resources, and written it in its own way.
fn edited(buffer: &Buffer, edit: impl FnOnce(&mut Vec<Value>)) -> String {
    let mut value: Value = serde_json::from_str(buffer.text()).unwrap();
    edit(value["resources"].as_array_mut().unwrap());
    format!("{value:#}")
}

/// Each error as the text that it points at, and its message.
fn errors(buffer: &Buffer, text: &str) -> Vec<(String, String)> {
    let errors = revise(buffer, text).errors(&Scope::default());
    errors.into_iter().map(|error| (error.span.map_or("", |span| &text[span]).to_owned(), error.message)).collect()
}

#[test]
fn a_minified_state_is_shown_indented_and_goes_back_byte_for_byte() {
    let indented = state(r#"a(inputs:{"n":7}) b(dep=a) c(pending=creating)"#).to_text();
    let text = Style::minified().format(Node::parse(&indented).unwrap(), "").replace(":7", ":7.00");
    let document = Document::parse(text.clone()).unwrap();
    let buffer = buffer(&document, "");
    assert!(buffer.text().contains("\n                \"n\": 7.00\n"));
    assert_eq!(revise(&buffer, &edited(&buffer, |_| {})).document.to_text(), text);
    let typed = buffer.text().replace("\"a-id\",", "\"x\", // why\n").replace("7.00", "7.00,");
    assert_eq!(revise(&buffer, &typed).document.to_text(), text.replace("a-id", "x"));
}

#[test]
fn errors_point_into_the_buffer() {
    let buffer = buffer(&state("a b(dep=a) c(dep=b)"), "b");
    let typed = |old: &str, new: &str| errors(&buffer, &buffer.text().replacen(old, new, 1));
    let unknown = typed("\"custom\"", "/* é */ \"protcet\": true, \"custom\"");
    assert!(unknown[0].0 == "\"protcet\"" && unknown[0].1.ends_with("the nearest is `protect`"), "{unknown:?}");
    assert!(typed("\"custom\"", "\"ID\": \"hidden\", \"custom\"")[0].1.contains("more than once"));
    assert!(typed("\"resources\"", "\"manifest\": {}, \"resources\"")[0].1.contains("without a selector"));
    assert_eq!(typed("::a\"", "::gone\"")[0].0, format!("\"{}\"", urn("gone")));
    assert_eq!(typed("::b\"", "::c\"")[0].0, format!("\"{}\"", urn("c")));
    assert_eq!(errors(&buffer, r#"{"resources": []}"#)[0].0, "");
    for text in ["{}", "[]", r#"{"resources": null}"#, r#"{"resources": []}, "version": 1"#] {
        assert!(Typed::parse(text, &Limits::default()).is_err(), "{text}");
    }
}

#[test]
fn references_follow_a_urn_however_much_of_it_was_retyped() {
    let entries = |a: &str, b: &str, c: &str| {
        format!("{c} {a}(id=1,parent={c}) {b}(id=2,dep={a}) x(dep={a},dep={b}) {a}(id=1,parent={c},pending=updating)")
    };
    let document = state(&entries("a", "b", "C"));
    let (whole, partial) = (buffer(&document, ""), buffer(&document, "C a"));
    let renamed = |buffer: &Buffer, text: String| revise(buffer, &text).document.to_text();
    assert_eq!(
        renamed(&partial, partial.text().replace("::a\"", "::z\"").replacen("::C\"", "::C2\"", 1)),
        state(&entries("z", "b", "C2")).to_text()
    );
    let chained = whole.text().replace("::b\"", "::c\"").replace("Thing::a\"", "Thing::b\"");
    assert_eq!(renamed(&whole, chained), state(&entries("b", "c", "C")).to_text());

    let document = state("a(id=1) b(id=2) x(dep=a) y(dep=b)");
    let whole = buffer(&document, "");
    let chained = whole.text().replace("::b\"", "::c\"").replace("::a\"", "::b\"");
    assert_eq!(renamed(&whole, chained), state("b(id=1) c(id=2) x(dep=b) y(dep=c)").to_text());
}

#[test]
fn another_object_does_not_inherit_the_dependents_of_a_removed_one() {
    let buffer = buffer(&state("a b(dep=a)"), "a");
    assert_eq!(errors(&buffer, &buffer.text().replace("::a\"", "::z\"").replace("a-id", "z-id")).len(), 1);
}

#[test]
fn a_selection_is_added_to_reordered_and_removed_from_in_its_own_places() {
    let document = state("a b c d e");
    let buffer = buffer(&document, "b d");
    let order = |edit: &dyn Fn(&mut Vec<Value>)| {
        let result = revise(&buffer, &edited(&buffer, edit)).document;
        names(&result, result.ids())
    };
    let new = || state("n").resources().next().unwrap().to_value();
    assert_eq!(order(&|list| list.swap(0, 1)), "a d c b e");
    assert_eq!(order(&|list| list.insert(1, new())), "a b n c d e");
    assert_eq!(order(&|list| list[0] = new()), "a n c d e");
    assert_eq!(order(&|list| list.clear()), "a c e");
    assert_eq!(order(&|list| list[1]["dependencies"] = json!([urn("e")])).len(), 9);
    assert!(errors(&buffer, &edited(&buffer, |list| list[1]["dependencies"] = json!([urn("e")]))).is_empty());
}

#[test]
fn only_a_changed_secret_is_encrypted_again() {
    let document = with_secrets();
    let buffer = buffer(&document, "");
    assert!(revise(&buffer, &edited(&buffer, |_| {})).document.is_identical(&document));
    let result = revise(&buffer, &buffer.text().replace("old", "new")).document;
    assert_eq!(plaintext(&result, "/inputs/token"), json!("new"));
    let admin = |document: &Document| document.resources().next().unwrap().to_value()["inputs"]["admin"].clone();
    assert_eq!(admin(&result), admin(&document));
    assert!(errors(&buffer, &buffer.text().replace(r#"\"old\""#, "bare")).iter().any(|(at, _)| at == "\"bare\""));
}

#[test]
fn a_draft_keeps_what_happened_since_and_names_conflicts() {
    let old = buffer(&state("a b c gone"), "");
    let present = state("new c(id=theirs) a(protect) b(id=theirs)");
    let buffer = Buffer::reopen(&present, present.clone(), old.text(), &Limits::default()).unwrap();

    let revision = revise(&buffer, &old.text().replace("a-id", "mine"));
    assert_eq!(revision.problems, []);
    assert_eq!(revision.document.to_text(), state("new c(id=theirs) a(id=mine,protect) b(id=theirs)").to_text());

    let revision = revise(
        &buffer,
        &edited(&old, |list| {
            list[1]["id"] = json!("mine");
            list[3]["protect"] = json!(true);
            list.remove(2);
        }),
    );
    assert_eq!(revision.problems.iter().filter(|problem| problem.is_conflict).count(), 3);
    assert!(revision.document[entry(&revision.document, "gone")].has(Field::Protect));
}
