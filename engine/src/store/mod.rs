//! Where stacks are kept: Pulumi's layout and locks in a storage, SST's, or Pulumi Cloud.
//!
//! Each kind is a `StackStore`, whose locks are `Lease`s. [`Backend`] and [`Stack`] are the handles on them.

mod backend;
#[cfg(feature = "cloud")]
mod cloud;
mod diy;
mod error;
mod facts;
mod framework;
mod interface;
mod listing;
mod lock;
mod mirror;
mod process;
mod sst;
mod stack;
mod stack_key;
mod tags;

pub use backend::Backend;
pub use diy::Layout;
pub(crate) use diy::{stem, time_in};
pub use error::BackendError;
pub use facts::{Activity, RunningUpdate, Summary};
pub(crate) use facts::{Run, RunRecord, RunState};
pub use framework::Runner;
pub(crate) use framework::{Framework, Installation};
pub(crate) use interface::{Attempt, Claim, Lease, NewStack, StackStore, Staged};
pub(crate) use listing::Listed;
pub use lock::{Holder, Liveness, Lock, LockId, SutureMark};
pub(crate) use mirror::Mirror;
pub use stack::Stack;
pub(crate) use stack_key::provider_for;
pub(crate) use tags::TagsFile;
