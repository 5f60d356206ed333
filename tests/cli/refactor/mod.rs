//! Renames, reparents and retypes, as single commands and as plans, and the commands that ask Pulumi.

mod migrations;
mod next_update;
mod plans;
mod rehearsals;
mod suggestions;
mod verbs;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::support::{Run, Sandbox, files_under};

/// `suture state` with words that hold no spaces.
fn state(sandbox: &Sandbox, words: &str) -> Run {
    sandbox.suture(["state"]).args(words.split(' '))
}

fn apply(sandbox: &Sandbox, plan: impl AsRef<[u8]>) -> Run {
    state(sandbox, "apply - --yes").stdin(plan)
}

/// The project, the home folder and the temporary folder, which running Pulumi on a copy must leave as they are.
pub fn users_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    let scratch = fs::read_dir(sandbox.path("tmp")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(scratch.filter(|name| name.to_string_lossy().starts_with("suture")).count(), 0);
    let files = ["shop", "home"].into_iter().flat_map(|folder| files_under(&sandbox.path(folder)));
    files.map(|path| (path.clone(), sandbox.read(path))).collect()
}
