//! Operations on documents. None does any I/O, and one that fails leaves its document as it was.

mod delete;
mod flags;
mod import;
mod relocate;
mod rename;

pub use delete::{DeleteError, DeleteOptions, Deleted, delete};
pub use flags::{Flag, set_flag};
pub use import::{ForeignState, check_belongs, rehome, rehomed};
pub use relocate::{Collision, follow_urns, relocate};
pub use rename::{RenameError, rename};
