use serde_json::{Value, json};

use crate::support::{Sandbox, State, corpus, deployment_of};

/// Every field of versions 1 and 2, and some that came later.
fn old_state(version: u8) -> Value {
    let state = State::new().without_key().provider("P", "1");
    let state = state.custom("A").uses("P").input("z", 1).input("a", "<é>").set("defaults", json!({ "name": "a-1f" }));
    let state = state.custom("B").depends_on(["A"]).input("x", json!([null])).output("y", 2).set("external", true);
    let state = state.custom("C").protect().set("initErrors", ["slow"]).set("retainOnDelete", true);
    let state = state.custom("D").depends_on([]).input("k", 1).set("propertyDependencies", json!({ "gone": ["@A"] }));
    let state = state.custom("D").pending_delete().id("old").set("aliases", ["@gone"]);
    let deployment = state.custom("E").depends_on(["B"]).input("n", 1).pending("creating").deployment();
    let body = json!({ "stack": "dev", "latest": deployment });
    if version == 0 { body } else { json!({ "version": version, "checkpoint": body }) }
}

#[test]
fn old_checkpoints_in_the_project_layout_are_upgraded_in_place() {
    for version in 0..=2 {
        let sandbox = Sandbox::with(&State::of("other").custom("A"));
        sandbox.write_checkpoint("dev", format!("{:#}", old_state(version)));
        let other = sandbox.checkpoint_bytes("other");
        let outcome = sandbox.suture(["state", "upgrade", "--yes", "--json"]).ok().says("`defaults`").json();
        assert_eq!(outcome["upgraded"][0]["oldVersion"], version);

        assert_eq!(sandbox.checkpoint("dev")["version"], 3);
        let [a, b, c] = ["A", "B", "C"].map(|name| sandbox.resource("dev", name));
        assert_eq!(b["propertyDependencies"], json!({ "x": [a["urn"]] }));
        assert_eq!((a["provider"].is_string(), b["external"] == true), (version == 2, version == 2));
        assert_eq!((&c["protect"], &c["retainOnDelete"], &a["defaults"]), (&json!(true), &Value::Null, &Value::Null));
        assert_eq!(sandbox.deployment("dev")["pending_operations"].is_array(), version == 2);
        assert_eq!(sandbox.checkpoint_bytes("other"), other);
        sandbox.suture(["state", "verify"]).ok();
        sandbox.suture(["state", "upgrade"]).ok().says("nothing to upgrade");
    }
}

#[test]
fn a_loose_file_or_a_pipe_is_upgraded() {
    let sandbox = Sandbox::new();
    let export = json!({ "version": 2, "deployment": deployment_of(&old_state(2)) }).to_string();
    let piped = sandbox.suture(["state", "upgrade", "--state-file", "-"]).stdin(&export).ok();
    assert_eq!(piped.json()["version"], 3);

    sandbox.write("old.json", &export);
    sandbox.suture(["state", "upgrade", "--state-file", "old.json"]).code(1).says("--yes");
    sandbox.suture(["state", "upgrade", "--state-file", "old.json", "--yes"]).ok().says("format version 2");
    assert_eq!((sandbox.read("old.json"), sandbox.read("old.json.bak")), (piped.stdout, export));
}

#[test]
fn a_named_stack_is_upgraded_alone() {
    let sandbox = Sandbox::new();
    ["dev", "prod"].into_iter().for_each(|stack| sandbox.write_checkpoint(stack, old_state(1).to_string()));
    sandbox.suture(["state", "upgrade", "-s", "dev", "--yes"]).ok();
    assert_eq!(["dev", "prod"].map(|stack| sandbox.checkpoint(stack)["version"].clone()), [3, 1]);
    sandbox.suture(["state", "upgrade", "-s", "dev", "--project", "dev=shop"]).code(2);
}

#[test]
fn a_checkpoint_that_lost_its_version_is_not_taken_for_an_old_one() {
    let sandbox = Sandbox::new();
    let text = State::new().minified().provider("P", "1").custom("A").uses("P").checkpoint().replacen(
        r#""version":3,"#,
        "",
        1,
    );
    sandbox.write_checkpoint("dev", &text);
    sandbox.suture(["state", "upgrade", "--yes"]).code(1).says("state repair");
    assert_eq!(sandbox.checkpoint_text("dev"), text);
}

fn assert_pulumi_reads_the_same(old: &[u8]) {
    let sandbox = Sandbox::new();
    sandbox.write_checkpoint("dev", old);
    let export = || sandbox.pulumi(["stack", "export", "-s", "dev"]).ok().json();
    let migrated_by_pulumi = export();
    assert!(migrated_by_pulumi["deployment"]["resources"].as_array().unwrap().len() > 5);
    sandbox.suture(["state", "upgrade", "--yes"]).ok();
    assert_eq!(sandbox.checkpoint("dev")["version"], 3);
    assert_eq!(export(), migrated_by_pulumi);
}

#[test]
#[ignore = "needs Pulumi"]
fn upgraded_checkpoints_mean_the_same_as_pulumis_migration() {
    (0..=2).for_each(|version| assert_pulumi_reads_the_same(old_state(version).to_string().as_bytes()));
}

#[test]
#[ignore = "needs Pulumi and the corpus"]
fn the_corpus_s_old_checkpoints_mean_the_same_as_pulumis_migration() {
    let mut files = corpus::files();
    files.retain(|file| file.json()["version"].as_u64().unwrap_or(0) < 3);
    assert!(files.len() >= 2);
    files.iter().for_each(|file| assert_pulumi_reads_the_same(&file.bytes));
}
