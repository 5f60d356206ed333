//! Changes by hand: the round trip through the user's editor.

mod caller;
mod desk;
mod notes;
mod program;
mod rounds;
mod start;

pub use start::{Request, run};
