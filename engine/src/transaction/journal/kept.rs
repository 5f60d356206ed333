//! The names of the copies on a shelf. They tell what each file gives and what it needs, so a listing shows the way to
//! any content.

use std::fmt;

use crate::Digest;
use crate::transaction::RecordId;

/// The first 16 hex digits of a content's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Content(u64);

impl Content {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Digest::of(bytes).into()
    }

    fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16).ok().map(Self).filter(|content| content.to_string() == text)
    }
}

impl From<Digest> for Content {
    fn from(digest: Digest) -> Self {
        Self::parse(&format!("{digest:.16}")).expect("a hash is written in hex")
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Whole,
    /// A patch of this base.
    Patch(Content),
    /// Encrypted: a patch of the same state with its values sealed or, where there is no such state, the whole.
    Sealed(Option<Content>),
}

/// The transaction that keeps a copy, and the index of the file in its record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Owner {
    pub id: RecordId,
    pub file: usize,
}

/// One file. It displays as its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Kept {
    pub owner: Owner,
    pub content: Content,
    pub form: Form,
}

impl Kept {
    pub fn parse(name: &str) -> Option<Self> {
        let parts: Vec<&str> = name.split('.').collect();
        let [id, file, content, rest @ ..] = &parts[..] else { return None };
        let form = match rest {
            ["whole"] => Form::Whole,
            [base, "patch"] => Form::Patch(Content::parse(base)?),
            [base, "sealed"] => Form::Sealed(Some(Content::parse(base)?)),
            ["sealed"] => Form::Sealed(None),
            _ => return None,
        };
        let owner = Owner { id: id.parse().ok()?, file: file.parse().ok()? };
        Some(Self { owner, content: Content::parse(content)?, form })
    }

    pub fn base(&self) -> Option<Content> {
        match self.form {
            Form::Whole => None,
            Form::Patch(base) => Some(base),
            Form::Sealed(base) => base,
        }
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.form, Form::Sealed(_))
    }
}

impl fmt::Display for Kept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.", self.owner.id, self.owner.file, self.content)?;
        match self.form {
            Form::Whole => f.write_str("whole"),
            Form::Patch(base) => write!(f, "{base}.patch"),
            Form::Sealed(Some(base)) => write!(f, "{base}.sealed"),
            Form::Sealed(None) => f.write_str("sealed"),
        }
    }
}
