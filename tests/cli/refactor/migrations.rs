//! `state apply DIR`. The plans append to a list, so one that ran twice would show.

use serde_json::{Value, json};

use super::state;
use crate::support::{Run, Sandbox, State, secret};

const TAGS: &str = "stacks/shop/dev.pulumi-tags";

fn plan(sandbox: &Sandbox, name: &str) {
    sandbox.write(format!("migrations/{name}.plan"), format!("set web /inputs/log/- {name} --string\n"));
}

fn with_plans(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with(&State::new().custom("web").input("log", json!([])).input("key", secret(json!("a"))));
    names.iter().for_each(|name| plan(&sandbox, name));
    sandbox
}

fn migrate(sandbox: &Sandbox) -> Run {
    state(sandbox, "apply migrations --yes")
}

fn log(sandbox: &Sandbox) -> Value {
    sandbox.resource("dev", "web")["inputs"]["log"].clone()
}

#[test]
fn plans_are_applied_once_in_the_order_of_their_numbers_and_undone_with_their_record() {
    let sandbox = with_plans(&["10-c", "9-b", "01-a", "._hidden"]);
    sandbox.write("migrations/README.md", "Not a plan.");
    let before = sandbox.snapshot();
    let dry = state(&sandbox, "apply migrations --dry-run").ok().stdout;
    assert!(dry.starts_with("Due: 01-a.plan\nDue: 9-b.plan\nDue: 10-c.plan\n"), "{dry}");
    assert_eq!(sandbox.snapshot(), before);

    migrate(&sandbox).ok().says("Applied 10-c.plan");
    migrate(&sandbox).ok().says("nothing to change");
    assert_eq!(state(&sandbox, "apply migrations --dry-run --json").ok().json()["plans"], json!([]));
    // A branch that is merged late brings an earlier name.
    plan(&sandbox, "02-late");
    assert_eq!(
        migrate(&sandbox).args(["--json"]).ok().json()["plans"],
        json!([{ "name": "02-late.plan", "fate": "run" }])
    );
    assert_eq!(log(&sandbox), json!(["01-a", "9-b", "10-c", "02-late"]));

    state(&sandbox, "undo --yes").ok();
    state(&sandbox, "apply migrations --dry-run").ok().says("Due: 02-late").never_says("Due: 9-b");
    state(&sandbox, "undo --yes").ok();
    assert_eq!((log(&sandbox), sandbox.stored(TAGS).exists()), (json!([]), false));
}

#[test]
fn the_record_outlasts_the_journal_a_rename_and_a_migration_and_spares_other_tags() {
    let sandbox = with_plans(&["a"]);
    sandbox.write(sandbox.stored(TAGS), r#"{"version":1,"tags":{"team":"web"}}"#);
    migrate(&sandbox).ok();
    assert!(sandbox.read(sandbox.stored(TAGS)).contains(r#""team": "web""#));
    std::fs::remove_dir_all(sandbox.stored("suture")).unwrap();
    sandbox.words("stack rename live").passphrase().ok();
    migrate(&sandbox).args(["-s", "live"]).ok().says("nothing to change");

    std::fs::create_dir(sandbox.path("other")).unwrap();
    let other = format!("file://{}", sandbox.path("other").display());
    sandbox
        .suture(["stack", "migrate", &sandbox.backend_url(), "live", "--backend", &other, "--yes"])
        .passphrase()
        .ok();
    migrate(&sandbox).args(["-s", "live", "--backend", &other]).ok().says("nothing to change");
}

#[test]
fn a_plan_that_changed_or_was_renamed_is_refused_until_it_is_marked() {
    let sandbox = with_plans(&["a"]);
    migrate(&sandbox).ok();
    sandbox.write("migrations/a.plan", "\u{FEFF}# Why.\r\nset  web '/inputs/log/-' a --string\r\n");
    migrate(&sandbox).ok().says("nothing to change");

    sandbox.write("migrations/a.plan", "protect web\n");
    plan(&sandbox, "b");
    migrate(&sandbox).code(1).says("a.plan has changed since it was applied").says("--mark-applied a.plan");
    migrate(&sandbox).args(["--mark-applied", "typo.plan"]).code(2);
    migrate(&sandbox).args(["--mark-applied", "migrations/a.plan"]).ok().says("Recorded a.plan").says("Applied b.plan");
    assert_eq!((log(&sandbox), &sandbox.resource("dev", "web")["protect"]), (json!(["a", "b"]), &Value::Null));

    std::fs::rename(sandbox.path("shop/migrations/b.plan"), sandbox.path("shop/migrations/c.plan")).unwrap();
    migrate(&sandbox).code(1).says("as b.plan");
    std::fs::remove_file(sandbox.path("shop/migrations/c.plan")).unwrap();
    migrate(&sandbox).ok().says("nothing to change");
}

#[test]
fn a_failing_plan_a_damaged_record_and_a_missing_stack_write_nothing() {
    let sandbox = with_plans(&["a"]);
    sandbox.write("migrations/b.plan", "\nprotect typo\n");
    let before = sandbox.snapshot();
    migrate(&sandbox).code(1).says("b.plan, line 2");
    migrate(&sandbox).args(["-s", "nowhere"]).code(6);
    assert_eq!(sandbox.snapshot(), before);
    sandbox.write(sandbox.stored(TAGS), "{");
    migrate(&sandbox).code(1).says("which plans were applied, cannot be read");
}

#[test]
fn each_stack_has_its_own_record_and_an_empty_one_needs_no_edits() {
    let sandbox = with_plans(&["a"]).and(&State::of("qa"));
    migrate(&sandbox).args(["-s", "qa"]).ok().says("since the stack has no resources");
    sandbox.write_checkpoint("qa", State::of("qa").custom("web").checkpoint());
    migrate(&sandbox).args(["-s", "qa"]).ok().says("nothing to change");
    migrate(&sandbox).ok().says("Applied a.plan");
}

#[test]
fn a_plan_that_edits_only_another_stack_is_recorded_and_undone_with_the_selected_one() {
    let sandbox = with_plans(&[]).and(&State::of("qa").custom("web"));
    sandbox.write("migrations/a.plan", "rename web edge -s qa\n");
    migrate(&sandbox).ok();
    migrate(&sandbox).ok().says("nothing to change");
    state(&sandbox, "undo --yes").ok();
    migrate(&sandbox).ok().says("Applied a.plan");
}

#[test]
fn a_record_of_the_first_format_is_understood() {
    let sandbox = with_plans(&[]);
    sandbox.write(
        sandbox.stored(TAGS),
        r#"{"version":1,"tags":{"suture:plan:5ba97607ebbb60d1":"585c6aace0598f88 a.plan"}}"#,
    );
    sandbox.write("migrations/a.plan", "protect jobs\nprotect web\n");
    migrate(&sandbox).ok().says("nothing to change");
}

#[test]
fn a_plan_that_spells_out_a_secret_leaves_no_hash() {
    let sandbox = with_plans(&[]);
    sandbox.write("migrations/a.plan", "set web /inputs/key hunter2 --string\n");
    migrate(&sandbox).passphrase().ok();
    assert!(sandbox.read(sandbox.stored(TAGS)).contains(r#": "- a.plan""#));
    migrate(&sandbox).ok().says("nothing to change");
}

#[test]
fn a_kill_at_any_call_leaves_each_plan_to_be_applied_once() {
    for call in 1.. {
        let sandbox = with_plans(&["a"]);
        let Some(paused) = sandbox.pause_at(call, migrate(&sandbox)) else { return assert!(call > 10) };
        paused.kill();
        // Pulumi may be let in before anyone recovers, and must then find no plan recorded that was not applied.
        assert!(!sandbox.stored(TAGS).exists() || log(&sandbox) == json!(["a"]), "call {call}");
        migrate(&sandbox).ok();
        assert_eq!(log(&sandbox), json!(["a"]), "call {call}");
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn two_machines_at_once_and_a_run_after_an_update_apply_each_plan_once() {
    let sandbox = Sandbox::deployed();
    sandbox.write("migrations/1-static.plan", "rename assets static\n");
    sandbox.write("migrations/2-twins.plan", "rename worker-1 worker-x\nrename worker-2 worker-y\n");
    let on = |machine: &str| {
        let home = sandbox.path(machine);
        migrate(&sandbox).args(["--lock-timeout", "4m"]).passphrase().env("HOME", &home).env("PULUMI_HOME", home)
    };
    let first = sandbox.pause_at("promote stacks/", on("first")).unwrap();
    let mut second = on("second").spawn();
    second.wait_for("Waiting for the lock");
    first.resume().ok().says("Applied 1-static.plan").says("Applied 2-twins.plan");
    second.wait().ok().says("nothing to change");

    let objects = sandbox.cloud_objects();
    sandbox.up("rename,twins,update").ok();
    assert_eq!(sandbox.cloud_objects(), objects);
    sandbox.pulumi(["stack", "ls"]).ok().never_says("tags");
    on("third").ok().says("nothing to change");
}
