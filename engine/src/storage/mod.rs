//! Where bytes are kept: a folder, a bucket or a database. Nothing here knows of stacks.

#[cfg(feature = "fault-injection")]
pub(crate) mod faults;
mod interface;
mod key;
mod local;
pub mod remote;
mod together;

pub(crate) use interface::Hold;
pub(crate) use interface::LARGEST_NOTE;
pub use interface::{Content, Depth, Location, Metadata, Object, Precondition, Revision, Storage, StorageError};
pub use key::{ObjectKey, ObjectKeyError};
pub use local::paths::belongs_to_backend;
pub use local::{Access, LocalStorage};
pub(crate) use local::{backend_around, paths};
pub(crate) use together::together;
