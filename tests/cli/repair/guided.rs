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
    terminal.expect("6 questions").expect("Question 1 of 6");
    terminal.expect("missing-provider").expect("eu-west-1").choose("What should be done?", 1);
    terminal.choose("What became of M?", 2);
    terminal.choose("What became of N?", 1).expect("The id of N").send_line("n-1");
    terminal.expect("Question 4 of 5").expect("duplicate-urn").choose("What should be done?", 3);
    terminal.expect("error[cycle]").choose("What should be done?", 1);
    terminal.expect("drop gone").expect("M may exist").agree("Write this change?");
    terminal.finish().ok().says("is valid");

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

fn two_questions() -> Sandbox {
    Sandbox::with(&State::new().custom("A").id("x").custom("A").id("y").custom("N").pending("creating"))
}

#[test]
fn questions_can_be_put_off_and_a_declined_repair_writes_nothing() {
    let sandbox = two_questions();
    let before = sandbox.snapshot();
    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 0).choose("What should be done?", 0).finish().code(10).says("--keep");

    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 2).choose("What should be done?", 2);
    terminal.expect("Write this change?").send(Terminal::ENTER).finish().code(1);
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_letter_cancels_nothing_and_an_answer_can_be_taken_back() {
    let sandbox = two_questions();
    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.choose("What became of N?", 2).expect("Question 2 of 2").choose("What should be done?", 5);
    terminal.expect("Question 1 of 2").expect("What became of N?").expect("leave it for now").send("qn ");
    terminal.send(Terminal::DOWN).send(Terminal::ENTER).expect("The id of N").send_line("n-1");
    terminal.choose("What should be done?", 2).agree("Write this change?").finish().ok().never_says("N may exist");
    assert_eq!([sandbox.ids_of("A"), sandbox.ids_of("N")].concat(), ["x", "n-1"]);
}

#[test]
fn cancelling_keeps_the_earlier_answers() {
    for key in [Terminal::ESCAPE, Terminal::INTERRUPT] {
        let sandbox = two_questions();
        let mut terminal = sandbox.repair(&[]).terminal();
        terminal.choose("What became of N?", 1).expect("The id of N").send_line("n-1");
        terminal.expect("What should be done?").expect("go back").send_hidden_key(key);
        terminal.expect("Your answers so far stand").agree("Write this change?").finish().code(10).says("--keep");
        assert_eq!([sandbox.ids_of("A"), sandbox.ids_of("N")].concat(), ["x", "y", "n-1"]);
    }
}
