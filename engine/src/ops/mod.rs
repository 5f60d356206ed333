//! Operations on documents. None does any I/O, and one that fails leaves its document as it was.

mod absorb;
pub mod bring_back;
mod change_urns;
mod delete;
mod flags;
mod import;
mod moves;
pub mod pending;
mod precede;
mod rename;
mod reparent;
mod replace_provider;
mod retype;
mod snippets;

pub(crate) use absorb::{Ignored, Reading};
pub use change_urns::{Collision, change_urns};
pub use delete::{DeleteError, DeleteOptions, Deleted, Edge, delete};
pub use flags::{Flag, set_flag};
pub(crate) use import::rehome;
pub use import::{ForeignState, check_belongs};
pub use moves::{CutEdge, Move, MoveError, MoveOptions, Moved, ProviderChoice, Withheld};
pub(crate) use moves::{MoveKeys, NewOutput};
pub use precede::Cycle;
pub use rename::{RenameBatch, RenameError, rename};
pub use reparent::{ReparentError, add_parent, reparent};
pub use replace_provider::{ReplaceProviderError, copy_provider, replace_provider};
pub use retype::{RetypeError, retype};
pub use snippets::SnippetError;
