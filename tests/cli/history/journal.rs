//! What the journal keeps, where, and how much of it a command reads.

use std::fs;

use serde_json::{Value, json};
use suture_engine::transaction::KEPT_RECORDS;

use super::{column, log, name_of};
use crate::support::{Run, Sandbox, State, deployment_of, files_under};

const TOKEN: &str = "s3cr3t-t0ken";

/// Resources `r0`, `r1` and so on, with values that do not compress.
fn bulky(resources: usize) -> State {
    let mut random = fastrand::Rng::with_seed(2);
    (0..resources).fold(State::new(), |state, number| {
        let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(4_000).collect();
        state.custom(&format!("r{number}")).input("text", text)
    })
}

fn journal_size(sandbox: &Sandbox) -> usize {
    files_under(&sandbox.stored("suture")).iter().map(|file| file.metadata().unwrap().len() as usize).sum()
}

/// Whether the command makes a storage call whose description holds `call`.
fn makes(sandbox: &Sandbox, call: &str, run: Run) -> bool {
    sandbox.fail_at("fail", call, run).is_some()
}

#[test]
fn sixty_edits_keep_less_than_three_times_the_stack_and_undo_to_the_very_bytes() {
    let sandbox = Sandbox::with(&bulky(100)).and(&State::of("net").custom("A"));
    sandbox.words("state protect A -s net").ok();
    let mut states = Vec::new();
    for number in 0..60 {
        states.push(sandbox.checkpoint_bytes("dev"));
        let line = match number % 6 {
            0 => format!("rename r{number} renamed{number}"),
            1 => format!("delete r{number}"),
            2 => "protect r*".to_owned(),
            3 => format!("set r{number} /inputs/text short --string"),
            4 => "unprotect r*".to_owned(),
            _ => format!("taint r{number}"),
        };
        sandbox.words(&format!("state {line} --yes")).ok();
    }
    let (kept, size) = (journal_size(&sandbox), sandbox.checkpoint_bytes("dev").len());
    println!("{kept} bytes are kept for a stack of {size}");
    assert!(kept < 3 * size);
    assert_eq!(sandbox.journal_files(".json").len(), KEPT_RECORDS + 1);

    // No version depends on the live file, which Pulumi may replace at any time.
    let (live, rows) = (sandbox.checkpoint_bytes("dev"), sandbox.words("state log --all --json").ok().json());
    sandbox.write_checkpoint("dev", State::new().checkpoint());
    let kept: Vec<&Value> = rows.as_array().unwrap().iter().filter(|row| row["source"] == "journal").collect();
    assert_eq!(kept.len(), KEPT_RECORDS);
    for (row, state) in kept.iter().zip(states.iter().rev()).step_by(7) {
        let export = sandbox.words(&format!("stack export --version {}", name_of(row))).ok().json();
        assert_eq!(deployment_of(&export), deployment_of(&serde_json::from_slice(state).unwrap()));
    }
    sandbox.write_checkpoint("dev", live);

    for state in states.iter().rev().take(KEPT_RECORDS) {
        sandbox.words("state undo --yes").ok();
        assert_eq!(sandbox.checkpoint_bytes("dev"), *state);
    }
    assert!(journal_size(&sandbox) < 3 * sandbox.checkpoint_bytes("dev").len());
    sandbox.words("state undo --yes -s net").ok();
}

#[test]
fn sealing_keeps_the_journal_small_and_every_version_readable_wherever_it_is_cut_off() {
    let prepared = || {
        let sandbox = Sandbox::with(&bulky(20));
        let mut states = Vec::new();
        for line in ["protect r1", &format!("set r0 /inputs/token {TOKEN} --string"), "rename r2 x", "rename r3 y"] {
            states.push(sandbox.checkpoint_bytes("dev"));
            sandbox.words(&format!("state {line} --yes")).ok();
        }
        (sandbox, states)
    };
    let seal = |sandbox: &Sandbox, pointer: &str| sandbox.words(&format!("state seal r0 {pointer} --yes")).passphrase();
    for cut in [None, Some(".patch"), Some("delete suture/stacks"), Some("put suture/active")] {
        let (sandbox, mut states) = prepared();
        if let Some(call) = cut {
            sandbox.pause_at(call, seal(&sandbox, "/inputs/token")).expect(call).kill();
        }
        for pointer in ["/inputs/token", "/inputs/text"] {
            states.push(sandbox.checkpoint_bytes("dev"));
            seal(&sandbox, pointer).ok();
        }
        assert_eq!(sandbox.files_holding(TOKEN), [""; 0], "{cut:?}");
        assert!(journal_size(&sandbox) < 5 * states[0].len(), "{cut:?}: {}", journal_size(&sandbox));
        for row in log(&sandbox).iter().filter(|row| row["source"] == "journal") {
            sandbox.words(&format!("stack export --version {}", name_of(row))).ok().never_says(TOKEN);
        }
        while let Some(state) = states.pop() {
            sandbox.words("state undo --yes").passphrase().ok();
            assert_eq!(sandbox.checkpoint_bytes("dev"), state, "{cut:?}");
        }
    }
}

#[test]
fn no_command_on_one_stack_looks_at_anothers_part_and_the_log_reads_no_copy() {
    let sandbox = Sandbox::with(&bulky(3)).and(&State::of("net").custom("A"));
    sandbox.words("state protect A -s net").ok();
    sandbox.pause_at("promote stacks/", sandbox.words("state unprotect A -s net")).unwrap().kill();
    for line in ["state delete r0", "state delete r1", "state undo --yes", "state log", "state verify"] {
        assert!(!makes(&sandbox, "net", sandbox.words(line)), "{line}");
    }
    for call in ["suture/done", "suture/files"] {
        assert!(!makes(&sandbox, call, sandbox.words("state undo --dry-run")), "{call}");
    }
    assert!(!makes(&sandbox, "suture/done", sandbox.words("state delete r2")));
    for copy in [".whole", ".patch", "get stacks/shop/dev.json.bak"] {
        assert!(!makes(&sandbox, copy, sandbox.words("state log")), "{copy}");
    }
    assert_eq!(column(&log(&sandbox), "resources"), json!([2, 3, 2, 3, 4]));
}

#[test]
fn a_clock_that_is_ahead_changes_neither_the_log_nor_what_is_undone() {
    let sandbox = Sandbox::with(&bulky(3));
    let id = sandbox.words("state delete r0 --json").ok().json()["transaction"].as_str().unwrap().to_owned();
    let ahead = format!("2999{}", &id[4..]);
    for file in sandbox.journal_files("") {
        if file.extension().unwrap() == "json" {
            let mut record: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
            (record["id"], record["time"]) = (json!(ahead), json!("2999-01-01T00:00:00Z"));
            sandbox.write(&file, record.to_string());
        }
        fs::rename(&file, file.to_str().unwrap().replace(&id, &ahead)).unwrap();
    }
    sandbox.words("state delete r1").ok();
    assert_eq!(column(&log(&sandbox), "summary"), json!(["after delete r1", "before delete r1", "before delete r0"]));
    sandbox.words("state undo --yes").ok().says("Undone: delete r1");
    sandbox.words("state undo --yes").ok().says("Undone: delete r0");
}

#[test]
fn the_next_write_removes_files_that_have_no_record_and_no_others() {
    let sandbox = Sandbox::with(&bulky(1));
    let place = |name: &str| sandbox.write(sandbox.stored(&format!("suture/stacks/shop/dev/{name}")), "{}");
    let id = "90000101T000000000000Z-abcdef-123456";
    let stale = ["0.new", "0.0123456789abcdef.whole", "suture-abcdef.tmp"].map(|end| place(&format!("{id}.{end}")));
    let other = place("notes.json");
    sandbox.words("state protect r0").ok();
    assert!(other.exists() && !stale.iter().any(|file| file.exists()));
}

#[test]
fn a_resource_is_not_restored_while_it_cannot_be_told_whether_another_stack_has_it() {
    let sandbox = Sandbox::with(&bulky(1)).and(&State::of("net"));
    sandbox.words("state move r0 --dest net --yes").ok();
    let (_, outcome) =
        sandbox.fail_at("fail", "get stacks/shop/net", sandbox.words("state restore bak r0 -y")).unwrap();
    outcome.code(1).says("Nothing was written");
}

#[test]
fn undo_reads_no_copy_that_is_past_the_limit() {
    let sandbox = Sandbox::with(&bulky(3));
    sandbox.words("state delete r* --yes").ok();
    sandbox.words("state undo --yes --max-size 5K").code(1).says("the journal's copy").says("--max-size");
}
