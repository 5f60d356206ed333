//! Reads, verifies and atomically edits the state of Pulumi stacks.
//!
//! The engine has no terminal, never prompts and never exits the process.

pub mod backend;
mod diagnostic;
mod environment;
pub mod names;
pub mod secrets;
pub mod text;
pub mod workspace;

pub use diagnostic::{Diagnostic, ErrorKind};
pub use environment::Environment;
