//! `state pending`, without Pulumi.

use serde_json::json;

use crate::support::{Sandbox, State};

fn unlocked(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::fixture(fixture);
    sandbox.remove_locks("dev");
    sandbox
}

#[test]
fn the_list_explains_without_a_key_and_warns_of_the_lock() {
    let sandbox = Sandbox::fixture("interrupted-create");
    let listed = sandbox.pending(&["list"]).ok().says("creating cache").says("may exist").says("is locked");
    listed.says("state pending adopt").says("state pending discard").never_says("v1:");
    sandbox.pending(&["discard", "cache", "--yes"]).code(75);
    assert_eq!(Sandbox::fixture("healthy").pending(&["list", "--json"]).ok().json(), json!({ "operations": [] }));
}

#[test]
fn every_listed_command_settles_its_operation() {
    let kinds = ["create", "update", "delete", "replace", "replace-create", "delete-first"];
    for fixture in kinds.map(|kind| format!("interrupted-{kind}")).iter().chain([&"stale-pending-create".to_owned()]) {
        let listed = unlocked(fixture).pending(&["list", "--json"]).ok().json();
        let choices = listed["operations"][0]["choices"].as_array().unwrap();
        assert!(choices.len() > 1, "{listed}");
        for choice in choices {
            let sandbox = unlocked(fixture);
            sandbox.follow(choice["command"].as_str().unwrap());
            sandbox.expect_valid();
        }
    }
}

#[test]
fn an_adopted_resource_has_its_recorded_inputs() {
    let sandbox = unlocked("interrupted-create");
    let mut expected = sandbox.deployment("dev")["pending_operations"][0]["resource"].clone();
    expected["id"] = json!("cluster-7fb09ff0");
    sandbox.pending(&["adopt", "cache", "--id", "cluster-7fb09ff0"]).code(1).says("--yes");
    let outcome = sandbox.pending(&["adopt", "cache", "--id", "cluster-7fb09ff0", "--yes"]).ok();
    outcome.says(&format!("pulumi refresh --stack dev --target {}", expected["urn"].as_str().unwrap()));
    assert_eq!(sandbox.resource("dev", "cache"), expected);
}

#[test]
fn a_live_urn_needs_a_flag_or_an_answer() {
    let state = State::new().custom("A").id("x").custom("A").pending("creating");
    let sandbox = Sandbox::with(&state);
    sandbox.pending(&["adopt", "A", "--id", "y", "--yes"]).code(1).says("--delete existing");
    let mut terminal = sandbox.pending(&["adopt", "A", "--id", "y"]).terminal();
    terminal.expect("y, the adopted one").send_line("").expect("deletes x").agree("Write this change?").finish().ok();
    assert_eq!(sandbox.ids_of("A"), ["y", "x†"]);

    let sandbox = Sandbox::with(&state);
    sandbox.pending(&["adopt", "A", "--id", "x", "--delete", "existing", "--yes"]).ok().says("already tracked");
    assert_eq!(sandbox.ids_of("A"), ["x"]);
}

#[test]
fn operations_are_discarded_singly_or_together() {
    let state = ["A", "B", "B", "C"].iter().fold(State::new(), |state, name| state.custom(name).pending("creating"));
    let sandbox = Sandbox::with(&state);
    let left = || sandbox.deployment("dev")["pending_operations"].as_array().map_or(0, Vec::len);
    sandbox.pending(&["discard", "--yes"]).code(2);
    sandbox.pending(&["discard", "Z", "--yes"]).code(1).says("no pending operation matches Z");
    sandbox.pending(&["discard", "B", "--yes"]).code(1).says("--nth");
    sandbox.pending(&["complete", "--all", "--yes"]).code(1).says("state pending adopt");
    assert_eq!(left(), 4);
    sandbox.pending(&["discard", "A", "--yes"]).ok().says("A may exist in the cloud");
    sandbox.pending(&["discard", "B", "--nth", "2", "--yes"]).ok();
    assert_eq!(left(), 2);
    sandbox.pending(&["discard", "--all", "--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().checkpoint());
}

#[test]
fn a_completed_update_warns_of_stale_outputs() {
    let sandbox = unlocked("interrupted-update");
    sandbox.pending(&["complete", "web", "--yes"]).ok().says("outputs of web are stale").says("pulumi refresh");
    let web = sandbox.resource("dev", "web");
    assert_eq!([&web["inputs"]["image"], &web["outputs"]["image"]], ["web:2", "web:1"]);
}

#[test]
fn a_refresh_that_cannot_run_is_refused_before_the_write() {
    let sandbox = unlocked("interrupted-update");
    let before = sandbox.snapshot();
    sandbox.pending(&["complete", "web", "--yes", "--refresh"]).env("PATH", "").code(1).says("no `pulumi` on PATH");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn without_a_terminal_repair_leaves_operations_and_prints_their_commands() {
    let sandbox = unlocked("interrupted-delete");
    let before = sandbox.snapshot();
    sandbox.repair(&["--yes"]).ok().says("state pending complete").says("state pending discard");
    assert_eq!(sandbox.snapshot(), before);
}
