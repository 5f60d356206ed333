//! The engine's remedies, in the command line's verbs and flags.

mod commands;
pub mod findings;
mod remedies;
mod runner;
mod steps;

pub use commands::{Scope, selector};
pub use remedies::hint;
pub use runner::RunnerCommands;
pub use steps::{move_line, plan_line};
