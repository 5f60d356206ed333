//! What every error of the engine tells a front end besides its message.

use crate::Remedy;

/// How a caller should react to an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The work failed or was refused.
    Failed,
    /// The request is incomplete or contradicts itself.
    Usage,
    /// The named stack does not exist.
    NoSuchStack,
    /// The stack is locked or changed underneath us; the same request may succeed later.
    TryAgain,
    /// A selector matches nothing.
    NoSuchResource,
    /// A selector matches several resources where one is needed.
    Ambiguous,
    /// The change would remove a protected resource.
    Protected,
    /// The change would remove a resource that others need.
    HasDependents,
    /// The change would give a state an integrity error that it does not have now.
    NewErrors,
    /// A passphrase is needed, and none was given.
    NoPassphrase,
    /// The passphrase does not open the key.
    WrongPassphrase,
    /// A state is damaged, or beyond a limit.
    Unreadable,
    /// The backend could not be reached, or refused a call.
    Storage,
    /// A transaction is unfinished, and must be recovered.
    Unfinished,
    /// The Pulumi CLI is missing, or failed.
    Pulumi,
}

/// An error that knows its kind and what the user can do next.
pub trait Diagnostic: std::error::Error {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Failed
    }

    /// Its message, followed by those of its causes that add something.
    fn with_causes(&self) -> String {
        let mut message = self.to_string();
        for cause in std::iter::successors(self.source(), |cause| cause.source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        message
    }

    /// What can be done next, the likeliest first.
    fn remedies(&self) -> Vec<Remedy> {
        Vec::new()
    }
}
