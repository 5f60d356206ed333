//! From old format versions to the current one, and from the legacy layout to the project layout.

mod backend;
mod batch;
mod compare;
mod error;
mod format;

pub use backend::{Choices, Supervisor, upgrade_backend};
pub use batch::Upgraded;
pub use compare::Difference;
pub use error::UpgradeError;
use format::migrate;
pub use format::{FormatChange, upgrade_state};
