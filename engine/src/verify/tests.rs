use super::*;
use crate::checkpoint::{Field, Limits, Signed};
use crate::json::Node;
use crate::testing::{entry, state, urn};

fn stored() -> Scope {
    Scope::new(Some(&StackId::new("shop".parse().unwrap(), "dev".parse().unwrap())))
}

/// Each finding as `code pointer`, with the pointer shortened. Every pointer must lead somewhere.
fn found(document: &Document) -> Vec<String> {
    let text = document.to_text();
    let describe = |finding: &Finding| {
        let pointer = jsonptr::Pointer::parse(&finding.pointer).unwrap();
        assert!(Node::parse(&text).unwrap().locate(pointer).is_some(), "{pointer} leads nowhere");
        let short = finding.pointer.replace("/checkpoint/latest", "").replace("/resources", "");
        format!("{} {short}", finding.code).trim().to_owned()
    };
    verify(document, &stored()).iter().map(describe).collect()
}

fn edited(entries: &str, from: &str, to: &str) -> Document {
    let text = state(entries).to_text();
    assert!(text.contains(from), "{from}");
    Document::load(text.replacen(from, to, 1), &Limits::default()).unwrap()
}

#[test]
fn each_fault_among_resources_is_found_once() {
    let cases: &[(&str, &[&str])] = &[
        ("stack P(id=1) C(parent=stack) a(parent=C,provider=P#1) a(parent=C,id=2,delete) b(dep=a,ref=a)", &[]),
        ("P(id=2) a(provider=P#1) b(provider=P#1)", &["missing-provider /1/provider"]),
        ("a(provider=P#1,pendingReplacement)", &[]),
        ("a(provider=P#1,delete)", &["missing-provider /0/provider"]),
        ("b a(provider=b#b-id)", &["bad-provider-reference /1/provider"]),
        ("x(dep=C,ref=C) a(parent=C) b(parent=C,prop=C)", &["missing-parent /1/parent"]),
        ("a(prop=x,deletedWith=x) b(dep=x)", &["missing-dependency /0/propertyDependencies/x/0"]),
        ("a(replaceWith=x)", &["missing-dependency /0/replaceWith/0", "wrong-features /version"]),
        ("a(dep=z) b(dep=z) z", &["out-of-order /0/dependencies/0"]),
        ("a(provider=P#1) P(id=1)", &["out-of-order /0/provider"]),
        ("a(dep=b) b(dep=c) c(dep=a) s(dep=s)", &["cycle /0/dependencies/0", "cycle /3/dependencies/0"]),
        ("a a(id=2) a(id=3)", &["duplicate-urn /2/urn"]),
        ("a(delete,id=1) a", &["live-copy-not-first /1/urn"]),
        ("a a(delete)", &["shared-id /1/id"]),
        ("P(id=1) a(id=x,provider=P#1) b(id=x,provider=P#1)", &["tracked-twice /2/id"]),
        ("P(id=1) PP(id=1) a(id=x,provider=P#1) b(id=x,provider=PP#1)", &[]),
        ("a(id=x) b(id=x,external) c(id=x,retainOnDelete) d(id=x,delete)", &[]),
        (r#"a(id=x,outputs:{"bucket":"1"}) b(id=x,outputs:{"bucket":"2"})"#, &[]),
        (r#"a(inputs:{"x":1}) P(inputs:{"x":1}) C(inputs:{"x":1})"#, &["missing-outputs /0/id"]),
        (r#"a(inputs:{"x":1},created:"2026-01-02T03:04:05Z") b(outputs:{"x":1})"#, &[]),
        (
            r#"a(inputs:{"x":1},created:"2026-01-02T03:04:05Z") b(outputs:{"x":1}) c(outputs:{"x":1})"#,
            &["missing-outputs /0/id"],
        ),
        ("C(id=1)", &["component-with-id /0/id"]),
        ("a(urn:\"\")", &["bad-urn /0/urn"]),
        ("a(urn:\"a\")", &["bad-urn /0/urn"]),
        (
            "a(urn:7,protect:\"yes\",created:\"today\")",
            &["invalid-field /0/urn", "invalid-field /0/protect", "invalid-field /0/created"],
        ),
        ("a(type:\"\")", &["missing-type /0/type"]),
        ("a(type:\"other\")", &["urn-type-mismatch /0/type"]),
        ("a(dependencies:[\"\"])", &["empty-dependency /0/dependencies/0"]),
        ("a(ref=x) b(ref=x) c(ref=y,external)", &["dangling-reference /0/outputs/ref/urn"]),
        ("a(aliases=a,aliases=gone) b(aliases=a)", &["alias-collision /1/aliases/0"]),
        ("a(protcet,futureField)", &["misspelt-key /0/protcet"]),
        ("a(protect,Protect)", &["duplicate-key /0/Protect"]),
        ("a(ignoreChanges:[\"assumeRolePolicy\"]) b(ignoreChanges:[\"tags\"])", &["ignored-policy /0/ignoreChanges/0"]),
        ("a(pending=creating,dep=gone)", &["pending-operation /pending_operations/0/resource"]),
    ];
    for (entries, expected) in cases {
        assert_eq!(found(&state(entries)), *expected, "{entries}");
    }
}

#[test]
fn each_fault_in_the_text_is_found_once() {
    let cases: &[(&str, &str, &str, &[&str])] = &[
        ("a", r#""magic": """#, r#""magic": "x""#, &["bad-magic /manifest/magic"]),
        ("a", r#""version": 3,"#, "", &["wrong-envelope"]),
        ("a", r#""version": 3"#, r#""version": 4, "features": ["warp"]"#, &["unknown-feature /features"]),
        ("a", r#""version": 3"#, r#""version": 4"#, &["wrong-features /version"]),
        ("a", "latest", "lastest", &["misspelt-envelope /checkpoint/lastest"]),
        ("a", "latest", "Latest", &[]),
        ("a", r#""resources""#, r#""pendingOperations": [], "resources""#, &["misspelt-key /pendingOperations"]),
        (
            "a",
            r#""resources""#,
            r#""pending_operations": [{}], "resources""#,
            &["empty-pending-operation /pending_operations/0"],
        ),
        (
            "a",
            r#""resources""#,
            r#""snippets": [{"uuid": "1"}, {"uuid": "1"}], "resources""#,
            &["bad-snippet /snippets/1", "wrong-features /version"],
        ),
        (
            "a",
            r#""resources""#,
            r#""secrets_providers": {"type": "b64"}, "resources""#,
            &["bad-secrets-provider /secrets_providers"],
        ),
        ("a b", "dev::shop", "prod::shop", &["foreign-urn /0/urn"]),
        ("C a(parent=C)", "demo:index:Component$", "", &["urn-parent-mismatch /1/urn"]),
        (
            "C(inputs:{\"x\":0})",
            ": 0",
            r#": "arn:Calling [toString] on an [Output\u003cT\u003e] is not supported""#,
            &["stringified-output /0/inputs/x"],
        ),
        (
            "C(inputs:{\"x\":0})",
            ": 0",
            r#": "Calling [toJSON] on an [Output<T>]""#,
            &["stringified-output /0/inputs/x"],
        ),
        (
            "C(inputs:{\"x\":0})",
            ": 0",
            r#": ["<pulumi.output.Output object at 0x7f>"]"#,
            &["stringified-output /0/inputs/x/0"],
        ),
    ];
    for (entries, from, to, expected) in cases {
        assert_eq!(found(&edited(entries, from, to)), *expected, "{to}");
    }
}

#[test]
fn special_values_are_checked_without_a_key() {
    let with = |signature: &str, rest: &str| {
        found(&edited("C(inputs:{\"x\":0})", ": 0", &format!(r#": {{"{}": "{signature}"{rest}}}"#, Signed::KEY)))
    };
    let secret = "1b47061264138c4ac30d75fd1eb44270";
    assert_eq!(with(secret, r#", "plaintext": "1""#), ["plaintext-secret /0/inputs/x"]);
    assert_eq!(with(secret, r#", "ciphertext": "v1:a:b""#), ["bad-secrets-provider /0/inputs/x"]);
    for (signature, rest) in [(secret, ""), (secret, r#", "plaintext": "bare""#), ("unknown", "")] {
        assert_eq!(with(signature, rest), ["bad-signed-value /0/inputs/x"]);
    }
}

#[test]
fn only_a_backend_minds_the_envelope_and_the_encoding() {
    let mut export = Vec::from("\u{FEFF}");
    state("a").write_export(&mut export).unwrap();
    let document = Document::load(export, &Limits::default()).unwrap();
    assert_eq!(found(&document), ["wrong-envelope", "bad-encoding"]);
    assert!(verify(&document, &Scope::default()).is_empty());
}

#[test]
fn an_old_error_on_a_renamed_entry_is_not_new() {
    let before = state("a(provider=P#1) b(provider=P#1) c");
    let new_codes =
        |after: &Document| Vec::from_iter(new_errors(Some(&before), after, &stored()).iter().map(|f| f.code));

    let mut after = before.clone();
    after.remove(&[entry(&before, "a")]);
    after.replace(entry(&before, "b"), before[entry(&before, "b")].with_urn(&urn("renamed")));
    assert_eq!(new_codes(&after), []);

    let provider = before[entry(&before, "a")].field(Field::Provider);
    after.replace(entry(&before, "c"), before[entry(&before, "c")].with_field(Field::Provider, provider));
    assert_eq!(new_codes(&after), [Code::MissingProvider]);
}

#[test]
fn a_provider_with_another_id_is_pointed_out() {
    let message = |entries| verify(&state(entries), &stored()).remove(0).message;
    assert!(message("P(id=2) a(provider=P#1)").ends_with("its URN is there with the id 2"));
    assert!(message("a(provider=P#1)").ends_with("is not in the state"));
}

#[test]
fn no_fix_changes_a_urn() {
    for document in [
        edited("C a(parent=C)", "demo:index:Component$", ""),
        edited("C a", "::demo:index:Thing", "::demo:index:Component$demo:index:Thing"),
        edited("a b", "dev::shop", "prod::shop"),
        state("a(type:\"other\")"),
    ] {
        let fixes: Vec<String> = verify(&document, &stored()).into_iter().map(|finding| finding.fix).collect();
        assert_eq!(fixes, ["suture state repair"]);
    }
}
