//! Which plans a stack has had. This is a storage format.
//!
//! Each plan is a stack tag, since tags are all that every backend keeps through an update and shows to all its users.
//! The tag is `suture:plan:` and a hash of the plan's name. Its value is a hash of the plan's words, or `-` where none
//! may be kept, then a space and the name.

use bytes::Bytes;

use super::MigrationError;
use crate::Digest;
use crate::store::{Stack, TagsFile};
use crate::tasks::TaskError;
use crate::transaction::{OtherFile, Transaction};

const PREFIX: &str = "suture:plan:";
const NO_HASH: &str = "-";
/// Pulumi's limit on a tag's value, in bytes. That on its name is 40.
const LONGEST_VALUE: usize = 256;

pub(super) struct Ledger {
    stack: Stack,
    file: TagsFile,
}

/// One plan that was applied.
pub(super) struct Entry<'a> {
    pub tag: &'a str,
    hash: &'a str,
    /// A very long name is cut short.
    pub name: &'a str,
}

pub(super) fn tag_of(name: &str) -> String {
    format!("{PREFIX}{:.16}", Digest::of(name.as_bytes()))
}

impl Entry<'_> {
    /// There is no telling if no hash was kept.
    pub fn has_words(&self, words: Digest) -> Option<bool> {
        (self.hash != NO_HASH).then(|| self.hash == format!("{words:.16}"))
    }
}

impl Ledger {
    /// As it is now, with no lock.
    pub fn peek(stack: &Stack) -> Result<Self, TaskError> {
        Self::parse(stack, stack.backend().store().read_other(&stack.tags_key())?.map(|file| file.bytes))
    }

    /// The transaction is refused if it changes after this.
    pub fn read(transaction: &mut Transaction, stack: &Stack) -> Result<Self, TaskError> {
        Self::parse(stack, transaction.read_file(&file_of(stack))?)
    }

    /// Tags that cannot be read are an error, since taking them for none would apply every plan again.
    fn parse(stack: &Stack, bytes: Option<Bytes>) -> Result<Self, TaskError> {
        let damaged = |source| MigrationError::Damaged { file: stack.backend().file_name(&stack.tags_key()), source };
        Ok(Self { stack: stack.clone(), file: TagsFile::parse(bytes.as_deref()).map_err(damaged)? })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.file.tags.iter().filter(|(tag, _)| tag.starts_with(PREFIX)).map(|(tag, value)| {
            let (hash, name) = value.split_once(' ').unwrap_or((value, ""));
            Entry { tag, hash, name }
        })
    }

    pub fn add(&mut self, name: &str, words: Option<Digest>) {
        let mut value = words.map_or_else(|| format!("{NO_HASH} {name}"), |words| format!("{words:.16} {name}"));
        value.truncate(value.floor_char_boundary(LONGEST_VALUE));
        self.file.tags.insert(tag_of(name), value);
    }

    pub fn write(&self, transaction: &mut Transaction) -> Result<(), TaskError> {
        Ok(transaction.write_file(&file_of(&self.stack), self.file.to_bytes())?)
    }
}

/// Makes the plans that `from` has had, and no others, count as applied to `to`.
pub(in crate::tasks) fn copy_record(transaction: &mut Transaction, from: &Stack, to: &Stack) -> Result<(), TaskError> {
    let (original, mut copy) = (Ledger::read(transaction, from)?, Ledger::read(transaction, to)?);
    if original.entries().chain(copy.entries()).next().is_none() {
        return Ok(());
    }
    copy.file.tags.retain(|tag, _| !tag.starts_with(PREFIX));
    copy.file.tags.extend(original.file.tags.into_iter().filter(|(tag, _)| tag.starts_with(PREFIX)));
    copy.write(transaction)
}

fn file_of(stack: &Stack) -> OtherFile {
    OtherFile::Stored(stack.backend().clone(), stack.tags_key())
}
