//! `--editor -`: the program that started us shows the buffer, and asks its user in our place.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use crate::app::failure::{Failure, Result};
use crate::ui::Ui;

/// Returns when the file has been saved.
pub fn edit(ui: Ui, file: &Path) -> Result<()> {
    ask(ui, json!({ "ask": "edit", "file": file.to_string_lossy() }), &["saved"]).map(drop)
}

/// Whether to write the change that was just shown, or else to edit again.
pub fn accepts(ui: Ui) -> Result<bool> {
    Ok(ask(ui, json!({ "ask": "write" }), &["accept", "again"])? == "accept")
}

/// The question shares a stream with the preview and the errors, so that the caller gets them in order.
fn ask(ui: Ui, question: Value, answers: &[&'static str]) -> Result<&'static str> {
    ui.eprint(|err, _| writeln!(err, "{question}"));
    let mut line = String::new();
    io::stdin().read_line(&mut line).map_err(|error| Failure::io("read the answer", error))?;
    if line.is_empty() || line.trim() == "cancel" {
        return Err(Failure::new("cancelled"));
    }
    let known = answers.iter().copied().find(|answer| *answer == line.trim());
    known.ok_or_else(|| Failure::usage(format!("the answer must be {} or cancel", answers.join(", "))))
}
