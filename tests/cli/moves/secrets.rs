//! Showing secrets, and the references inside them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::discreet;
use crate::support::{SECRET, SIGNATURE, Sandbox, State, reference, reveal, secret};

const SHOWING: [&str; 5] = ["stack export", "stack output", "stack output dbPassword", "stack", "state get orders-db"];

#[test]
fn values_are_shown_only_on_request() {
    let sandbox = Sandbox::fixture("healthy");
    for line in SHOWING {
        discreet(sandbox.words(line).passphrase().ok());
        sandbox.words(&format!("{line} --show-secrets")).passphrase().ok().says("hunter2");
    }
    sandbox.words("stack output serverId --show-secrets").ok();
    sandbox.words("state get web --show-secrets").ok();
}

#[test]
fn a_wrong_passphrase_is_an_error_before_any_output() {
    let sandbox = Sandbox::fixture("healthy");
    for line in SHOWING.into_iter().chain(["stack export --file out.json"]) {
        let outcome = sandbox.words(&format!("{line} --show-secrets")).key("not-the-one").code(1);
        assert_eq!(outcome.says("incorrect passphrase").never_says("not-the-one").stdout, "");
    }
    assert!(!sandbox.project().join("out.json").exists());
}

#[test]
fn a_file_with_plaintext_is_private_even_if_it_existed() {
    let sandbox = Sandbox::fixture("healthy");
    let file = sandbox.write("out.json", "");
    sandbox.words("stack export --show-secrets --file out.json").passphrase().ok();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

/// A secret inside a secret, as Pulumi stores it: `member` holds plain JSON.
fn inner(member: &str, value: &Value) -> Value {
    json!({ SIGNATURE: SECRET, member: value.to_string() })
}

#[test]
fn a_nested_secret_is_shown_and_sealed_as_pulumi_does() {
    let stored = json!([inner("ciphertext", &json!("deep"))]);
    let sandbox = Sandbox::with(&State::new().output("x", secret(stored.clone())));
    let export = sandbox.words("stack export --show-secrets").passphrase().ok();
    assert_eq!(
        export.json()["deployment"]["resources"][0]["outputs"]["x"],
        inner("plaintext", &json!([inner("plaintext", &json!("deep"))]))
    );
    sandbox.words("stack import").passphrase().stdin(export.stdout).ok();
    assert_eq!(reveal(&sandbox.resources("dev")[0]["outputs"]["x"]), stored);
}

fn holding_a_reference() -> (Sandbox, impl Fn(&str) -> Value) {
    let value = |name: &str| {
        json!([reference(&State::new().urn(name)), inner("ciphertext", &reference(&State::new().urn(name)))])
    };
    let state = State::new()
        .custom("A")
        .custom("B")
        .input("x", secret(value("A")))
        .input("long", secret(json!("x".repeat(200))));
    (Sandbox::with(&state.custom("C").input("x", secret(value("A"))).pending("creating")), value)
}

#[test]
fn references_inside_secrets_follow_a_rename_and_other_ciphertext_stays() {
    let (sandbox, value) = holding_a_reference();
    let long = sandbox.resource("dev", "B")["inputs"]["long"].clone();
    sandbox.words("state rename A Z").passphrase().ok().never_says("did not look");
    assert_eq!(reveal(&sandbox.resource("dev", "B")["inputs"]["x"]), value("Z"));
    assert_eq!(reveal(&sandbox.deployment("dev")["pending_operations"][0]["resource"]["inputs"]["x"]), value("Z"));
    assert_eq!(sandbox.resource("dev", "B")["inputs"]["long"], long);
}

#[test]
fn without_the_key_a_rename_goes_ahead_and_says_so_unless_told_to_open() {
    let (sandbox, value) = holding_a_reference();
    sandbox.refuses(sandbox.words("state rename A Z --open-secrets").key("wrong"), 1).says("incorrect passphrase");
    sandbox.words("state rename A Y").ok().says("did not look inside 3 secrets");
    sandbox.words("state rename Y Z").key("wrong").ok().says("did not look inside 3 secrets");
    assert_eq!(reveal(&sandbox.resource("dev", "B")["inputs"]["x"]), value("A"));
}

#[test]
fn short_secrets_need_no_key_even_with_open_secrets() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("x", secret(json!("x".repeat(90)))));
    sandbox.words("state rename A Z --open-secrets").ok().never_says("did not look");
}
