//! Many stacks, and what a pipeline reads.

mod blame;
mod drift;
mod failures;
mod formats;
mod search;
mod verify;
