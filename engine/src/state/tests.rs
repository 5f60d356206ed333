use super::*;
use crate::json::{Node, Style};
use crate::testing::{entry, state, urn};

fn load(text: &str) -> Result<Document, LoadError> {
    Document::parse(text)
}

fn restyled(document: &Document, style: &Style) -> String {
    style.format(Node::parse(&document.to_text()).unwrap(), "")
}

#[test]
fn odd_but_valid_files_come_back_byte_for_byte() {
    for (text, resources) in [
        (r#"{"version":3,"checkpoint":{"stack":"a"}}"#, 0),
        (" {\"version\":3,\"deployment\":null}\r\n", 0),
        (r#"{"version":3,"deployment":{"resources":[ ]}}"#, 0),
        (r#"{"Checkpoint":{"Latest":{"Resources":[ {"x":1.0} ,null,  {} ]}},"VERSION":3}"#, 3),
        (r#"{"target":"old","latest":{"resources":[{}]}}"#, 1),
        (r#"{"version":3,"deployment":{"resources":[{},{}],"resources":[{}]}}"#, 1),
        (r#"{"version":3,"checkpoint":{"latest":{"resources":[{}]},"Latest":{"manifest":{}}}}"#, 1),
        (r#"{"version":3,"checkpoint":{"config":{"resources":[1,2]},"latest":{"resouces":[{}]}}}"#, 1),
    ] {
        let document = load(text).unwrap();
        assert_eq!((document.to_text().as_str(), document.len()), (text, resources));
    }
}

#[test]
fn what_is_not_a_state_is_never_an_empty_stack() {
    for text in [
        "",
        " \n",
        "{}",
        "[]",
        "null",
        r#"{"version":3}"#,
        r#"{"version":3,"checkpoint":null}"#,
        r#"{"version":3,"latest":{"resources":[{}]}}"#,
        r#"{"manifest":{},"resources":[{}]}"#,
        r#"{"version":3,"checkpoint":{"manifest":{},"resources":[{}]}}"#,
        r#"{"version":3,"deployment":{"resources":{"a":{}}}}"#,
        r#"{"version":3,"deployment":{"things":[{}]}}"#,
        r#"{"version":4,"terraform_version":"1.9.0","resources":[{}]}"#,
    ] {
        assert!(load(text).is_err(), "{text}");
    }
}

#[test]
fn an_unknown_version_is_named_with_its_place() {
    let error = load("{\"deployment\":{\"resources\":[\n{},\n{}]},\n \"version\": 5}").unwrap_err();
    assert_eq!(error.to_string(), "its format version is 5, at line 4, column 13, and only 0 to 4 are known");
}

#[test]
fn list_edits_read_as_if_written_whole() {
    for style in [Style::indented(), Style::minified()] {
        let text = |entries: &str| restyled(&state(entries), &style);
        let source = state("x y(pending=creating)");
        let mut document = load(&text("a b c")).unwrap();

        document.remove(&[entry(&document, "a")]);
        document.insert(1, source.resources().next().unwrap());
        document.reorder(["c", "x", "b"].map(|name| entry(&document, name)).to_vec());
        document.push_pending(&source.pending_nodes().collect::<Vec<_>>());
        assert_eq!(document.to_text(), text("c x b y(pending=creating)"));

        document.retain_pending(|_, _| false);
        document.remove(document.clone().ids());
        assert_eq!(document.to_text(), text(""));
    }
}

#[test]
fn lookups_agree_with_the_list_after_many_edits() {
    let mut document = state("a0 user(dep=a0)");
    let id = entry(&document, "a0");
    for round in 0..20 {
        let (old, new) = (urn(&format!("a{round}")), urn(&format!("a{}", round + 1)));
        crate::ops::change_urns(&mut document, &[(id, new.clone())]).unwrap();
        assert_eq!((document.copies(&new), document.named(new.name())), (vec![id], vec![id]));
        assert_eq!(document.referrers(&new), [entry(&document, "user")]);
        assert!(document.copies(&old).is_empty() && document.referrers(&old).is_empty());
    }
}

#[test]
fn an_export_goes_back_into_its_checkpoint_unchanged() {
    for style in [Style::indented(), Style::minified()] {
        let text = restyled(&state("a b(dep=a) c(pending=creating)"), &style);
        let checkpoint = load(&text).unwrap();
        let mut export = Vec::new();
        checkpoint.write_export(&mut export).unwrap();
        let export = Document::load(export, &Limits::default()).unwrap();

        assert_eq!(export.envelope(), Envelope::Export);
        assert_eq!(export.to_text(), restyled(&export, &Style::indented()) + "\n");
        assert_eq!(checkpoint.with_deployment_of(&export).to_text(), text);
    }
}

#[test]
fn the_version_follows_the_features() {
    let plain = state("a");
    let mut tainted = plain.clone();
    crate::ops::set_flag(&mut tainted, plain.ids(), crate::ops::Flag::Taint, true).unwrap();
    tainted.follow_features(&plain).unwrap();
    assert_eq!((tainted.version(), tainted.declared_features()), (4, vec!["taint".to_owned()]));

    let mut untainted = tainted.clone();
    crate::ops::set_flag(&mut untainted, plain.ids(), crate::ops::Flag::Taint, false).unwrap();
    untainted.follow_features(&tainted).unwrap();
    assert_eq!(untainted.to_text(), plain.to_text());
}
