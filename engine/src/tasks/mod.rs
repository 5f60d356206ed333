//! Whole jobs, each of which a front end only has to call and report.
//!
//! A task edits an open [`Transaction`](crate::transaction::Transaction) in memory, and says in the journal what it did.
//! The caller then verifies and commits, so tasks compose, and a dry run is the same code.

pub mod blame;
mod change_key;
mod drift;
mod error;
pub mod fleet;
mod import;
mod init;
mod migrate;
pub mod migrations;
mod move_resources;
mod rename_stack;
pub mod repair;
mod restore;
pub mod secrets;
mod selection;
mod settings;
mod settle;
mod steps;
mod suggest_moves;
mod undo;
pub mod upgrade;
mod user;
pub mod verify;

pub use change_key::{KeyChanged, change_key, needs_new_passphrase};
pub use drift::Drift;
pub use error::TaskError;
use error::within;
pub use import::{ForeignKey, ImportRequest, Imported, import};
pub use init::init;
pub use migrate::{Migrated, migrate};
pub use move_resources::{MoveRequest, OutputRequest};
pub use rename_stack::{StackRenamed, rename_stack};
pub use restore::{Hazard, Restore};
pub use selection::{Chooser, Copies, Selected, Selection};
pub use settle::{About, SettleRequest};
pub use steps::{Applied, Done, Exposed, Extent, Input, Parent, PatchKind, Plan, PlanFailure, Step, StepError, Stray};
pub use suggest_moves::{Reshuffle, StackSuggestion, SuggestedMove, suggest_moves};
pub use undo::{Undone, undo};
pub use user::{Among, Answer, Proposal, User};

/// A few names, or how many there are, for a line of the journal.
pub fn summarised<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    match names.len() {
        ..=3 => names.collect::<Vec<_>>().join(", "),
        many => format!("{many} resources"),
    }
}
