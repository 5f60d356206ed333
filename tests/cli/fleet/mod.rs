//! Many stacks, and what a pipeline reads.

mod failures;
mod search;
mod verify;
