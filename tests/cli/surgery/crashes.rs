//! All or nothing, whichever storage call fails or is the last.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{Run, Sandbox, State, files_under};

const STACKS: [&str; 2] = ["dev", "net"];
/// Between the first stack's publication and the second's.
const HALF_WAY: &str = "promote stacks/shop/net";

fn state(stack: &str, name: &str) -> State {
    State::of(stack).custom(name).id("1")
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&state("dev", "old")).and(&state("net", "old"));
    sandbox.write("plan", "rename -s dev old new\nrename -s net old new\n");
    sandbox
}

fn transaction(sandbox: &Sandbox) -> Run {
    sandbox.suture(["state", "apply", "plan", "--yes"])
}

fn recovery(sandbox: &Sandbox) -> Run {
    sandbox.suture(["state", "recover"])
}

/// For each stack, whether it is new. Anything but exactly the old or the new bytes fails.
#[track_caller]
fn sides(sandbox: &Sandbox) -> [bool; 2] {
    STACKS.map(|stack| {
        let text = sandbox.checkpoint_text(stack);
        assert!(["old", "new"].iter().any(|name| text == state(stack, name).checkpoint()), "{text}");
        text.contains("::new")
    })
}

#[track_caller]
fn assert_safe(sandbox: &Sandbox, call: &str) {
    let [dev, net] = sides(sandbox);
    let is_locked = STACKS.iter().all(|stack| !sandbox.lock_files(stack).is_empty());
    assert!(dev == net || is_locked, "half-written and unlocked at {call}");
}

/// Returns whether the transaction happened.
#[track_caller]
fn assert_settled(sandbox: &Sandbox, call: &str) -> bool {
    let [dev, net] = sides(sandbox);
    assert_eq!(dev, net, "half-written after {call}");
    for stack in STACKS {
        let live = sandbox.checkpoint_path(stack);
        assert!(sandbox.lock_files(stack).is_empty(), "locked after {call}");
        assert_eq!(live.metadata().unwrap().nlink(), 1, "still linked after {call}");
        let backup = fs::read_to_string(live.with_added_extension("bak")).ok();
        assert_eq!(backup, dev.then(|| state(stack, "old").checkpoint()), "after {call}");
    }
    assert!(files_under(&sandbox.stored("suture/active")).is_empty(), "after {call}");
    assert_eq!(sandbox.journal_files(".json").len(), if dev { STACKS.len() } else { 0 }, "after {call}");
    dev
}

#[test]
fn a_failure_at_any_call_leaves_the_old_state_or_the_new() {
    for fault in ["fail", "outage", "lost-answer", "panic"] {
        let mut seen = [false; 2];
        for number in 0.. {
            let sandbox = sandbox();
            let Some((call, outcome)) = sandbox.fail_at(fault, number, transaction(&sandbox)) else { break };
            let call = format!("{fault} of {call}");
            assert_safe(&sandbox, &call);
            recovery(&sandbox).ok();
            let happened = assert_settled(&sandbox, &call);
            seen[usize::from(happened)] = true;

            // What the user was told must be true.
            match outcome.status.success() {
                true => assert!(happened, "{call}\n{outcome:?}"),
                false if happened => drop(outcome.says("state recover").never_says("Nothing was written")),
                false => {}
            }
        }
        assert_eq!(seen, [true, true], "{fault}");
    }
}

#[test]
fn a_kill_at_any_call_leaves_the_old_state_or_the_new() {
    let mut half_written = 0;
    for number in 0.. {
        let sandbox = sandbox();
        let Some(paused) = sandbox.pause_at(number, transaction(&sandbox)) else { break };
        let call = paused.call.clone();
        paused.kill();
        assert_safe(&sandbox, &call);
        half_written += usize::from(sides(&sandbox) == [true, false]);

        recovery(&sandbox).ok();
        // Each stack has the record, its old checkpoint, and that as a patch.
        let kept = if assert_settled(&sandbox, &call) { 3 * STACKS.len() } else { 0 };
        assert_eq!(sandbox.journal_files("").len(), kept, "after {call}");
    }
    assert!(half_written > 0);
}

#[test]
fn of_two_recoverers_one_recovers_and_the_other_waits() {
    for _ in 0..10 {
        let sandbox = sandbox();
        sandbox.pause_at(HALF_WAY, transaction(&sandbox)).unwrap().kill();
        let racers =
            STACKS.map(|stack| recovery(&sandbox).args(["-s", stack, "--json", "--lock-timeout", "1m"]).spawn());
        let finished = racers.map(|racer| racer.wait().ok().json()["finished"].as_array().unwrap().len());
        assert_eq!(finished.iter().sum::<usize>(), 1);
        assert!(assert_settled(&sandbox, "the race"));
    }
}

#[test]
fn readers_warn_and_the_next_write_on_either_stack_recovers_both() {
    let sandbox = sandbox();
    sandbox.pause_at(HALF_WAY, transaction(&sandbox)).unwrap().kill();
    let listed = sandbox.suture(["state", "list"]).ok();
    assert_eq!(listed.stderr.matches("unfinished transaction").count(), 1);

    sandbox.suture(["state", "protect", "new"]).ok().says("Finished the interrupted transaction");
    assert_eq!(sandbox.names("net")[1], "new");
    assert!(sandbox.lock_files("net").is_empty());
}

#[test]
fn recovery_overwrites_nothing_that_was_written_since() {
    let sandbox = sandbox();
    sandbox.pause_at(HALF_WAY, transaction(&sandbox)).unwrap().kill();
    sandbox.remove_locks("net");
    let theirs = sandbox.write("theirs", state("net", "theirs").checkpoint());
    fs::rename(theirs, sandbox.checkpoint_path("net")).unwrap();

    let before = sandbox.snapshot();
    recovery(&sandbox).code(1).says("stacks/shop/net.json").says("--abandon");
    sandbox.suture(["state", "protect", "new"]).code(1);
    recovery(&sandbox).args(["--abandon"]).code(1).says("--yes");
    assert_eq!(sandbox.snapshot(), before);

    recovery(&sandbox).args(["--abandon", "--yes"]).ok();
    assert_eq!(sandbox.names("net")[1], "theirs");
    let kept = sandbox.journal_files(".whole");
    assert!(kept.iter().any(|file| sandbox.read(file) == state("net", "old").checkpoint()));
    sandbox.suture(["state", "protect", "new"]).ok();
}

#[test]
fn a_copied_backend_recovers_itself_and_leaves_the_original_alone() {
    let sandbox = sandbox();
    sandbox.pause_at(HALF_WAY, transaction(&sandbox)).unwrap().kill();
    let copy = Sandbox::new();
    sandbox
        .program("cp")
        .args(["-r".as_ref(), sandbox.backend().join(".pulumi").as_os_str(), copy.backend().as_os_str()])
        .ok();

    let before = sandbox.snapshot();
    recovery(&copy).ok();
    assert!(assert_settled(&copy, "the copy's recovery"));
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_record_cannot_reach_any_file_or_come_from_the_future() {
    for (from, to, message) in [
        (r#""key": "stacks/shop/net.json""#, r#""settings": "/tmp/.bashrc""#, "not a stack's settings file"),
        ("stacks/shop/net.json", "../../net.json", "not a path inside a backend"),
        (r#""format": 2"#, r#""format": 3"#, "it has format 3"),
    ] {
        let sandbox = sandbox();
        sandbox.pause_at(HALF_WAY, transaction(&sandbox)).unwrap().kill();
        for record in files_under(&sandbox.stored("suture/active")) {
            sandbox.write(&record, sandbox.read(&record).replace(from, to));
        }
        let before = sandbox.snapshot();
        recovery(&sandbox).code(1).says(message);
        assert_eq!(sandbox.snapshot(), before);
    }
}
