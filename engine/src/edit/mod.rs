//! Changes that people write themselves: a patch of some records, or a text typed in an editor.
//!
//! Either way, what did not change keeps its bytes and its ciphertext, a newly typed unknown field is refused, and
//! references follow a changed URN or provider id.

mod buffer;
mod consequences;
mod keys;
mod merge;
mod pairing;
mod patch;
mod records;
mod revision;
mod secrecy;
#[cfg(test)]
mod tests;
mod typed;

pub use buffer::Buffer;
pub use consequences::Consequences;
pub(crate) use consequences::{changes_structure, new_warnings};
pub use patch::{Patch, PatchError};
pub use revision::Merged;
pub(crate) use secrecy::Key;
pub use typed::{Problem, Typed};
