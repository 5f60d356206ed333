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
            let command = choice["command"].as_str().unwrap().replace("--id ID", "--id found");
            sandbox.follow(&format!("{command} --refresh=false"));
            sandbox.expect_valid();
        }
    }
}

#[test]
fn offline_an_adopted_resource_has_its_recorded_inputs_as_outputs_too() {
    let sandbox = unlocked("interrupted-create");
    let mut expected = sandbox.deployment("dev")["pending_operations"][0]["resource"].clone();
    (expected["id"], expected["outputs"]) = (json!("cluster-7fb09ff0"), expected["inputs"].clone());
    let adopt = |id: &str| sandbox.pending(&["adopt", "cache", "--refresh=false", "--id", id]);
    adopt("ID").args(["--yes"]).code(2).says("placeholder");
    adopt("cluster-7fb09ff0").code(1).says("--yes");
    let outcome = adopt("cluster-7fb09ff0").args(["--yes"]).ok();
    outcome.says("pulumi refresh --stack").says(&format!("--target {}", expected["urn"].as_str().unwrap()));
    assert_eq!(sandbox.resource("dev", "cache"), expected);
}

#[test]
fn an_update_is_listed_as_old_and_new() {
    unlocked("interrupted-update").pending(&["list"]).ok().says(r#"image: "web:1" -> "web:2""#).never_says("zone");
}

#[test]
fn a_live_urn_needs_a_flag_or_an_answer() {
    let state = State::new().custom("A").id("x").custom("A").pending("creating");
    let sandbox = Sandbox::with(&state);
    sandbox.pending(&["adopt", "A", "--refresh=false", "--id", "y", "--yes"]).code(1).says("--delete existing");
    let mut terminal = sandbox.pending(&["adopt", "A", "--refresh=false", "--id", "y"]).terminal();
    terminal.expect("y, the adopted one").send_line("").expect("deletes x").agree("Write this change?").finish().ok();
    assert_eq!(sandbox.ids_of("A"), ["y", "x†"]);

    let sandbox = Sandbox::with(&state);
    sandbox
        .pending(&["adopt", "A", "--refresh=false", "--id", "x", "--delete", "existing", "--yes"])
        .ok()
        .says("already tracked");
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
fn offline_a_completed_update_warns_of_stale_outputs() {
    let sandbox = unlocked("interrupted-update");
    sandbox.pending(&["complete", "web", "--refresh=false", "--yes"]).ok().says("are stale").says("pulumi refresh");
    let web = sandbox.resource("dev", "web");
    assert_eq!([&web["inputs"]["image"], &web["outputs"]["image"]], ["web:2", "web:2"]);
}

#[test]
fn a_refresh_that_cannot_run_is_refused_before_the_write() {
    let sandbox = unlocked("interrupted-update");
    let before = sandbox.snapshot();
    sandbox
        .pending(&["complete", "web", "--yes"])
        .env("PATH", "")
        .code(1)
        .says("no `pulumi` on PATH")
        .says("--refresh=false");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn without_pulumi_repair_says_so_prints_the_commands_and_exits_with_10() {
    let sandbox = unlocked("interrupted-delete");
    let before = sandbox.snapshot();
    sandbox.repair(&["--yes"]).code(10).says("no `pulumi` on PATH").says("pending complete").says("pending discard");
    sandbox.suture(["state", "apply", "-", "--yes"]).stdin("repair\n").code(10);
    assert_eq!(sandbox.snapshot(), before);
}
