//! `--rehearse`, and what it shares with `suggest` and `drift`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use super::{apply, state, users_files};
use crate::support::{Run, Sandbox, State, path_with};

const NO_CHANGES: &str = r#"echo '{"changeSummary": {"same": 1}}'"#;
const ASKING_PULUMI: [&str; 3] = ["rename web edge --rehearse", "suggest", "drift"];

/// For what the real one cannot be made to do on cue.
fn with_stand_in(sandbox: &Sandbox, run: Run, script: &str) -> Run {
    sandbox.script("bin/pulumi", script);
    run.env("PATH", path_with(&sandbox.path("bin")))
}

#[test]
fn without_pulumi_the_three_say_so() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    for command in ASKING_PULUMI {
        state(&sandbox, command).env("PATH", sandbox.path("tmp")).code(1).says("there is no `pulumi` on PATH");
    }
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_key_in_pulumi_cloud_for_a_stack_on_disk_is_refused_before_pulumi_runs() {
    let sandbox = Sandbox::with(&State::new().custom("web"));
    let key = json!({ "url": "http://127.0.0.1:1", "owner": "acme", "project": "shop", "stack": "dev" });
    sandbox.edit_deployment("dev", |it| it["secrets_providers"] = json!({ "type": "service", "state": key }));
    for command in ASKING_PULUMI {
        with_stand_in(&sandbox, state(&sandbox, command), "touch ran").code(1).says("Pulumi Cloud holds the key");
    }
    assert!(!sandbox.project().join("ran").exists());
}

#[test]
fn a_pulumi_that_fails_never_passes_for_no_changes() {
    let sandbox = Sandbox::fixture("healthy");
    let before = (sandbox.snapshot(), users_files(&sandbox));
    for script in [&format!("{NO_CHANGES}; echo boom >&2; exit 1"), "echo '{}'", "true"] {
        with_stand_in(&sandbox, state(&sandbox, ASKING_PULUMI[0]), script).code(1).says("Nothing was written");
    }
    assert_eq!((sandbox.snapshot(), users_files(&sandbox)), before);
}

#[test]
fn allowed_steps_pass_and_only_a_clean_rehearsal_drops_the_hint() {
    let sandbox = Sandbox::with(&State::new().custom("web"));
    let rehearse = |ops: &str, flags: &str| {
        let steps: Vec<_> = ops.split_whitespace().map(|op| json!({ "op": op, "urn": "a" })).collect();
        let script = format!("echo '{}'", json!({ "steps": steps, "changeSummary": {} }));
        with_stand_in(&sandbox, state(&sandbox, &format!("rename web edge --dry-run --rehearse{flags}")), &script)
    };
    rehearse("", "").ok().never_says("the program must");
    rehearse("create update", " --allow create,update").ok().says("(allowed)").says("the program must");
    rehearse("create create-replacement delete-replaced", " --allow create,delete").code(10).says("2 changes");
    let found = rehearse("create delete", " --allow create --json").code(10).json()["rehearsals"][0].clone();
    assert_eq!([&found["allowed"][0]["op"], &found["steps"][0]["op"]], ["create", "delete"]);
    state(&sandbox, "rename web edge --allow create").code(2).says("--rehearse");
}

#[test]
fn a_signal_stops_pulumi_and_removes_the_private_copy() {
    let sandbox = Sandbox::fixture("healthy");
    let (before, started) = ((sandbox.snapshot(), users_files(&sandbox)), sandbox.path("started"));
    let script = r#"trap 'touch ../stopped; exit 1' INT
        echo "${PULUMI_BACKEND_URL#file://}" >../url; mv ../url ../started; while :; do sleep 0.05; done"#;
    for command in ASKING_PULUMI {
        let mut running = with_stand_in(&sandbox, state(&sandbox, command), script).spawn();
        running.wait_until("Pulumi started", || started.exists());
        let scratch = fs::read_to_string(&started).unwrap();
        assert_eq!(Path::new(scratch.trim()).metadata().unwrap().permissions().mode() & 0o777, 0o700);
        running.signal("TERM");
        running.wait().says("Interrupted");
        [&started, &sandbox.path("stopped")].into_iter().for_each(|marker| fs::remove_file(marker).unwrap());
        assert_eq!((sandbox.snapshot(), users_files(&sandbox)), before);
    }
}

#[test]
fn each_stack_is_rehearsed_in_its_own_project() {
    let sandbox = Sandbox::with(&State::new().custom("a")).and(&State::of("net/dev").custom("a"));
    sandbox.write("../net/Pulumi.yaml", "name: net\nruntime: python\n");
    let script = format!(r#"basename "$PWD" >>../folders; {NO_CHANGES}"#);
    let run = || with_stand_in(&sandbox, apply(&sandbox, "protect a\nprotect a -s organization/net/dev"), &script);
    run().args(["--rehearse"]).code(1).says("--program organization/net/dev=DIR");
    run().args(["--rehearse", "--program", "dev=../net"]).ok();
    assert_eq!(sandbox.read("../folders"), "shop\nnet\n");
}

#[test]
fn each_stack_is_rehearsed_with_its_own_passphrase() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.write("dev.txt", crate::support::PASSPHRASE);
    sandbox.write("db.txt", "another");
    let files = "--source-passphrase-file dev.txt --dest-passphrase-file db.txt";
    let moving = state(&sandbox, &format!("move orders-db --dest db --create-dest {files} --rehearse --yes"));
    with_stand_in(&sandbox, moving, &format!("echo $PULUMI_CONFIG_PASSPHRASE >>../given; {NO_CHANGES}")).ok();
    assert_eq!(sandbox.read("../given"), format!("{}\nanother\n", crate::support::PASSPHRASE));
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_wrong_plan_is_stopped_with_nothing_written() {
    let sandbox = Sandbox::fixture("healthy");
    let before = sandbox.snapshot();
    let run = apply(&sandbox, "rename assets static\nrename main wrong").args(["--rehearse", "--json"]);
    let outcome = run.with_pulumi().step("rename").code(10).says("Nothing was written");
    let (vpc, result) = ("urn:pulumi:dev::shop::acme:net:Network$demo:net/vpc:Vpc", outcome.json());
    assert_eq!(result["written"], false);
    let protected = json!({ "op": "delete", "urn": format!("{vpc}::wrong"), "properties": [] });
    assert!(result["rehearsals"][0]["steps"].as_array().unwrap().contains(&protected), "{result:#}");
    outcome.says(&format!("{vpc}::main"));
    let allowing = state(&sandbox, "rename assets static --dry-run --rehearse --allow create,update");
    allowing.with_pulumi().step("rename,create,update").ok().says("Cluster::cache (allowed)");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_program_that_fails_is_not_taken_for_changes() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.write("__main__.py", "raise Exception('half refactored')");
    state(&sandbox, "rename assets static --rehearse").with_pulumi().code(1).says("half refactored");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn a_refresh_finds_a_wrong_id_that_a_preview_does_not() {
    let sandbox = Sandbox::fixture("healthy");
    sandbox.fill_cloud();
    let set = |flags: &str| state(&sandbox, &format!("set jobs /id mistyped --string --yes {flags}")).with_pulumi();
    set("--rehearse=refresh").code(10).says("create urn:pulumi:dev::shop::demo:queue/queue:Queue::jobs");
    set("--rehearse --dry-run").ok().says("The preview shows no changes");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn the_settings_file_and_the_selection_stay_as_they_are() {
    let sandbox = Sandbox::with(&State::new().component("old")).and(&State::of("other"));
    sandbox.write("__main__.py", "import pulumi\npulumi.ComponentResource('demo:index:Group', 'new')");
    sandbox.pulumi(["stack", "select", "other"]).ok();
    // Pulumi gives a settings file without a salt a new one.
    sandbox.write("Pulumi.dev.yaml", "# no salt\nconfig: {}\n");
    let before = users_files(&sandbox);
    state(&sandbox, "rename old new --rehearse -s dev").with_pulumi().ok();
    assert_eq!(users_files(&sandbox), before);

    fs::remove_file(sandbox.project().join("Pulumi.dev.yaml")).unwrap();
    sandbox.write("export.json", sandbox.suture(["stack", "export"]).ok().stdout);
    let before = users_files(&sandbox);
    state(&sandbox, "protect new --state-file export.json --rehearse --dry-run").with_pulumi().ok().says("no changes");
    assert_eq!(users_files(&sandbox), before);
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn stack_references_see_the_other_stacks_as_the_plan_leaves_them() {
    let sandbox = Sandbox::fixture("stack-reference");
    sandbox.copy_fixture("programs/consumer", "consumer");
    let rehearse = |plan: &str| {
        let run = apply(&sandbox, plan).args(["--rehearse", "--dry-run", "--program", "dev=../shop"]);
        run.cwd("../consumer").with_pulumi()
    };
    rehearse("protect ping").ok();
    let new_output = "set shop-dev /outputs/serverId other --string -s organization/shop/dev";
    rehearse(&format!("protect ping\n{new_output}")).code(10).says("Check::ping (server)");
    // A reference that only the program has so far.
    rehearse("unset ping /propertyDependencies\nunset ping /dependencies\ndelete --type '*:StackReference'").ok();
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn compressed_and_legacy_backends_are_rehearsed_too() {
    for fixture in ["gzip", "legacy-layout"] {
        let sandbox = Sandbox::fixture(fixture);
        state(&sandbox, "rename assets static --rehearse").with_pulumi().step("rename").ok().says("no changes");
    }
}
