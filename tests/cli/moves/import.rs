//! What `stack import` does with secrets.

use serde_json::{Value, json};

use super::discreet;
use crate::support::{NET_PASSPHRASE, Sandbox, State, plaintext, reveal, secret};

fn with_password() -> State {
    State::new().custom("A").input("password", secret(json!("hunter2")))
}

fn export_under(provider: &Value, export: &str) -> String {
    let mut export: Value = serde_json::from_str(export).unwrap();
    export["deployment"]["secrets_providers"] = provider.clone();
    export.to_string()
}

#[test]
fn a_stacks_own_export_needs_no_passphrase_even_after_a_change() {
    let sandbox = Sandbox::fixture("healthy");
    let (before, export) = (sandbox.deployment("dev"), sandbox.words("stack export").ok().stdout);
    sandbox.words("state delete orders --target-dependents --force").ok();
    sandbox.words("stack import").stdin(export).ok();
    assert_eq!(sandbox.deployment("dev"), before);
}

#[test]
fn plaintext_is_encrypted_and_reaches_no_file() {
    let sandbox = Sandbox::fixture("healthy");
    let export = sandbox.words("stack export --show-secrets").passphrase().ok().stdout;
    sandbox.refuses(sandbox.words("stack import").stdin(&export), 1).says("need a passphrase");
    discreet(sandbox.words("stack import").passphrase().stdin(&export).ok());
    assert_eq!(reveal(&sandbox.resource("dev", "orders-db")["inputs"]["password"]), "hunter2");
    sandbox.expect_nothing_confidential_on_disk();
}

#[test]
fn another_stacks_state_gets_this_stacks_key_and_urns_inside_secrets() {
    let sandbox = Sandbox::with_two_keys();
    let export = sandbox.words("stack export").ok().stdout;
    let import = |flags| {
        sandbox.words(&format!("stack import -s net --rewrite-urns {flags}")).key(NET_PASSPHRASE).stdin(&export)
    };
    sandbox.refuses(import(""), 1).says("under another key").says("--show-secrets");
    import("--source-passphrase-file dev.txt").ok();
    let sealed = &sandbox.shown("net", NET_PASSPHRASE, "orders")["outputs"]["sealed"];
    assert_eq!(sealed["instance"]["urn"], sandbox.resource("net", "orders-db")["urn"]);
}

#[test]
fn ciphertext_pasted_from_another_stack_is_refused() {
    let sandbox = Sandbox::with_two_keys();
    let mut export = sandbox.words("stack export").ok().json();
    export["deployment"]["resources"][0]["outputs"]["apiKey"] =
        sandbox.resource("net", "shop-net")["outputs"]["apiKey"].clone();
    sandbox
        .refuses(sandbox.words("stack import").passphrase().stdin(export.to_string()), 1)
        .says("does not open with this key");
}

/// pulumi/pulumi#9788 and 13512
#[test]
fn with_a_lost_key_edits_carry_ciphertext_and_dropping_it_is_explicit() {
    let sandbox = Sandbox::with(&with_password().output("list", json!([1, secret(json!(2))])));
    let lost = json!({ "type": "cloud", "state": { "url": "lostkms://key", "encryptedkey": "AQID" } });
    sandbox.edit_deployment("dev", |deployment| deployment["secrets_providers"] = lost);
    let inputs = sandbox.resource("dev", "A")["inputs"].clone();
    sandbox.words("state rename A B").ok();
    assert_eq!(sandbox.resource("dev", "B")["inputs"], inputs);

    let export = sandbox.words("stack export").ok().stdout;
    sandbox
        .refuses(sandbox.words("stack import").stdin(export_under(&Value::Null, &export)), 1)
        .says("no secrets provider");
    sandbox
        .words("stack import --drop-secrets")
        .stdin(export)
        .ok()
        .says("::B /inputs/password")
        .says("::B /outputs/list/1");
    assert_eq!(sandbox.resource("dev", "B")["outputs"], json!({ "list": [1, null] }));
    assert_eq!(sandbox.deployment("dev")["secrets_providers"], Value::Null);
}

/// pulumi/pulumi#9252
#[test]
fn an_export_of_the_hosted_service_takes_the_stacks_own_provider() {
    let service = json!({ "type": "service", "state": { "url": "https://service.invalid", "owner": "o", "project": "shop", "stack": "dev" } });
    let sandbox = Sandbox::with(&with_password());
    let (own, plain) = (
        sandbox.deployment("dev")["secrets_providers"].clone(),
        sandbox.words("stack export --show-secrets").passphrase().ok(),
    );
    let import = |export: &str| sandbox.words("stack import").stdin(export_under(&service, export));

    sandbox.refuses(import(&with_password().export()).passphrase(), 1).says("under another key (Pulumi Cloud)");
    import(&State::new().custom("B").export()).ok();
    assert_eq!(sandbox.deployment("dev")["secrets_providers"], own);

    sandbox.write_checkpoint("dev", r#"{"version":3,"checkpoint":{"stack":"organization/shop/dev"}}"#);
    import(&plain.stdout).passphrase().ok();
    assert_eq!(sandbox.deployment("dev")["secrets_providers"], own);
    assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["password"]), "hunter2");
}

#[test]
fn a_misspelt_key_keeps_no_secret_unencrypted() {
    let sandbox = Sandbox::with(&State::new());
    let export = State::new().custom("A").input("password", plaintext("hunter2")).export();
    let import = |export: String| sandbox.words("stack import --force --keep-pending").passphrase().stdin(export);
    discreet(import(export.replace(r#""inputs""#, r#""inptus""#)).ok());
    assert_eq!(reveal(&sandbox.resource("dev", "A")["inptus"]["password"]), "hunter2");
    discreet(import(export.replace(r#""inputs""#, r#""outputs": null, "Inputs""#)).ok());
    sandbox.refuses(import(export.replace(r#""resources""#, r#""entries""#)), 1).says("outside every resource");
    sandbox.expect_nothing_confidential_on_disk();
}

/// pulumi/pulumi#23476
#[test]
fn an_import_that_turns_every_secret_into_null_needs_force() {
    let sandbox = Sandbox::with(&with_password());
    let emptied = State::new().custom("A").input("password", plaintext(Value::Null));
    let import = |state: &State| sandbox.words("stack import").passphrase().stdin(state.export());
    sandbox.refuses(import(&emptied), 1).says("every secret").says("wrong passphrase").says("--force");
    import(&emptied.clone().input("token", plaintext("t"))).ok();
    import(&emptied).args(["--force"]).ok();
    assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["password"]), Value::Null);
    // Now nothing is lost by it.
    import(&emptied).ok();
}

#[test]
fn ciphertext_that_the_stack_never_had_is_checked_or_refused() {
    let sandbox = Sandbox::with(&State::new());
    let import = || sandbox.words("stack import").stdin(with_password().export());
    sandbox.refuses(import(), 1).says("need a passphrase").says("--leave-secrets");
    import().args(["--leave-secrets"]).ok().says("did not check");
}
