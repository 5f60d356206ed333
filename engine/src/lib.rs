#![doc = include_str!("../README.md")]

pub mod base;
pub mod diff;
pub mod edit;
pub mod history;
pub mod json;
pub mod keys;
pub mod lookup;
#[cfg(feature = "net")]
mod net;
pub mod ops;
pub mod plan;
pub mod pulumi;
pub mod repair;
pub mod state;
pub mod storage;
pub mod store;
pub mod suggest;
pub mod tasks;
#[cfg(test)]
mod testing;
pub mod transaction;
pub mod verify;
pub mod workspace;

pub use base::backend_url::BackendUrl;
pub use base::diagnostic::{Diagnostic, ErrorKind};
pub use base::digest::{Digest, DigestError};
pub use base::environment::Environment;
pub use base::observer::{Direction, Observer};
pub use base::remedy::{EntryName, Remedy};
