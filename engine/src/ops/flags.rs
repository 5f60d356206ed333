//! Protects and taints.

use crate::state::{Document, EntryId, Field, FormatError};

/// An option that is either on or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flag {
    Protect,
    Taint,
}

impl Flag {
    /// The word for turning it on or off, such as `unprotect`.
    pub fn verb(self, on: bool) -> String {
        format!("{}{}", if on { "" } else { "un" }, if self == Self::Taint { "taint" } else { "protect" })
    }
}

/// Turns a flag on or off, and returns the entries that were not already so.
pub fn set_flag(
    document: &mut Document,
    entries: &[EntryId],
    flag: Flag,
    on: bool,
) -> Result<Vec<EntryId>, FormatError> {
    let field = match flag {
        Flag::Protect => Field::Protect,
        Flag::Taint => Field::Taint,
    };
    if on && document.version() < field.since_version() {
        return Err(document.too_old());
    }
    let changed: Vec<EntryId> = entries.iter().copied().filter(|id| document[*id].has(field) != on).collect();
    for id in &changed {
        document.replace(*id, document[*id].with_flag(field, on));
    }
    Ok(changed)
}
