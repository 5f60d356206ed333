//! Pulumi Cloud with an update, a failure or a kill at every step of ours.

use super::hosted::{DEV, Hosted, NET};
use super::stand_ins::pulumi_cloud::{Mishap, Service};
use crate::support::{Outcome, Run, State};

fn two_stacks() -> Hosted {
    Hosted::deployed().and(NET, &State::of("net").custom("vpc"))
}

impl Hosted {
    fn moving(&self) -> Run {
        self.suture(["state", "move", "--source", DEV, "--dest", NET, "--create-dest", "--yes", "web"])
    }

    fn has(&self, stack: &str, name: &str) -> bool {
        let exists = self.cloud.service().stacks.contains_key(stack);
        exists && self.names(stack).iter().any(|known| known == name)
    }

    /// Recovers, and says whether `web` has moved. Until then, no update may see it in both stacks.
    #[track_caller]
    fn recover_move(&self, context: &str) -> bool {
        self.cloud.heal();
        let places = || [DEV, NET].map(|stack| self.has(stack, "web"));
        let is_closed = || [DEV, NET].iter().all(|stack| self.cloud.service().stacks[*stack].is_busy());
        assert!(places() != [false; 2] && (places() != [true; 2] || is_closed()), "{context}");
        for stack in [DEV, NET] {
            self.suture(["state", "recover", "-s", stack]).ok();
        }
        assert!(places()[0] != places()[1], "{context}");
        self.assert_tidy();
        places()[1]
    }
}

/// Runs a command with `mishap` at each of its calls to the service in turn.
fn at_every_call(mishap: Mishap, start: impl Fn() -> (Hosted, Run), check: impl Fn(&Hosted, Outcome, &str)) {
    for number in 0.. {
        let (hosted, run) = start();
        hosted.cloud.arrange(move |made, _| made == number, mishap);
        let mut ours = run.spawn();
        let outcome = if matches!(mishap, Mishap::HeldAfter) {
            crate::support::wait_until("it is held or ends", || {
                hosted.cloud.service().is_holding || !ours.is_running()
            });
            ours.kill()
        } else {
            ours.wait()
        };
        let Some(call) = hosted.cloud.service().calls.get(number).cloned() else {
            return assert!(number > 5, "{outcome:?}");
        };
        check(&hosted, outcome, &format!("at call {number}, {call}"));
    }
}

/// Both stacks get `theirs`, where the service lets an update in.
fn deploy(service: &mut Service) {
    service.stacks.values_mut().for_each(|stack| _ = stack.deploy("theirs"));
}

/// As [`deploy`], with updates that are still running when we end.
fn begin_to_deploy(service: &mut Service) {
    for stack in service.stacks.values_mut() {
        stack.is_updating = stack.deploy("theirs");
    }
}

fn no_update_is_lost(start: impl Fn() -> (Hosted, Run), is_done: impl Fn(&Hosted) -> bool) {
    for (race, counts_nothing) in [(deploy as fn(&mut Service), true), (begin_to_deploy, false)] {
        let start = || {
            let (hosted, run) = start();
            hosted.cloud.service().counts_nothing = counts_nothing;
            (hosted, run)
        };
        at_every_call(Mishap::Race(race), start, |hosted, outcome, context| {
            let admitted = |service: &Service| service.stacks.values().filter(|stack| stack.was_raced).count();
            let kept = [DEV, NET].iter().filter(|stack| hosted.has(stack, "theirs")).count();
            assert_eq!(kept, admitted(&hosted.cloud.service()), "{context}");
            assert_eq!(outcome.status.code(), Some(if is_done(hosted) { 0 } else { 75 }), "{context}: {outcome:?}");
            hosted.cloud.service().stacks.values_mut().for_each(|stack| stack.is_updating = false);
            hosted.assert_tidy();
        });
    }
}

fn moving_in(hosted: Hosted) -> (Hosted, Run) {
    let run = hosted.moving();
    (hosted, run)
}

fn has_moved(hosted: &Hosted) -> bool {
    assert_ne!(hosted.has(DEV, "web"), hosted.has(NET, "web"));
    hosted.has(NET, "web")
}

#[test]
fn no_update_is_lost_to_an_edit() {
    let start = || {
        let hosted = Hosted::deployed();
        let run = hosted.suture(["state", "delete", "web"]);
        (hosted, run)
    };
    no_update_is_lost(start, |hosted| !hosted.has(DEV, "web"));
}

#[test]
fn no_update_is_lost_to_a_move() {
    no_update_is_lost(|| moving_in(two_stacks()), has_moved);
}

#[test]
fn no_update_is_lost_to_a_move_that_creates_its_destination() {
    no_update_is_lost(|| moving_in(Hosted::deployed()), has_moved);
}

#[test]
fn no_update_is_lost_to_a_recovery() {
    let start = || {
        let hosted = two_stacks();
        hosted.target.sandbox.pause_at("put notes/me/shop/dev.sent", hosted.moving()).unwrap().kill();
        let run = hosted.suture(["state", "recover"]);
        (hosted, run)
    };
    at_every_call(Mishap::Race(deploy), start, |hosted, outcome, context| {
        for stack in [DEV, NET] {
            let was_raced = hosted.cloud.service().stacks[stack].was_raced;
            assert_eq!(hosted.has(stack, "theirs"), was_raced, "{context}");
        }
        assert!(hosted.has(NET, "web") && outcome.status.success() != hosted.has(DEV, "web"), "{context}");
    });
}

#[test]
fn a_move_gets_past_a_lost_answer_to_any_call() {
    at_every_call(
        Mishap::LostAnswer,
        || moving_in(two_stacks()),
        |hosted, outcome, context| {
            assert!(outcome.status.success() && has_moved(hosted), "{context}: {outcome:?}");
            hosted.assert_tidy();
        },
    );
}

#[test]
fn a_move_is_recovered_after_an_outage_from_any_call_on() {
    let start = || {
        let (hosted, run) = moving_in(two_stacks());
        (hosted, run.env("SUTURE_NETWORK_RETRIES", "0"))
    };
    at_every_call(Mishap::Outage, start, |hosted, outcome, context| {
        let has_moved = hosted.recover_move(context);
        assert!(has_moved || !outcome.status.success(), "{context}");
        assert!(!has_moved || !outcome.stderr.contains("Nothing was written"), "{context}");
    });
}

#[test]
fn a_move_is_recovered_after_a_kill_at_any_call() {
    at_every_call(Mishap::HeldAfter, || moving_in(two_stacks()), |hosted, _, context| _ = hosted.recover_move(context));
}

#[test]
fn a_move_is_recovered_after_its_own_disk_fails_at_any_note() {
    let calls = [("put", "update"), ("put", "sent"), ("promote", "imported"), ("delete", "update")];
    for ((action, note), stack) in calls.into_iter().flat_map(|call| [(call, DEV), (call, NET)]) {
        let (hosted, call) = (two_stacks(), format!("{action} notes/{stack}.{note}"));
        let (_, outcome) = hosted.target.sandbox.fail_at("outage", &call, hosted.moving()).unwrap();
        assert!(hosted.recover_move(&call) || !outcome.status.success(), "{call}");
    }
}

#[test]
fn a_stack_has_its_settings_wherever_its_renaming_is_cut_short() {
    let renaming =
        |hosted: &Hosted| hosted.suture(["stack", "rename", "me/store/eu"]).env("SUTURE_NETWORK_RETRIES", "1");
    for mishap in [Mishap::HeldAfter, Mishap::Outage] {
        let start = || {
            let hosted = Hosted::deployed();
            hosted.target.sandbox.write("Pulumi.dev.yaml", "config:\n  shop:size: large\n");
            let run = renaming(&hosted);
            (hosted, run)
        };
        at_every_call(mishap, start, |hosted, outcome, context| {
            hosted.cloud.heal();
            if hosted.cloud.service().stacks.contains_key(DEV) {
                renaming(hosted).ok();
            } else {
                assert!(!outcome.stderr.contains("Nothing was written"), "{context}");
            }
            assert_eq!(hosted.target.sandbox.read("Pulumi.eu.yaml"), "config:\n  store:size: large\n", "{context}");
        });
    }
}
