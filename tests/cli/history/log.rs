use std::fs;

use serde_json::json;

use super::{column, log, name_of, record_run, things};
use crate::support::{Sandbox, State, deployment_of};

#[test]
fn our_transactions_and_pulumis_runs_are_one_timeline() {
    let sandbox = Sandbox::with(&things("A B"));
    record_run(&sandbox, 1, &things("A"), "failed");
    record_run(&sandbox, 2, &things("A B"), "succeeded");
    sandbox.words("state delete B").ok();

    let before = sandbox.snapshot();
    let rows = log(&sandbox);
    assert_eq!(column(&rows, "source"), json!(["live", "journal", "history", "history"]));
    assert_eq!(column(&rows, "resources"), json!([2, 3, 3, 2]));
    let summaries =
        ["after delete B", "before delete B", "after Pulumi's update: run 2", "after Pulumi's update (failed): run 1"];
    assert_eq!(column(&rows, "summary"), json!(summaries));
    assert_eq!((&rows[1]["copies"], &rows[2]["author"]), (&json!(["bak"]), &json!("ops")));
    assert_eq!(rows[3]["time"], "2023-11-14T22:15:00Z");
    sandbox.words("state log -n 2").ok().says("before delete B").never_says("run 2").says("--all");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_name_stays_through_later_writes_and_a_prefix_finds_it() {
    let sandbox = Sandbox::with(&things("A B C"));
    let first = sandbox.deployment("dev");
    let transaction = sandbox.words("state delete C --json").ok().json()["transaction"].clone();
    let name = name_of(&log(&sandbox)[1]).to_owned();
    sandbox.words("state delete B").ok();

    for typed in [&name, &name[..5], transaction.as_str().unwrap()] {
        let export = sandbox.words(&format!("stack export --version {typed}")).ok().never_says("State hash");
        assert_eq!(*deployment_of(&export.json()), first);
    }
    let misspelt = format!("stack export --version {}z", &name[..7]);
    sandbox.words(&misspelt).code(1).says(&format!("did you mean {name}"));
    sandbox.words(&format!("stack export --version {}", &name[..1])).code(1).says("has no version");
}

#[test]
fn backups_and_retained_copies_are_found_in_any_compression() {
    let sandbox = Sandbox::with(&things("A"));
    let packed = |names| zstd::encode_all(things(names).checkpoint().as_bytes(), 1).unwrap();
    sandbox.write(sandbox.stored("backups/shop/dev/dev.1700000001000000000.json.zst"), packed("A B"));
    sandbox.write(sandbox.stored("stacks/shop/dev.json.zst.1700000002000000000"), packed("A B C"));
    // These belong to other stacks, or are no checkpoints.
    for name in ["dev2.json.1700000003000000000", "dev.json.1700000003000000000.attrs", "dev.json.12ab.tmp"] {
        sandbox.write(sandbox.stored(&format!("stacks/shop/{name}")), "{}");
    }
    let rows = log(&sandbox);
    assert_eq!(column(&rows, "source"), json!(["live", "retained", "backup"]));
    assert_eq!(column(&rows, "resources"), json!([2, 4, 3]));

    let rows = log(&Sandbox::fixture("gzip"));
    assert_eq!(rows.last().unwrap()["summary"], "after Pulumi's update");
    assert!(rows.iter().all(|row| row["valid"] == true));
}

#[test]
fn a_kept_copy_that_was_altered_is_never_used() {
    let sandbox = Sandbox::with(&things("A B"));
    sandbox.words("state delete B").ok();
    let alter = |ending: &str| {
        let kept = sandbox.journal_files(ending).remove(0);
        fs::remove_file(&kept).unwrap();
        sandbox.write(&kept, things("Z").checkpoint());
    };
    let rows = log(&sandbox);
    let name = name_of(rows.iter().find(|row| row["source"] == "journal").unwrap());

    // The patch of the live file still leads there.
    alter(".whole");
    sandbox.words(&format!("stack export --version {name}")).ok().says("::B").never_says("::Z");
    alter(".patch");
    sandbox.words("state undo --yes").code(1).says("altered");
    sandbox.words(&format!("state restore {name} --yes")).code(1).says("altered");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A"]);
}

#[test]
fn damaged_records_hide_no_version() {
    let sandbox = Sandbox::with(&things("A"));
    record_run(&sandbox, 1, &things("A B"), "succeeded");
    sandbox.write(sandbox.stored("history/shop/dev/dev-1700000100000000000.history.json"), "{");
    sandbox.write(sandbox.stored("suture/done/20240101T000000000000Z-aaaaaa-bbbbbb.json"), "");
    sandbox.words("state log").ok().says("after a run of Pulumi").says("warning: cannot read the journal's");
    sandbox.words("stack history").ok().says("warning: cannot read Pulumi's history record");
}

#[test]
fn a_stack_without_a_trace_is_no_stack() {
    let sandbox = Sandbox::with(&State::of("other"));
    for line in ["state log", "state diff", "state undo -y", "state restore bak -y", "stack history"] {
        sandbox.words(line).code(6);
    }
}

#[test]
fn stack_history_has_pulumis_text_and_pages() {
    let sandbox = Sandbox::with(&things("A"));
    sandbox.words("stack history").ok().says("Stack has never been updated");
    (1..=3).for_each(|number| record_run(&sandbox, number, &things("A"), "succeeded"));
    let page = sandbox.words("stack history --page 2 --page-size 2 --full-dates").ok().stdout;
    let expected = "Version: 0\nUpdateKind: update\nStatus: succeeded\nMessage: run 1\n\
        +0-0~0 0 Updated 2023-11-14 22:13:29 +0000 UTC took 1m31s\n    git.author: ops\n\n";
    assert_eq!(page, expected);
    sandbox.words("stack hist --page 9").ok().says("No stack updates found on page '9'");
}

#[test]
fn stack_history_shows_a_secret_setting_only_on_request() {
    let sandbox = Sandbox::fixture("healthy");
    let setting = |line| sandbox.words(line).passphrase().ok().json()[0]["config"]["shop:dbPassword"].clone();
    assert_eq!(setting("stack history --json"), json!({ "secret": true }));
    assert_eq!(setting("stack history --json --show-secrets"), json!({ "value": "hunter2", "secret": true }));
}
