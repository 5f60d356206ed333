//! Showing secrets, and the references inside them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::discreet;
use crate::support::{PASSPHRASE, SECRET, SIGNATURE, Sandbox, State, plaintext, reference, reveal, secret};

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
fn a_rename_says_nothing_of_secrets_that_are_unlikely_to_hold_its_urn() {
    let (sandbox, _) = holding_a_reference();
    sandbox.refuses(sandbox.words("state rename A Z --open-secrets").key("wrong"), 1).says("incorrect passphrase");
    sandbox.words("state rename A Y").ok().never_says("secret");
    sandbox.words("state rename Y Z").key("wrong").ok().never_says("secret");

    let state = State::new().custom("A");
    let held = secret(reference(&state.urn("A")));
    let state = state.component("C").depends_on(["A"]).input("x", held);
    // Long enough for some reference, but not for one to A.
    let sandbox = Sandbox::with(&state.custom("B").depends_on(["A"]).input("x", secret(json!("x".repeat(100)))));
    sandbox.words("state rename A Z").ok().never_says("secret");
}

fn with_a_dependent_holder() -> State {
    let state = State::new().custom("A");
    state.clone().custom("B").depends_on(["A"]).input("x", secret(reference(&state.urn("A"))))
}

#[test]
fn a_rename_that_a_dependents_secret_may_hold_gets_the_key_or_refuses() {
    let sandbox = Sandbox::with(&with_a_dependent_holder());
    let held = || reveal(&sandbox.resource("dev", "B")["inputs"]["x"])["urn"].clone();
    sandbox.refuses(sandbox.words("state rename A Z"), 1).says("the secrets of B").says("--leave-secrets");
    sandbox.refuses(sandbox.words("state rename A Z").key("wrong"), 1).says("incorrect passphrase");

    let mut terminal = sandbox.words("state rename A Z --yes").terminal();
    terminal.expect("assphrase").send_hidden(PASSPHRASE).finish().ok();
    assert_eq!(held(), State::new().urn("Z"));

    sandbox.words("state rename Z Y --leave-secrets").ok().says("did not update the URNs");
    assert_eq!(held(), State::new().urn("Z"));
}

#[test]
fn a_key_service_that_a_loose_file_names_is_asked_only_on_request() {
    let sandbox = Sandbox::new();
    let mut export: Value = serde_json::from_str(&with_a_dependent_holder().export()).unwrap();
    export["deployment"]["secrets_providers"] =
        json!({ "type": "cloud", "state": { "url": "lostkms://key", "encryptedkey": "AQID" } });
    sandbox.write("loose.json", export.to_string());
    let rename = || sandbox.words("state rename A Z --state-file loose.json");
    rename().code(1).says("was not contacted").says("--open-secrets").says("--leave-secrets");
    rename().args(["--leave-secrets"]).ok();
}

#[test]
fn an_export_encrypts_a_secret_that_is_stored_unencrypted() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("x", plaintext("hunter2")));
    discreet(sandbox.words("stack export").code(1).says("--show-secrets"));
    let export = discreet(sandbox.words("stack export").passphrase().ok()).json();
    assert_eq!(reveal(&export["deployment"]["resources"][1]["inputs"]["x"]), "hunter2");
    sandbox.words("stack export --show-secrets").ok().says("hunter2");
    sandbox.words("state protect A --yes").ok();

    let mut malformed = plaintext("hunter2");
    malformed["ciphertext"] = json!("v1:a:b");
    let sandbox = Sandbox::with(&State::new().custom("A").input("x", malformed));
    discreet(sandbox.words("stack export").passphrase().code(1).says("/inputs/x"));
}

#[test]
fn short_secrets_need_no_key_even_with_open_secrets() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("x", secret(json!("x".repeat(90)))));
    sandbox.words("state rename A Z --open-secrets").ok().never_says("did not look");
}
