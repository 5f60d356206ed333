//! `state log`, `diff`, `undo` and `restore`, `stack history`, and the preview of every write.

mod diff;
mod journal;
mod log;
mod preview;
mod pulumi;
mod random;
mod restore;
mod undo;
mod undo_files;

use serde_json::Value;

use crate::support::{Sandbox, State};

/// The time of the first of the runs that tests invent, in Unix seconds.
const FIRST_RUN: u64 = 1_700_000_000;

fn log(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.words("state log --all --json").ok().json().as_array().unwrap().clone()
}

fn column(rows: &[Value], key: &str) -> Value {
    rows.iter().map(|row| row[key].clone()).collect()
}

fn name_of(row: &Value) -> &str {
    row["version"].as_str().unwrap()
}

/// Leaves what Pulumi keeps in `history/` after its run with this number on `dev`.
fn record_run(sandbox: &Sandbox, number: u64, state: &State, result: &str) {
    let time = FIRST_RUN + 100 * number;
    let stem = format!("history/shop/dev/dev-{time}000000000");
    let record = serde_json::json!({
        "kind": "update", "startTime": time - 91, "endTime": time, "message": format!("run {number}"),
        "environment": { "git.author": "ops" }, "config": null, "result": result,
    });
    sandbox.write(sandbox.stored(&format!("{stem}.history.json")), record.to_string());
    sandbox.write(sandbox.stored(&format!("{stem}.checkpoint.json")), state.checkpoint());
}

fn things(names: &str) -> State {
    names.split(' ').fold(State::new(), State::custom)
}
