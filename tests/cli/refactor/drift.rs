//! `state drift`.

use std::fs;

use serde_json::{Value, json};

use super::{state, users_files};
use crate::support::Sandbox;

fn object_path(sandbox: &Sandbox, name: &str) -> std::path::PathBuf {
    sandbox.path(format!("cloud/{}.json", sandbox.resource("dev", name)["id"].as_str().unwrap()))
}

fn change_object(sandbox: &Sandbox, name: &str, key: &str, value: Value) {
    let path = object_path(sandbox, name);
    let mut object: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    object[key] = value;
    sandbox.write(path, object.to_string());
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn changes_in_the_cloud_show_and_the_checkpoint_stays() {
    let mut sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    // A project that names its backend must not lead Pulumi back to the real one.
    sandbox
        .write("Pulumi.yaml", format!("{}backend:\n  url: {}\n", sandbox.read("Pulumi.yaml"), sandbox.backend_url()));
    sandbox.unset_env("PULUMI_BACKEND_URL");
    let before = (sandbox.snapshot(), users_files(&sandbox));
    state(&sandbox, "drift").with_pulumi().ok().says("no drift");

    change_object(&sandbox, "jobs", "fifo", json!(false));
    change_object(&sandbox, "orders-db", "password", json!("changed-by-hand"));
    fs::remove_file(object_path(&sandbox, "web")).unwrap();
    let outcome = state(&sandbox, "drift").with_pulumi().code(10).says("/outputs/fifo: true -> false");
    outcome.says("/outputs/password").never_says("hunter2").never_says("changed-by-hand");

    let found = state(&sandbox, "drift --json --show-secrets").with_pulumi().code(10).says("changed-by-hand").json();
    let entries = found["entries"].as_array().unwrap().iter();
    let entries: Vec<_> =
        entries.map(|it| (it["urn"].as_str().unwrap().rsplit("::").next().unwrap(), &it["kind"])).collect();
    assert_eq!(json!(entries), json!([["web", "forgotten"], ["jobs", "changed"], ["orders-db", "changed"]]));
    assert_eq!((sandbox.snapshot(), users_files(&sandbox)), before);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_refresh_that_fails_is_not_taken_for_drift_or_for_none() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    sandbox.write(object_path(&sandbox, "jobs"), "not JSON");
    state(&sandbox, "drift").with_pulumi().code(1).says("`pulumi refresh` failed").says("jobs");
    let without_key = state(&sandbox, "drift").with_pulumi().env_remove("PULUMI_CONFIG_PASSPHRASE");
    without_key.code(1).says("Pulumi cannot prompt here");
}
