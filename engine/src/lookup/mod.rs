//! Asks the cloud about objects, through `pulumi refresh` of a scratch state.
//!
//! Nothing here does I/O. An `Inquiry` says what to ask, a `Probe` is the state for Pulumi to refresh, and
//! [`Answers`] holds what came back.

mod candidates;
mod check;
mod inquiry;
mod probe;
mod properties;
#[cfg(test)]
mod tests;
mod verdict;

pub use candidates::Candidates;
pub use check::Objection;
pub(crate) use check::check;
pub(crate) use inquiry::Inquiry;
pub(crate) use inquiry::Sighting;
pub use probe::Answers;
pub(crate) use probe::Probe;
pub(crate) use probe::Question;
pub(crate) use verdict::{Doubt, Verdict, verdict};
