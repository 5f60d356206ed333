//! How entries hang together. Nothing here recurses, since a chain of dependencies can be as long as the stack.

mod copies;
mod lists;
mod order;
mod reach;

pub(crate) use copies::Copies;
pub use order::{cycles, sort};
pub use reach::{Dependent, ancestors, children, dependents, descendants, parent};
