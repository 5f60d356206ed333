//! History with the real Pulumi beside it.

use super::{log, name_of};
use crate::support::Sandbox;

#[test]
#[ignore = "needs Pulumi"]
fn stack_history_prints_what_pulumi_prints() {
    let sandbox = Sandbox::fixture("healthy");
    super::record_run(&sandbox, 1, &super::things("A"), "failed");
    let line = "stack history --full-dates";
    assert_eq!(sandbox.words(line).ok().stdout, sandbox.pulumi(line.split(' ')).ok().stdout);
    for line in ["stack history --json", "stack history --json --show-secrets --page-size 1"] {
        assert_eq!(sandbox.words(line).passphrase().ok().json(), sandbox.pulumi(line.split(' ')).ok().json());
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumis_write_stops_an_undo_and_pulumi_accepts_a_restored_version() {
    let sandbox = Sandbox::fixture("healthy");
    let after_run = log(&sandbox).into_iter().find(|row| row["source"] == "history").unwrap();
    sandbox.words("state rename web api").ok();
    sandbox.pulumi(["state", "unprotect", "--all", "--yes"]).ok();
    sandbox.words("state undo --yes").code(1).says("Written to").says("protection lost");

    sandbox.write_checkpoint("dev", "");
    sandbox.words(&format!("state restore {} --yes", name_of(&after_run))).ok();
    sandbox.expect_no_changes("");
}
