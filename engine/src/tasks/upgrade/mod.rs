//! From old format versions to the current one, and from the legacy layout to the project layout.

mod batch;
mod compare;
mod error;
mod format;

pub use batch::{Batch, Staged, Upgraded, resume};
pub use compare::Difference;
pub use error::UpgradeError;
pub use format::{Migration, migrate};
