//! Finding a stage, and what a write leaves in its home.

use std::fs;

use serde_json::json;

use super::{App, update_id, web_and_db};
use crate::support::State;

#[test]
fn a_stage_is_named_with_its_app_and_listed() {
    let app = App::with(&web_and_db());
    app.put("app/blog/dev.json", State::of("blog/dev").custom("posts").checkpoint());
    let listed = app.run("stack ls --json").ok().json();
    let listed: Vec<_> = listed.as_array().unwrap().iter().map(|it| (&it["name"], &it["resourceCount"])).collect();
    assert_eq!(json!(listed), json!([["organization/blog/dev", 2], ["organization/shop/dev", 3]]));
    for name in ["blog/dev", "organization/blog/dev"] {
        app.run("state list -s").args([name]).ok().says("posts");
    }
    app.run("state list -s dev").code(1).says("write blog/dev or shop/dev");
    app.run("state list -s shop/absent").code(6);
    assert!(!app.path(".pulumi").exists());
}

#[test]
fn a_selection_in_the_apps_folder_names_the_app_and_follows_a_rename() {
    let mut app = App::with(&web_and_db());
    app.sandbox.unset_env("PULUMI_STACK");
    app.put("app/blog/net.json", State::of("blog/net").custom("posts").checkpoint());
    app.run("stack select shop/dev").ok();
    app.run("state list").ok().says("web");
    app.run("state list -s net").code(6).says("organization/shop/net");
    app.run("stack rename live").ok();
    app.run("state list").ok().says("web");
    app.run("stack unselect").ok();
    app.run("state list -s live").code(1).says("write shop/live");
}

#[test]
fn a_home_is_found_by_its_folder_and_never_made() {
    let app = App::with(&web_and_db());
    let list = |url: &str| app.run("state list --backend").args([url]);
    list("sst+local://../config/sst/state").env_remove("XDG_CONFIG_HOME").ok().says("web");
    list("sst+local://../config/sst").code(1).says("one folder further down");
    list("sst+local://").env_remove("XDG_CONFIG_HOME").code(1).says("home/.config/sst/state");
    list("sst://").code(1).says("sst+aws://");
    assert!(!app.sandbox.path("home/.config").exists());
}

#[test]
fn beside_an_sst_config_the_home_must_be_named() {
    let mut app = App::with(&web_and_db());
    app.sandbox.unset_env("PULUMI_BACKEND_URL");
    let login = json!({ "current": app.sandbox.backend_url() });
    app.sandbox.write(app.sandbox.path("home/.pulumi/credentials.json"), login.to_string());
    app.sandbox.write("packages/web/index.ts", "");
    for folder in [".", "packages/web"] {
        app.run("stack ls").cwd(folder).code(1).says("sst.config.ts").says("--backend 'sst+aws://").says("APP/STAGE");
    }
    app.sandbox.write("infra/Pulumi.yaml", "name: infra\nruntime: yaml\n");
    app.run("stack ls").cwd("infra").ok();
}

#[test]
fn a_write_leaves_an_update_and_a_snapshot_and_nothing_else_where_sst_looks() {
    let app = App::with(&web_and_db());
    app.deployed(1, &web_and_db().checkpoint());
    app.run("state rename web site").ok();
    let id = app.files("snapshot")[0].rsplit('/').next().unwrap().trim_end_matches(".json").to_owned();
    let [snapshots, updates] = ["snapshot", "update"]
        .map(|kind| [id.clone(), update_id(1)].map(|id| format!("{kind}/shop/dev/{id}.json")).to_vec());
    let mut theirs = app.files("");
    theirs.retain(|name| !name.starts_with(".pulumi/"));
    let single = ["app/shop/dev.json", "passphrase/shop/dev.json"].map(String::from).to_vec();
    assert_eq!(theirs, [single, snapshots.clone(), updates.clone()].concat());

    let (edited, update) = (app.text("app/shop/dev.json"), app.json(&updates[0]));
    assert_eq!(json!([update["id"], update["command"], update["errors"]]), json!([id, "edit", null]));
    assert!(update["timeCompleted"].as_str().unwrap() >= update["timeStarted"].as_str().unwrap());

    // SST writes in place, which must not reach any copy.
    app.put("app/shop/dev.json", "");
    assert_eq!(app.text(&snapshots[0]), edited);
    app.put("app/shop/dev.json", &edited);
    app.run("state log").ok().says("after SST's deploy").says("after SST's edit: made with suture");
    let history = app.run("stack history --json").ok().json();
    assert_eq!(json!([history[1]["kind"], history[1]["startTime"]]), json!(["deploy", "2024-01-01T00:00:01.000Z"]));
    app.run("state undo --yes").ok();
    assert_eq!(app.text("app/shop/dev.json"), web_and_db().checkpoint());
    assert!(app.is_unlocked());
}

#[test]
fn every_verb_does_to_a_stage_what_it_does_to_a_stack() {
    let state = State::new().provider("P", "1").provider("Q", "2").component("C").custom("web").uses("P");
    let state = state.custom("db").custom("job").pending("creating");
    let app = App::with(&state);
    app.sandbox.write_checkpoint("dev", state.checkpoint());
    let file = |name: &str, content: &str| app.sandbox.write(app.sandbox.path(name), content);
    file("plan", "state protect db\nstate rename db store\n");
    file("patch.json", r#"[{"op":"add","path":"/inputs","value":{"a":1,"b":2}}]"#);
    file("export.json", &state.export());
    let editor = app.sandbox.script("editor", "sed -i s/id-db/id-other/ \"$1\"");
    let reading = ["stack", "stack output", "stack graph ../graph", "stack export", "stack history", "stack locks"];
    let inspecting = ["state list", "state get web", "state verify --all-stacks", "state pending list", "state log"];
    let writing = [
        "state pending discard job",
        "state repair",
        "state protect web",
        "state unprotect web",
        "state taint web",
        "state untaint web",
        "state reparent web C",
        "state retype C demo:index:Site",
        "state replace-provider P Q",
        "state patch web ../patch.json",
        "state set web /inputs/a 3",
        "state unset web /inputs/b",
        "state edit",
        "state apply ../plan",
        "state delete P",
        "state undo",
        "state upgrade",
        "state recover",
        "stack import --file ../export.json",
    ];
    let writing = writing.map(|words| format!("{words} --yes"));
    let after = ["state diff", "state log web"];
    for words in reading.into_iter().chain(inspecting).chain(writing.iter().map(String::as_str)).chain(after) {
        let usual = app.run_in_pulumi_project(words).env("EDITOR", &editor).ok();
        app.run(words).env("EDITOR", &editor).ok().never_says("`pulumi ");
        assert_eq!(app.text("app/shop/dev.json"), app.sandbox.checkpoint_text("dev"), "{usual:?}");
    }
    assert!(app.is_unlocked());
}

#[test]
fn the_live_file_means_its_stage_and_a_copy_does_not() {
    let mut app = App::with(&web_and_db());
    app.sandbox.unset_env("PULUMI_BACKEND_URL");
    let rename = |file| app.run("state rename web site --yes --state-file").args([file]);
    let live = app.path("app/shop/dev.json");
    let link = app.sandbox.path("link.json");
    std::os::unix::fs::symlink(&live, &link).unwrap();
    let copy = app.sandbox.write("app/shop/dev.json", web_and_db().checkpoint());
    app.lock_as_sst();
    rename(&live).code(75).says("sst deploy");
    rename(&link).code(75);
    rename(&copy).ok();
    app.run("stack export --state-file").args([&copy]).args(["--file"]).args([&live]).code(1).says("own file");
    fs::remove_file(app.path("lock/shop/dev.json")).unwrap();
    rename(&live).ok();
    assert_eq!((app.names("dev"), app.files("snapshot").len()), (vec!["site".into(), "db".into()], 1));
}

#[test]
fn hints_name_ssts_commands_and_what_needs_the_program_is_refused() {
    let app = App::with(&State::new().custom("web").custom("web").pending("updating"));
    let before = app.text("app/shop/dev.json");
    for words in ["state protect web --rehearse", "state suggest"] {
        app.run(words).code(1).says("only SST can run the program").never_says("`pulumi ");
    }
    app.run("state protect web --rehearse").code(1).says("`sst diff --stage dev`");
    assert_eq!(app.text("app/shop/dev.json"), before);
    let lost_provider = State::new().provider("P", "1").gone().custom("web").uses("P");
    let repair = App::with(&lost_provider);
    let pulumi = repair.sandbox.script("config/sst/bin/pulumi", "exit 1");
    repair
        .run("state repair --recreate-providers --yes")
        .env("SST_PULUMI_PATH", pulumi)
        .code(1)
        .says("only SST can run");
    let completed = app.run("state pending complete web --refresh=false --yes").ok();
    completed.says("run: sst refresh --stage dev\n").never_says("pulumi refresh");
}

#[test]
#[ignore = "needs the Pulumi CLI"]
fn the_cloud_is_asked_with_ssts_own_pulumi_and_providers() {
    use crate::support::pulumi::tool;
    use crate::support::{fixture_path, secret};

    let state = State::new().provider("default_1_0_0", "1").input("version", "1.0.0");
    let state = state.custom("web").uses("default_1_0_0").output("token", secret(json!("t"))).output("size", 1);
    let readable = state.clone();
    let state = state.provider("default", "2").of_type("pulumi:providers:pulumi-nodejs");
    let app = App::with(&state.custom("files").of_type("pulumi-nodejs:dynamic:Resource").uses("default"));
    app.sandbox.write(app.sandbox.path("cloud/id-web.json"), r#"{"size":2,"token":"t"}"#);
    app.run("state drift").env("PATH", "/nowhere").code(1).says("there is no `pulumi`");

    let (python, provider) = (tool("venv/bin/python"), fixture_path("programs/bin/pulumi-resource-demo"));
    let plugin = format!("exec '{}' -B '{}'", python.display(), provider.display());
    app.sandbox.script("config/sst/plugins/resource-demo-v1.0.0/pulumi-resource-demo", &plugin);
    app.sandbox.script("config/sst/bin/pulumi", &format!("exec '{}' \"$@\"", tool("pulumi/bin/pulumi").display()));
    let drift = app.run("state drift").code(10).says("/outputs/size: 1 -> 2").says("`sst refresh --stage dev`");
    drift.never_says("Resource::files").says("only a running SST can read them:\n  files");
    app.run("state drift * --accept --yes").ok();
    app.sandbox.write(app.sandbox.path("cloud/stray.json"), r#"{"size":3}"#);
    app.run("state adopt demo:index:Thing stray --id stray --yes").ok();
    assert_eq!(app.names("dev"), ["default_1_0_0", "web", "default", "files", "stray"]);
    assert_eq!(json!([2, 5].map(|at| app.resources("dev")[at]["outputs"]["size"].clone())), json!([2, 3]));

    app.put("app/shop/dev.json", readable.custom("web").uses("default_1_0_0").pending("deleting").checkpoint());
    fs::remove_file(app.sandbox.path("cloud/id-web.json")).unwrap();
    app.run("state repair --yes").ok();
    assert_eq!(app.names("dev"), ["default_1_0_0"]);
}
