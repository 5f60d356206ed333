//! The passphrase that the home keeps for each stage.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::App;
use crate::support::{PASSPHRASE, State, files_under, reveal, secret};

const VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE";

fn with_password() -> State {
    State::new().custom("db").input("password", secret(json!("hunter2")))
}

impl App {
    /// Expects the home's passphrase of the stage, and no other, to open `db`'s password, and one that SST can decode.
    #[track_caller]
    fn assert_has_own_passphrase(&self, stage: &str) {
        let passphrase = self.text(&format!("passphrase/shop/{stage}.json"));
        let mode = self.path(&format!("passphrase/shop/{stage}.json")).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        assert_eq!(BASE64.decode(&passphrase).unwrap().len(), 32);
        self.sandbox.write("copy.json", self.text(&format!("app/shop/{stage}.json")));
        self.run("state get db --show-secrets --state-file copy.json").env(VARIABLE, passphrase).ok().says("hunter2");
    }
}

#[test]
fn the_passphrase_comes_from_the_home_when_needed_and_is_stored_nowhere_else() {
    let app = App::with(&with_password());
    for words in ["state list", "state protect db", "stack export", "state undo --yes"] {
        assert!(app.sandbox.fail_at("fail", "passphrase/", app.run(words)).is_none(), "{words}");
    }
    let show = || app.run("state get db --show-secrets");
    show().env(VARIABLE, "another stack's").ok().says("hunter2").never_says(PASSPHRASE);
    app.run("state set db /inputs/pin 1234 --secret --yes").ok().never_says(PASSPHRASE);
    assert_eq!(reveal(&app.resources("dev")[1]["inputs"]["pin"]), 1234);
    let holders = files_under(&app.sandbox.path("")).into_iter().filter(|it| app.sandbox.read(it).contains(PASSPHRASE));
    assert_eq!(Vec::from_iter(holders), [app.path("passphrase/shop/dev.json")]);

    let (_, denied) = app.sandbox.fail_at("fail", "passphrase/", show()).unwrap();
    denied.code(1).says("passphrase/shop/dev.json").says(VARIABLE);
    app.put("passphrase/shop/dev.json", "made anew");
    show().code(1).says("as its backend keeps it").never_says("made anew");
    show().passphrase().ok().says("hunter2");
}

#[test]
fn no_stage_gets_a_key_that_sst_could_not_open() {
    let app = App::with(&with_password());
    let before = app.text("app/shop/dev.json");
    let refusal = "SST opens it only with the passphrase that it keeps";
    app.run("stack change-secrets-provider passphrase --yes").code(1).says(refusal);
    app.run("stack init shop/new --secrets-provider hashivault://key").code(1).says(refusal);
    app.run("stack init shop/_fallback").code(1).says("letters, digits and `-`");

    app.put("passphrase/shop/dev.json", "another");
    app.put("app/shop/dev.json", State::new().without_key().checkpoint());
    app.sandbox.write("export.json", with_password().export());
    app.run("stack import --file export.json --yes").passphrase().code(1).says(refusal);
    app.put("passphrase/shop/dev.json", PASSPHRASE);
    app.run("stack import --file export.json --yes").ok();
    assert_eq!(app.resources("dev").len(), before.matches("\"urn\"").count());
    assert_eq!(app.files("passphrase"), ["passphrase/shop/dev.json"]);
}

#[test]
fn a_new_stage_gets_a_passphrase_of_its_own_before_it_holds_a_secret() {
    let app = App::with(&with_password());
    let moving = || app.run("state move db --dest shop/data --create-dest --yes");
    moving().args(["--dry-run"]).ok();
    assert_eq!(app.files("passphrase").len(), 1);
    app.sandbox.pause_at("promote stacks/shop/dev.json", moving()).unwrap().kill();
    app.run("state recover --yes").ok();
    assert!(app.names("dev").is_empty());
    app.assert_has_own_passphrase("data");
}

#[test]
fn a_stack_comes_from_pulumi_and_goes_back_without_either_passphrase_crossing() {
    let app = App::with(&State::new());
    app.sandbox.write_checkpoint("dev", with_password().checkpoint());
    let settings = || app.sandbox.read("../pulumi-shop/Pulumi.dev.yaml");
    let before = settings();
    let migrate = app.run_in_pulumi_project("stack migrate --backend sst+local:// --target live --yes");
    migrate.args([app.sandbox.backend_url(), "dev".into()]).passphrase().ok().never_says("Pulumi.live.yaml");
    app.assert_has_own_passphrase("live");
    assert!(settings() == before && !app.sandbox.path("pulumi-shop/Pulumi.live.yaml").exists());

    let mine = |words| app.run_in_pulumi_project(words).env(VARIABLE, "mine");
    mine("stack migrate sst+local:// shop/live --target back --yes").ok();
    mine("state get db -s back --show-secrets").ok().says("hunter2");
    let salt = &app.sandbox.deployment("back")["secrets_providers"]["state"]["salt"];
    assert!(app.sandbox.read("../pulumi-shop/Pulumi.back.yaml").contains(salt.as_str().unwrap()));

    mine("state move db --source back --dest shop/dev --dest-backend sst+local:// --yes").ok();
    assert_eq!(reveal(&app.resources("dev")[1]["inputs"]["password"]), "hunter2");
    mine("state undo -s back --yes").ok();
    assert!(app.names("dev").is_empty() && app.is_unlocked());
}

#[test]
fn a_renamed_stage_takes_its_passphrase_secrets_and_history_along() {
    let app = App::with(&with_password());
    app.deployed(1, &with_password().checkpoint());
    app.put("secret/shop/dev.json", "sealed");
    app.put(&format!("eventlog/shop/dev/{}.json", super::update_id(1)), "");
    let theirs = || Vec::from_iter(app.files("").into_iter().filter(|name| !name.starts_with(".pulumi/")));
    let before = theirs();
    app.put("passphrase/shop/live.json", "made by `sst secret set`");
    app.run("stack rename live").code(1).says("the passphrase that it keeps for that name");
    fs::remove_file(app.path("passphrase/shop/live.json")).unwrap();

    app.run("stack rename live").ok().says("`sst diff --stage live`").never_says("Pulumi.");
    app.run("state get db -s shop/live --show-secrets").ok().says("hunter2");
    assert!(before.iter().all(|name| theirs().contains(&name.replace("/dev", "/live"))), "{:?}", theirs());
    assert_eq!(Vec::from_iter(theirs().into_iter().filter(|it| it.contains("/dev"))), ["passphrase/shop/dev.json"]);
    app.run("state undo -s shop/live --yes").ok();
    assert!(before.iter().all(|name| theirs().contains(name)) && !app.path("app/shop/live.json").exists());
}

#[test]
fn a_value_that_becomes_secret_is_found_and_sealed_in_snapshots() {
    let exposed = State::new().custom("db").input("password", "plain-as-day").checkpoint();
    let app = App::with(&State::new());
    app.deployed(1, &exposed);
    app.sandbox.write("value", "plain-as-day");
    let sealed = app.run("state seal --containing-file value --yes").ok();
    sealed.says(&format!("snapshot/shop/dev/{}.json", super::update_id(1))).never_says(".pulumi/snapshot");
    app.run("state seal --containing-file value --history --yes").ok();
    assert!(app.files("").iter().all(|name| !app.text(name).contains("plain-as-day")));
    app.run("state undo --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), exposed);
}
