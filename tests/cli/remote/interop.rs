//! The real Pulumi CLI and suture take turns on one remote stack.

use serde_json::{Value, json};

use super::keys::kms_url;
use super::target::Target;
use crate::support::{SIGNATURE, Sandbox, State, deployment_of, secret};

/// The plaintext of the input `password` of the resource `name`, as Pulumi reads it.
#[track_caller]
pub fn password_by_pulumi(sandbox: &Sandbox, stack: &str, name: &str) -> Value {
    let export = sandbox.pulumi(["stack", "export", "--show-secrets", "-s", stack]).ok().json();
    let mut resources = deployment_of(&export)["resources"].as_array().unwrap().iter();
    let resource = resources.find(|resource| resource["urn"].as_str().unwrap().ends_with(name)).unwrap();
    assert!(resource["inputs"]["password"][SIGNATURE].is_string(), "{resource:#}");
    serde_json::from_str(resource["inputs"]["password"]["plaintext"].as_str().unwrap()).unwrap()
}

/// Pulumi deploys, suture edits a secret and a name, Pulumi agrees; and neither gets past the other's lock.
fn take_turns(target: &Target, provider: &str) {
    let sandbox = &target.sandbox;
    sandbox.write("Pulumi.dev.yaml", "");
    sandbox.pulumi(["stack", "init", "dev", "--secrets-provider", provider]).ok();
    sandbox.pulumi(["config", "set", "--secret", "dbPassword", "hunter2"]).ok();
    sandbox.up("").ok();
    sandbox.suture(["stack", "output", "--show-secrets"]).passphrase().ok().says("hunter2");

    let rename = || sandbox.suture(["state", "rename", "assets", "static"]).passphrase();
    let renaming = target.sandbox.pause_at("promote stacks/shop/dev.json", rename()).unwrap();
    let refused = sandbox.up("").run();
    assert!(!refused.status.success());
    refused.says("currently locked").says(&target.lock_ids()[0]);
    renaming.resume().ok();
    sandbox.expect_no_changes("rename");

    let mut up = sandbox.hang("rename,create", "create:cache");
    sandbox.suture(["state", "unprotect", "--all", "--yes"]).code(75).says(&target.lock_ids()[0]);
    up.kill();
    sandbox.suture(["cancel", "--yes"]).ok();
    sandbox.suture(["state", "pending", "discard", "--all", "--yes"]).ok();
    sandbox.expect_no_changes("rename");
}

/// suture gives the stack a new key, under which Pulumi reads both the state and the settings.
fn change_key(target: &Target, provider: &str) {
    let sandbox = &target.sandbox;
    sandbox.suture(["stack", "change-secrets-provider", provider, "--yes"]).passphrase().ok();
    let export = sandbox.pulumi(["stack", "export", "--show-secrets"]).ok().says("hunter2").json();
    assert_eq!(export["deployment"]["secrets_providers"]["state"]["url"], provider);
    sandbox.pulumi(["config", "get", "dbPassword"]).ok().says("hunter2");
}

#[test]
#[ignore = "needs Pulumi, SeaweedFS, moto and Vault"]
fn pulumi_and_suture_take_turns_in_s3_under_a_kms_key() {
    let target = Target::s3().with_kms().with_vault();
    take_turns(&target, &kms_url());
    change_key(&target, "hashivault://test");
}

#[test]
#[ignore = "needs Pulumi, Azurite, moto and Vault"]
fn pulumi_and_suture_take_turns_in_azure_under_a_vault_key() {
    let target = Target::azure().with_kms().with_vault();
    take_turns(&target, "hashivault://test");
    change_key(&target, &kms_url());
}

#[test]
#[ignore = "needs Pulumi, SeaweedFS and moto"]
fn a_move_from_a_passphrase_on_disk_to_kms_in_s3_keeps_the_plaintext() {
    let target = Target::s3().with_kms();
    let sandbox = &target.sandbox;
    let source = State::new().custom("web").input("password", secret(json!("clé <&>")));
    sandbox.write_checkpoint("dev", source.checkpoint());
    sandbox.pulumi(["stack", "init", "net", "--secrets-provider", &kms_url()]).ok();
    let from_disk = ["--backend", &sandbox.backend_url(), "--source", "dev", "--dest-backend", &target.url];
    sandbox.suture(["state", "move", "--dest", "net", "--yes", "web"]).args(from_disk).passphrase().ok();
    assert_eq!(password_by_pulumi(sandbox, "net", "web"), "clé <&>");
    assert!(!sandbox.names("dev").contains(&"web".to_owned()));
}
