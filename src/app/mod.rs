//! What a command runs in: its context, its failures, signals, and the user's files.

pub mod context;
pub mod draft;
pub mod edit_folder;
pub mod failure;
pub mod failure_code;
pub mod files;
pub mod flags;
pub mod fleet;
pub mod placeholder;
pub mod programs;
pub mod pulumi;
pub mod selection;
pub mod signals;
pub mod versions;
