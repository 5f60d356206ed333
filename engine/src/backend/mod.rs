//! Where stacks are kept: storage, Pulumi's layout in it, and Pulumi's locks.

#[cfg(feature = "fault-injection")]
mod faults;
mod hosted;
mod key;
mod layout;
mod local;
mod lock;
mod process;
pub mod remote;
mod stack;
mod storage;
mod url;

pub use hosted::{Activity, Host, HostedStack, Mirror, RunningUpdate};
pub use key::{Key, KeyError};
pub use layout::{Backend, BackendError, Layout};
pub(crate) use local::paths;
pub use local::paths::belongs_to_backend;
pub use local::{Access, LocalStorage};
pub use lock::{Holder, Liveness, Lock, LockId, SutureMark};
pub use stack::Stack;
pub use storage::{Content, Depth, Hold, Location, Metadata, Object, Precondition, Revision, Storage, StorageError};
pub use url::BackendUrl;
