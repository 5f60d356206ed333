//! `state edit`, from the buffer to the checkpoint.

use serde_json::{Value, json};

use super::{assert_nothing_is_left, drafts, edit, files_holding, with_private_memory};
use crate::support::pulumi::tool;
use crate::support::{Sandbox, State, Terminal, corpus, reveal, secret, wait_until};

fn chain(first: &str) -> State {
    State::new().custom(first).id("1").input("size", "small").custom("B").depends_on([first])
}

#[test]
fn a_selection_of_a_minified_state_is_indented_and_the_rest_keeps_its_bytes() {
    let sandbox = Sandbox::with(&chain("A").minified());
    let before = sandbox.checkpoint_text("dev");
    edit(&sandbox, r#"cp "$1" seen.json; sed -i 's|"small"|"large", // on purpose|' "$1""#).args(["A"]).ok();

    assert_eq!(sandbox.checkpoint_text("dev"), before.replace("small", "large"));
    let seen = sandbox.read("seen.json");
    assert!(seen.contains("\n                \"size\": \"small\"\n"), "{seen}");
    assert_eq!(serde_json::from_str::<Value>(&seen).unwrap()["resources"].as_array().unwrap().len(), 1);
    sandbox.suture(["state", "log"]).ok().says("edit A");
    assert_nothing_is_left(&sandbox);
}

#[test]
fn an_unchanged_reformatted_or_empty_buffer_writes_nothing() {
    let sandbox = Sandbox::fixture("interrupted-create");
    sandbox.remove_locks("dev");
    let before = sandbox.snapshot();
    for script in ["true", r#"sed -i 's/^ *//' "$1""#, r#": >"$1""#, r#"echo '// all gone' >"$1""#] {
        edit(&sandbox, script).ok().says("nothing to change");
        edit(&sandbox, script).args(["--show-secrets"]).passphrase().ok().says("nothing to change");
    }
    assert_eq!(sandbox.snapshot(), before);
    assert!(drafts(&sandbox).is_empty());
}

#[test]
#[ignore = "needs the corpus"]
fn no_state_of_the_corpus_changes_by_passing_through_an_editor() {
    let sandbox = Sandbox::new();
    for file in corpus::files().into_iter().filter(|file| !file.name.contains("unsupported-feature")) {
        sandbox.write(&file.name, &file.bytes);
        edit(&sandbox, r#"sed -i 's/^ *//' "$1""#).args(["--state-file", &file.name]).ok().says("nothing to change");
    }
}

#[test]
fn references_follow_a_changed_urn_and_the_diff_shows_it() {
    let sandbox = Sandbox::with(&chain("A"));
    let rename = || edit(&sandbox, r#"sed -i 's/::A"/::Z"/' "$1""#).args(["A"]);
    rename().args(["--dry-run"]).ok().says("A -> Z").says("reference");
    let outcome = rename().args(["--json"]).ok();
    assert_eq!(outcome.json()["written"], true);
    assert_eq!(sandbox.checkpoint_text("dev"), chain("Z").checkpoint());
}

#[test]
fn errors_name_their_place_in_the_buffer() {
    let sandbox = Sandbox::with(&chain("A"));
    let before = sandbox.snapshot();
    let refused = |program: &str| edit(&sandbox, &format!(r#"sed -i '{program}' "$1""#)).args(["B"]).code(1);
    refused(r#"5a /* é */ "protcet": true,"#).says("line 6, column 9: Pulumi has no field `protcet`").says("`protect`");
    refused("5s/,$//").says("line 6, column 13: expected `,` or `}`");
    refused(r#"s/::A"/::gone"/"#).says("line 10, column 17").says("Nothing was written");
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn the_editor_is_the_flag_then_visual_then_editor_and_a_window_is_waited_for() {
    let sandbox = Sandbox::with(&chain("A"));
    let [flag, visual, editor] = ["my tools/code", "visual", "plain"]
        .map(|name| sandbox.script(name, r#"echo "$(basename "$0") got $1 and $2""#).display().to_string());
    let run = || sandbox.suture(["state", "edit", "--yes"]).env("EDITOR", &editor);
    run().ok().says("plain got /").says("returned at once");
    run().env("VISUAL", &visual).ok().says("visual got /");
    run().env("VISUAL", &visual).args(["--editor", &format!("'{flag}' 'a b'")]).ok().says("code got --wait and a b");
    run().env_remove("EDITOR").code(2).says("--editor");
    sandbox.suture(["state", "edit"]).env("EDITOR", &editor).code(1).says("--yes").never_says("got");
}

#[test]
fn a_loose_file_and_a_pipe_can_be_edited() {
    let sandbox = Sandbox::new();
    let (export, script) = (chain("A").export(), r#"echo noise; sed -i s/small/large/ "$1""#);
    sandbox.write("export.json", &export);
    edit(&sandbox, script).args(["--state-file", "export.json"]).ok();
    assert_eq!(sandbox.read("export.json"), export.replace("small", "large"));
    assert_eq!(
        edit(&sandbox, script).args(["--state-file", "-"]).stdin(&export).ok().stdout,
        sandbox.read("export.json")
    );
}

#[test]
fn secrets_are_shown_in_a_private_file_and_only_a_changed_one_is_encrypted_again() {
    let state =
        State::new().custom("A").input("kept", secret(json!("kept-1"))).input("token", secret(json!("sesame-1")));
    let sandbox = Sandbox::with(&state);
    let before = sandbox.resource("dev", "A");
    let script = r#"echo "$1" $(stat -c %a "$1" "$(dirname "$1")"); sed -i s/sesame-1/sesame-2/ "$1""#;
    let outcome = edit(&sandbox, script).args(["--show-secrets"]).passphrase().ok();
    outcome.says("/run/suture-edit-").says("dev.suture.jsonc 600 700").never_says("sesame-2");

    let after = sandbox.resource("dev", "A");
    assert_eq!(
        (&after["inputs"]["kept"], reveal(&after["inputs"]["token"])),
        (&before["inputs"]["kept"], json!("sesame-2"))
    );
    assert!(files_holding(&sandbox, "kept-1").is_empty());
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_protected_resource_is_removed_with_a_warning_and_ctrl_c_at_the_question_keeps_the_draft() {
    let sandbox = Sandbox::with(&State::new().custom("A").protect());
    let editor = sandbox.script("editor", r#"echo '{"resources": []}' >"$1""#);
    let mut terminal = sandbox.suture(["state", "edit", "A"]).env("EDITOR", editor).terminal();
    terminal.expect("removes A, which is protected").expect("Cancel").send(Terminal::INTERRUPT).finish();
    assert_eq!((sandbox.names("dev").len(), drafts(&sandbox).len()), (2, 1));
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_change_can_be_reset_and_another_cancelled() {
    let sandbox = Sandbox::with(&chain("A"));
    let before = sandbox.snapshot();
    let editor = sandbox.script("editor", r#"sed -i 's/"small/"small+/' "$1""#);
    let mut terminal = sandbox.suture(["state", "edit"]).env("EDITOR", editor).terminal();
    let mut choose = |shown: &str, steps: usize| {
        terminal.expect(shown).expect("Cancel").send(&Terminal::DOWN.repeat(steps)).send(Terminal::ENTER);
    };
    choose("\"small+\"", 1);
    choose("\"small++\"", 2);
    choose("\"small+\"", 3);
    terminal.finish().code(1).says("your draft is kept");
    assert_eq!((sandbox.snapshot(), drafts(&sandbox).len()), (before, 1));
}

#[test]
fn ctrl_c_is_the_editors_and_an_early_return_is_waited_out() {
    let sandbox = Sandbox::with(&chain("A"));
    let script =
        r#"trap 'sed -i s/small/large/ "$1"; sleep 0.2; exit 0' INT; echo ready; while :; do sleep 0.05; done"#;
    let run =
        |script: &str| sandbox.suture(["state", "edit"]).env("EDITOR", sandbox.script("editor", script)).terminal();
    run(script).expect("ready").send(Terminal::INTERRUPT).expect("Accept").send(Terminal::ENTER).finish().ok();
    assert_eq!(sandbox.resource("dev", "A")["inputs"]["size"], "large");

    let mut terminal = run(r#"printf %s "$1" >buffer"#);
    terminal.expect("returned at once").expect("Go on");
    let buffer = sandbox.read("buffer");
    sandbox.write(&buffer, sandbox.read(&buffer).replace("large", "huge"));
    terminal.send(Terminal::ENTER).expect("Accept").send(Terminal::ENTER).finish().ok();
    assert_eq!(sandbox.resource("dev", "A")["inputs"]["size"], "huge");
}

fn vim(sandbox: &Sandbox, arguments: &[&str]) -> Terminal {
    let editor = format!("{} --clean", tool("editors/bin/vim").display());
    with_private_memory(sandbox, sandbox.suture(["state", "edit"]).args(arguments))
        .env("VISUAL", editor)
        .passphrase()
        .terminal()
}

#[test]
#[ignore = "needs vim and Pulumi"]
fn in_vim_a_mistake_is_marked_and_mended_while_pulumi_is_kept_out() {
    let sandbox = Sandbox::fixture("healthy");
    let mut terminal = vim(&sandbox, &["web"]);
    terminal.expect("Editing").expect("custom");
    let refused = sandbox.up("").run();
    assert!(!refused.status.success());
    refused.says("currently locked");

    terminal.send_line("/\"custom\"").send("o\"protcet\": true,").send(Terminal::ESCAPE).send_line(":wq");
    terminal.expect("line 10, column").expect("the nearest is `protect`").expect("Cancel").send(Terminal::ENTER);
    // The note is on the screen, and the cursor is on the line that it is about.
    terminal.expect("suture:").expect("error:").expect("protcet");
    terminal.send_line(":s/protcet/protect/").send_line(":wq");
    terminal.expect("Accept").send(Terminal::ENTER).finish().ok().says("State edited");

    assert_eq!(sandbox.resource("dev", "web")["protect"], true);
    assert_nothing_is_left(&sandbox);
    sandbox.pulumi(["state", "unprotect", "--yes", sandbox.resource("dev", "web")["urn"].as_str().unwrap()]).ok();
}

#[test]
#[ignore = "needs vim"]
fn vim_leaves_no_plaintext_when_the_edit_is_terminated() {
    let sandbox = Sandbox::with(&State::new().custom("A").input("token", secret(json!("sesame-1"))));
    let mut terminal = vim(&sandbox, &["--show-secrets"]);
    terminal.expect("sesame-1").send_line(":%s/sesame-1/sesame-2/").send_line(":%y | w");
    wait_until("vim has saved", || !files_holding(&sandbox, "sesame-2").is_empty());
    let lock: Value = serde_json::from_str(&sandbox.read(&sandbox.lock_files("dev")[0])).unwrap();
    sandbox.program("sh").args(["-c", &format!("kill -TERM {}", lock["pid"])]).ok();
    terminal.finish().says("your draft is kept");

    assert_eq!(files_holding(&sandbox, "sesame-"), [] as [std::path::PathBuf; 0]);
    assert_nothing_is_left(&sandbox);
}
