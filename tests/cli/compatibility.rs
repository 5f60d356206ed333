//! What earlier releases stored. These fixtures are never regenerated.

use crate::support::{Sandbox, files_under};

/// The fixture is `two-passphrases` after a rename, a delete that was undone, a move, a stack rename from `net` to
/// `network`, and a plan over both stacks that was killed half-way.
#[test]
fn a_journal_of_format_1_recovers_and_undoes_to_the_first_bytes() {
    let sandbox = Sandbox::fixture("journal-format-1");
    sandbox.suture(["state", "get", "assets"]).code(1).says("unfinished transaction").says("is now");
    sandbox.suture(["state", "recover"]).ok().says("Finished the interrupted transaction");
    assert!(
        sandbox.resource("dev", "web")["protect"] == true && sandbox.resource("network", "main")["protect"].is_null()
    );
    sandbox.suture(["state", "log"]).ok().says("rename assets to static");

    for stack in ["dev", "network", "dev", "dev"] {
        sandbox.suture(["state", "undo", "--yes", "--stack", stack]).ok();
    }
    let first = Sandbox::fixture("two-passphrases");
    for stack in ["dev", "net"] {
        assert_eq!(sandbox.checkpoint_text(stack), first.checkpoint_text(stack));
    }
    assert!(!sandbox.checkpoint_path("network").exists());
}

#[test]
fn a_journal_of_format_1_is_rolled_back_or_abandoned() {
    for (flag, is_protected) in [("--roll-back", false), ("--abandon", true)] {
        let sandbox = Sandbox::fixture("journal-format-1");
        // Without the new content that was still to be published, it cannot be finished.
        let files = files_under(&sandbox.stored("suture/files"));
        std::fs::remove_file(files.iter().find(|file| file.extension().unwrap() == "new").unwrap()).unwrap();
        sandbox.words("state recover").code(1).says(flag);
        sandbox.words(&format!("state recover {flag} --yes")).ok();
        assert_eq!(sandbox.resource("dev", "web")["protect"] == true, is_protected);
        sandbox.words("state recover").ok().says("nothing to recover");
    }
}

#[test]
fn copies_of_format_1_are_sealed_and_still_undo() {
    let sandbox = Sandbox::fixture("journal-format-1");
    let seal = sandbox.words("state seal --containing-file - --yes").stdin("worker:1");
    seal.passphrase().ok().says("suture/files/");
    assert_eq!(sandbox.files_holding("worker:1"), ["shop/__main__.py"]);
    for stack in ["dev", "dev", "network", "dev", "dev"] {
        sandbox.suture(["state", "undo", "--yes", "--stack", stack]).passphrase().ok();
    }
    assert_eq!(sandbox.checkpoint_text("dev"), Sandbox::fixture("two-passphrases").checkpoint_text("dev"));
}

#[test]
fn the_fiftieth_record_of_format_2_prunes_the_stacks_own_records_of_format_1() {
    let sandbox = Sandbox::fixture("journal-format-1");
    sandbox.words("state unprotect web --yes").ok();
    let (record, id) = (sandbox.journal_files(".json").remove(0), "29990101T000000000000Z-0385ef-000001");
    std::fs::copy(&record, record.with_file_name(format!("000049-{id}.json"))).unwrap();
    std::fs::remove_file(record).unwrap();
    let of_format_1 = || files_under(&sandbox.stored("suture/done")).len();
    assert_eq!(of_format_1(), 6);
    sandbox.words("state protect web").ok();
    assert_eq!(of_format_1(), 3);
    assert!(
        files_under(&sandbox.stored("suture/files")).iter().all(|file| !file.to_str().unwrap().contains("-0385ef-"))
    );
}

/// The fixture is made as that of format 1, with a value sealed after the rename.
#[test]
fn a_journal_of_format_2_recovers_and_undoes_to_the_first_bytes() {
    let sandbox = Sandbox::fixture("journal-format-2");
    sandbox.words("state recover").ok().says("Finished the interrupted transaction");
    assert!(
        sandbox.resource("dev", "web")["protect"] == true && sandbox.resource("network", "main")["protect"].is_null()
    );
    let log = sandbox.words("state log --json").ok().json();
    for version in log.as_array().unwrap() {
        sandbox.suture(["stack", "export", "--version", version["version"].as_str().unwrap()]).ok();
    }
    for stack in ["dev", "network", "dev", "dev", "dev"] {
        sandbox.suture(["state", "undo", "--yes", "--stack", stack]).passphrase().ok();
    }
    let first = Sandbox::fixture("two-passphrases");
    for stack in ["dev", "net"] {
        assert_eq!(sandbox.checkpoint_text(stack), first.checkpoint_text(stack));
    }
}

/// Before it releases a lock, suture 0.1.0 reads each such file, and stops at one whose format is not 1.
#[test]
fn an_unfinished_record_is_where_the_first_release_looks_for_one() {
    let sandbox = Sandbox::fixture("two-passphrases");
    sandbox.pause_at("promote stacks/", sandbox.words("state protect web")).unwrap().kill();
    let record = files_under(&sandbox.stored("suture/active")).remove(0);
    let name = record.strip_prefix(sandbox.stored("suture/active")).unwrap().to_str().unwrap();
    assert!(name.strip_suffix(".json").unwrap().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&sandbox.read(&record)).unwrap()["format"], 2);
}
