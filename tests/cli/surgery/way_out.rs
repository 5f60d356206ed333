//! An unfinished transaction can always be taken back or closed, and holds up only its own stacks.

use std::fs;

use crate::support::{Sandbox, State, files_under};

const HALF_WAY: &str = "promote stacks/shop/dev.json";

fn sandbox() -> Sandbox {
    Sandbox::with(&State::new().custom("A").custom("B")).and(&State::of("net")).and(&State::of("qa").custom("C"))
}

fn half_moved() -> Sandbox {
    let sandbox = sandbox();
    sandbox.pause_at(HALF_WAY, sandbox.words("state move A --dest net --yes")).unwrap().kill();
    sandbox
}

#[test]
fn a_roll_back_restores_every_file_wherever_the_transaction_was_killed() {
    for line in ["state move A --dest net --yes", "stack rename prod"] {
        let mut rolled_back = 0;
        for number in 0.. {
            let sandbox = sandbox();
            sandbox.write(sandbox.stored("history/shop/dev/dev-1.history.json"), "{}");
            let files = || {
                let mut files = sandbox.snapshot();
                files.retain(|path, _| !path.ends_with(".bak"));
                (files, fs::read(sandbox.project().join("Pulumi.dev.yaml")).ok())
            };
            let before = files();
            let Some(paused) = sandbox.pause_at(number, sandbox.words(line)) else { break };
            let call = paused.call.clone();
            paused.kill();
            if !sandbox.journal_files(".json").is_empty() {
                break;
            }
            let outcome = sandbox.words("state recover --roll-back --yes --json").ok().json();
            rolled_back += outcome["rolledBack"].as_array().unwrap().len();
            assert_eq!(files(), before, "{line} at {call}");
        }
        assert!(rolled_back > 1, "{line}");
    }
}

#[test]
fn a_roll_back_that_is_killed_can_be_run_again() {
    for number in 0.. {
        let sandbox = half_moved();
        let roll_back = || sandbox.words("state recover --roll-back --yes");
        let Some(paused) = sandbox.pause_at(number, roll_back()) else { break };
        paused.kill();
        roll_back().ok();
        assert_eq!(sandbox.checkpoint_text("net"), State::of("net").checkpoint());
        assert!(sandbox.names("dev").contains(&"A".to_owned()) && files_under(&sandbox.stored("locks")).is_empty());
    }
}

#[test]
fn a_roll_back_asks_first_and_overwrites_nothing_that_was_written_since() {
    let sandbox = half_moved();
    sandbox.refuses(sandbox.words("state recover --roll-back"), 1).says("--yes");
    sandbox.edit_deployment("net", |deployment| deployment["resources"][1]["protect"] = true.into());
    sandbox.refuses(sandbox.words("state recover --roll-back --yes"), 1).says("has since written").says("--abandon");
}

#[test]
fn a_record_that_cannot_be_read_blocks_only_its_own_stacks_until_it_is_abandoned() {
    for content in ["{", r#"{"format": 3}"#] {
        let sandbox = half_moved();
        files_under(&sandbox.stored("suture/active")).iter().for_each(|record| drop(sandbox.write(record, content)));
        sandbox.words("state protect C -s qa").ok();
        sandbox.refuses(sandbox.words("state protect B"), 1).says("newer suture").says("state recover --abandon");
        sandbox.refuses(sandbox.words("cancel --yes"), 1).says("unfinished");

        // Nor does it keep another transaction from being recovered.
        sandbox.pause_at("copy stacks/", sandbox.words("state unprotect C -s qa")).unwrap().kill();
        sandbox.words("state recover").code(1).says("Finished the interrupted");
        assert!(sandbox.lock_files("qa").is_empty() && sandbox.lock_files("dev").len() == 1);

        sandbox.words("state recover --abandon --yes").ok().says("Abandoned");
        sandbox.words("state protect B").ok();
        sandbox.words("state protect A -s net").ok();
        assert!(sandbox.journal_files(".whole").iter().any(|file| sandbox.read(file) == State::of("net").checkpoint()));
    }
}

#[test]
fn one_readable_copy_of_a_record_is_enough() {
    let sandbox = half_moved();
    sandbox.write(files_under(&sandbox.stored("suture/active")).remove(0), "{");
    sandbox.words("state recover").ok().says("Finished");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "B"]);
}

#[test]
fn an_unreadable_record_that_names_no_stack_blocks_none() {
    let sandbox = sandbox();
    sandbox.write(sandbox.stored("suture/active/20240101T000000000000Z-aaaaaa-bbbbbb.json"), "");
    sandbox.words("state protect A").ok();
    sandbox.words("state recover").code(1).says("aaaaaa-bbbbbb").says("--abandon");
    sandbox.words("state recover --abandon --yes").ok();
    sandbox.words("state recover").ok().says("nothing to recover");
}
