//! `state repair` on a terminal.

use serde_json::json;

use crate::support::{Sandbox, State, Terminal};

#[test]
fn the_lock_the_operations_and_the_findings_are_asked_about_in_turn() {
    let state = State::new().provider("Q", "2").input("region", "eu-west-1");
    let state = state.custom("A").id("x").custom("A").id("y").custom("U").uses("P#1").depends_on(["N", "gone"]);
    let state = state.custom("V").depends_on(["W"]).custom("W").depends_on(["V"]);
    let sandbox = Sandbox::with(&state.custom("M").pending("creating").custom("N").pending("creating"));
    sandbox.place_foreign_lock("dev");

    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.expect("ops@runner").agree("Is it gone");
    terminal.choose("What became of M?", 2);
    terminal.choose("What became of N?", 1).expect("The id of N").send_line("n-1");
    terminal.expect("duplicate-urn").choose("What should be done?", 3);
    terminal.expect("missing-provider").expect("eu-west-1").choose("What should be done?", 1);
    terminal.expect("error[cycle]").choose("What should be done?", 1);
    terminal.expect("drop gone").expect("M may exist").agree("Write this change?");
    terminal.finish().ok().says("is valid").says("pulumi refresh");

    sandbox.expect_valid();
    assert_eq!([sandbox.ids_of("A"), sandbox.ids_of("N")].concat(), ["y", "x†", "n-1"]);
    assert_eq!(sandbox.resource("dev", "U")["dependencies"], json!([sandbox.resource("dev", "N")["urn"]]));
    assert!(sandbox.lock_files("dev").is_empty());
}

#[test]
fn a_lock_that_the_user_does_not_vouch_for_stays() {
    let sandbox = Sandbox::fixture("interrupted-create");
    let before = sandbox.snapshot();
    sandbox.repair(&[]).terminal().expect("Is it gone").send_line("n").finish().code(75);
    sandbox.repair(&["--yes"]).terminal().finish().code(75).never_says("Is it gone");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_lock_that_is_held_by_hand_is_not_offered() {
    let sandbox = Sandbox::with(&State::new());
    sandbox.suture(["stack", "lock", "--reason", "surgery"]).ok();
    sandbox.repair(&[]).terminal().finish().code(75).never_says("Is it gone");
}

#[test]
fn questions_can_be_put_off_and_a_cancelled_repair_writes_nothing() {
    let state = State::new().custom("A").id("x").custom("A").id("y").custom("N").pending("creating");
    let sandbox = Sandbox::with(&state);
    let before = sandbox.snapshot();
    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 0).choose("What should be done?", 0).finish().code(10).says("--keep");

    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 2).expect("What should be done?").expect("keep y").send("q");
    terminal.finish().code(1).says("Nothing was written");

    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 2).choose("What should be done?", 2);
    terminal.expect("Write this change?").send(Terminal::ENTER).finish().code(1);
    assert_eq!(sandbox.snapshot(), before);
}
