use std::fs;

use serde_json::{Value, json};

use super::{visible, visible_keys};
use crate::support::{Run, Sandbox, State, files_under};

/// A legacy backend with `shop/dev`, which has one of each kind of file, and `net/prod`.
fn legacy() -> Sandbox {
    let sandbox = Sandbox::new();
    for (key, content) in [
        ("stacks/dev.json", State::new().custom("A").checkpoint()),
        ("stacks/dev.json.bak", "the save before".into()),
        ("stacks/dev.json.1700", "retained".into()),
        ("stacks/dev.pulumi-tags", r#"{"version":1,"tags":{"team":"web"}}"#.into()),
        ("history/dev/dev-1700.history.json", "{}".into()),
        ("backups/dev/dev.1700.json", "backup".into()),
        ("stacks/prod.json", State::of("net/prod").custom("B").checkpoint()),
    ] {
        sandbox.write(sandbox.stored(key), content);
    }
    sandbox
}

const UPGRADED: [&str; 7] = [
    "backups/shop/dev/dev.1700.json",
    "history/shop/dev/dev-1700.history.json",
    "meta.yaml",
    "stacks/net/prod.json",
    "stacks/shop/dev.json",
    "stacks/shop/dev.json.1700",
    "stacks/shop/dev.pulumi-tags",
];

fn upgrade(sandbox: &Sandbox) -> Run {
    sandbox.suture(["state", "upgrade", "--yes"])
}

#[test]
fn every_file_of_a_stack_moves_to_its_project() {
    let sandbox = legacy();
    let before = sandbox.snapshot();
    sandbox.suture(["state", "upgrade", "--dry-run"]).ok().says("dev: moves to organization/shop/dev; 4 files");
    sandbox.suture(["state", "upgrade"]).code(1).says("--yes");
    upgrade(&sandbox).args(["--rehearse"]).code(2);
    assert_eq!(sandbox.snapshot(), before);

    upgrade(&sandbox).ok().says("Upgraded 2 stacks");
    assert_eq!(visible_keys(&sandbox), UPGRADED);
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().custom("A").checkpoint());
    assert_eq!(sandbox.read(sandbox.stored("stacks/shop/dev.json.bak")), "the save before");
    upgrade(&sandbox).ok().says("nothing to upgrade");
}

#[test]
fn an_undo_takes_the_whole_upgrade_back() {
    let sandbox = legacy();
    let before = visible(&sandbox);
    upgrade(&sandbox).ok();
    sandbox.suture(["state", "undo", "--yes"]).ok();
    assert_eq!(visible(&sandbox), before);
    upgrade(&sandbox).ok();
    assert_eq!(visible_keys(&sandbox), UPGRADED);
}

#[test]
fn an_old_format_and_the_layout_are_upgraded_at_once() {
    let sandbox = Sandbox::new();
    let deployment = State::new().without_key().custom("A").input("k", 1).depends_on(["gone"]).deployment();
    sandbox.write(sandbox.stored("stacks/dev.json"), json!({ "target": "dev", "latest": deployment }).to_string());
    upgrade(&sandbox).ok().says("format version 0");
    assert_eq!(sandbox.checkpoint("dev")["checkpoint"]["stack"], "organization/shop/dev");
    assert!(sandbox.resource("dev", "A")["propertyDependencies"]["k"].is_array());
}

/// pulumi/pulumi#18936
#[test]
fn a_stack_with_no_resources_is_left_until_its_project_is_given() {
    let sandbox = Sandbox::fixture("legacy-layout");
    let outcome = upgrade(&sandbox).args(["--json"]).code(1).says("--project never-deployed=PROJECT").json();
    assert_eq!(
        (&outcome["upgraded"][0]["stack"], &outcome["left"][0]["stack"]),
        (&json!("dev"), &json!("never-deployed"))
    );
    upgrade(&sandbox).args(["--project", "never-deploid=shop"]).code(6);
    for _ in 0..2 {
        upgrade(&sandbox).args(["--project", "never-deployed=shop"]).ok();
    }
    assert_eq!(visible_keys(&sandbox), ["meta.yaml", "stacks/shop/dev.json", "stacks/shop/never-deployed.json"]);
}

#[test]
fn a_terminal_is_asked_for_the_project() {
    let sandbox = Sandbox::fixture("legacy-layout");
    let mut terminal = sandbox.suture(["state", "upgrade"]).terminal();
    terminal.expect("Which project").send_line("mall").expect("moves to organization/mall/never-deployed");
    terminal.expect("Write this change?").send_line("y").finish().ok();
    assert!(sandbox.checkpoint_path("mall/never-deployed").exists());
}

#[test]
fn a_project_cannot_contradict_the_urns() {
    let sandbox = legacy();
    upgrade(&sandbox).args(["--project", "dev=mall"]).code(1).says("belong to the project shop");
    assert!(sandbox.stored("stacks/dev.json").exists());
}

/// pulumi/pulumi#18936
#[test]
fn a_stack_in_both_layouts_is_compared() {
    let both = |project_copy: State| {
        let sandbox = legacy();
        sandbox.write(sandbox.stored("stacks/shop/dev.json"), project_copy.checkpoint());
        sandbox
    };
    let same = both(State::new().custom("A").minified());
    upgrade(&same).ok();
    assert_eq!(visible_keys(&same), UPGRADED);

    for (keep, name) in [("dev=legacy", "A"), ("dev=project", "Z")] {
        let different = both(State::new().output("k", 1).custom("Z"));
        let refusal =
            upgrade(&different).code(1).says("only in the legacy copy: A").says("only in the project copy: Z");
        refusal.says("changed: shop-dev").says("1 stack left: dev");
        assert!(different.stored("history/dev/dev-1700.history.json").exists());
        upgrade(&different).args(["--keep", keep]).ok();
        assert_eq!(visible_keys(&different), UPGRADED);
        assert_eq!(different.names("dev"), ["shop-dev", name]);
    }
}

#[test]
fn a_locked_or_damaged_stack_is_left_and_the_others_move() {
    let sandbox = legacy();
    let lock = sandbox.place_foreign_lock("dev");
    upgrade(&sandbox).code(75).says("ops@runner").says("Upgraded 1 stack");
    sandbox.suture(["stack", "unlock", "-s", "dev"]).args([lock]).cwd("..").ok();
    let damaged = sandbox.write(sandbox.stored("stacks/cut.json"), r#"{"version":3,"check"#);
    upgrade(&sandbox).code(1).says("1 stack left: cut");
    fs::remove_file(damaged).unwrap();
    assert_eq!(visible_keys(&sandbox), UPGRADED);
}

#[test]
fn the_layout_stays_if_no_stack_can_move() {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.stored("stacks/a.json"), r#"{"version":3,"checkpoint":{"stack":"a"}}"#);
    upgrade(&sandbox).code(1).says("Nothing was written");
    assert_eq!(visible_keys(&sandbox), ["stacks/a.json"]);
}

#[test]
fn an_empty_legacy_backend_gets_the_marker() {
    let sandbox = Sandbox::new();
    let marker = sandbox.write(sandbox.stored("meta.yaml"), "version: 0\n");
    upgrade(&sandbox).ok();
    assert_eq!(sandbox.read(marker), "version: 1\n");
}

#[test]
fn a_checkpoint_that_changes_before_it_is_locked_is_read_again() {
    let sandbox = legacy();
    let paused = sandbox.pause_at("lock locks/", upgrade(&sandbox)).unwrap();
    sandbox.write(sandbox.stored("stacks/dev.json"), State::new().custom("A").custom("late").checkpoint());
    paused.resume().ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A", "late"]);
}

/// pulumi/pulumi#24408
#[test]
fn a_checkpoint_is_read_once_and_its_history_never() {
    let sandbox = legacy();
    let paused = sandbox.pause_at("get stacks/prod.json", upgrade(&sandbox)).unwrap();
    paused.resume().ok().says("Reading dev (0 of 2 done)").says("Reading prod (1 of 2 done)");

    let calls = (0..).map_while(|call| {
        let sandbox = legacy();
        sandbox.fail_at("outage", call, upgrade(&sandbox)).map(|(description, _)| description)
    });
    let is_large =
        |key: &&str| ["stacks/", "history/", "backups/", "suture/stacks/"].iter().any(|folder| key.starts_with(folder));
    let reads = calls.filter_map(|call| call.strip_prefix("get ").filter(is_large).map(str::to_owned));
    let reads: Vec<String> = reads.filter(|key| !key.ends_with("-tags")).collect();
    assert_eq!(reads, ["stacks/dev.json", "stacks/prod.json"]);
}

#[test]
fn many_stacks_and_a_long_history_move() {
    let sandbox = legacy();
    for number in 0..300 {
        sandbox.write(sandbox.stored(&format!("history/dev/dev-{number}.checkpoint.json")), number.to_string());
    }
    for name in (0..105).map(|number| format!("s{number}")) {
        sandbox.write(sandbox.stored(&format!("stacks/{name}.json")), State::of(&name).checkpoint());
    }
    let outcome = upgrade(&sandbox).args(["--json"]).ok().says("Moving history and backups (128 of 304 done)").json();
    assert_eq!(["upgraded", "transactions"].map(|list| outcome[list].as_array().unwrap().len()), [107, 2]);
    assert_eq!(visible(&sandbox).len(), UPGRADED.len() + 405);
    assert_eq!(sandbox.read(sandbox.stored("history/shop/dev/dev-299.checkpoint.json")), "299");
}

#[test]
fn one_take_over_is_enough_after_a_kill_on_another_host() {
    for call in ["put suture/active", "delete history/"] {
        let sandbox = legacy();
        sandbox.pause_at(call, upgrade(&sandbox)).unwrap().kill();
        for lock in files_under(&sandbox.stored("locks")) {
            sandbox.write(&lock, sandbox.read(&lock).replace(r#""hostname":""#, r#""hostname":"another-"#));
        }
        let refusal = upgrade(&sandbox).code(75).stderr;
        let hinted = refusal.lines().find_map(|line| line.split_once("is gone: suture ")).unwrap().1;
        sandbox.suture(hinted.split(' ')).ok();
        upgrade(&sandbox).ok();
        assert_eq!(visible_keys(&sandbox), UPGRADED);
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_carries_on_with_an_upgraded_backend() {
    let sandbox = Sandbox::fixture("legacy-layout");
    sandbox.fill_cloud();
    sandbox.up("create").ok();
    let history = || sandbox.pulumi(["stack", "history", "--json"]).ok().json();
    let before = history();
    assert_ne!(before[0], Value::Null);

    upgrade(&sandbox).args(["--project", "never-deployed=shop"]).ok();
    sandbox.pulumi(["stack", "ls"]).ok().says("never-deployed").never_says("legacy");
    assert_eq!(history(), before);
    sandbox.expect_no_changes("create");
}
