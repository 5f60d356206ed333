//! The lossless document: a checkpoint or export that keeps every byte that is not edited.

pub(crate) mod brief;
mod compression;
mod document;
mod entries;
mod envelope;
mod features;
mod field;
mod frame;
pub mod graph;
mod index;
mod list;
mod load;
mod packed_span;
mod pending;
mod reference;
mod resource;
pub mod schema;
pub mod secrets;
pub mod select;
mod signed;
#[cfg(test)]
mod tests;
pub mod urn;
mod write;

pub use compression::Compression;
pub use document::Document;
pub use entries::EntryId;
pub(crate) use envelope::Envelope;
pub(crate) use envelope::{CHECKPOINT_FIELDS, DEPLOYMENT_FIELDS, ENVELOPE_FIELDS, MANIFEST_FIELDS};
pub(crate) use features::Feature;
pub use features::FormatError;
pub use field::{Field, Shape};
pub use load::{Limits, LoadError};
pub use pending::{OperationKind, PendingOperation};
pub(crate) use reference::Rewrite;
pub(crate) use reference::UrnMap;
pub use reference::{Reference, Site};
pub use resource::Resource;
pub(crate) use signed::decode_base64;
pub use signed::{Secret, Signed, UNKNOWN_VALUE};
