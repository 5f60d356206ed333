//! What a program that drives suture for its user relies on: `--if-unchanged` and `state edit --editor -`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStderr, Stdio};

use serde_json::Value;

use super::{assert_nothing_is_left, drafts};
use crate::support::{Sandbox, State};

fn two_stacks() -> Sandbox {
    Sandbox::with(&State::new().custom("A").custom("B")).and(&State::of("net").custom("N"))
}

#[test]
fn a_write_is_refused_if_any_of_its_stacks_changed_after_its_dry_run() {
    for (command, meanwhile) in [
        ("state rename A Z", "state protect B"),
        ("state move A --dest net", "state protect B"),
        ("state move A --dest net", "state protect N -s net"),
        ("state move A --dest new --create-dest", "stack init new --no-select"),
        ("state apply a.plan", "state protect N -s net"),
    ] {
        let sandbox = two_stacks();
        sandbox.write("a.plan", "taint A\ntaint N -s net\n");
        let run = |line: &str| sandbox.words(line).passphrase();
        let hash = || run(command).args(["--dry-run", "--json"]).ok().json()["stateHash"].as_str().unwrap().to_owned();
        let stale = hash();
        run(meanwhile).ok();
        let before = sandbox.snapshot();
        run(command).args(["--yes", "--if-unchanged", &stale]).code(75).says("has changed");
        assert_eq!(sandbox.snapshot(), before);
        run(command).args(["--yes", "--if-unchanged", &hash()]).ok();
        assert_ne!(sandbox.snapshot(), before);
    }
}

#[test]
fn the_dry_run_of_an_undo_names_its_transaction_and_all_its_stacks() {
    let sandbox = two_stacks();
    let moved = sandbox.words("state move A --dest net --yes --json").ok().json();
    let trial = sandbox.words("state undo --dry-run --json").ok().json();
    assert_eq!(trial["undoes"], moved["transaction"]);
    sandbox.words("state undo --yes --if-unchanged").args([trial["stateHash"].as_str().unwrap()]).ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "A", "B"]);
}

struct Edit {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Edit {
    fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.words("state edit A --editor -").into_command();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child }
    }

    /// What was said, and the question after it.
    fn listen(&mut self) -> (String, Value) {
        let mut said = String::new();
        for line in (&mut self.stderr).lines().map(Result::unwrap) {
            if line.starts_with(r#"{"ask":"#) {
                return (said, serde_json::from_str(&line).unwrap());
            }
            said += &line;
        }
        (said, Value::Null)
    }

    fn answer(&mut self, word: &str) -> (String, Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{word}").unwrap();
        self.listen()
    }
}

#[test]
fn a_caller_edits_under_the_lock_until_it_accepts_or_goes_away() {
    for ending in [Some("accept"), Some("cancel"), Some("yes"), None] {
        let sandbox = two_stacks();
        let (before, mut edit) = (sandbox.checkpoint_text("dev"), Edit::start(&sandbox));
        let file = edit.listen().1["file"].as_str().unwrap().to_owned();
        let original = sandbox.read(&file);
        sandbox.words("state protect B").code(75);

        fs::write(&file, original.replace("\"custom\"", "\"protcet\": true, \"custom\"")).unwrap();
        let (said, question) = edit.answer("saved");
        assert!(said.contains("protcet") && question["ask"] == "edit", "{said}");
        fs::write(&file, original.replace("\"custom\"", "\"protect\": true, \"custom\"")).unwrap();
        let (said, question) = edit.answer("saved");
        assert!(said.contains("/protect") && question["ask"] == "write", "{said}");
        assert_eq!(edit.answer("again").1["ask"], "edit");
        assert_eq!(edit.answer("saved").1["ask"], "write");
        assert_eq!(sandbox.checkpoint_text("dev"), before);

        if let Some(word) = ending {
            edit.answer(word);
        }
        let is_accepted = ending == Some("accept");
        assert_eq!(edit.child.wait().unwrap().success(), is_accepted);
        assert_eq!(sandbox.resource("dev", "A")["protect"] == true, is_accepted);
        assert_eq!(drafts(&sandbox).is_empty(), is_accepted);
        assert_nothing_is_left(&sandbox);
    }
}
