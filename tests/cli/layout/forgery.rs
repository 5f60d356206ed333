//! Names and ids come from programs and clouds. They stay data in what we print, and in the commands that we suggest.

use std::path::Path;

use crate::support::{Outcome, Sandbox, State, path_with};

/// Runs a command as it was printed, in a shell.
fn paste(sandbox: &Sandbox, command: &str) -> Outcome {
    let path = path_with(Path::new(env!("CARGO_BIN_EXE_suture")).parent().unwrap());
    sandbox.program("bash").args(["-c", command]).env("PATH", path).env("PULUMI_OPTION_YES", "1").ok()
}

#[test]
fn a_line_break_in_a_name_starts_no_line() {
    for tail in ["\nhint: forged", "\n  hint: forged", "\r\nforged", "\u{2028}forged"] {
        let [a, b, c] = ["a", "b", "c"].map(|name| format!("{name}{tail}"));
        let state =
            State::new().custom(&a).id(&a).protect().custom(&b).depends_on([a.as_str()]).custom(&c).pending("creating");
        let state = state.custom("broken").depends_on([format!("gone{tail}").as_str()]);
        let sandbox = Sandbox::with(&state).and(&State::of("net"));
        let mut mentions = 0;
        for line in [
            "stack -u -i",
            "state list",
            "state verify",
            "state pending list",
            "state delete a* --yes",
            "state delete a* --force --yes",
            "state get *",
            "state rename a* x --dry-run",
            "state move a* --dest net --dry-run",
            "state pending discard --all --dry-run",
            "state repair --dry-run",
            "state protect b* --yes",
            "state log",
            "state undo --yes",
        ] {
            let outcome = sandbox.words(line).run();
            for line in outcome.stdout.lines().chain(outcome.stderr.lines()) {
                let start = line.trim_start().trim_start_matches("hint: ");
                assert!(!start.starts_with("forged") && !line.contains('\u{2028}'), "{outcome:?}");
                mentions += usize::from(line.contains("forged"));
            }
        }
        assert!(mentions > 10);
    }
}

#[test]
fn a_suggested_command_works_whatever_a_name_or_an_id_is() {
    for (name, id) in [("A", "-s3x"), ("A", "--x=1"), ("A", "-y"), ("two\nlines", "-1\n")] {
        let sandbox = Sandbox::with(&State::new().custom(name).id(id).pending_delete().custom(name).id("new"));
        let refusal = sandbox.suture(["state", "delete", name]).code(1);
        let selector = refusal.stderr.lines().find(|line| line.contains("urn:") && line.contains("--pending-delete"));
        let selector = selector.unwrap_or_else(|| panic!("{refusal:?}")).trim_start();
        paste(&sandbox, &format!("suture state delete {selector}"));
        assert_eq!(sandbox.resource("dev", name)["id"], "new");
    }

    let sandbox = Sandbox::with(&State::new().custom("A"));
    let lock = sandbox.place_foreign_lock("dev");
    std::fs::rename(&lock, lock.with_file_name("-odd.json")).unwrap();
    let refusal = sandbox.words("state delete A").code(75);
    paste(&sandbox, refusal.stderr.split_once("is gone: ").unwrap().1);
    assert!(sandbox.lock_files("dev").is_empty());
}
