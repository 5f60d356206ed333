//! Commands on Pulumi Cloud, against our stand-in. The real CLI uses the same one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use suture_engine::Digest;

use super::hosted::{DEV, Hosted, export_of};
use super::interop::password_by_pulumi;
use super::proxy::{Call, Fault};
use super::stand_ins::pulumi_cloud::TOKEN;
use crate::support::{State, files_under, reference, reveal, secret};

const IMPORT: [&str; 4] = ["state", "delete", "web", "--no-lease"];

fn is_import(call: &Call) -> bool {
    call.names("/import")
}

#[test]
fn an_edit_is_two_exports_and_one_write_and_can_be_undone() {
    let hosted = Hosted::deployed();
    let before = hosted.export(DEV);
    hosted.suture(["state", "rename", "web", "site", "--dry-run"]).ok();
    assert!(!hosted.target.sandbox.path("home/.pulumi/suture").exists());
    hosted.cloud.service().calls.clear();
    hosted.suture(["state", "rename", "web", "site"]).ok();
    assert_eq!(hosted.names(DEV), ["site", "db"]);
    assert_eq!(["/export", "/checkpoint"].map(|call| hosted.cloud.service().count(call)), [2, 1]);

    hosted.suture(["state", "delete", "db"]).ok();
    for _ in 0..2 {
        hosted.suture(["state", "undo", "--yes"]).ok();
    }
    assert_eq!(hosted.export(DEV), before);
    let kept = files_under(&hosted.target.sandbox.path("home/.pulumi/suture"));
    assert!(!kept.is_empty() && kept.iter().all(|file| !hosted.target.sandbox.read(file).contains(TOKEN)));
}

#[test]
fn an_update_after_ours_is_what_the_next_command_sees() {
    let hosted = Hosted::deployed();
    hosted.suture(["state", "delete", "db"]).ok();
    let hosted = hosted.and(DEV, &State::new().custom("web").custom("later"));
    hosted.suture(["state", "undo", "--yes"]).code(1);
    hosted.suture(["state", "delete", "web"]).ok();
    assert_eq!(hosted.names(DEV), ["later"]);
}

#[test]
fn a_running_update_is_a_lock_that_cancel_removes() {
    let hosted = Hosted::deployed();
    hosted.cloud.service().create(DEV).is_updating = true;
    hosted.suture(["state", "delete", "web"]).code(75).says("ops@Pulumi Cloud");
    hosted.suture(["state", "list"]).ok().says("web");
    hosted.suture(["stack", "locks", "--all"]).ok().says(DEV).says("ops@Pulumi Cloud");
    hosted.suture(["cancel", "--yes"]).ok();
    hosted.suture(["state", "delete", "web"]).ok();
    assert_eq!(hosted.names(DEV), ["db"]);
    hosted.suture(["stack", "lock"]).code(1).says("suture state apply");
}

#[test]
fn an_update_before_the_import_stops_it() {
    let theirs = State::new().custom("theirs");
    for has_finished in [true, false] {
        let hosted = Hosted::deployed();
        let ours = hosted.target.sandbox.pause_at("put notes/me/shop/dev.sent", hosted.suture(IMPORT)).unwrap();
        let hosted = if has_finished { hosted.and(DEV, &theirs) } else { hosted };
        hosted.cloud.service().create(DEV).is_updating = !has_finished;
        ours.resume().code(75);
        assert_eq!(hosted.cloud.service().count("/import"), 0);
    }
}

#[test]
fn an_update_that_slipped_in_is_reported_with_the_version_to_restore() {
    for fault in [None, Some(Fault::LoseAnswer)] {
        let hosted = Hosted::deployed();
        hosted.cloud.service().create(DEV).slips_in = Some(export_of(&State::new().custom("theirs")));
        fault.into_iter().for_each(|fault| hosted.target.proxy().inject_once(fault, is_import));
        let restore = "suture stack export -s me/shop/dev --version 2 | suture stack import -s me/shop/dev";
        hosted.suture(IMPORT).code(1).says("OVERWRITTEN").says(restore);
        let lost = hosted.suture(["stack", "export", "-s", DEV, "--version", "2"]).ok().stdout;
        hosted.suture(["stack", "import", "-s", DEV]).stdin(lost).ok();
        assert_eq!(hosted.names(DEV), ["theirs"]);
    }
}

#[test]
fn a_broken_import_happens_exactly_once() {
    let faults = [Fault::LoseAnswer, Fault::CutAnswer, Fault::Drop, Fault::Status(503), Fault::Status(429)];
    for (fault, counts_nothing) in faults.into_iter().flat_map(|fault| [(fault, false), (fault, true)]) {
        let hosted = Hosted::deployed();
        hosted.cloud.service().counts_nothing = counts_nothing;
        hosted.target.proxy().inject_once(fault, is_import);
        hosted.suture(IMPORT).ok();
        assert_eq!((hosted.names(DEV), hosted.version(DEV), hosted.target.proxy().faults()), (vec!["db".into()], 2, 1));
    }
}

#[test]
fn a_refusal_says_why_and_that_nothing_was_written() {
    let hosted = Hosted::deployed();
    hosted
        .suture(["state", "list"])
        .env("PULUMI_ACCESS_TOKEN", "pul-wrong")
        .code(1)
        .says("does not accept the token")
        .never_says("pul-wrong");
    hosted.suture(["state", "list"]).env_remove("PULUMI_ACCESS_TOKEN").code(1).says("pulumi login");
    hosted.suture(["state", "list", "-s", "absent"]).code(6);
    hosted.target.proxy().inject_once(Fault::Status(403), is_import);
    hosted.suture(IMPORT).code(1).says("me/shop/dev in Pulumi Cloud").says("denied access").never_says("recover");
    assert_eq!(hosted.version(DEV), 1);
}

#[test]
fn a_killed_move_is_finished_from_the_journal_in_the_home_folder() {
    let hosted = Hosted::deployed().and("acme/shop/net", &State::of("net").custom("vpc"));
    let moving = hosted.suture(["state", "move", "--source", "dev", "--dest", "acme/net", "--yes", "web"]);
    hosted.target.sandbox.pause_at("put notes/me/shop/dev.sent", moving).unwrap().kill();
    assert_eq!([hosted.names(DEV), hosted.names("acme/shop/net")], [["web", "db"], ["vpc", "web"]]);
    hosted.suture(["state", "recover", "--yes"]).ok();
    assert_eq!((hosted.names(DEV), hosted.version("acme/shop/net")), (vec!["db".into()], 2));
}

#[test]
fn a_plan_is_one_update() {
    let hosted = Hosted::deployed();
    hosted.target.sandbox.write("plan.txt", "state rename web site\nstate delete db\n");
    hosted.suture(["state", "apply", "plan.txt", "--yes"]).ok();
    assert_eq!((hosted.names(DEV), hosted.version(DEV)), (vec!["site".into()], 2));
    hosted.suture(["state", "log"]).ok().says("rename web").never_says("1970");
    hosted.suture(["state", "upgrade", "--yes"]).ok();
}

#[test]
fn stacks_are_listed_across_pages_and_named_by_their_organization() {
    let hosted = ["acme/shop/a", "acme/shop/b", "acme/shop/dev", "acme/other/c"]
        .into_iter()
        .fold(Hosted::deployed(), |hosted, stack| hosted.and(stack, &State::new().custom("theirs")));
    let listed = hosted.suture(["stack", "ls", "--json"]).ok().json();
    let field = |name: &str| listed.as_array().unwrap().iter().map(|stack| stack[name].clone()).collect::<Value>();
    assert_eq!(field("name"), json!(["acme/a", "acme/b", "acme/dev", "dev"]));
    assert_eq!((field("resourceCount"), field("current")), (json!([2, 2, 2, 3]), json!([false, false, false, true])));
    assert_eq!(hosted.cloud.service().count("/export"), 0);
    hosted.suture(["state", "list"]).env("PULUMI_DEFAULT_ORGANIZATION", "acme").ok().says("theirs");
}

#[test]
fn history_and_old_versions_come_from_the_service() {
    let hosted = Hosted::deployed().and(DEV, &State::new().custom("second"));
    let history = hosted.suture(["stack", "history", "--json"]).ok().json();
    assert_eq!((&history[0]["version"], &history[1]["version"]), (&json!(2), &json!(1)));
    assert_eq!(history[0]["config"]["shop:size"], json!({ "value": "large", "secret": false }));
    assert_eq!(history[0]["config"]["shop:token"], json!({ "secret": true }));
    hosted.suture(["stack", "export", "--version", "1"]).ok().says("::web").never_says("second");
    hosted.suture(["stack", "export", "--version", "3"]).code(1);
    hosted.suture(["state", "restore", "1", "--yes"]).ok();
    assert_eq!(hosted.names(DEV), ["web", "db"]);
}

#[test]
fn a_new_stack_has_the_services_key_and_a_rename_keeps_its_history() {
    let hosted = Hosted::deployed();
    hosted.suture(["stack", "init", "acme/new"]).env("PULUMI_DIY_BACKEND_GZIP", "1").ok();
    assert_eq!(hosted.export("acme/shop/new")["deployment"]["secrets_providers"]["state"]["stack"], "new");
    hosted.suture(["stack", "init", "acme/new"]).code(1);
    hosted.suture(["stack", "init", "copy", "--copy-config-from", "dev", "--no-select"]).passphrase().ok();
    assert!(hosted.target.sandbox.read("Pulumi.copy.yaml").contains("secure"));
    // The stand-in's ciphertext is the base64 of the key's name, followed by the value.
    assert!(hosted.target.sandbox.read("Pulumi.copy.yaml").contains(&BASE64.encode("key of me/shop/cop")));
    hosted.suture(["stack", "rename", "copy", "--yes"]).code(1).says("already exists");

    hosted.suture(["stack", "rename", "prod", "--yes", "--rehearse"]).code(2).says("cannot be rehearsed");
    hosted.suture(["stack", "rename", "prod", "--yes", "--dry-run"]).ok();
    assert_eq!(hosted.version(DEV), 1);
    hosted.suture(["stack", "rename", "prod", "--yes"]).ok();
    assert_eq!((hosted.version("me/shop/prod"), hosted.cloud.service().stacks.contains_key(DEV)), (2, false));
    assert!(hosted.target.sandbox.project().join("Pulumi.prod.yaml").exists());
}

#[test]
fn a_move_creates_its_destination_under_the_services_key() {
    let hosted = Hosted::deployed();
    hosted
        .suture(["state", "set", "web", "/inputs/token", "hunter2", "--string", "--secret", "--yes"])
        .passphrase()
        .ok();
    let moving = || hosted.suture(["state", "move", "--dest", "acme/net", "--create-dest", "web"]).passphrase();
    moving().args(["--dry-run"]).ok();
    moving().code(1);
    assert!(!hosted.cloud.service().stacks.contains_key("acme/shop/net"));
    moving().args(["--yes"]).ok();
    hosted.suture(["state", "get", "web", "-s", "acme/net", "--show-secrets"]).ok().says("hunter2");
}

#[cfg(unix)]
#[test]
fn a_new_stack_reaches_the_service_only_after_consent() {
    let hosted = Hosted::empty().and(DEV, &State::new().custom("web").input("token", secret(json!("hunter2"))));
    let moving = || hosted.suture(["state", "move", "--dest", "acme/net", "--create-dest", "web"]).passphrase();
    let exists = || hosted.cloud.service().stacks.contains_key("acme/shop/net");
    let mut terminal = moving().terminal();
    terminal.expect("Write this change?");
    assert!(!exists());
    terminal.send("\x03").finish().says("Nothing was written");
    assert!(!exists());

    hosted.target.proxy().inject_once(Fault::Status(403), |call| call.names("/batch-encrypt"));
    moving().args(["--yes"]).code(1).says("Nothing was written");
    assert_eq!((exists(), hosted.version(DEV)), (false, 1));
}

#[test]
fn a_journal_of_format_1_in_the_home_folder_undoes() {
    let (old, new) = (State::new().custom("web").custom("db"), State::new().custom("web"));
    let hosted = Hosted::empty().and(DEV, &new);
    let (id, before, after) = ("20261201T120000000000Z-0a1b2c-000001", old.checkpoint(), new.checkpoint());
    let record = json!({
        "format": 1, "id": id, "time": "2026-12-01T12:00:00Z", "user": "ada", "host": "desk", "operations": ["delete db"],
        "home": 0, "stacks": [{ "backend": 0, "organization": "me", "project": "shop", "name": "dev" }],
        "files": [{
            "backend": 0, "key": "stacks/me/shop/dev.json", "stack": 0, "keepsBak": true,
            "before": Digest::of(before.as_bytes()), "after": Digest::of(after.as_bytes()),
        }],
    });
    let sandbox = &hosted.target.sandbox;
    let folder = sandbox.path(format!("home/.pulumi/suture/cloud/{:.16}", Digest::of(hosted.target.url.as_bytes())));
    sandbox.write(folder.join(format!("suture/done/{id}.json")), record.to_string());
    sandbox.write(folder.join(format!("suture/files/{id}.0.old")), before);
    sandbox.write(folder.join("notes/me/shop/dev.imported"), after);
    hosted.suture(["state", "log"]).ok().says("before delete db");
    hosted.suture(["state", "undo", "--yes"]).ok();
    assert_eq!(hosted.names(DEV), ["web", "db"]);
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_and_suture_take_turns_on_the_stand_in() {
    let hosted = Hosted::empty();
    let sandbox = &hosted.target.sandbox;
    sandbox.write("Pulumi.dev.yaml", "");
    let mut export =
        export_of(&State::new().custom("web").input("password", secret(json!(0))).custom("db").custom("old"));
    let password = &mut export["deployment"]["resources"][1]["inputs"]["password"];
    password.as_object_mut().unwrap().remove("ciphertext");
    password["plaintext"] = "\"hunter2\"".into();
    let key = json!({ "url": hosted.target.url, "owner": "me", "project": "shop", "stack": "dev" });
    export["deployment"]["secrets_providers"] = json!({ "type": "service", "state": key });
    for stack in ["net", "dev"] {
        sandbox.pulumi(["stack", "init", stack]).ok();
    }
    sandbox.pulumi(["stack", "import"]).stdin(export.to_string()).ok();
    sandbox.pulumi(["config", "set", "--secret", "token", "from-settings"]).ok();
    sandbox.pulumi(["state", "delete", "--yes", &State::new().custom("old").urn("old")]).ok();
    hosted.suture(["state", "get", "web", "--show-secrets"]).ok().says("hunter2");

    for provider in ["passphrase", "default"] {
        let change = hosted.suture(["stack", "change-secrets-provider", provider, "--yes"]);
        change.passphrase().stdin(crate::support::PASSPHRASE).ok();
        assert_eq!(password_by_pulumi(sandbox, "dev", "web"), "hunter2");
        sandbox.pulumi(["config", "get", "token"]).ok().says("from-settings");
    }
    assert_eq!(hosted.export(DEV)["deployment"]["secrets_providers"]["state"], key);

    hosted.suture(["state", "move", "--source", "dev", "--dest", "net", "--yes", "web"]).ok();
    assert_eq!(password_by_pulumi(sandbox, "net", "web"), "hunter2");
    let [ours, theirs] =
        [hosted.suture(["stack", "history", "--json"]), sandbox.pulumi(["stack", "history", "--json"])];
    assert_eq!(ours.ok().json(), theirs.ok().json());
    hosted.cloud.service().create(DEV).is_updating = true;
    sandbox.pulumi(["cancel", "--yes"]).ok();
    hosted.suture(["state", "delete", "db"]).ok();
}

#[test]
fn a_bare_selected_name_is_the_users_own_whatever_the_services_default() {
    let hosted = Hosted::deployed().and("acme/shop/dev", &State::new().custom("theirs"));
    hosted.cloud.service().default_organization = Some("acme");
    hosted.suture(["state", "list"]).ok().says("web").never_says("theirs");
    hosted.suture(["state", "list", "-s", "dev"]).ok().says("theirs");
}

#[test]
fn a_hosted_stack_is_shown_and_listed_as_pulumi_does() {
    let hosted = Hosted::deployed();
    hosted.cloud.service().create("me/shop/new");
    let json = |verb| hosted.suture(["stack", verb, "--json"]).env("PULUMI_CONSOLE_DOMAIN", "app.test").ok().json();
    let (shown, listed) = (json("get"), json("ls"));
    assert_eq!((&shown["organization"], &shown["version"]), (&json!("me"), &json!(1)));
    assert_eq!([&shown["consoleUrl"], &listed[0]["url"]], ["http://app.test/me/shop/dev"; 2]);
    assert_eq!((&listed[0]["updateInProgress"], listed[1].get("updateInProgress")), (&json!(false), None));
}

#[test]
fn config_keys_follow_a_hosted_stack_into_another_project() {
    let hosted = Hosted::deployed();
    hosted.target.sandbox.write("Pulumi.dev.yaml", "config:\n  shop:size: large\n");
    hosted.suture(["stack", "rename", "me/store/eu"]).ok().says("name: store");
    assert_eq!(hosted.target.sandbox.read("Pulumi.eu.yaml"), "config:\n  store:size: large\n");
}

#[test]
fn references_inside_secrets_follow_the_services_rename() {
    let state = State::new().custom("A");
    let state = state.clone().custom("B").depends_on(["A"]).input("x", secret(reference(&state.urn("A"))));
    let hosted = Hosted::empty().and(DEV, &state);
    hosted.suture(["stack", "rename", "prod", "--yes"]).code(1).says("--leave-secrets");
    hosted.suture(["stack", "rename", "prod", "--yes"]).passphrase().ok();
    let resources = &hosted.export("me/shop/prod")["deployment"]["resources"];
    assert_eq!(reveal(&resources[2]["inputs"]["x"])["urn"], resources[1]["urn"]);
}
