//! How many calls follow one another, and how many bytes they carry, on a stack of 4 MB after 12 edits.

use std::time::Duration;

use suture_engine::storage::Precondition;

use super::objects::put;
use super::proxy::Traffic;
use super::target::Target;
use crate::support::State;

/// The traffic of the command that `line` gives for each attempt, which must take at most `limit` calls in a row.
///
/// A busy machine can only make that count too high, by sending a call late. A longer delay then gives the true one.
#[track_caller]
fn within(target: &Target, limit: usize, line: impl Fn(usize) -> String) -> Traffic {
    let mut counts = Vec::new();
    for (attempt, delay) in [50, 200, 800, 3_200].into_iter().enumerate() {
        target.proxy().delay(Duration::from_millis(delay));
        target.sandbox.words(&line(attempt)).ok();
        let traffic = target.proxy().traffic();
        println!("{}: {traffic:?}", line(attempt));
        if traffic.serial <= limit {
            return traffic;
        }
        counts.push(traffic.serial);
    }
    panic!("`{}` made {counts:?} calls in a row, and may make {limit}", line(0));
}

fn commands_make_few_round_trips(target: Target) {
    let target = target.with_two_stacks();
    let state =
        (0..100).fold(State::new(), |state, n| state.custom(&format!("r{n}")).input("text", "x".repeat(40_000)));
    let size = state.checkpoint().len();
    put(&*target.open(), "stacks/shop/dev.json", &state.checkpoint(), &Precondition::Always).unwrap();
    for number in 0..12 {
        target.sandbox.words(&format!("state protect r{number}")).ok();
    }

    within(&target, 3, |_| "state verify".to_owned());
    let log = within(&target, 6, |_| "state log".to_owned());
    assert!(log.received < size * 6 / 5, "{log:?}");
    // One of Pulumi's runs leaves two copies, which no record describes.
    for name in ["history/shop/dev/dev-1700000000000000000.checkpoint", "backups/shop/dev/dev.1700000000000000001"] {
        put(&*target.open(), &format!("{name}.json"), &state.checkpoint(), &Precondition::Always).unwrap();
    }
    within(&target, 6, |_| "state log".to_owned());
    let edit = within(&target, 10, |attempt| format!("state rename r2{attempt} renamed{attempt}"));
    assert!(edit.sent < size * 11 / 10 && edit.received < size * 11 / 10, "{edit:?}");
    let undo = within(&target, 12, |_| "state undo --yes".to_owned());
    assert!(undo.received < size * 6 / 5, "{undo:?}");
    within(&target, 14, |attempt| format!("state move r3{attempt} --dest net --yes"));
}

#[test]
fn commands_make_few_round_trips_to_gcs() {
    commands_make_few_round_trips(Target::gcs());
}

#[test]
#[ignore = "needs SeaweedFS"]
fn commands_make_few_round_trips_to_s3() {
    commands_make_few_round_trips(Target::s3());
}

#[test]
fn the_threads_that_send_calls_together_have_room_for_the_deepest_state() {
    let target = Target::gcs().with_two_stacks();
    let deep = format!("{}1{}", "[".repeat(9_000), "]".repeat(9_000));
    let state = State::new().custom("A").output("x", "here").minified().checkpoint().replace("\"here\"", &deep);
    for name in ["stacks/shop/dev", "backups/shop/dev/dev.1", "backups/shop/dev/dev.2"] {
        put(&*target.open(), &format!("{name}.json"), &state, &Precondition::Always).unwrap();
    }
    for line in ["rename A B", "log", "undo -y"] {
        target.sandbox.words(&format!("state {line} --max-depth 10000")).ok();
    }
}
