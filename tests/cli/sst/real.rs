//! With SST's own binary, from .ci/install-sst.

use std::{env, fs};

use serde_json::{Value, json};

use super::{App, web_and_db};
use crate::support::pulumi::tool;
use crate::support::{Run, path_with, secret};

impl App {
    /// These settings keep it off the network: it sends no telemetry, and takes its platform for installed.
    fn sst(&self, words: &str) -> Run {
        self.sandbox.write(".sst/platform/version", fs::read(tool("sst/version")).unwrap());
        fs::create_dir_all(self.sandbox.project().join(".sst/platform/node_modules")).unwrap();
        let node = env::split_paths(&env::var_os("PATH").unwrap()).find(|folder| folder.join("node").exists());
        let run = self.sandbox.program(tool("sst/sst")).env("PATH", path_with(&node.expect("SST needs node")));
        let switches = ["SST_TELEMETRY_DISABLED", "SST_SKIP_DEPENDENCY_CHECK", "SST_NO_BUN"];
        let run = switches.iter().fold(run, |run, name| run.env(name, "1")).env("SST_STAGE", "dev");
        run.env_remove("PULUMI_BACKEND_URL").args(words.split_whitespace())
    }

    /// `sst state edit`, with a shell script as the editor.
    fn sst_edit(&self, script: &str) -> Run {
        self.sst("state edit").env("EDITOR", self.sandbox.script("editor", script))
    }

    fn exported(&self, flags: &str) -> Vec<Value> {
        self.sst(&format!("state export {flags}")).ok().json()["latest"]["resources"].as_array().unwrap().clone()
    }
}

#[test]
#[ignore = "needs SST"]
fn each_is_refused_while_the_other_holds_the_lock() {
    let app = App::with(&web_and_db());
    let marker = app.sandbox.path("editing");
    let mut editing =
        app.sst_edit(&format!("m='{}'; touch $m; while [ -e $m ]; do sleep 0.05; done", marker.display())).spawn();
    editing.wait_until("SST opened the editor", || marker.exists());
    app.run("state delete web").code(75).says("sst edit");
    fs::remove_file(marker).unwrap();
    editing.wait().ok();

    // SST says nothing when it finds a lock.
    let is_refused = || app.sst_edit("echo opened").code(1).never_says("opened");
    let ours = app.sandbox.pause_at("promote stacks/shop/dev.json", app.run("state delete web")).unwrap();
    is_refused();
    ours.resume().ok();
    app.run("stack lock").ok();
    is_refused();
    app.run("cancel --yes").ok();
    app.sst_edit("echo opened").ok().says("opened");
    assert_eq!(app.names("dev"), ["db"]);
}

#[test]
#[ignore = "needs SST"]
fn sst_shows_our_edit_and_opens_our_secret_even_in_a_stage_that_we_made() {
    let app = App::with(&web_and_db().input("password", secret(json!("hunter2"))));
    app.run("state rename web site").ok();
    app.run("state set db /inputs/pin open-sesame --string --secret --yes").ok();
    let exported = app.exported("");
    assert!(
        exported[1]["urn"].as_str().unwrap().ends_with("::site")
            && exported[2]["inputs"]["pin"]["ciphertext"].is_string()
    );
    assert!(app.exported("--decrypt")[2]["inputs"]["pin"].to_string().contains("open-sesame"));

    app.run("state move db --dest shop/data --create-dest --yes").ok();
    assert!(app.exported("--decrypt --stage data")[1]["inputs"]["password"].to_string().contains("hunter2"));
    app.sst("state list").ok().says("data").says("dev");
}

#[test]
#[ignore = "needs SST"]
fn we_undo_and_restore_around_an_edit_of_ssts() {
    let app = App::with(&web_and_db());
    app.run("state rename web site").ok();
    let ours = app.text("app/shop/dev.json");
    app.sst_edit("sed -i s/id-db/id-other/ \"$1\"").ok();
    let theirs = app.text("app/shop/dev.json");
    assert_eq!(theirs, ours.replace("id-db", "id-other"));
    let keys = |name: &String| Vec::from_iter(app.json(name).as_object().unwrap().keys().cloned());
    assert_eq!(keys(&app.files("update")[0]), keys(&app.files("update")[1]));

    // Taking our edit back now would lose SST's.
    app.run("state undo --yes").run().says("state restore");
    assert_eq!(app.text("app/shop/dev.json"), theirs);
    let log = app.run("state log --json").ok().json();
    let is_ours = |it: &&Value| it.to_string().contains("made with suture");
    app.run("state restore --yes")
        .args([log.as_array().unwrap().iter().find(is_ours).unwrap()["version"].as_str().unwrap()])
        .ok();
    assert_eq!(app.exported("")[2]["id"], "id-db");
    app.run("state undo --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), theirs);

    app.sst_edit("sed -i s/id-other/id-db/ \"$1\"").ok();
    app.run("state undo --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), web_and_db().checkpoint());
}

#[test]
#[ignore = "needs SST"]
fn we_can_be_ssts_editor_and_sst_can_remove_our_lock() {
    let mut app = App::with(&web_and_db());
    app.sandbox.unset_env("PULUMI_STACK");
    app.sst_edit(&format!("'{}' state rename web site --yes --state-file \"$1\"", env!("CARGO_BIN_EXE_suture"))).ok();
    assert_eq!(app.names("dev"), ["site", "db"]);

    let ours = app.sandbox.pause_at("get stacks/shop/dev.json", app.run("state delete db -s shop/dev")).unwrap();
    app.sst("unlock").ok();
    ours.resume().code(75);
    assert!(app.names("dev").len() == 2 && app.is_unlocked());
}
