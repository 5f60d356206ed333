//! Reads, verifies and atomically edits the state of Pulumi stacks.
//!
//! The engine has no terminal, never prompts and never exits the process.

pub mod apply;
pub mod backend;
mod buffer;
pub mod checkpoint;
mod diagnostic;
pub mod diff;
mod digest;
pub mod edit;
mod environment;
mod excerpt;
mod glimpse;
pub mod graph;
pub mod history;
pub mod json;
pub mod lookup;
pub mod names;
#[cfg(feature = "net")]
mod net;
mod observer;
pub mod ops;
mod parallel;
pub mod plan;
pub mod repair;
pub mod schema;
pub mod secrets;
pub mod select;
pub mod suggest;
#[cfg(test)]
mod testing;
pub mod text;
pub mod upgrade;
pub mod urn;
pub mod verify;
pub mod workspace;

pub use diagnostic::{Diagnostic, ErrorKind};
pub use digest::{Digest, DigestError};
pub use environment::Environment;
pub use observer::{Direction, Observer};
