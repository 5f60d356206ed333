//! Where stacks are kept: Pulumi's layout and locks in a storage, or Pulumi Cloud.

#[cfg(feature = "cloud")]
mod cloud;
mod hosted;
mod layout;
mod lock;
mod process;
mod stack;
mod stack_key;

pub use hosted::{Activity, Host, HostedStack, Mirror, RunningUpdate};
pub use layout::{Backend, BackendError, Layout};
pub use lock::{Holder, Liveness, Lock, LockId, SutureMark};
pub use stack::Stack;
pub use stack_key::provider_for;
