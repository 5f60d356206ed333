//! The broken states that SST's users have reported, each under the number of its report in anomalyco/sst.

use serde_json::json;

use super::{App, web_and_db};
use crate::support::State;

/// 5626: Pulumi rejects the state, and SST's repair finds nothing to change.
#[test]
fn a_state_out_of_order_is_sorted_and_what_cannot_be_mended_is_listed() {
    let app = App::with(&State::new().custom("B").depends_on(["A"]).custom("A"));
    app.run("state verify").code(10);
    app.run("state repair --yes").ok();
    app.run("state verify").ok();
    assert_eq!(app.names("dev"), ["A", "B"]);

    app.put("app/shop/dev.json", State::new().custom("B").depends_on(["A"]).custom("A").depends_on(["B"]).checkpoint());
    app.run("state repair --yes").code(10).says("state repair --cut").never_says("`pulumi ");
}

/// 6709: the state file is empty, so that even the editor fails.
#[test]
fn an_empty_or_cut_file_is_damage_and_the_newest_snapshot_mends_it() {
    let whole = web_and_db().checkpoint();
    for damaged in ["", &whole[..whole.len() / 2]] {
        let app = App::with(&State::new());
        app.deployed(1, &State::new().custom("web").checkpoint());
        app.deployed(2, &whole);
        app.put("app/shop/dev.json", damaged);
        app.run("state list").code(1).says("state repair");
        app.run("state verify").code(10);
        app.run("state repair --yes").ok().says("after SST's deploy");
        assert_eq!(app.text("app/shop/dev.json"), whole);
        assert_eq!(app.files("app"), ["app/shop/dev.json"]);
        app.run("state undo --yes").ok();
        assert_eq!(app.text("app/shop/dev.json"), damaged);
    }
}

#[test]
fn damage_after_an_edit_of_ours_does_not_lose_that_edit() {
    let app = App::with(&State::new());
    app.deployed(1, &web_and_db().checkpoint());
    app.run("state rename web site").ok();
    app.put("app/shop/dev.json", "");
    app.run("state repair --yes").ok();
    assert_eq!(app.names("dev"), ["site", "db"]);
}

/// 6535 and 5124: only copying an older snapshot over the live file helped.
#[test]
fn snapshots_are_listed_compared_and_restored() {
    let (app, broken) = (App::with(&State::new()), web_and_db().custom("job").depends_on(["gone"]).checkpoint());
    app.deployed(1, &State::new().custom("web").checkpoint());
    app.deployed(2, &web_and_db().checkpoint());
    app.deployed(3, &broken);
    let log = app.run("state log --json").ok().json();
    let versions = log.as_array().unwrap();
    let told: Vec<_> = versions.iter().map(|it| (&it["resources"], &it["valid"])).collect();
    assert_eq!(json!(told[told.len() - 3..]), json!([[4, false], [3, true], [2, true]]), "{log:#}");
    let good = &versions[versions.len() - 2];
    assert!(good["time"].as_str().unwrap().starts_with("2024-01-01T00:00:02"));

    let name = good["version"].as_str().unwrap();
    app.run("state diff").args([name]).run().says("job");
    app.run("state restore --yes").args([name]).ok();
    assert_eq!(app.text("app/shop/dev.json"), web_and_db().checkpoint());
    app.run("state undo --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), broken);
}

/// 4050: one object was deleted in the console, and those that depend on it live on.
#[test]
fn one_resource_is_forgotten_and_its_dependents_are_kept() {
    let app = App::with(&State::new().custom("A").custom("B").depends_on(["A"]));
    app.run("state delete A --keep-dependents --yes").ok().says("dependencies");
    assert_eq!(app.names("dev"), ["B"]);
    app.run("state verify").ok();
}

/// SST's own repair forgets the child, whose object then lives on untracked.
#[test]
fn a_missing_parent_comes_back_from_a_snapshot_and_its_child_stays() {
    let site = State::new().component("site");
    let app = App::with(&State::new());
    app.deployed(1, &site.clone().custom("bucket").parent("site").checkpoint());
    app.put("app/shop/dev.json", site.gone().custom("bucket").parent("site").checkpoint());
    app.run("state repair --yes").ok();
    assert_eq!(app.names("dev"), ["site", "bucket"]);
}
