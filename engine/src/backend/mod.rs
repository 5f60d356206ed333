//! Where stacks are kept: storage, Pulumi's layout in it, and Pulumi's locks.

mod key;
pub mod remote;
mod storage;
mod url;

pub use key::{Key, KeyError};
pub use storage::{Content, Depth, Hold, Location, Metadata, Object, Precondition, Revision, Storage, StorageError};
pub use url::BackendUrl;
