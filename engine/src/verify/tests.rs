use serde_json::json;

use super::*;
use crate::json::Node;
use crate::state::{Field, Limits, Signed};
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
        ("a(id=)", &["missing-id /0/id"]),
        ("P(id=)", &["provider-without-id /0/id"]),
        ("P(id=1) P(id=2,delete) a(provider=P#2)", &[]),
        ("a(aliases=x) a(aliases=x,delete,id=1) b(aliases=x)", &["shared-alias /2/aliases/0"]),
        ("a(dependencies:[null])", &["empty-dependency /0/dependencies/0"]),
        (r#"a(stackTrace:[{"sourcePosition":1}])"#, &["invalid-field /0/stackTrace"]),
        (r#"a(extensionRef:"x")"#, &["missing-extension /0/extensionRef", "wrong-features /version"]),
        (r#"a(outputs:{"x":"04da6b54-80e4-46f7-96ec-b56ff0331ba9"})"#, &["unusable-value /0/outputs/x"]),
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
        ("a(aliases=gone) b(aliases=a,aliases=b)", &["alias-collision /1/aliases/0"]),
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
fn the_members_of_special_values_are_checked() {
    let (asset, archive) = ("c44067f5952c0a294b673a41bacd8c17", "0def7320c3a5731c473e5ecbe6d01bc7");
    let (reference, secret) = ("5cf8f73096256a8f31e491e813e4eb8e", "1b47061264138c4ac30d75fd1eb44270");
    let (bytes, float) = ("803fd3297a5875dc03ca845dda5d2a98", "8ad145fe-0d11-4827-bfd7-1abcbf086f5c");
    let (bad, unusable) = (Some(Code::BadSignedValue), Some(Code::UnusableValue));
    let nested = |text: &str| json!({ Signed::KEY: secret, "ciphertext": text }).to_string();
    for (signature, mut value, expected) in [
        (asset, json!({ "hash": "1", "text": "" }), None),
        (asset, json!({ "hash": null, "text": "a" }), bad),
        (asset, json!({ "text": "a", "path": "b" }), unusable),
        (asset, json!({}), unusable),
        (archive, json!({ "assets": { "a": { Signed::KEY: asset, "path": "a" } } }), None),
        (archive, json!({ "assets": { "a": "a" } }), bad),
        (archive, json!({ "path": "a", "uri": "b" }), unusable),
        (reference, json!({ "urn": urn("C"), "id": { "V": "1" } }), None),
        (reference, json!({ "urn": urn("C"), "id": 12345 }), bad),
        (reference, json!({ "urn": urn("C"), "packageVersion": 1 }), bad),
        (reference, json!({ "urn": urn("C"), "packageVersion": "new" }), unusable),
        (reference, json!({ "urn": "C" }), unusable),
        (secret, json!({ "plaintext": "1", "ciphertext": "" }), bad),
        (secret, json!({ "plaintext": "41e7352" }), bad),
        (secret, json!({ "plaintext": nested("1") }), Some(Code::PlaintextSecret)),
        (secret, json!({ "plaintext": nested("v1:a:b") }), bad),
        (bytes, json!({ "value": "/w==" }), Some(Code::WrongFeatures)),
        (bytes, json!({ "value": "/w" }), bad),
        (float, json!({ "value": "7ff0000000000000" }), None),
        (float, json!({ "value": "+7f" }), bad),
    ] {
        value[Signed::KEY] = signature.into();
        let document = edited("C(inputs:{\"x\":0})", ": 0", &format!(": {value}"));
        assert_eq!(verify(&document, &stored()).first().map(|finding| finding.code), expected, "{value}");
    }
}

#[test]
fn a_number_must_fit_a_float() {
    let with = |number: &str| found(&edited("C(inputs:{\"x\":0}) D", ": 0", &format!(": [{number}]")));
    for number in ["41e7352", "-2E+308", &"9".repeat(309)] {
        assert_eq!(with(number), ["invalid-field /0/inputs/x/0"]);
    }
    for number in ["1e308", "1e-999", &"9".repeat(308), "\"41e7352\""] {
        assert_eq!(with(number), [""; 0]);
    }
}

/// The Pulumi that the tests run is too old to know most of these fields.
#[test]
fn the_frame_is_checked_to_its_leaves() {
    let snippet = |descriptor| json!({ "snippets": [{ "uuid": "1", "descriptor": descriptor }] });
    let key = |kind, state| json!({ "secrets_providers": { "type": kind, "state": state } });
    for (fields, expected) in [
        (snippet(json!({ "version": null, "parameterization": { "version": "1.0.0", "value": "AA==" } })), None),
        (snippet(json!({ "version": "1.0" })), Some("/snippets/0/descriptor/version")),
        (snippet(json!({ "parameterization": { "version": null } })), Some("/parameterization/version")),
        (json!({ "snippets": [{ "uuid": "1", "references": { "a": 1 } }] }), Some("/references/a")),
        (json!({ "extensions": { "a": { "value": "not base64" } } }), Some("/extensions/a/value")),
        (json!({ "metadata": { "integrity_error": { "env_vars": [] } } }), Some("/env_vars")),
        (key("cloud", json!({ "url": "awskms://k", "encryptedkey": "AQID" })), None),
        (key("cloud", json!({ "url": "awskms://k", "encryptedkey": "AQI" })), Some("/secrets_providers")),
        (
            key("service", json!({ "owner": "o", "project": "p", "stack": "s", "insecure": 1 })),
            Some("/secrets_providers"),
        ),
    ] {
        let text = fields.to_string();
        let document = edited("a", r#""resources""#, &format!(r#"{}, "resources""#, &text[1..text.len() - 1]));
        match (&errors(&document, &stored())[..], expected) {
            ([], None) => {}
            ([error], Some(end)) if error.pointer.ends_with(end) => {}
            (found, _) => panic!("{text}: {found:?}"),
        }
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
        let fixes: Vec<Fix> = verify(&document, &stored()).into_iter().map(|finding| finding.fix).collect();
        assert!(matches!(fixes[..], [Fix::Repair]), "{fixes:?}");
    }
}
