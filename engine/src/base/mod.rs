//! What every layer uses: diagnostics, names, URLs, the environment and text.

pub(crate) mod backend_url;
pub(crate) mod buffer;
pub(crate) mod diagnostic;
pub(crate) mod digest;
pub(crate) mod environment;
pub mod names;
pub(crate) mod observer;
pub(crate) mod parallel;
pub(crate) mod remedy;
pub mod text;
pub(crate) mod window;
