//! Changes by hand: by pointer, in an editor, and with the language server's help.

mod caller;
mod drafts;
mod editors;
mod language_server;
mod properties;
mod round_trip;
mod schemas;

use std::fs;
use std::path::PathBuf;

use crate::support::{Run, Sandbox, files_under};

/// `state edit --yes` with a shell script, whose `$1` is the buffer, for an editor.
fn edit(sandbox: &Sandbox, script: &str) -> Run {
    let editor = sandbox.script("editor", script);
    with_private_memory(sandbox, sandbox.suture(["state", "edit", "--yes"]).env("EDITOR", editor))
}

/// Keeps the folder for secrets inside the sandbox, where a test can search it.
fn with_private_memory(sandbox: &Sandbox, run: Run) -> Run {
    fs::create_dir_all(sandbox.path("run")).unwrap();
    run.env("XDG_RUNTIME_DIR", sandbox.path("run"))
}

fn files_holding(sandbox: &Sandbox, text: &str) -> Vec<PathBuf> {
    let holds = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).contains(text);
    files_under(&sandbox.path("")).into_iter().filter(holds).collect()
}

fn drafts(sandbox: &Sandbox) -> Vec<PathBuf> {
    files_under(&sandbox.path("home/.local/state/suture"))
}

#[track_caller]
fn assert_nothing_is_left(sandbox: &Sandbox) {
    let folders = ["tmp", "run"].map(|name| sandbox.path(name));
    let left: Vec<_> = folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten()).collect();
    assert!(left.iter().all(|entry| !entry.file_name().to_string_lossy().starts_with("suture")), "{left:?}");
    assert_eq!(sandbox.lock_files("dev"), [] as [PathBuf; 0]);
}
