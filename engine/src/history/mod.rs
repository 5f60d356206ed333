//! A stack's past: the copies that our journal and Pulumi keep, and taking a transaction back.

mod consult;
mod error;
mod examine;
mod timeline;
mod transactions;
mod undo;
mod update;
mod version;

pub(crate) use consult::is_worth_consulting;
pub use error::{HistoryError, Overwritten};
pub use examine::Examined;
pub use timeline::Timeline;
pub use transactions::summary;
pub(crate) use undo::Undo;
pub use update::{Update, UpdateFile, updates};
pub use version::{Event, Source, Version, VersionName};
