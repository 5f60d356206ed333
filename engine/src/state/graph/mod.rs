//! How entries hang together. Nothing here recurses, since a chain of dependencies can be as long as the stack.

mod copies;
mod lists;
mod order;
mod reach;

pub(crate) use copies::Copies;
pub(crate) use order::cycles;
pub use order::sort;
pub use reach::descendants;
pub(crate) use reach::{ancestors, children, dependents, parent};
