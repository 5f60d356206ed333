//! What the end-to-end tests share.

pub mod corpus;
mod faults;
pub mod pulumi;
mod run;
mod sandbox;
mod stacks;
mod state;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use run::{Outcome, Run, Running};
pub use sandbox::Sandbox;
pub use stacks::{FOREIGN_LOCK_ID, deployment_of, field};
pub use state::{SECRET, SIGNATURE, State, plaintext, reference, reveal, secret};
pub use terminal::Terminal;

/// The passphrase of `dev` in every fixture, and of every [`State`].
pub const PASSPHRASE: &str = "correct-horse";
/// The passphrase of `net` in the fixtures that have it.
pub const NET_PASSPHRASE: &str = "battery-staple";

/// Only a hung process takes this long, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(240);

/// A file or folder in tests/fixtures.
pub fn fixture_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(relative)
}

/// Every file at or below `folder`, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

/// A `PATH` that looks in `folder` first.
pub fn path_with(folder: &Path) -> String {
    format!("{}:/usr/bin:/bin", folder.display())
}

/// The text as PowerShell's redirection encodes it.
pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(comes_true(condition), "timed out waiting until {what}");
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
    true
}
