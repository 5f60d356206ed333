//! What every error of the engine tells a front end besides its message.

use crate::Remedy;

/// How a caller should react to an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work failed or was refused.
    Failed,
    /// The named stack does not exist.
    NoSuchStack,
    /// The stack is locked or changed underneath us; the same request may succeed later.
    TryAgain,
}

/// An error that knows its kind and what the user can do next.
pub trait Diagnostic: std::error::Error {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Failed
    }

    /// What can be done next, the likeliest first.
    fn remedies(&self) -> Vec<Remedy> {
        Vec::new()
    }
}
