//! JSON that keeps its bytes.
//!
//! `serde_json` gives values but not their places, and it stops where Go's decoder, which Pulumi uses, goes on.
//! Here a [`Node`] is a place in a checked text, and a `Splice` changes some places and copies the rest.

mod comments;
pub(crate) mod excerpt;
mod node;
mod reconcile;
pub(crate) mod scan;
mod splice;
mod stream;
mod string;
mod style;

pub(crate) use comments::blank_comments;
pub(crate) use node::field_matches;
pub use node::{Kind, Member, Node};
pub(crate) use reconcile::same_meaning;
pub use scan::SyntaxError;
pub(crate) use splice::{NewChild, Splice};
pub use stream::read_string;
pub use string::quote;
pub(crate) use string::unescape;
pub use style::Style;
pub(crate) use style::indentation_at;

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;
