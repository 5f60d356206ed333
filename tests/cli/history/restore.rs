use std::fs;

use serde_json::json;

use super::{column, log, name_of, record_run, things};
use crate::support::{Sandbox, State, reference, reveal, secret};

/// anomalyco/sst#6535.
#[test]
fn a_valid_version_is_picked_from_the_history_and_restoring_it_can_be_undone() {
    let broken = things("A B C").depends_on(["gone"]);
    let sandbox = Sandbox::with(&broken);
    for (number, state) in [things("A"), things("A B"), broken.clone()].iter().enumerate() {
        record_run(&sandbox, number as u64, state, "succeeded");
    }
    let rows = log(&sandbox);
    assert_eq!(column(&rows, "valid"), json!([false, false, true, true]));
    let restore = format!("state restore {}", name_of(&rows[2]));

    sandbox.words(&restore).code(1).says("- C").says("is forgotten").says("pass --yes");
    sandbox.words(&restore).args(["--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), things("A B").checkpoint());
    sandbox.words("state undo --yes").ok().says("will have a new error");
    assert_eq!(sandbox.checkpoint_text("dev"), broken.checkpoint());
}

/// pulumi/pulumi#2801.
#[test]
fn a_bak_without_a_checkpoint_brings_the_stack_back() {
    let sandbox = Sandbox::with(&things("A"));
    fs::rename(sandbox.checkpoint_path("dev"), sandbox.stored("stacks/shop/dev.json.bak")).unwrap();
    sandbox.words("state log").ok().says("bak").says("has no checkpoint");
    sandbox.words("state restore bak --yes").ok().says("the checkpoint is created");
    assert_eq!(sandbox.checkpoint_text("dev"), things("A").checkpoint());
    sandbox.words("state undo --yes").ok().says("the stack is removed");
    assert!(!sandbox.checkpoint_path("dev").exists());
}

/// anomalyco/sst#6709.
#[test]
fn a_damaged_checkpoint_is_replaced_and_kept() {
    for damaged in ["", "{\"version\": 3, \"checkpoint\": {\"lat"] {
        let sandbox = Sandbox::with(&things("A"));
        record_run(&sandbox, 1, &things("A"), "succeeded");
        record_run(&sandbox, 2, &things("A B"), "succeeded");
        let bak = sandbox.write(sandbox.stored("stacks/shop/dev.json.bak"), things("A B").checkpoint());
        sandbox.write_checkpoint("dev", damaged);
        let rows = log(&sandbox);
        assert_eq!(column(&rows, "resources"), json!([null, 3, 2]));

        let restored = sandbox.words(&format!("state restore {} --yes", name_of(&rows[2]))).ok();
        restored.says("cannot be read is replaced").says("will be forgotten").says(&things("A B").urn("B"));
        assert_eq!(sandbox.names("dev"), ["shop-dev", "A"]);
        assert_eq!(sandbox.read(&bak), things("A B").checkpoint(), "the last good copy stays");

        let kept = log(&sandbox).into_iter().find(|row| row["source"] == "journal").unwrap();
        sandbox.words(&format!("state restore {} --yes", name_of(&kept))).code(1).says("cannot read version");
        sandbox.words("state undo --yes").ok();
        assert_eq!(sandbox.checkpoint_text("dev"), damaged);
    }
}

#[test]
fn the_stack_keeps_its_compression() {
    let sandbox = Sandbox::fixture("gzip");
    record_run(&sandbox, 1, &things("A"), "succeeded");
    let oldest = log(&sandbox).pop().unwrap();
    sandbox.words(&format!("state restore {} --yes", name_of(&oldest))).ok();
    assert!(sandbox.checkpoint_path("dev").ends_with("dev.json.gz"));
    assert_eq!(sandbox.checkpoint_bytes("dev")[..2], [0x1F, 0x8B]);
    assert_eq!(sandbox.checkpoint_text("dev"), things("A").checkpoint());
}

#[test]
fn a_version_from_before_the_stack_was_renamed_needs_its_urns_rewritten() {
    let state = |stack| State::of(stack).custom("A").custom("B").depends_on(["A"]).output("a", reference("@A"));
    let sandbox = Sandbox::with(&things("A"));
    record_run(&sandbox, 1, &state("old"), "succeeded");
    let restore = format!("state restore {} --yes", name_of(&log(&sandbox)[1]));
    sandbox.words(&restore).code(1).says("--rewrite-urns");
    sandbox.words(&restore).args(["--rewrite-urns"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), state("dev").checkpoint());
}

#[test]
fn references_inside_secrets_are_rewritten_too_even_to_what_is_gone() {
    let gone = |stack| reference(&State::of(stack).urn("gone"));
    let old = State::of("old").custom("A").input("x", secret(gone("old")));
    let sandbox = Sandbox::with(&things("A"));
    record_run(&sandbox, 1, &old, "succeeded");
    let restore = format!("state restore {} --yes --rewrite-urns --open-secrets", name_of(&log(&sandbox)[1]));
    sandbox.words(&restore).code(1).says("passphrase");
    for command in [&restore, "stack import --rewrite-urns"] {
        sandbox.words(command).stdin(old.export()).passphrase().ok();
        assert_eq!(reveal(&sandbox.resource("dev", "A")["inputs"]["x"]), gone("dev"), "{command}");
    }
}

#[test]
fn a_version_under_another_key_is_pointed_out() {
    let sandbox = Sandbox::with(&things("A"));
    record_run(&sandbox, 1, &things("A"), "succeeded");
    sandbox.edit_deployment("dev", |it| {
        it["secrets_providers"]["state"]["salt"] =
            json!("v1:AAAAAAAAAAA=:v1:AAAAAAAAAAAAAAAA:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAA==")
    });
    sandbox.words(&format!("state restore {} --dry-run", name_of(&log(&sandbox)[1]))).ok().says("another key");
}

#[test]
fn going_back_on_one_side_of_a_move_is_pointed_out() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    sandbox.words("state protect B").ok();
    sandbox.words("state move --dest net A --yes").ok();
    let restore = format!("state restore {} --dry-run", name_of(&log(&sandbox)[2]));
    sandbox.words(&restore).ok().says("in two stacks");
    sandbox.words("state undo --yes").ok();
    sandbox.words(&restore).ok().never_says("in two stacks");
}
