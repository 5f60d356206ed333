//! What earlier releases stored. These fixtures are never regenerated.

use crate::support::Sandbox;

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
