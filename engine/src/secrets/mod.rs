//! The keys of stacks, and the secrets sealed with them.

mod crypter;
pub mod remote;

pub use crypter::{Crypter, KeyServiceError, Plaintext};
