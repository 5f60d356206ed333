//! Moves and changes of key that are killed, or that meet another.

use std::fs;

use crate::support::{NET_PASSPHRASE, Run, Sandbox, State, files_under};

const HALF_WAY: &str = "promote stacks/shop/dev.json";

/// `dev` with `A`, `B` and `stays`, and an empty `net` in the same backend or in one of its own.
struct Stacks {
    source: Sandbox,
    other: Option<Sandbox>,
}

impl Stacks {
    fn new(two_backends: bool) -> Self {
        let source = Sandbox::with(
            &State::new().provider("P", "1").custom("A").uses("P").custom("B").parent("A").custom("stays"),
        );
        match two_backends {
            true => Self { source, other: Some(Sandbox::with(&State::of("net"))) },
            false => Self { source: source.and(&State::of("net")), other: None },
        }
    }

    fn destination(&self) -> &Sandbox {
        self.other.as_ref().unwrap_or(&self.source)
    }

    fn moving(&self) -> Run {
        self.source.words(&format!("state move --dest net --dest-backend {} A --yes", self.destination().backend_url()))
    }

    fn killed_half_way(two_backends: bool) -> Self {
        let stacks = Self::new(two_backends);
        stacks.source.pause_at(HALF_WAY, stacks.moving()).unwrap().kill();
        assert_eq!(stacks.holders(), [true, true]);
        stacks
    }

    /// Whether `dev` and `net` hold the subtree. Neither may hold only a part of it.
    #[track_caller]
    fn holders(&self) -> [bool; 2] {
        [self.source.names("dev"), self.destination().names("net")].map(|names| {
            let count = |name: &str| names.iter().filter(|other| *other == name).count();
            assert!(count("A") == count("B") && count("A") <= 1, "{names:?}");
            count("A") == 1
        })
    }

    fn locked(&self) -> [bool; 2] {
        [self.source.lock_files("dev"), self.destination().lock_files("net")].map(|locks| !locks.is_empty())
    }
}

fn recover(stacks: &Stacks) {
    stacks.source.words("state recover -s dev").ok();
    stacks.destination().words("state recover -s net").ok();
}

#[test]
fn a_move_killed_half_way_is_finished_by_the_next_write_even_in_the_destination() {
    for two_backends in [false, true] {
        let stacks = Stacks::killed_half_way(two_backends);
        assert_eq!(stacks.locked(), [true, true]);
        stacks.destination().words("state protect -s net shop-net").ok();
        assert_eq!((stacks.holders(), stacks.locked()), ([false, true], [false, false]));
    }
}

#[test]
fn after_a_cancel_and_another_write_recovery_overwrites_nothing() {
    for two_backends in [false, true] {
        let stacks = Stacks::killed_half_way(two_backends);
        stacks.source.remove_locks("dev");
        stacks.source.edit_deployment("dev", |deployment| deployment["resources"][4]["protect"] = true.into());
        let both = || [stacks.source.checkpoint_bytes("dev"), stacks.destination().checkpoint_bytes("net")];
        let before = both();
        for line in ["state recover", "state unprotect stays"] {
            stacks
                .source
                .words(line)
                .code(1)
                .says("something else has since written")
                .says("now doubled")
                .says("Thing::A and ");
        }
        stacks.source.words("state recover --abandon --yes").ok();
        assert_eq!(both(), before);
    }
}

#[test]
fn while_either_backend_is_out_of_reach_nothing_is_decided() {
    let stacks = Stacks::killed_half_way(true);
    for (here, stack, gone) in
        [(&stacks.source, "dev", stacks.destination()), (stacks.destination(), "net", &stacks.source)]
    {
        fs::rename(gone.backend(), gone.path("unplugged")).unwrap();
        let before = here.checkpoint_bytes(stack);
        here.words(&format!("state recover -s {stack}")).code(1).says("undecided");
        assert_eq!(here.checkpoint_bytes(stack), before);
        fs::rename(gone.path("unplugged"), gone.backend()).unwrap();
        assert_eq!(stacks.locked(), [true, true]);
    }
    recover(&stacks);
    assert_eq!(stacks.holders(), [false, true]);
}

#[test]
fn recovery_in_a_copied_backend_never_writes_to_the_original() {
    for two_backends in [false, true] {
        let (stacks, copy) = (Stacks::killed_half_way(two_backends), Sandbox::new());
        for file in files_under(&stacks.source.backend()) {
            copy.write(
                copy.backend().join(file.strip_prefix(stacks.source.backend()).unwrap()),
                fs::read(&file).unwrap(),
            );
        }
        let before = [stacks.source.snapshot(), stacks.destination().snapshot()];
        let outcome = copy.words("state recover").run();
        assert_eq!([stacks.source.snapshot(), stacks.destination().snapshot()], before);
        if two_backends {
            outcome.code(1).says("or a copy");
        } else {
            outcome.ok();
            assert_eq!(Stacks { source: copy, other: None }.holders(), [false, true]);
        }
    }
}

#[test]
fn opposite_moves_at_once_neither_deadlock_nor_lose_anything() {
    let filled =
        |stack: &str| (0..3).fold(State::of(stack), |state, number| state.custom(&format!("{stack}-{number}")));
    for two_backends in [false, true] {
        let (here, there) = (Sandbox::with(&filled("dev")), Sandbox::with(&filled("net")));
        let here = if two_backends { here } else { here.and(&filled("net")) };
        let there = if two_backends { &there } else { &here };
        let start = |from: &Sandbox, source: &str, to: &Sandbox, dest: &str, number: usize| {
            let backend = to.backend_url();
            from.words(&format!("state move --source {source} --dest {dest} --dest-backend {backend} {source}-{number} --yes --lock-timeout 200s")).spawn()
        };
        let moves: Vec<_> = (0..3)
            .flat_map(|number| [start(&here, "dev", there, "net", number), start(there, "net", &here, "dev", number)])
            .collect();
        moves.into_iter().for_each(|running| drop(running.wait().ok()));
        let mut names = [here.names("dev"), there.names("net")];
        names.iter_mut().for_each(|names| names.sort());
        assert_eq!(names, [["net-0", "net-1", "net-2", "shop-dev"], ["dev-0", "dev-1", "dev-2", "shop-net"]]);
    }
}

#[test]
fn a_change_of_key_killed_between_its_two_files_loses_neither() {
    let sandbox = Sandbox::fixture("healthy");
    let change = sandbox.words("stack change-secrets-provider passphrase --yes").passphrase().stdin(NET_PASSPHRASE);
    sandbox.pause_at(HALF_WAY, change).unwrap().kill();
    let agree = || {
        sandbox
            .read("Pulumi.dev.yaml")
            .contains(sandbox.deployment("dev")["secrets_providers"]["state"]["salt"].as_str().unwrap())
    };
    assert!(!agree() && !sandbox.lock_files("dev").is_empty());
    sandbox.expect_nothing_confidential_on_disk();
    sandbox.words("state recover").ok();
    assert!(agree());
    assert_eq!(sandbox.shown("dev", NET_PASSPHRASE, "orders-db")["inputs"]["password"], "hunter2");
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_is_locked_out_of_half_written_stacks_until_it_cancels() {
    let stacks = Stacks::killed_half_way(false);
    let pulumi = |line: &str| stacks.source.pulumi(line.split(' '));
    for stack in ["dev", "net"] {
        pulumi(&format!("up --yes --skip-preview -s {stack}")).code(255).says("currently locked");
    }
    pulumi("cancel --yes -s dev").ok();
    pulumi("state rename urn:pulumi:dev::shop::demo:index:Thing::stays renamed --yes -s dev").ok();
    stacks.source.words("state recover").code(1).says("now doubled");
    assert!(stacks.source.names("dev").contains(&"renamed".to_owned()));
}

#[test]
fn a_stack_that_only_gains_is_written_before_one_that_also_loses() {
    let sandbox = Sandbox::with(&State::new().custom("A")).and(&State::of("net").custom("B")).and(&State::of("test"));
    let plan = "move --source net --dest dev B\nmove --dest test A";
    sandbox.pause_at(HALF_WAY, sandbox.words("state apply - --yes").stdin(plan)).unwrap().kill();
    assert_eq!(sandbox.names("test"), ["shop-test", "A"]);
}
