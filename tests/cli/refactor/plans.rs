//! `state apply`.

use super::{apply, state};
use crate::support::{Sandbox, State, reference, secret, utf16};

fn three_stacks() -> Sandbox {
    let stack = |name: &str| State::of(name).custom("a").custom("b").depends_on(["a"]);
    Sandbox::with(&stack("dev")).and(&stack("test")).and(&stack("net/prod"))
}

const OVER_THREE: &str = "rename a x\nprotect b -s test\n\n# the other project\ndelete b -s organization/net/prod\n";

fn checkpoints(sandbox: &Sandbox) -> [Vec<u8>; 3] {
    ["dev", "test", "net/prod"].map(|stack| sandbox.checkpoint_bytes(stack))
}

#[test]
fn three_stacks_change_in_one_transaction_with_one_undo() {
    let sandbox = three_stacks();
    let before = checkpoints(&sandbox);
    apply(&sandbox, OVER_THREE).ok().says("Plan applied: 3 commands");
    assert_eq!(sandbox.names("dev"), ["shop-dev", "x", "b"]);
    assert_eq!(sandbox.resource("test", "b")["protect"], true);
    assert_eq!(sandbox.names("net/prod"), ["net-prod", "a"]);
    assert_eq!(sandbox.journal_files(".json").len(), 3);
    state(&sandbox, "undo --yes").ok();
    assert_eq!(checkpoints(&sandbox), before);
}

#[test]
fn a_failure_on_the_last_line_changes_none_of_three_stacks() {
    let sandbox = three_stacks();
    let before = sandbox.snapshot();
    sandbox.write("my.plan", format!("{OVER_THREE}rename a y"));
    state(&sandbox, "apply my.plan --yes")
        .code(1)
        .says("my.plan, line 6: no resource matches a")
        .says("Nothing was written");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_plan_needs_consent_and_every_lock() {
    let sandbox = three_stacks();
    let before = checkpoints(&sandbox);
    state(&sandbox, "apply -").stdin("rename a x --yes").code(1).says("--yes");
    state(&sandbox, "apply - --dry-run").stdin(OVER_THREE).ok().says("a -> x");
    sandbox.place_foreign_lock("net/prod");
    apply(&sandbox, OVER_THREE).code(75);
    assert_eq!(checkpoints(&sandbox), before);
}

#[test]
fn a_line_may_name_another_backend() {
    let (sandbox, other) = (three_stacks(), three_stacks());
    apply(&sandbox, format!("rename a x\nrename a y --backend {}", other.backend_url())).ok();
    assert_eq!([&sandbox.names("dev")[1], &other.names("dev")[1]], ["x", "y"]);
}

#[test]
fn a_script_of_pulumi_commands_runs_as_it_is_in_any_encoding() {
    let urn = State::new().urn("a");
    let script = format!(
        "#!/bin/bash\r\nset -euo pipefail\r\npulumi state rename \\\r\n  '{urn}' \"new name\" -y --stack dev\r\n\
         pulumi -s test --non-interactive state rm b --force # gone\r\nsuture state --stack test protect a\r\n"
    );
    for bytes in [utf16(&script), format!("\u{FEFF}{script}").into_bytes(), script.into_bytes()] {
        let sandbox = three_stacks();
        apply(&sandbox, bytes).ok().says("3 commands");
        assert_eq!((&sandbox.names("dev")[1][..], sandbox.names("test").len()), ("new name", 2));
        assert_eq!(sandbox.resource("test", "a")["protect"], true);
    }
}

#[test]
fn only_the_end_result_must_verify() {
    let sandbox = three_stacks();
    let dangle = format!("set b /deletedWith '\"{}\"'\n", State::new().urn("x"));
    apply(&sandbox, &dangle).code(1).says("Nothing was written");
    apply(&sandbox, format!("{dangle}rename a x")).ok();
    state(&sandbox, "verify").ok();
}

#[test]
fn a_second_run_is_recognised_while_every_stack_is_its_result() {
    let sandbox = three_stacks();
    let swap = "rename a tmp\nrename b a\nrename tmp b\nunprotect a -s test\n";
    apply(&sandbox, swap).ok();
    let after = sandbox.snapshot();
    apply(&sandbox, format!("# once more\n{swap}")).ok().says("already applied");
    assert_eq!(sandbox.snapshot(), after);

    // The plan left this stack alone, but would not do so now.
    state(&sandbox, "protect a -s test").ok();
    apply(&sandbox, swap).ok().never_says("already applied");
    state(&sandbox, "protect a").ok();
    apply(&sandbox, swap).ok().never_says("already applied");
}

#[test]
fn a_plan_whose_patch_has_changed_is_another_plan() {
    let sandbox = three_stacks();
    for (size, is_repeat) in [(1, false), (1, true), (2, false)] {
        sandbox.write("fix.json", format!(r#"[{{"op": "add", "path": "/inputs", "value": {{"size": {size}}}}}]"#));
        assert_eq!(apply(&sandbox, "patch a fix.json").ok().stderr.contains("already applied"), is_repeat);
        assert_eq!(sandbox.resource("dev", "a")["inputs"]["size"], size);
    }
}

#[test]
fn a_patch_from_stdin_is_never_known_again_even_beside_a_file_named_dash() {
    let sandbox = three_stacks();
    sandbox.write("-", "");
    sandbox.write("fix.plan", "patch a -");
    for _ in 0..2 {
        let patch = r#"[{"op": "add", "path": "/inputs", "value": {"size": 1}}]"#;
        sandbox.words("state apply fix.plan --yes").stdin(patch).ok().never_says("already applied");
    }
}

#[test]
fn no_bytes_is_an_error_but_no_commands_is_not() {
    let sandbox = three_stacks();
    apply(&sandbox, "").code(1).says("standard input is empty");
    apply(&sandbox, "# nothing\n").ok().says("nothing to change");
}

#[test]
fn a_line_that_is_not_a_plain_edit_is_refused_before_any_lock() {
    let sandbox = three_stacks();
    sandbox.place_foreign_lock("dev");
    for (line, reason) in [
        ("renam a x", "'rename'"),
        ("rename a x --forse", "--forse"),
        ("reparent a", "<PARENT>"),
        ("list", "cannot be part of a plan"),
        ("apply other.plan", "cannot be part of a plan"),
        ("undo", "cannot be part of a plan"),
        ("pulumi up", "only `state` commands"),
        ("pulumi state", "no command"),
        ("delete b --dry-run", "cannot apply to one line"),
        ("delete b -C ..", "cannot apply to one line"),
        ("delete --help", "help"),
        ("rename a x-$ENV", "no variables"),
        ("delete a || true", "one command a line"),
        ("rename a 'x", "never closed"),
    ] {
        apply(&sandbox, format!("protect a\n{line}\n")).code(2).says("standard input, line 2").says(reason);
    }
}

#[test]
fn a_plan_filters_a_state_from_stdin() {
    let sandbox = Sandbox::new();
    sandbox.write("my.plan", "rename a x\nretype x demo:index:Other");
    let output = state(&sandbox, "apply my.plan --state-file -").stdin(State::new().custom("a").checkpoint()).ok();
    output.says("demo:index:Other::x");
    state(&sandbox, "apply - --state-file -").stdin("rename a x").code(2).says("only once");
}

#[test]
fn moves_repairs_and_pending_operations_are_steps_too() {
    let interrupted = State::new().custom("b").depends_on(["a"]).custom("a").custom("c").pending("creating");
    let sandbox = Sandbox::with(&interrupted).and(&State::of("test"));
    let plan =
        "repair\npending -s dev adopt c --id 7 --refresh=false\nmove --dest test c\nrename c d -s test\npending list";
    apply(&sandbox, plan).code(2).says("line 5").says("cannot be part of a plan");
    apply(&sandbox, plan.trim_end_matches("pending list")).ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "a", "b"]);
    assert_eq!(sandbox.resource("test", "d")["id"], "7");
}

#[test]
fn the_flags_of_apply_reach_its_lines() {
    let sandbox = Sandbox::with(&State::new().custom("a").depends_on(["gone"]).custom("n").pending("creating"));
    sandbox.write("my.plan", "repair");
    state(&sandbox, "apply my.plan --yes").terminal().finish().code(10).never_says("What became of");

    let source = State::new().custom("a").custom("c");
    let source = source.clone().custom("b").input("x", secret(reference(&source.urn("a"))));
    let sandbox = Sandbox::with(&source).and(&State::of("net"));
    apply(&sandbox, "rename a x\nmove --dest net c").args(["--open-secrets"]).code(1).says("passphrase");
}

#[test]
fn a_run_of_renames_means_what_its_lines_do_one_by_one() {
    let start = State::new().custom("a").custom("b").custom("c").custom("hub").depends_on(["a", "b", "c"]);
    let lines = ["rename a x", "rename b y", "rename c a", "rename x z", "rename y b", "rename hub hub"];
    let (together, singly) = (Sandbox::with(&start), Sandbox::with(&start));
    apply(&together, lines.join("\n")).ok().says("6 commands").says("the program must say the same");
    for line in lines {
        state(&singly, line).ok();
    }
    assert_eq!(together.resources("dev"), singly.resources("dev"));
    apply(&together, "rename z q\nrename b hub\nrename a r").code(1).says("line 2");
}
