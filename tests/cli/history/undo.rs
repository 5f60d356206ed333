use std::fs;

use serde_json::json;

use super::things;
use crate::support::{Sandbox, State};

fn both(sandbox: &Sandbox) -> [Vec<u8>; 2] {
    ["dev", "net"].map(|stack| sandbox.checkpoint_bytes(stack))
}

#[test]
fn repeating_it_walks_back_to_the_first_bytes() {
    for fixture in ["healthy", "gzip"] {
        let sandbox = Sandbox::fixture(fixture);
        let first = sandbox.checkpoint_bytes("dev");
        sandbox.words("state rename web api").ok();
        let renamed = sandbox.checkpoint_bytes("dev");
        sandbox.words("state taint api").ok();
        sandbox.words("state undo --yes").ok().says("Undone: taint api");
        sandbox.words("state delete jobs").ok();
        sandbox.words("state undo --yes").ok().says("+ jobs");
        assert_eq!(sandbox.checkpoint_bytes("dev"), renamed);
        sandbox.words("state undo --yes").ok().says("> api -> web");
        assert_eq!(sandbox.checkpoint_bytes("dev"), first);
        sandbox.words("state undo --yes").code(1).says("no transaction left to undo");
    }
}

#[test]
fn it_writes_only_with_consent_and_only_the_transaction_that_is_named() {
    let sandbox = Sandbox::with(&things("A B"));
    let [first, second] = ["state protect A --json", "state protect B --json"]
        .map(|line| sandbox.words(line).ok().json()["transaction"].as_str().unwrap().to_owned());
    let before = sandbox.snapshot();
    sandbox.words("state undo --dry-run").ok().says("protection lost");
    sandbox.words("state undo").code(1).says("pass --yes");
    sandbox.words(&format!("state undo {first} --yes")).code(1).says(&second);
    assert_eq!(sandbox.snapshot(), before);
    sandbox.words(&format!("state undo {second} --yes")).ok();
}

#[test]
fn it_refuses_with_the_difference_if_anything_else_has_written() {
    let sandbox = Sandbox::with(&things("A B"));
    sandbox.words("state delete B").ok();
    let left = sandbox.checkpoint_bytes("dev");
    sandbox.write_checkpoint("dev", things("A made-since").checkpoint());
    let before = sandbox.snapshot();
    let refused = sandbox.words("state undo --yes").code(1).says("Nothing was written.");
    let refused = refused.says("was written after `delete B`").says("- made-since");
    assert_eq!(sandbox.snapshot(), before);

    // Pulumi keeps what it overwrites as the `.bak`, which tells exactly what it changed.
    let bak = sandbox.checkpoint_path("dev").with_added_extension("bak");
    fs::remove_file(&bak).unwrap();
    sandbox.write(bak, left);
    sandbox.words("state undo --yes").code(1).says("since: 2 -> 3 resources").says("+ made-since");

    let way_out = refused.stderr.split("regardless: suture ").nth(1).unwrap().trim();
    sandbox.words(way_out).args(["--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), things("A B").checkpoint());
}

#[test]
fn another_stacks_transactions_are_not_its_business() {
    let sandbox = Sandbox::with(&things("A")).and(&State::of("net").custom("N"));
    sandbox.words("state protect A").ok();
    sandbox.words("state protect N -s net").ok();
    sandbox.words("state undo --yes").ok().says("Undone: protect A");
    assert_eq!(sandbox.resource("net", "N")["protect"], json!(true));
}

#[test]
fn it_decides_under_the_lock() {
    let sandbox = Sandbox::with(&things("A B"));
    sandbox.words("state delete B").ok();
    let lock = sandbox.place_foreign_lock("dev");
    sandbox.words("state undo --yes").code(75);
    let mut waiting = sandbox.words("state undo --yes --lock-timeout 200s").spawn();
    waiting.wait_for("Waiting for the lock");
    sandbox.write_checkpoint("dev", things("A made-since").checkpoint());
    fs::remove_file(lock).unwrap();
    waiting.wait().code(1).says("was written after");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A", "made-since"]);
}

#[test]
fn a_move_is_taken_back_on_both_stacks_once_later_changes_are() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    let first = both(&sandbox);
    sandbox.words("state move --dest net A --yes").ok();
    sandbox.words("state protect A -s net").ok();
    let before = both(&sandbox);
    sandbox.words("state undo --yes").code(1).says("undo `protect A` first: suture state undo -s net");
    assert_eq!(both(&sandbox), before);

    sandbox.words("state undo --yes -s net").ok();
    sandbox.words("state undo --yes -s net").ok().says("moves to organization/shop/dev");
    assert_eq!(both(&sandbox), first);
    sandbox.words("state undo --yes").code(1).says("no transaction left");
}

#[test]
fn a_move_between_backends_is_taken_back_from_either() {
    let (here, there) = (Sandbox::with(&things("A B")), Sandbox::with(&State::of("net")));
    let first = (here.checkpoint_bytes("dev"), there.checkpoint_bytes("net"));
    for (sandbox, stack) in [(&here, "dev"), (&there, "net")] {
        here.words("state move A --yes --dest net --dest-backend").args([there.backend_url()]).ok();
        sandbox.words(&format!("state undo --yes -s {stack}")).ok();
        assert_eq!((here.checkpoint_bytes("dev"), there.checkpoint_bytes("net")), first);
    }
}

#[test]
fn a_move_that_was_killed_halfway_is_finished_and_then_taken_back() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    let first = both(&sandbox);
    let moving = sandbox.words("state move --dest net A --yes");
    sandbox.pause_at("promote stacks/shop/dev.json", moving).unwrap().kill();
    assert_eq!(sandbox.names("net"), ["shop-net", "A"]);
    sandbox.words("state undo --yes").ok().says("Finished the interrupted transaction");
    assert_eq!(both(&sandbox), first);
}

#[test]
fn an_undo_that_was_killed_halfway_loses_nothing() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    let first = both(&sandbox);
    sandbox.words("state move --dest net A --yes").ok();
    sandbox.pause_at("promote stacks/shop/net.json", sandbox.words("state undo --yes")).unwrap().kill();
    assert_eq!(sandbox.checkpoint_bytes("dev"), first[0], "the stack that gains is written first");
    sandbox.words("state recover").ok();
    assert_eq!(both(&sandbox), first);
}

#[test]
fn an_abandoned_transactions_copies_can_be_restored() {
    let sandbox = Sandbox::with(&things("A B")).and(&State::of("net"));
    let moving = sandbox.words("state move --dest net A --yes");
    sandbox.pause_at("promote stacks/shop/dev.json", moving).unwrap().kill();
    ["dev", "net"].into_iter().for_each(|stack| sandbox.remove_locks(stack));
    sandbox.write_checkpoint("dev", things("A B C").checkpoint());
    sandbox.words("state recover --abandon --yes").ok();

    let rows = super::log(&sandbox);
    assert_eq!(super::column(&rows, "source"), json!(["live", "abandoned", "journal"]));
    sandbox.words(&format!("state restore {} --yes", super::name_of(&rows[1]))).ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "B"]);
}
