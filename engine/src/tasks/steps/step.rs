//! What a step asks for, and what it did.

use jsonptr::PointerBuf;
use zeroize::Zeroizing;

use super::Stray;
use crate::Digest;
use crate::edit::Patch;
use crate::ops::pending::Settled;
use crate::ops::{DeleteOptions, Deleted, Flag, Moved};
use crate::repair::Repaired;
use crate::state::Resource;
use crate::state::select::{Selector, Template};
use crate::state::urn::Urn;
use crate::store::Stack;
use crate::tasks::repair::{GoodCopy, RepairRequest};
use crate::tasks::{MoveRequest, Selection, SettleRequest};

/// One change to the resources of a state. Every reference follows a URN that changes.
#[non_exhaustive]
pub enum Step {
    /// Gives a resource another name, or asks for one. After a glob, `$1` in the name is what the first `*` stood for.
    Rename { which: Selection, name: Option<String> },
    /// Gives resources another type. `$1` is what the first `*` of the filter's type stood for.
    Retype { which: Selection, new_type: Template },
    /// Puts resources under another parent.
    Reparent { which: Selection, parent: Parent },
    /// Forgets resources, and leaves their objects alone.
    Delete { which: Extent, options: DeleteOptions },
    /// Protects or taints resources, or takes that back.
    Flag { which: Extent, flag: Flag, on: bool },
    /// Points the users of `old` at `new`, or `only` some. With `create`, a missing `new` is added as a copy of `old`.
    ReplaceProvider { old: Selector, new: Selector, create: bool, only: Selection },
    /// Changes values in the live copies of resources.
    Patch { which: Selection, patch: Patch, kind: PatchKind, input: Input },
    /// Encrypts values that are stored in the clear, and with `history` those in Pulumi's copies too.
    Seal { what: Exposed, history: bool },
    /// Moves resources to another stack.
    Move { to: Stack, request: MoveRequest },
    /// Settles pending operations as the user says.
    Settle(SettleRequest),
    /// Tracks an object that exists, as the cloud shows it, unless the state has it already.
    Adopt(Stray),
    /// Writes what the cloud shows of resources, but for the values in `ignore`, and forgets those that are gone. It takes
    /// `force` to forget a protected one, or to believe a provider that finds nothing.
    AcceptDrift { which: Selection, ignore: Vec<PointerBuf>, force: bool },
    /// Mends what is broken.
    Repair(RepairRequest),
}

/// How much of a state a step is about.
pub enum Extent {
    /// Every resource.
    All,
    /// Those that are selected.
    Only(Selection),
}

/// The new parent of resources.
pub enum Parent {
    /// One that the state has.
    Existing(Selector),
    /// A component that is added if it is missing, under `grandparent` or the resource that its URN calls for.
    Component { urn: Urn, grandparent: Option<Selector> },
}

/// What a patch amounts to, for the journal. It holds no value.
#[derive(Clone)]
pub enum PatchKind {
    /// One value is set.
    Set(PointerBuf),
    /// One value is removed.
    Unset(PointerBuf),
    /// Anything else.
    Other,
}

/// What a step was made from besides the text of its plan.
#[derive(Clone, Copy)]
pub enum Input {
    /// Nothing.
    None,
    /// A file with this hash.
    Known(Digest),
    /// It may be a secret's value, of which not even a hash may be kept.
    Private,
}

/// The values to encrypt.
pub enum Exposed {
    /// The one at this pointer, in each selected resource that has it.
    At(Selection, PointerBuf),
    /// Every string that holds this text.
    Containing(Zeroizing<String>),
    /// All that verification finds.
    Found,
}

/// What a step did. The numbers count resources.
pub enum Done {
    /// Of [`Step::Rename`].
    Renamed(usize),
    /// `is_reshaped` says that properties keep the shape of another type; `strays` keep another package's provider.
    Retyped { resources: usize, is_reshaped: bool, strays: Vec<Urn> },
    /// Of [`Step::Reparent`].
    Reparented(usize),
    /// Of [`Step::Delete`].
    Deleted(Deleted),
    /// There is no count of `changed` resources for [`Extent::All`].
    Flagged { flag: Flag, on: bool, changed: Option<usize> },
    /// Of [`Step::ReplaceProvider`].
    Repointed { resources: usize, provider: Urn },
    /// Of [`Step::Patch`].
    Patched(PatchKind, usize),
    /// This many values were encrypted.
    Sealed(usize),
    /// Of [`Step::Move`].
    Moved { to: Stack, moved: Box<Moved> },
    /// Of [`Step::Adopt`]. There is no resource if the state had it already.
    Adopted(Option<Resource>),
    /// Of [`Step::AcceptDrift`].
    Accepted { changed: usize, deleted: Deleted },
    /// Of [`Step::Settle`].
    Settled(Vec<Settled>),
    /// `restored` is the copy that took the place of a damaged checkpoint unasked, with what was wrong.
    Repaired { repaired: Repaired, restored: Option<(String, Box<GoodCopy>)> },
}
