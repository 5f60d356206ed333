//! `state drift` and `state adopt`, with the real CLI and the demo cloud.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::formats::comment;
use crate::refactor::users_files;
use crate::support::{Run, Sandbox, State, reveal};

fn with_cloud() -> Sandbox {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    sandbox
}

fn state(sandbox: &Sandbox, words: &str) -> Run {
    sandbox.words(&format!("state {words}")).with_pulumi()
}

fn object_path(sandbox: &Sandbox, name: &str) -> PathBuf {
    sandbox.path(format!("cloud/{}.json", sandbox.resource("dev", name)["id"].as_str().unwrap()))
}

fn change_object(sandbox: &Sandbox, name: &str, key: &str, value: Value) {
    let path = object_path(sandbox, name);
    let mut object: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    object[key] = value;
    sandbox.write(path, object.to_string());
}

/// Each drifted resource with its pointers.
fn drifted(output: &Value) -> Value {
    let pointers = |entry: &Value| {
        Value::from_iter(entry["properties"].as_array().unwrap().iter().map(|it| it["pointer"].clone()))
    };
    let entries = output["entries"].as_array().unwrap().iter();
    entries.map(|entry| (entry["urn"].as_str().unwrap().rsplit("::").next().unwrap(), pointers(entry))).collect()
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
    state(&sandbox, "drift").ok().says("no drift");

    change_object(&sandbox, "jobs", "fifo", json!(false));
    change_object(&sandbox, "orders-db", "password", json!("changed-by-hand"));
    fs::remove_file(object_path(&sandbox, "web")).unwrap();
    let outcome = state(&sandbox, "drift").code(10).says("/outputs/fifo: true -> false");
    outcome.says("/outputs/password").never_says("hunter2").never_says("changed-by-hand");

    let found = state(&sandbox, "drift --json --show-secrets").code(10).says("changed-by-hand").json();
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
    state(&sandbox, "drift").code(1).says("`pulumi refresh` failed").says("jobs");
    let without_key = state(&sandbox, "drift").env_remove("PULUMI_CONFIG_PASSPHRASE");
    without_key.code(1).says("Pulumi cannot prompt here");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn of_two_changes_one_is_accepted_and_the_next_drift_shows_only_the_other() {
    let sandbox = with_cloud();
    let (bytes, before) = (sandbox.checkpoint_bytes("dev"), sandbox.resources("dev"));
    change_object(&sandbox, "jobs", "fifo", json!(false));
    change_object(&sandbox, "orders-db", "password", json!("changed-by-hand"));
    let both = json!({ "jobs": ["/outputs/fifo"], "orders-db": ["/outputs/password"] });
    assert_eq!(drifted(&state(&sandbox, "drift --json").code(10).json()), both);

    state(&sandbox, "drift orders-db --accept --yes").ok().says("Accepted").never_says("changed-by-hand");
    assert_eq!(drifted(&state(&sandbox, "drift --json").code(10).json()), json!({ "jobs": ["/outputs/fifo"] }));

    // Nothing else changed, not even the ciphertext of the same resource's other secrets.
    let mut after = sandbox.resources("dev");
    let place = sandbox.names("dev").iter().position(|name| name == "orders-db").unwrap();
    for field in ["inputs", "outputs"] {
        let password =
            std::mem::replace(&mut after[place][field]["password"], before[place][field]["password"].clone());
        assert_eq!(reveal(&password), json!("changed-by-hand"));
    }
    assert_eq!(after, before);
    state(&sandbox, "undo --yes").ok();
    assert_eq!(sandbox.checkpoint_bytes("dev"), bytes);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn what_is_gone_is_forgotten_and_what_is_ignored_stays() {
    let sandbox = with_cloud();
    fs::remove_file(object_path(&sandbox, "web")).unwrap();
    change_object(&sandbox, "jobs", "fifo", json!(false));
    change_object(&sandbox, "jobs", "tags", json!({ "scanned": "today" }));
    state(&sandbox, "drift web jobs --accept --ignore /outputs/tags/scanned --yes").ok().says("www -> web");
    assert!(!sandbox.names("dev").contains(&"web".to_owned()));
    assert_eq!(sandbox.resource("dev", "jobs")["inputs"], json!({ "fifo": false }));
    state(&sandbox, "verify").ok();
    state(&sandbox, "drift jobs --ignore /tags").ok().says("no drift");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn the_credentials_of_an_empty_account_make_nothing_be_forgotten() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.checkpoint_bytes("dev");
    state(&sandbox, "drift jobs --accept --yes").code(1).says("credentials").says("--force");
    assert_eq!(sandbox.checkpoint_bytes("dev"), before);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn all_stacks_are_checked_in_any_project_and_one_that_fails_hides_no_other() {
    let other = State::of("other/dev").provider("default", "1").custom("thing").uses("default").output("size", 1);
    let sandbox = with_cloud().and(&other).and(&State::of("empty"));
    sandbox.write(sandbox.path("cloud/id-thing.json"), r#"{"size":2}"#);
    sandbox.write_checkpoint("broken", "{");
    fs::remove_file(object_path(&sandbox, "jobs")).unwrap();
    let outcome =
        comment(state(&sandbox, "drift thing jobs --all-stacks --format markdown").code(1), "The cloud has drifted");
    let outcome = outcome.says("/outputs/size: 1 -> 2").says("is gone from the cloud").says("shop/empty: no drift");
    assert!(outcome.stdout.contains("error: cannot read organization/shop/broken"));
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn adopted_strays_preview_as_unchanged_and_a_second_run_does_nothing() {
    let sandbox = with_cloud();
    let [jobs, user] = ["jobs", "app-user"].map(|name| sandbox.resource("dev", name));
    state(&sandbox, "delete jobs app-user --yes").ok();
    let line = |it: &Value, name: &str| {
        format!("adopt {} {name} --id {}", it["type"].as_str().unwrap(), it["id"].as_str().unwrap())
    };
    let (queue, plan) =
        (line(&jobs, "jobs"), format!("{}\n{} --parent orders\n", line(&jobs, "jobs"), line(&user, "app-user")));
    let outcome = state(&sandbox, "apply - --yes").stdin(plan).ok();
    assert_eq!(outcome.stderr.matches("Asking the cloud").count(), 1, "{outcome:?}");
    for (name, old) in [("jobs", &jobs), ("app-user", &user)] {
        let new = sandbox.resource("dev", name);
        for field in ["urn", "id", "parent", "provider", "inputs", "outputs"] {
            assert_eq!(new[field], old[field], "{field} of {name}");
        }
        assert_eq!(new["protect"], true);
    }
    sandbox.expect_no_changes("");

    let before = sandbox.checkpoint_bytes("dev");
    state(&sandbox, &format!("{queue} --yes")).ok().says("nothing to change").never_says("Asking the cloud");
    state(&sandbox, &format!("{} --yes", line(&jobs, "twin"))).code(1).says("tracked already");
    state(&sandbox, "adopt demo:queue/queue:Queue typo --id no-such-queue --yes").code(1).says("finds no");
    assert_eq!(sandbox.checkpoint_bytes("dev"), before);
}

#[test]
fn a_request_that_is_unclear_is_refused_before_the_cloud_is_asked() {
    let two = State::new().provider("eu", "1").provider("us", "2").component("app");
    let sandbox = Sandbox::with(&two.custom("a").parent("app").uses("eu").custom("b").parent("app").uses("us"));
    for (words, exit, message) in [
        ("adopt demo:index:Thing c --id 3", 1, "--provider"),
        ("adopt demo:index:Thing c --id 3 --parent app", 1, "not clear which provider"),
        ("adopt demo:index:Thing c --id 3 --provider a", 1, "is not a provider of the package demo"),
        ("adopt aws:s3/bucket:Bucket c --id 3", 1, "no provider of the package aws"),
        ("adopt Bucket c --id 3", 1, "not the type of a cloud object"),
        ("adopt demo:index:Thing c --id ID", 2, "placeholder"),
        ("adopt demo:index:Thing c --id 3 --provider eu", 1, "there is no `pulumi` on PATH"),
        ("drift --accept", 2, "name the resources"),
        ("drift app --accept", 1, "--under"),
    ] {
        sandbox.words(&format!("state {words} --yes")).env("PATH", "").code(exit).says(message);
    }
}
