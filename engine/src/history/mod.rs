//! A stack's past: the copies that our journal and Pulumi keep, and taking a transaction back.

mod error;
mod timeline;
mod transactions;
mod update;
mod version;

pub use error::HistoryError;
pub use timeline::Timeline;
pub use update::{Update, UpdateFile, updates};
pub use version::{Event, Source, Version, VersionName};
