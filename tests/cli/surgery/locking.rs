//! Nothing is lost to a race.

use std::fs;

use crate::support::{Sandbox, State};

const RENAME: [&str; 4] = ["state", "rename", "A", "B"];

fn sandbox() -> Sandbox {
    Sandbox::with(&State::new().custom("A"))
}

#[test]
fn eight_renames_at_once_all_land() {
    for place in [&[][..], &["--state-file", "loose.json"]] {
        let state = (0..8).fold(State::new(), |state, n| state.custom(&format!("old-{n}")));
        let sandbox = Sandbox::with(&state);
        sandbox.write("loose.json", state.export());
        let rename =
            |n| sandbox.suture(["state", "rename", &format!("old-{n}"), &format!("new-{n}"), "--lock-timeout", "30s"]);
        let racers: Vec<_> = (0..8).map(|n| rename(n).args(place).spawn()).collect();
        racers.into_iter().for_each(|racer| drop(racer.wait().ok()));

        let listed = sandbox.suture(["state", "list", "new-*", "--json"]).args(place).ok().json();
        assert_eq!(listed.as_array().unwrap().len(), 8);
        assert!(sandbox.lock_files("dev").is_empty());
    }
}

#[test]
fn any_file_in_the_lock_folder_is_a_lock() {
    for (name, content) in [("x.json", "null"), (".hidden", ""), ("x.json.1.tmp", "{\"pid\":\"odd\"}")] {
        let sandbox = sandbox();
        sandbox.write(sandbox.lock_folder("dev").join(name), content);
        let before = sandbox.snapshot();
        sandbox.suture(RENAME).code(75).says("an unknown holder").says("Nothing was written");
        assert_eq!(sandbox.snapshot(), before);
    }
    let sandbox = sandbox();
    sandbox.write(sandbox.lock_folder("dev").join("gone.json.attrs"), "{}");
    sandbox.write(sandbox.lock_folder("dev").join("folder/x.json"), "{}");
    sandbox.suture(RENAME).ok();
}

#[test]
fn an_old_lock_is_not_a_dead_one() {
    let sandbox = sandbox();
    sandbox.place_foreign_lock("dev");
    sandbox.suture(RENAME).args(["--lock-timeout", "50ms"]).code(75).says("ops@runner (pid 9150)");
    sandbox.suture(["state", "recover"]).ok();
    assert_eq!(sandbox.lock_files("dev").len(), 1);

    let before = sandbox.snapshot();
    sandbox.suture(RENAME).args(["--dry-run"]).ok().says("dry run");
    assert_eq!(sandbox.snapshot(), before);
}

/// pulumi/pulumi#9047
#[test]
fn the_state_is_read_only_after_the_wait() {
    let sandbox = sandbox();
    let lock = sandbox.place_foreign_lock("dev");
    let mut rename = sandbox.suture(RENAME).args(["--lock-timeout", "5m"]).spawn();
    rename.wait_for("Waiting for the lock");
    sandbox.write_checkpoint("dev", State::new().custom("A").custom("meanwhile").checkpoint());
    fs::remove_file(lock).unwrap();
    rename.wait().ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "B", "meanwhile"]);
}

#[test]
fn a_live_suture_is_never_taken_over() {
    let sandbox = sandbox();
    let holder = sandbox.pause_at("get stacks/", sandbox.suture(RENAME)).unwrap();
    let lock = sandbox.lock_files("dev").remove(0);
    sandbox.suture(["state", "protect", "A"]).code(75).says("for suture state rename");
    sandbox.suture(["state", "recover", "--take-over"]).args([&lock]).code(75);
    sandbox.suture(["state", "protect", "A"]).env("SUTURE_LOCK", &lock).code(75);
    holder.resume().ok();
}

#[test]
fn a_dead_lock_from_another_host_needs_the_users_word() {
    let sandbox = sandbox();
    sandbox.pause_at("get stacks/", sandbox.suture(RENAME)).unwrap().kill();
    let lock = sandbox.lock_files("dev").remove(0);
    let mut holder: serde_json::Value = serde_json::from_str(&sandbox.read(&lock)).unwrap();
    holder["hostname"] = "elsewhere".into();
    sandbox.write(&lock, holder.to_string());

    sandbox.suture(RENAME).code(75).says("--take-over");
    sandbox.suture(["state", "recover", "--take-over"]).args([&lock]).ok().says("Released");
    sandbox.suture(RENAME).ok();
}

#[test]
fn interference_before_the_commit_is_refused() {
    let theirs = State::new().custom("Z").checkpoint();
    type Interference<'a> = &'a dyn Fn(&Sandbox);
    let interferences: [(&str, Interference); 3] = [
        ("our lock", &|sandbox| sandbox.remove_locks("dev")),
        // In place, and of the same size.
        ("changed after it was read", &|sandbox| sandbox.write_checkpoint("dev", &theirs)),
        ("changed after it was read", &|sandbox| {
            drop(sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("gz"), &theirs))
        }),
    ];
    for (message, interfere) in interferences {
        let sandbox = sandbox();
        let rename = sandbox.pause_at("put suture/stacks", sandbox.suture(RENAME)).unwrap();
        interfere(&sandbox);
        let mut expected = sandbox.snapshot();
        expected.retain(|path, _| !path.contains("/locks/"));
        rename.resume().code(75).says(message).says("Nothing was written");
        assert_eq!(sandbox.snapshot(), expected);
    }
}

#[test]
fn a_write_that_slips_in_at_the_last_moment_survives() {
    let sandbox = sandbox();
    let rename = sandbox.pause_at("promote stacks/", sandbox.suture(RENAME)).unwrap();
    let theirs = sandbox.write("theirs", State::new().custom("A").custom("theirs").checkpoint());
    fs::rename(theirs, sandbox.checkpoint_path("dev")).unwrap();
    rename.resume().code(75);
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A", "theirs"]);
    assert_eq!(sandbox.snapshot().len(), 2, "only the marker and the checkpoint");
}

#[test]
fn a_backends_own_file_is_locked_even_as_a_state_file() {
    let sandbox = sandbox();
    sandbox.place_foreign_lock("dev");
    sandbox.suture(RENAME).args(["--state-file"]).args([sandbox.checkpoint_path("dev")]).code(75);
}

#[test]
fn a_signal_at_the_prompt_unlocks() {
    let sandbox = sandbox();
    let before = sandbox.snapshot();
    let mut terminal = sandbox.suture(RENAME).terminal();
    terminal.expect("Write this change?");
    assert_eq!(sandbox.lock_files("dev").len(), 1);
    terminal.send("\x03").finish();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_signal_unlocks_before_the_commit_point_and_waits_after_it() {
    for signal in ["INT", "TERM", "HUP"] {
        let sandbox = sandbox();
        let before = sandbox.snapshot();
        let rename = sandbox.pause_at("get stacks/", sandbox.suture(RENAME)).unwrap();
        rename.process.signal(signal);
        assert!(!rename.process.wait().says("Nothing was written").status.success());
        assert_eq!(sandbox.snapshot(), before);

        let rename = sandbox.pause_at("promote stacks/", sandbox.suture(RENAME)).unwrap();
        rename.process.signal(signal);
        rename.resume().says("Resource renamed");
        assert_eq!((sandbox.names("dev")[1].as_str(), sandbox.lock_files("dev").len()), ("B", 0));
    }
}
