//! SST's lock.

use std::fs;

use serde_json::json;

use super::{App, web_and_db};
use crate::support::State;

const LOCK: &str = "lock/shop/dev.json";
const PUBLISH: &str = "promote stacks/shop/dev.json";

#[test]
fn ssts_lock_is_shown_and_removed_as_sst_would() {
    for remove in ["stack unlock ID", "cancel --yes"] {
        let app = App::with(&web_and_db());
        let id = app.lock_as_sst();
        app.run("state delete web").code(75).says(&format!("{id}: sst deploy since 2024-01-01T00:00:59Z"));
        let listed = app.run("stack locks --all --json").ok().json();
        assert_eq!(json!([listed[0]["id"], listed[0]["reason"], listed[1]]), json!([id, "sst deploy", null]));
        app.run(&remove.replace("ID", &id)).ok();
        let update = app.json(&format!("update/shop/dev/{id}.json"));
        assert!(update["command"] == "deploy" && update["errors"][0]["message"].is_string(), "{update}");
        assert!(app.is_unlocked(), "{remove}");
    }
}

#[test]
fn a_lock_counts_unless_sst_would_pass_it() {
    for (content, code) in [("", 75), ("{\"crea", 75), ("{}", 0), (r#"{"created":"0001-01-01T00:00:00Z"}"#, 0)] {
        let app = App::with(&web_and_db());
        app.put(LOCK, content);
        app.run("state protect web").code(code);
        app.run("cancel --yes").ok();
        assert!(app.is_unlocked(), "{content}");
    }
}

#[test]
fn a_lock_that_sst_writes_before_or_over_ours_stops_the_write_and_stays() {
    for call in ["put lock/shop/dev.json", "get stacks/shop/dev.json", "put suture/active"] {
        let app = App::with(&web_and_db());
        let ours = app.sandbox.pause_at(call, app.run("state delete web")).unwrap();
        let id = app.lock_as_sst();
        ours.resume().code(75);
        assert_eq!((app.names("dev").len(), &app.json(LOCK)["updateID"]), (2, &json!(id)), "{call}");
        assert!(app.files("snapshot").is_empty() && app.files(".pulumi/locks").is_empty());
    }
}

#[test]
fn a_held_stage_stays_locked_for_sst_between_commands() {
    let app = App::with(&web_and_db());
    let id = app.run("stack lock").ok().stdout.trim().to_owned();
    let protect = |name| app.run("state protect").args([name]).env("SUTURE_LOCK", &id);
    protect("web").ok();
    assert!(app.json(LOCK)["created"].is_string());
    assert_eq!(app.run("stack locks --json").ok().json().as_array().unwrap().len(), 1);
    // This is all that `sst unlock` removes.
    fs::remove_file(app.path(LOCK)).unwrap();
    protect("db").ok();
    assert!(app.path(LOCK).exists());
    app.run("stack unlock").args([&id]).ok();
    assert!(app.is_unlocked());
}

#[test]
fn ssts_lock_without_our_lock_file_can_still_be_removed() {
    let app = App::with(&web_and_db());
    app.sandbox.pause_at(PUBLISH, app.run("state delete web")).unwrap().kill();
    fs::remove_dir_all(app.path(".pulumi")).unwrap();
    app.run("state delete web").code(75).says("a suture that has ended");
    app.run("cancel --yes").ok();
    assert!(app.is_unlocked());
}

#[test]
fn a_move_that_is_killed_at_any_call_keeps_sst_out_until_it_is_settled() {
    for call in 0.. {
        let app = App::with(&web_and_db());
        app.put("app/shop/net.json", State::of("net").custom("vpc").checkpoint());
        let moving = app.run("state move web --dest shop/net --yes");
        let Some(paused) = app.sandbox.pause_at(call, moving) else { return assert!(call > 20) };
        let description = paused.call.clone();
        paused.kill();
        let has_web = || ["dev", "net"].map(|stage| app.names(stage).contains(&"web".to_owned()));
        if has_web() == [true, true] {
            assert_eq!(app.files("lock").len(), 2, "{description}");
        }
        app.run("state recover --yes").ok();
        app.run("state recover --yes -s shop/net").ok();
        let [stayed, moved] = has_web();
        assert!(stayed != moved && app.is_unlocked(), "{description}");
        for stage in ["dev", "net"] {
            let live = moved.then(|| app.text(&format!("app/shop/{stage}.json")));
            let snapshots = app.files(&format!("snapshot/shop/{stage}"));
            assert_eq!(Vec::from_iter(snapshots.iter().map(|it| app.text(it))), Vec::from_iter(live), "{description}");
            assert_eq!(app.files(&format!("update/shop/{stage}")).len(), snapshots.len(), "{description}");
        }
    }
}

#[test]
fn a_call_that_fails_or_loses_its_answer_leaves_no_lock_that_recovery_does_not_clear() {
    for fault in ["fail", "lost-answer"] {
        for call in 0.. {
            let app = App::with(&web_and_db());
            let Some((call, outcome)) = app.sandbox.fail_at(fault, call, app.run("state delete web")) else { break };
            app.run("state recover --yes").ok();
            let is_deleted = app.names("dev") == ["db"];
            assert!(app.is_unlocked() && (is_deleted || !outcome.status.success()), "{fault} {call}\n{outcome:?}");
            assert_eq!(app.files("snapshot").len(), usize::from(is_deleted), "{fault} {call}");
        }
    }
}

#[test]
fn a_move_that_is_rolled_back_leaves_no_snapshot_for_a_repair_to_bring_back() {
    let app = App::with(&web_and_db());
    app.put("app/shop/net.json", State::of("net").custom("vpc").checkpoint());
    app.sandbox.pause_at("put update/shop/dev", app.run("state move web --dest shop/net --yes")).unwrap().kill();
    assert_eq!(app.files("snapshot").len(), 2);
    app.run("state recover --roll-back --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), web_and_db().checkpoint());
    assert!(app.files("snapshot").is_empty() && app.files("update").is_empty() && app.is_unlocked());
}
