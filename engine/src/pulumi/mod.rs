//! The user's own `pulumi`, which alone can run their program and its providers.
//!
//! It is only ever given a scratch copy of a state, and never comes near the real backend or the user's files.

mod cli;
mod cloud;
mod error;
mod program;
mod rehearsal;
mod scratch;
mod stage;
mod subject;

pub use cli::{Pulumi, Run, Supervisor};
pub use cloud::Cloud;
pub use error::PulumiError;
pub use rehearsal::{Rehearsal, RehearsalOptions, StepKind};
pub(crate) use stage::can_read;
