mod damage;

use super::*;
use crate::base::names::StackId;
use crate::state::{Compression, Limits, Resource};
use crate::testing::{entry, state, urn};

fn scope() -> Scope {
    Scope::new(Some(&StackId::new("shop".parse().unwrap(), "dev".parse().unwrap())))
}

/// Also checks that the result is a fixed point, and no worse.
#[track_caller]
fn repaired_with(mut document: Document, options: &RepairOptions) -> (Document, Repaired) {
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
    repaired_with(state(entries), &RepairOptions::default())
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
    decide(&mut document, result.left[0].choices[choice].decision.as_ref().unwrap(), &RepairOptions::default())
        .unwrap();
    assert_eq!(left(&repair(&mut document, &scope(), &RepairOptions::default())), []);
    document
}

#[test]
fn dangling_edges_of_every_kind_are_dropped_and_listed() {
    let (document, result) = repaired("k b(dep=x,dep=k,prop=x,deletedWith=x,replaceWith=x)");
    assert_is(&document, r#"k b(dep=k,propertyDependencies:{"x":[]})"#);
    assert_eq!((result.changes.len(), left(&result)), (4, vec![]));
    assert_is(&repaired(r#"b(dependencies:[""])"#).0, "b");
}

fn without(entries: &str, lost: &[&str]) -> Document {
    let mut document = state(entries);
    document.remove(&lost.iter().map(|name| entry(&document, name)).collect::<Vec<_>>());
    document
}

fn remembering(document: &Document, earlier: &Document) -> RepairOptions {
    let mut search = Search::new(document);
    search.look_in(earlier, "bak");
    RepairOptions { past: search.finish(None), ..RepairOptions::default() }
}

#[test]
fn a_lost_parent_is_the_one_that_fits_or_a_stand_in_or_a_choice() {
    let mended = |entries, lost| repaired_with(without(entries, &[lost]), &RepairOptions::default());
    assert_is(&mended("stack C D a(parent=C)", "C").0, "stack D a(parent=D)");
    let nested = "stack C(parent=stack) D(parent=C) a(parent=D)";
    for lost in ["stack", "C", "D"] {
        assert_is(&mended(nested, lost).0, nested);
    }
    let (document, result) = mended("x a(parent=x)", "x");
    assert_eq!((document.len(), left(&result), result.left[0].choices.len()), (1, vec![Code::MissingParent], 2));
}

#[test]
fn an_object_comes_back_unasked_only_as_a_parent() {
    let mended = |entries, lost| {
        let damaged = without(entries, lost);
        repaired_with(damaged.clone(), &remembering(&damaged, &state(entries)))
    };
    let nested = "C x(parent=C) y(parent=x) a(parent=y)";
    assert_is(&mended(nested, &["C", "x", "y"]).0, nested);
    for entries in ["x y(dep=x) a(parent=y)", "x y a(dep=x,dep=y)"] {
        let (document, result) = mended(entries, &["x", "y"]);
        assert!(document.len() == 1 && result.has_errors(), "{entries}");
    }
}

#[test]
fn an_id_that_repeats_is_not_taken_for_a_rename() {
    let (entries, lost) = ("x(id=none) y(id=none) a(dep=x)", &["x"]);
    let damaged = without(entries, lost);
    assert_eq!(
        left(&repaired_with(damaged.clone(), &remembering(&damaged, &state(entries))).1),
        [Code::MissingDependency]
    );
}

#[test]
fn an_edge_stays_while_a_pending_create_or_the_program_has_its_target() {
    assert!(left(&repaired("a(dep=n) n(pending=creating)").1).contains(&Code::MissingDependency));
    let plan = serde_json::json!({ "resourcePlans": { urn("x").as_str(): { "goal": { "custom": true } } } });
    let options =
        RepairOptions { program: Intentions::parse(plan.to_string().as_bytes()).ok(), ..RepairOptions::default() };
    assert_is(&repaired_with(state("a(dep=x,dep=y)"), &options).0, "a(dep=x)");
}

#[test]
fn an_old_copy_with_the_live_id_is_forgotten() {
    assert_is(&repaired("a(id=x) a(id=x,delete) a(id=y,delete)").0, "a(id=x) a(id=y,delete)");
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
    decide(&mut document, &decision, &RepairOptions::default()).unwrap();
    assert_is(&document, "a(id=x) a(id=y,delete)");
}

#[test]
fn a_cycle_is_cut_where_the_user_says() {
    assert_is(&chosen("a(dep=b) b(dep=a,prop=a)", 0), "a b(dep=a,prop=a)");
    let mut document = state("stack C a(parent=C)");
    let (parent, child) = (entry(&document, "C"), entry(&document, "a"));
    document.replace(parent, document[parent].with_parent(Some(document[child].urn())));
    decide(&mut document, &Decision::Cut { entry: child, target: urn("C") }, &RepairOptions::default()).unwrap();
    assert_is(&repaired_with(document, &RepairOptions::default()).0, "stack a(parent=stack) C(parent=a)");
    assert_is(&repaired("a(dep=a)").0, "a");
    assert_eq!(repaired("P(id=1,dep=a) a(provider=P#1)").1.left[0].choices.len(), 1);
}

#[test]
fn a_provider_is_replaced_only_on_request_and_if_it_is_the_sole_candidate() {
    let entries = r#"a(provider=P#1) P2(id=2,inputs:{"region":"eu"})"#;
    let (document, result) = repaired(entries);
    assert_is(&document, entries);
    assert_eq!(result.left[0].choices[1].details, ["region: \"eu\""]);

    let options = RepairOptions { repoint_providers: true, ..RepairOptions::default() };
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
        let options = remembering(&document, earlier);
        repair(&mut document, &scope(), &options);
        document
    };
    assert_is(&recalled("a(provider=P#1)", &state("C P(id=1,dep=C)")), "C P(id=1,dep=C) a(provider=P#1)");
    assert_is(&recalled("P2(id=1) a(provider=P#1)", &state("")), "P2(id=1) a(provider=P2#1)");
    assert_is(&recalled("a(provider=P#1) P(id=2)", &state("P(id=1)")), "P(id=2) a(provider=P#2)");
    let elsewhere = recalled("a(provider=P#1) P(id=2)", &state(r#"P(id=1,inputs:{"region":"eu"})"#));
    assert_is(&elsewhere, "a(provider=P#1) P(id=2)");
    assert!(lacks_providers(&recalled("a(provider=P#1)", &state("P(id=2)"))));

    let secret = crate::state::Secret::Ciphertext("v1:a:b".into()).to_json();
    let other_key =
        state(r#"P(id=1,inputs:{"token":0})"#).to_text().replace("\"token\": 0", &format!("\"token\": {secret}"));
    let key = r#""secrets_providers": {"type": "passphrase", "state": {"salt": "other"}}, "resources""#;
    let other_key = other_key.replace("\"resources\"", key);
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
        let (document, result) =
            repaired_with(Document::parse(good.replace(from, to)).unwrap(), &RepairOptions::default());
        assert_eq!((document.to_text(), left(&result)), (good.clone(), vec![Code::PendingOperation]), "{to}");
    }

    let mut export = Vec::new();
    state("a").write_export(&mut export).unwrap();
    let (document, _) = repaired_with(Document::load(export, &Limits::default()).unwrap(), &RepairOptions::default());
    let json = |document: &Document| serde_json::from_str::<serde_json::Value>(&document.to_text()).unwrap();
    assert_eq!(json(&document), json(&state("a")));
}

#[test]
fn a_key_is_not_corrected_over_another_or_into_harm() {
    for key in [r#""manifst": {}"#, r#""secrets_provider": {"type": "nonsense"}"#, r#""resorces": [{"urn": "x"}]"#] {
        let text = state("a").to_text().replace("\"manifest\"", &format!("{key}, \"manifest\""));
        let (document, result) = repaired_with(Document::parse(text.clone()).unwrap(), &RepairOptions::default());
        assert_eq!(document.to_text(), text);
        assert!(matches!(result.left[0].choices[0].action, Action::Fix(crate::verify::Fix::Edit(None))));
    }
}

#[test]
fn one_kind_of_finding_can_be_mended_alone() {
    let only = |code| RepairOptions { only: Some(code), ..RepairOptions::default() };
    assert_is(&repaired_with(state("b(dep=a,dep=x) a"), &only(Code::OutOfOrder)).0, "a b(dep=a,dep=x)");
    assert_is(&repaired_with(state("b(dep=a,dep=x) a"), &only(Code::MissingDependency)).0, "b(dep=a) a");
}

#[test]
fn a_long_reversed_list_of_orphans_is_repaired() {
    let chain: Vec<String> = (0..10_000).map(|n| format!("r{n}(dep=r{},deletedWith=x{n})", n + 1)).collect();
    let mut document = state(&chain.join(" "));
    document.edit_records(|record| record.with_parent(Some(&urn("C"))));
    assert_eq!(left(&repair(&mut document, &scope(), &RepairOptions::default())), []);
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
