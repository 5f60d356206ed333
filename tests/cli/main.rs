//! End-to-end tests of the real binary. They are one program, because each further one would be linked on its own.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod support;

mod compatibility;
mod editing;
mod fleet;
mod history;
mod interop_fixtures;
mod interop_keys;
mod layout;
mod manual;
mod moves;
mod picture;
mod refactor;
#[cfg(all(
    feature = "s3",
    feature = "azure",
    feature = "gcs",
    feature = "postgres",
    feature = "cloud",
    feature = "vault"
))]
mod remote;
mod repair;
mod sst;
mod surgery;
mod transcripts;
