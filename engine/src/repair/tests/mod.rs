mod damage;

use super::*;
use crate::checkpoint::{Compression, Limits, Resource};
use crate::names::StackId;
use crate::testing::{entry, state, urn};

fn scope() -> Scope {
    Scope::new(Some(&StackId::new("shop".parse().unwrap(), "dev".parse().unwrap())))
}

/// Also checks that the result is a fixed point, and no worse.
#[track_caller]
fn repaired_with(mut document: Document, options: &Options) -> (Document, Repaired) {
    let before = document.clone();
    let result = repair(&mut document, &scope(), options);
    let new_errors = crate::verify::new_errors(Some(&before), &document, &scope());
    assert!(new_errors.is_empty(), "{new_errors:?} after {:?}", result.changes);
    let mut again = Document::parse(document.to_text()).unwrap();
    assert!(repair(&mut again, &scope(), options).changes.is_empty() && again.to_text() == document.to_text());
    (document, result)
}

#[track_caller]
fn repaired(entries: &str) -> (Document, Repaired) {
    repaired_with(state(entries), &Options::default())
}

#[track_caller]
fn assert_is(document: &Document, expected: &str) {
    let values = |document: &Document| document.records().map(Resource::to_value).collect::<Vec<_>>();
    assert_eq!(values(document), values(&state(expected)));
}

fn left(result: &Repaired) -> Vec<Code> {
    result.left.iter().map(|left| left.finding.code).collect()
}

/// The state after the choice with this index for the first finding that is left.
fn chosen(entries: &str, choice: usize) -> Document {
    let (mut document, result) = repaired(entries);
    decide(&mut document, result.left[0].choices[choice].decision.as_ref().unwrap()).unwrap();
    assert_eq!(left(&repair(&mut document, &scope(), &Options::default())), []);
    document
}

#[test]
fn dangling_edges_of_every_kind_are_dropped_and_listed() {
    let (document, result) = repaired("k b(dep=x,dep=k,prop=x,deletedWith=x,replaceWith=x)");
    assert_is(&document, r#"k b(dep=k,propertyDependencies:{"x":[]})"#);
    assert_eq!((result.changes.len(), left(&result)), (4, vec![]));
    assert_is(&repaired(r#"b(dependencies:[""])"#).0, "b");
}

#[test]
fn an_orphans_subtree_goes_under_the_root_and_all_references_follow() {
    let mut document = state("C D(parent=C) P(id=1,parent=D) a(parent=D,provider=P#1) b(dep=a,ref=a) stack");
    document.remove(&[entry(&document, "C")]);
    let (document, _) = repaired_with(document, &Options::default());
    assert_is(&document, "stack D(parent=stack) P(id=1,parent=D) a(parent=D,provider=P#1) b(dep=a,ref=a)");
}

#[test]
fn an_orphan_that_would_take_a_urn_is_left_and_the_others_are_not() {
    let (document, result) = repaired("stack a(id=1) b(parent=C) a(id=2,parent=C) c(parent=C)");
    assert_is(&document, "stack a(id=1) b(parent=stack) a(id=2,parent=C) c(parent=stack)");
    assert!(result.has_errors() && result.left[0].choices[0].command.contains("state reparent"));
}

#[test]
fn only_identical_duplicates_are_collapsed_unasked() {
    assert_is(&repaired("a(id=x) b(dep=a) a(id=x)").0, "a(id=x) b(dep=a)");
    for entries in ["a(id=x) a(id=y)", "a(id=x) a(id=x,protect)"] {
        let (document, result) = repaired(entries);
        assert_is(&document, entries);
        assert_eq!(left(&result), [Code::DuplicateUrn]);
    }
    assert_eq!(repaired("a(id=x) a(id=y)").1.left[0].choices[0].details, ["id: \"x\""]);
}

#[test]
fn either_duplicate_can_be_kept() {
    assert_is(&chosen("a(id=x) b(dep=a) a(id=y)", 1), "a(id=x) b(dep=a)");
    assert_is(&chosen("a(id=x) b(dep=a) a(id=y)", 2), "a(id=y) a(id=x,delete) b(dep=a)");
    assert_is(&chosen("a(id=x) a(id=x,protect)", 1), "a(id=x,protect)");
    assert_is(&chosen("P(id=1) P(id=2) a(provider=P#2)", 0), "P(id=1) P(id=2,delete) a(provider=P#2)");

    let mut document = state("a(id=x) a(id=x,protect) a(id=y)");
    let decision = Decision::Keep { entry: entry(&document, "a"), others: Others::Delete };
    decide(&mut document, &decision).unwrap();
    assert_is(&document, "a(id=x) a(id=y,delete)");
}

#[test]
fn a_cycle_is_cut_where_the_user_says() {
    assert_is(&chosen("a(dep=b) b(dep=a,prop=a)", 0), "a b(dep=a,prop=a)");
    let mut document = state("stack C a(parent=C)");
    let (parent, child) = (entry(&document, "C"), entry(&document, "a"));
    document.replace(parent, document[parent].with_parent(Some(document[child].urn())));
    decide(&mut document, &Decision::Cut { entry: child, target: urn("C") }).unwrap();
    assert_is(&repaired_with(document, &Options::default()).0, "stack a(parent=stack) C(parent=a)");
    assert_is(&repaired("a(dep=a)").0, "a");
    assert_eq!(repaired("P(id=1,dep=a) a(provider=P#1)").1.left[0].choices.len(), 1);
}

#[test]
fn a_provider_is_replaced_only_on_request_and_if_it_is_the_sole_candidate() {
    let entries = r#"a(provider=P#1) P2(id=2,inputs:{"region":"eu"})"#;
    let (document, result) = repaired(entries);
    assert_is(&document, entries);
    assert_eq!(result.left[0].choices[0].details, ["region: \"eu\""]);

    let options = Options { repoint_providers: true, ..Options::default() };
    assert_is(&repaired_with(state("a(provider=P#1) P2(id=2)"), &options).0, "P2(id=2) a(provider=P2#2)");
    for entries in ["a(provider=P#1)", "P2 P3 a(provider=P#1)", "a(provider=P#1) P2(dep=a)"] {
        let (document, result) = repaired_with(state(entries), &options);
        assert_is(&document, entries);
        assert_eq!(left(&result), [Code::MissingProvider]);
    }
}

#[test]
fn a_provider_returns_only_with_its_own_id_and_under_the_same_key() {
    let recalled = |entries: &str, earlier: &Document| {
        let mut document = state(entries);
        recall_providers(&mut document, earlier, "the backup");
        repair(&mut document, &scope(), &Options::default());
        document
    };
    assert_is(&recalled("a(provider=P#1)", &state("x P(id=1,dep=x)")), "P(id=1) a(provider=P#1)");
    assert_is(&recalled("a(provider=P#1) P(id=2)", &state("P(id=1)")), "P(id=2) a(provider=P#2)");
    let elsewhere = recalled("a(provider=P#1) P(id=2)", &state(r#"P(id=1,inputs:{"region":"eu"})"#));
    assert_is(&elsewhere, r#"P(id=2) P(id=1,delete,inputs:{"region":"eu"}) a(provider=P#1)"#);
    assert!(lacks_providers(&recalled("a(provider=P#1)", &state("P(id=2)"))));

    let secret = crate::checkpoint::Secret::Ciphertext("v1:a:b".into()).to_json();
    let other_key =
        state(r#"P(id=1,inputs:{"token":0})"#).to_text().replace("\"token\": 0", &format!("\"token\": {secret}"));
    let other_key = other_key.replace("\"resources\"", r#""secrets_providers": {"type": "passphrase"}, "resources""#);
    assert!(lacks_providers(&recalled("a(provider=P#1)", &Document::parse(other_key).unwrap())));
}

#[test]
fn the_frame_is_mended() {
    let good = state("a n(pending=creating)").to_text();
    for (from, to) in [
        ("\"checkpoint\"", "\"chekpoint\""),
        ("\"latest\"", "\"lastest\""),
        ("\"resources\"", "\"resource\""),
        ("\"pending_operations\"", "\"pendingOperations\""),
        ("\"version\": 3", "\"verison\": 3"),
        ("\"version\": 3", "\"version\": 0"),
        ("\"version\": 3", "\"version\": 4"),
        ("\"magic\": \"\"", "\"magic\": \"x\""),
        ("\"pending_operations\": [", "\"pending_operations\": [\n                {},"),
        ("{\n    \"version\"", "\u{FEFF}{\n    \"version\""),
    ] {
        let (document, result) = repaired_with(Document::parse(good.replace(from, to)).unwrap(), &Options::default());
        assert_eq!((document.to_text(), left(&result)), (good.clone(), vec![Code::PendingOperation]), "{to}");
    }

    let mut export = Vec::new();
    state("a").write_export(&mut export).unwrap();
    let (document, _) = repaired_with(Document::load(export, &Limits::default()).unwrap(), &Options::default());
    let json = |document: &Document| serde_json::from_str::<serde_json::Value>(&document.to_text()).unwrap();
    assert_eq!(json(&document), json(&state("a")));
}

#[test]
fn a_key_is_not_corrected_over_another_or_into_harm() {
    for key in [r#""manifst": {}"#, r#""secrets_provider": {"type": "nonsense"}"#, r#""resorces": [{"urn": "x"}]"#] {
        let text = state("a").to_text().replace("\"manifest\"", &format!("{key}, \"manifest\""));
        let (document, result) = repaired_with(Document::parse(text.clone()).unwrap(), &Options::default());
        assert_eq!((document.to_text(), result.left[0].choices[0].command.as_str()), (text, "suture state edit"));
    }
}

#[test]
fn one_kind_of_finding_can_be_mended_alone() {
    let only = |code| Options { only: Some(code), ..Options::default() };
    assert_is(&repaired_with(state("b(dep=a,dep=x) a"), &only(Code::OutOfOrder)).0, "a b(dep=a,dep=x)");
    assert_is(&repaired_with(state("b(dep=a,dep=x) a"), &only(Code::MissingDependency)).0, "b(dep=a) a");
}

#[test]
fn a_long_reversed_list_of_orphans_is_repaired() {
    let chain: Vec<String> = (0..10_000).map(|n| format!("r{n}(dep=r{},deletedWith=x{n})", n + 1)).collect();
    let mut document = state(&chain.join(" "));
    document.edit_records(|record| record.with_parent(Some(&urn("C"))));
    assert_eq!(left(&repair(&mut document, &scope(), &Options::default())), []);
    assert_eq!(document.resources().next().unwrap().name(), "r9999");
}

#[test]
fn records_are_read_from_a_file_cut_short() {
    let text = state("a b(ref=a) c d").to_text();
    let names = |bytes: &[u8]| {
        let found = remnants(bytes, &Limits::default());
        found
            .iter()
            .map(|found| format!("{}={}", found.urn.name(), found.id.as_deref().unwrap_or("?")))
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&text.as_bytes()[..text.find("c-id").unwrap()]), ["a=a-id", "b=b-id", "c=?"]);
    let gzip = Compression::Gzip.compress(vec![text.clone().into()]).unwrap().concat();
    assert_eq!(names(&gzip[..gzip.len() - 10]).len(), 4);
    assert!((0..text.len()).all(|end| names(&text.as_bytes()[..end]).len() <= 4));
}
