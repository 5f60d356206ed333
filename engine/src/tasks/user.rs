//! The questions that a task may have for a person.

use super::TaskError;
use super::repair::{Absent, GoodCopy, Repair};
use crate::state::PendingOperation;
use crate::state::Resource;
use crate::verify::Finding;

/// An answer, or `None` if there is nobody to ask. A question that is cancelled is [`TaskError::Unanswered`].
pub type Answer<T> = Result<Option<T>, TaskError>;

/// Whoever a task turns to. The defaults, which `()` has, are those of a script: a task that needs an answer fails.
pub trait User {
    /// The index of the one that is meant.
    fn pick(&self, _among: Among<'_>) -> Answer<usize> {
        Ok(None)
    }

    /// What the resource is to be called.
    fn new_name(&self, _resource: &Resource) -> Answer<String> {
        Ok(None)
    }

    /// Whether a guided repair may do this.
    fn agrees(&self, _finding: &Finding, _to: Proposal<'_>) -> Answer<bool> {
        Ok(None)
    }

    /// Makes decisions about what a guided repair has left.
    fn guide(&self, _repair: &mut Repair<'_>) -> Result<(), TaskError> {
        Ok(())
    }

    /// Told when a repair goes on without one of its witnesses.
    fn miss(&self, _witness: &Absent) {}
}

impl User for () {}

/// What there is to pick from. It is never empty.
pub enum Among<'a> {
    /// Entries of a state.
    Resources(Vec<&'a Resource>),
    /// Operations that an update left.
    Operations(Vec<&'a PendingOperation>),
    /// Two objects of one URN, the live one first. The next update deletes the one that is picked.
    Surplus {
        /// The entry that is in the state.
        live: &'a Resource,
        /// The id of the object that is being adopted.
        adopted: &'a str,
    },
}

/// What a repair does only with consent.
pub enum Proposal<'a> {
    /// Put this copy in place of a checkpoint that cannot be read.
    Restore(&'a GoodCopy),
    /// Put the state's salt back into the settings file.
    Salt,
}
