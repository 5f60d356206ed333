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
pub(crate) use import::{ForeignState, check_belongs};
pub use moves::{CutEdge, Moved, ProviderChoice, Withheld};
pub(crate) use moves::{Move, MoveError, MoveOptions};
pub(crate) use moves::{MoveKeys, NewOutput};
pub use precede::Cycle;
pub(crate) use rename::RenameBatch;
pub use rename::{RenameError, rename};
pub(crate) use reparent::{ReparentError, add_parent, reparent};
pub use replace_provider::ReplaceProviderError;
pub(crate) use replace_provider::{copy_provider, replace_provider};
pub(crate) use retype::{RetypeError, retype};
pub use snippets::SnippetError;
