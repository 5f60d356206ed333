//! Work that did not reach the state.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{assert_nothing_is_left, drafts, edit, files_holding};
use crate::support::{Running, Sandbox, State, Terminal, reveal, secret};

const ENLARGE: &str = r#"sed -i s/small/large/ "$1""#;

fn sandbox() -> Sandbox {
    let state = State::new().custom("A").input("size", "small").input("token", secret(json!("sesame-1")));
    Sandbox::with(&state.custom("B"))
}

fn resume(sandbox: &Sandbox) -> crate::support::Run {
    edit(sandbox, "true").args(["--resume"])
}

/// An edit with secrets shown, whose editor has saved a new token and is still open.
fn open_edit(sandbox: &Sandbox) -> Running {
    // The script is in the sandbox too, so it must not spell out the value.
    let script = r#"sed -i 's/\(sesame\)-1/\1-2/' "$1"; cp "$1" "$1.swp"; echo saved; exec sleep 200"#;
    let mut running = edit(sandbox, script).args(["--show-secrets"]).passphrase().spawn();
    running.wait_for("saved");
    assert!(!files_holding(sandbox, "sesame-2").is_empty() && sandbox.lock_files("dev").len() == 1);
    running
}

#[test]
fn a_signal_leaves_no_plaintext_and_no_lock_but_an_encrypted_draft() {
    for signal in ["TERM", "HUP", "INT", "QUIT"] {
        let sandbox = sandbox();
        let running = open_edit(&sandbox);
        running.signal(signal);
        running.wait().says("state edit --resume").says("Nothing was written");
        assert!(files_holding(&sandbox, "sesame-").is_empty(), "{signal}");
        assert_nothing_is_left(&sandbox);
        assert_eq!(drafts(&sandbox)[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);

        resume(&sandbox).passphrase().code(2).says("--show-secrets");
        resume(&sandbox).args(["--show-secrets"]).passphrase().ok();
        assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["token"]), "sesame-2");
        assert!(drafts(&sandbox).is_empty());
    }
}

#[test]
fn what_a_kill_leaves_becomes_a_draft_at_the_next_edit() {
    let sandbox = sandbox();
    open_edit(&sandbox).kill();
    edit(&sandbox, "true").ok().says("a killed edit left secrets in");
    edit(&sandbox, "true").passphrase().ok().says("a draft was kept");
    assert!(files_holding(&sandbox, "sesame-").is_empty());
    resume(&sandbox).args(["--show-secrets"]).passphrase().ok();
    assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["token"]), "sesame-2");
}

#[test]
fn a_killed_edit_whose_draft_cannot_be_stored_is_reported() {
    let sandbox = sandbox();
    open_edit(&sandbox).kill();
    let not_a_folder = sandbox.write("state", "");
    edit(&sandbox, "true").env("XDG_STATE_HOME", not_a_folder).passphrase().ok().says("could not be stored");
}

#[test]
fn a_failed_editor_a_lost_lock_and_a_broken_text_all_keep_the_work() {
    for (mishap, code) in [("exit 3", 1), ("rm -r ../backend/.pulumi/locks/*", 75), (r#"echo oops >>"$1""#, 1)] {
        let sandbox = sandbox();
        edit(&sandbox, &format!("{ENLARGE}; {mishap}")).code(code).says("your draft is kept");
        assert_eq!(sandbox.resource("dev", "A")["inputs"]["size"], "small");
        edit(&sandbox, r#"sed -i /oops/d "$1""#).args(["--resume"]).ok();
        assert_eq!(sandbox.resource("dev", "A")["inputs"]["size"], "large");
        resume(&sandbox).code(1).says("no draft");
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn a_resumed_draft_keeps_what_happened_meanwhile() {
    let sandbox = sandbox();
    edit(&sandbox, &format!("{ENLARGE}; exit 1")).code(1);
    sandbox.edit_deployment("dev", |deployment| {
        let resources = &mut deployment["resources"];
        resources[1]["protect"] = true.into();
        resources[2] = State::new().custom("C").deployment()["resources"][1].clone();
    });
    resume(&sandbox).ok();
    let edited = sandbox.resource("dev", "A");
    assert_eq!((&edited["inputs"]["size"], &edited["protect"]), (&json!("large"), &json!(true)));
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A", "C"]);
}

#[test]
fn a_draft_overrules_a_later_change_only_when_the_user_says_so() {
    let sandbox = sandbox();
    edit(&sandbox, &format!("{ENLARGE}; exit 1")).args(["A"]).code(1);
    sandbox.suture(["state", "set", "A", "/inputs/size", "medium", "--string", "--yes"]).ok();
    resume(&sandbox).code(1).says("/inputs/size of A was changed in the state too");
    assert_eq!((&sandbox.resource("dev", "A")["inputs"]["size"], drafts(&sandbox).len()), (&json!("medium"), 1));

    let mut terminal = resume(&sandbox).terminal();
    terminal.expect("let my draft win").expect("Cancel").send(Terminal::DOWN).send(Terminal::ENTER).finish().ok();
    assert_eq!(sandbox.resource("dev", "A")["inputs"]["size"], "large");
}

#[test]
fn drafts_pile_up_and_one_of_an_unknown_format_is_left_alone() {
    let sandbox = sandbox();
    edit(&sandbox, &format!("{ENLARGE}; exit 1")).code(1);
    edit(&sandbox, r#"sed -i s/small/huge/ "$1"; exit 1"#).code(1).says("a draft was kept");
    edit(&sandbox, r#"grep huge "$1" && : >"$1""#).args(["--resume"]).ok();

    let [draft] = drafts(&sandbox).try_into().unwrap();
    sandbox.write(&draft, sandbox.read(&draft).replace(r#""format":1"#, r#""format":2"#));
    resume(&sandbox).code(1).says("format 2");
    assert!(sandbox.read(&draft).contains("large"));
}
