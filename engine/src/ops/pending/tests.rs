use super::*;
use crate::testing::state;
use crate::verify::{Scope, errors};

#[track_caller]
fn assert_is(document: &Document, expected: &str) {
    let values = |document: &Document| document.records().map(Resource::to_value).collect::<Vec<_>>();
    assert_eq!(values(document), values(&state(expected)));
    assert_eq!(document.pending().len(), state(expected).pending().len());
    assert!(errors(document, &Scope::default()).is_empty());
}

fn adopted(entries: &str, id: &str, surplus: Option<Surplus>) -> Result<Document, PendingError> {
    let mut document = state(entries);
    let result = settle(&mut document, &[(0, Settlement::Adopt { id: id.to_owned(), surplus, object: None })]);
    assert!(result.is_ok() || document.is_identical(&state(entries)), "a refusal changed the state");
    result.map(|_| document)
}

fn completed(entries: &str) -> Document {
    let mut document = state(entries);
    let all: Vec<_> = (0..document.pending().len()).map(|index| (index, Settlement::Complete)).collect();
    settle(&mut document, &all).unwrap();
    document
}

#[test]
fn an_adopted_resource_comes_after_its_needs_and_before_its_dependents() {
    for kind in ["creating", "importing"] {
        let document = adopted(&format!("b n(dep=b,inputs:{{\"k\":1}},pending={kind})"), "7", None).unwrap();
        assert_is(&document, r#"b n(id=7,dep=b,inputs:{"k":1},outputs:{"k":1})"#);
    }
    assert_is(&adopted("c(dep=n) b n(dep=b,pending=creating)", "7", None).unwrap(), "b n(id=7,dep=b) c(dep=n)");
}

#[test]
fn a_live_urn_needs_a_choice() {
    let entries = "a(id=1) b(dep=a) a(pending=creating)";
    assert!(matches!(adopted(entries, "2", None), Err(PendingError::AlreadyLive { .. })));
    assert_is(&adopted(entries, "2", Some(Surplus::Existing)).unwrap(), "a(id=2) a(id=1,delete) b(dep=a)");
    assert_is(&adopted(entries, "2", Some(Surplus::Adopted)).unwrap(), "a(id=1) b(dep=a) a(id=2,delete)");
}

#[test]
fn no_copy_with_the_adopted_id_is_left_to_be_deleted() {
    for surplus in [None, Some(Surplus::Existing), Some(Surplus::Adopted)] {
        assert_is(&adopted("a(id=1) a(pending=creating)", "1", surplus).unwrap(), "a(id=1)");
        let refused = adopted("a(id=1,delete) a(pending=creating)", "1", surplus);
        assert!(matches!(refused, Err(PendingError::IdOfOldCopy { .. })));
    }
}

#[test]
fn an_entry_that_awaits_replacement_is_replaced_even_under_the_same_id() {
    for id in ["1", "2"] {
        let document = adopted("a(id=1,pendingReplacement) b(dep=a) a(pending=creating)", id, None).unwrap();
        assert_is(&document, &format!("a(id={id}) b(dep=a)"));
    }
}

#[test]
fn an_operation_may_have_outlived_what_it_needs() {
    let document = adopted("stack n(parent=C,dep=x,pending=creating)", "7", None).unwrap();
    let (root, record) = (&document[document.ids()[0]], &document[document.ids()[1]]);
    assert!(record.urn().as_str().contains("Component$") && record.edges().all(|edge| edge.urn == *root.urn()));
    assert!(matches!(
        adopted("n(provider=P#1,pending=creating)", "7", None),
        Err(PendingError::MissingProvider { .. })
    ));
}

#[test]
fn only_a_custom_create_is_adopted_and_it_is_never_completed() {
    assert!(matches!(adopted("a a(pending=updating)", "1", None), Err(PendingError::NotACreate { .. })));
    assert!(matches!(adopted("C(pending=creating)", "1", None), Err(PendingError::Component(_))));
    assert!(matches!(adopted("a(pending=creating)", "", None), Err(PendingError::EmptyId)));
    let mut document = state("a a(pending=deleting) n(pending=creating)");
    assert!(matches!(
        settle(&mut document, &[(0, Settlement::Complete), (1, Settlement::Complete)]),
        Err(PendingError::NeedsId(_))
    ));
    assert_is(&document, "a a(pending=deleting) n(pending=creating)");
}

#[test]
fn a_completed_delete_removes_only_the_copy_with_its_id() {
    assert_is(&completed("a(id=1) a(id=2,delete) b(dep=a) a(id=2,delete,pending=deleting)"), "a(id=1) b(dep=a)");
    assert_is(&completed("a(id=1) a(id=1,delete) a(id=1,delete,pending=deleting)"), "a(id=1)");
    assert_is(&completed("a(id=1) a(id=9,pending=deleting)"), "a(id=1)");
    assert_is(&completed("a(id=2,delete) b(dep=a) a(id=1) a(id=2,delete,pending=deleting)"), "a(id=1) b(dep=a)");
}

#[test]
fn a_deleted_resource_stays_for_dependents_that_remain() {
    assert_is(&completed("a b(dep=a) a(pending=deleting)"), "a(pendingReplacement) b(dep=a)");
    assert_is(&completed("a b(dep=a) c a(pending=deleting) b(pending=deleting)"), "c");
    let providers = "P(id=2) P(id=1,delete) a(provider=P#1)";
    assert_is(&completed(&format!("{providers} P(id=1,delete,pending=deleting)")), providers);
}

#[test]
fn a_completed_update_takes_the_inputs_and_the_outputs_that_repeat_them() {
    let document = completed(r#"a(inputs:{"k":1},outputs:{"k":1}) a(id:null,inputs:{"k":2},pending=updating)"#);
    assert_is(&document, r#"a(inputs:{"k":2},outputs:{"k":2})"#);
}

#[test]
fn a_discard_changes_no_entry_and_warns() {
    let mut document = state("a a(pending=deleting) n(pending=creating)");
    let settled = settle(&mut document, &[(1, Settlement::Discard)]).unwrap();
    assert!(settled[0].warnings[0].contains("may exist") && !settled[0].is_unconfirmed);
    assert_is(&document, "a a(pending=deleting)");
}

#[test]
fn operations_on_one_urn_are_told_apart() {
    let document = state("n(pending=creating) m(pending=creating) n(pending=creating)");
    let nth = |index| explain(&document).remove(index).unwrap().ways.pop().unwrap().request.nth;
    assert_eq!([0, 1, 2].map(nth), [Some(1), None, Some(2)]);
}

#[test]
fn a_delete_that_did_not_happen_no_longer_counts_as_done() {
    for settlement in [Settlement::Discard, Settlement::Clear(None)] {
        let mut document = state("a(pendingReplacement) a(pendingReplacement,pending=deleting)");
        settle(&mut document, &[(0, settlement)]).unwrap();
        assert_is(&document, "a");
    }
}
