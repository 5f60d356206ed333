//! The engine's remedies, in the command line's verbs and flags.

mod remedies;

pub use remedies::hint;
