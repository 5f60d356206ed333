//! The update lease of Pulumi Cloud: what it carries, whom it keeps out, and how it ends.

use serde_json::json;

use super::hosted::{DEV, Hosted, NET};
use super::stand_ins::pulumi_cloud::Mishap;
use crate::support::{Running, State, files_under, secret};

const DELETE: [&str; 3] = ["state", "delete", "web"];

impl Hosted {
    /// Deleting `web`, held just before it writes.
    fn about_to_write(&self) -> Running {
        self.cloud.arrange(|_, call| call.ends_with("/checkpoint"), Mishap::HeldBefore);
        let mut ours = self.suture(DELETE).spawn();
        ours.wait_until("it was about to write", || self.cloud.service().is_holding);
        ours
    }

    fn outcomes(&self, stack: &str) -> Vec<&'static str> {
        self.cloud.service().stacks[stack].updates.iter().map(|update| update.status).collect()
    }
}

#[test]
fn an_edit_is_a_refresh_that_carries_the_latest_settings_and_keeps_the_tags() {
    let hosted = Hosted::deployed();
    let tags = json!({ "pulumi:runtime": "python", "team": "web" });
    hosted.cloud.service().create(DEV).tags = tags.clone();
    hosted.suture(DELETE).ok();
    hosted.suture(["state", "protect", "db"]).ok();
    let history = hosted.suture(["stack", "history", "--json"]).ok().json();
    assert_eq!((&history[0]["kind"], &history[1]["message"]), (&json!("refresh"), &json!("suture: delete web")));
    assert_eq!(history[0]["config"], history[2]["config"]);
    assert_eq!(history[0]["environment"], json!({ "exec.agent": "suture", "stack.environments": "[]" }));
    assert_eq!(hosted.outcomes(DEV), ["succeeded"; 2]);
    let service = hosted.cloud.service();
    assert_eq!((&service.stacks[DEV].tags, service.count("/import")), (&tags, 0));
    assert_eq!(service.stacks[DEV].updates[0].request["runtime"], "python");
}

#[test]
fn what_is_not_written_leaves_no_row() {
    let hosted = Hosted::deployed();
    hosted.suture(["state", "delete", "absent"]).code(1);
    hosted.suture(["state", "set", "web", "/inputs/size", "1"]).code(1).says("needs confirmation");
    let elsewhere = hosted.target.sandbox.backend_url();
    hosted.suture(["stack", "migrate", &hosted.target.url, "dev", "--backend", &elsewhere, "--yes"]).ok();
    assert_eq!((hosted.version(DEV), hosted.outcomes(DEV)), (1, vec![]));
}

#[test]
fn the_lease_is_renewed_while_a_call_is_slow() {
    let hosted = Hosted::deployed().and(NET, &State::of("net"));
    hosted.cloud.service().create(DEV).lease_seconds = Some(1);
    hosted.cloud.arrange(|_, call| call.contains(NET) && call.ends_with("/checkpoint"), Mishap::HeldBefore);
    let mut ours = hosted.suture(["state", "move", "--dest", NET, "--yes", "web"]).spawn();
    ours.wait_until("it was about to write", || hosted.cloud.service().is_holding);
    let tokens = || hosted.cloud.service().stacks[DEV].updates[0].tokens;
    let so_far = tokens();
    ours.wait_until("the lease was renewed twice", || tokens() >= so_far + 2);
    hosted.cloud.service().create(DEV).updates[0].expired_tokens = so_far;
    hosted.cloud.resume();
    ours.wait().ok();
    assert_eq!((hosted.names(DEV), hosted.outcomes(DEV)), (vec!["db".into()], vec!["succeeded"]));
    let kept = files_under(&hosted.target.sandbox.path("home"));
    assert!(kept.iter().all(|file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("dummy-")));
}

#[test]
fn a_holder_that_lost_its_lease_cannot_write() {
    for is_cancelled in [true, false] {
        let hosted = Hosted::deployed();
        let ours = hosted.about_to_write();
        match hosted.cloud.service().create(DEV) {
            stack if is_cancelled => stack.cancel(),
            stack => stack.expire(),
        }
        let hosted = hosted.and(DEV, &State::new().custom("web").custom("theirs"));
        hosted.cloud.resume();
        ours.wait().code(75).says("cancelled, or its lease ran out").says("Nothing was written");
        assert_eq!(hosted.names(DEV), ["web", "theirs"]);
        hosted.assert_tidy();
        hosted.suture(["state", "log"]).ok();
    }
}

#[test]
fn a_signal_ends_the_update() {
    for (call, names) in [("/renew_lease", &["web", "db"][..]), ("/checkpoint", &["db"])] {
        let hosted = Hosted::deployed();
        hosted.cloud.arrange(move |_, made| made.ends_with(call), Mishap::HeldBefore);
        let mut ours = hosted.suture(DELETE).spawn();
        ours.wait_until("it held the lease", || hosted.cloud.service().is_holding);
        ours.signal("TERM");
        hosted.cloud.resume();
        ours.wait();
        // A signal that is handled late counts as one after the commit point.
        assert!(hosted.names(DEV) == names || hosted.names(DEV) == ["db"]);
        hosted.assert_tidy();
    }
}

#[test]
fn a_dead_holders_update_goes_with_its_lock() {
    for words in ["state protect db", "state recover", "cancel --yes --force"] {
        let hosted = Hosted::deployed();
        hosted.about_to_write().kill();
        let locks = hosted.suture(["stack", "locks", "--json"]).ok().stdout;
        assert!(hosted.cloud.service().stacks[DEV].is_busy() && !locks.contains("Pulumi Cloud"), "{locks}");
        hosted.target.sandbox.words(words).ok();
        assert_eq!((hosted.outcomes(DEV)[0], hosted.names(DEV).len()), ("cancelled", 2));
        hosted.assert_tidy();
    }
}

#[test]
fn a_half_written_move_keeps_its_leases_even_if_recovery_fails() {
    let hosted = Hosted::deployed().and(NET, &State::of("net"));
    let is_second_write = |_, call: &str| call.contains(DEV) && call.ends_with("/checkpoint");
    for words in ["state move --dest acme/net --yes web", "state recover"] {
        hosted.cloud.arrange(is_second_write, Mishap::Status(400));
        hosted.target.sandbox.words(words).code(1);
        assert!([DEV, NET].iter().all(|stack| hosted.cloud.service().stacks[*stack].is_busy()), "{words}");
    }
    hosted.suture(["state", "recover"]).ok();
    assert_eq!([hosted.names(DEV), hosted.names(NET)], [["db"], ["web"]]);
    hosted.assert_tidy();
}

#[test]
fn rolling_back_or_abandoning_a_move_ends_its_updates() {
    for (way_out, is_doubled) in [("--roll-back", false), ("--abandon", true)] {
        let hosted = Hosted::deployed();
        hosted.cloud.arrange(|_, call| call.contains(DEV) && call.ends_with("/checkpoint"), Mishap::Status(400));
        hosted.suture(["state", "move", "--dest", NET, "--create-dest", "--yes", "web"]).code(1);
        hosted.cloud.service().may_only_import = is_doubled;
        hosted.suture(["state", "recover", way_out, "--yes"]).ok();
        assert_eq!(hosted.names(DEV), ["web", "db"]);
        assert_eq!(hosted.cloud.service().stacks.contains_key(NET), is_doubled);
        hosted.assert_tidy();
    }
}

#[test]
fn an_update_during_an_edit_keeps_the_draft_on_a_server_that_counts_nothing() {
    for flags in [&[][..], &["--no-lease"]] {
        let hosted = Hosted::empty().and(DEV, &State::new().custom("web").input("size", "small"));
        hosted.cloud.service().counts_nothing = true;
        let sandbox = &hosted.target.sandbox;
        let script = r#"sed -i s/small/large/ "$1"; echo saved; until [ -e go ]; do sleep 0.02; done"#;
        let editor = sandbox.script("editor", script);
        let edit = || hosted.suture(["state", "edit", "--yes"]).args(flags).env("EDITOR", &editor);
        let mut ours = edit().spawn();
        ours.wait_for("saved");
        assert!(hosted.cloud.service().create(DEV).deploy("theirs"));
        sandbox.write("go", "");
        ours.wait().code(75).says("your draft is kept");
        assert_eq!(hosted.names(DEV), ["web", "theirs"]);
        edit().args(["--resume"]).ok();
        assert_eq!(hosted.names(DEV), ["web", "theirs"]);
        assert_eq!(hosted.export(DEV)["deployment"]["resources"][1]["inputs"]["size"], "large");
        hosted.assert_tidy();
    }
}

#[test]
fn a_role_that_may_only_import_is_told_how() {
    let hosted = Hosted::deployed();
    hosted.cloud.service().may_only_import = true;
    hosted.suture(DELETE).code(1).says("--no-lease").says("Nothing was written");
    hosted.suture(DELETE).args(["--no-lease"]).ok();
    hosted.suture(["state", "apply", "-", "--yes", "--no-lease"]).stdin("rename db store").ok();
    hosted.suture(["state", "undo", "--yes", "--no-lease"]).ok();
    assert_eq!((hosted.names(DEV), hosted.cloud.service().count("/import")), (vec!["db".into()], 3));
}

#[test]
fn undo_deletes_a_new_stack_under_its_lease_or_else_just_after() {
    for refuses_under_a_lease in [false, true] {
        let hosted = Hosted::deployed();
        hosted.suture(["state", "move", "--dest", NET, "--create-dest", "--yes", "web"]).ok();
        hosted.cloud.arrange(move |_, call| refuses_under_a_lease && call.starts_with("DELETE"), Mishap::Status(409));
        hosted.suture(["state", "undo", "--yes"]).ok();
        assert!(hosted.names(DEV) == ["web", "db"] && !hosted.cloud.service().stacks.contains_key(NET));
        hosted.assert_tidy();
    }
}

#[test]
fn the_limit_on_stacks_is_no_race() {
    let hosted = Hosted::deployed();
    hosted.cloud.service().most_stacks = Some(1);
    hosted.suture(["stack", "init", "new"]).code(1).says("limit of stacks").never_says("again");
}

#[test]
fn an_update_that_keeps_a_rename_out_is_a_race() {
    let hosted = Hosted::deployed();
    let start = Mishap::Race(|service| service.create(DEV).is_updating = true);
    hosted.cloud.arrange(|_, call| call.ends_with("/rename"), start);
    hosted.suture(["stack", "rename", "prod", "--yes"]).code(75).says("Nothing was written");
    assert!(!hosted.target.sandbox.project().join("Pulumi.prod.yaml").exists());
}

#[test]
fn shown_secrets_reach_the_audit_log_whatever_their_key() {
    let state = State::new().output("token", secret(json!("sesame"))).custom("web").input("token", secret(json!(1)));
    let hosted = Hosted::empty().and(DEV, &state);
    for (command, rest) in [
        ("stack export", ""),
        ("stack output", ""),
        ("state get", " web"),
        ("state diff", " 1"),
        ("state log", " web"),
        ("state list", " --containing web"),
        ("state edit", " --yes --editor true"),
    ] {
        let run = || hosted.target.sandbox.words(&format!("{command}{rest}")).passphrase();
        run().ok();
        assert_eq!(hosted.cloud.service().create(DEV).audit_log, [""; 0], "{command}");
        run().args(["--show-secrets"]).ok();
        assert_eq!(std::mem::take(&mut hosted.cloud.service().create(DEV).audit_log), [format!("suture {command}")]);
    }
    hosted.cloud.arrange(|_, call| call.contains("/log-"), Mishap::Status(500));
    hosted.suture(["stack", "output", "--show-secrets"]).passphrase().ok().says("sesame");
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_up_is_refused_while_we_hold_the_lease_and_finds_no_change_afterwards() {
    let hosted = Hosted::empty();
    let sandbox = &hosted.target.sandbox;
    let program = |name: &str| format!("import pulumi\npulumi.ComponentResource('acme:x:Site', '{name}')\n");
    sandbox.write("__main__.py", program("web"));
    sandbox.write("Pulumi.dev.yaml", "config:\n  shop:size: large\n");
    sandbox.pulumi(["stack", "init", "dev"]).ok();
    sandbox.up("").ok();

    hosted.cloud.arrange(|_, call| call.ends_with("/checkpoint"), Mishap::HeldBefore);
    let mut ours = hosted.suture(["state", "rename", "web", "site"]).spawn();
    ours.wait_until("it was about to write", || hosted.cloud.service().is_holding);
    sandbox.up("").code(255).says("Another update is currently in progress");
    hosted.cloud.resume();
    ours.wait().ok();

    sandbox.write("Pulumi.dev.yaml", "");
    sandbox.pulumi(["config", "refresh", "--force"]).ok();
    assert!(sandbox.read("Pulumi.dev.yaml").contains("shop:size: large"));
    sandbox.write("__main__.py", program("site"));
    sandbox.expect_no_changes("");
}
