//! The journal's record of one transaction. This is a storage format: fields may be added, never changed.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FileMove, TransactionError};
use crate::base::names::StackId;
use crate::state::Document;
use crate::state::urn::Urn;
use crate::storage::{Location, ObjectKey};
use crate::store::{Backend, Stack};
use crate::verify::{Scope, errors};
use crate::{Digest, Environment};

const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%6fZ";

/// `TIME-STACKS-RANDOM`. Ids sort by time, and `STACKS` is a short hash of the stacks' names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RecordId(String);

impl RecordId {
    pub(super) fn new(time: Timestamp, stacks: &[Stack]) -> Self {
        Self(format!("{}-{}-{:06x}", time.strftime(TIME_FORMAT), Self::hash_of(stacks), fastrand::u32(..1 << 24)))
    }

    /// The [`RecordId::stacks_hash`] of transactions over `stacks`.
    pub(super) fn hash_of(stacks: &[Stack]) -> String {
        let mut names: Vec<String> = stacks.iter().map(|stack| format!("{stack}\n")).collect();
        names.sort();
        format!("{:.6}", Digest::of_pieces(names))
    }

    /// The id as users type it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same for all transactions over the same stacks.
    pub(crate) fn stacks_hash(&self) -> &str {
        self.0.split('-').nth(1).unwrap_or_default()
    }
}

impl TryFrom<String> for RecordId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if is_plain { Ok(Self(text)) } else { Err(format!("{text:?} is not a transaction's id")) }
    }
}

impl FromStr for RecordId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for RecordId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Who changed which files, when and why. It never holds a secret's value or a credential.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Record {
    pub format: u32,
    pub id: RecordId,
    /// RFC 3339.
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub user: String,
    pub host: String,
    /// For people to read. Nothing parses them.
    pub operations: Vec<String>,
    /// Empty unless the transaction reaches outside one backend.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<Location>,
    /// The index of the backend that holds this copy. It means wherever the copy is found, not what `backends` says.
    #[serde(default)]
    pub home: usize,
    /// The stacks that were locked. Each has a copy of the record, with only its own renames.
    pub stacks: Vec<RecordedStack>,
    /// In the order in which they are published.
    pub files: Vec<FileChange>,
    /// Made after `files` are published. The journal keeps no copy or hash of these files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<FileMove>,
    /// Whether this copy leaves `moves` to the first stack's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub moves_in_first: bool,
    /// The transaction that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<RecordId>,
    /// The hash of the plan that was applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Digest>,
}

/// A stack that a transaction locked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RecordedStack {
    /// An index into `backends`, or 0.
    pub backend: usize,
    #[serde(flatten)]
    pub id: StackId,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renames: Vec<Rename>,
    /// The index in the record's `stacks` of the name that this stack's state had before.
    #[serde(default, rename = "movedFrom", skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<usize>,
}

/// A URN that a transaction changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rename {
    pub from: Urn,
    pub to: Urn,
}

/// A file that a transaction wrote or removed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FileChange {
    /// The backend that keeps the file's old and new copies, and unless it is a settings file, the file itself.
    pub backend: usize,
    #[serde(flatten)]
    pub file: FileRef,
    /// The index in `stacks` of the stack whose live checkpoint this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<usize>,
    /// For any other file, the index of the stack in whose part of the journal its copies are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keeper: Option<usize>,
    /// What the old checkpoint held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Health>,
    /// The BLAKE3 hash of the stored bytes, or null if the file did not exist.
    pub before: Option<Digest>,
    /// Likewise, or null if the file is deleted.
    pub after: Option<Digest>,
    /// Whether the old content becomes the file's `.bak`.
    #[serde(default)]
    pub keeps_bak: bool,
    /// The target of the symbolic link that a deleted file was, or that a new one is to be if that has its content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl FileChange {
    pub(crate) fn kept_by(&self) -> usize {
        self.stack.or(self.keeper).unwrap_or_default()
    }
}

/// A checkpoint in a few numbers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Health {
    /// In bytes, as stored.
    pub size: u64,
    /// Null if it does not load.
    pub resources: Option<usize>,
    /// How many integrity errors it has, or null likewise.
    pub errors: Option<usize>,
}

impl Health {
    pub(crate) fn of(size: u64, document: Option<&Document>, scope: &Scope) -> Self {
        Self { size, resources: document.map(Document::len), errors: document.map(|it| errors(it, scope).len()) }
    }
}

/// Where such a file is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FileRef {
    /// Below the backend's `.pulumi` folder.
    Key(ObjectKey),
    /// The absolute path of a `Pulumi.<stack>.yaml` on the host that made the record.
    Settings(PathBuf),
}

impl fmt::Display for FileRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => write!(f, ".pulumi/{key}"),
            Self::Settings(path) => path.display().fmt(f),
        }
    }
}

impl Record {
    /// The format that is written.
    pub(super) const FORMAT: u32 = 2;

    /// Anyone who can write to a backend can write a record, so one may not point at just any file on this host.
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let backends = self.backends.len().max(1);
        let indexes = self.stacks.iter().map(|stack| stack.backend).chain(self.files.iter().map(|file| file.backend));
        if indexes.chain(self.moves.iter().map(|file| file.backend)).chain([self.home]).any(|index| index >= backends)
            || self.stacks.is_empty()
            || self.files.iter().any(|file| file.kept_by() >= self.stacks.len())
            || self.stacks.iter().any(|stack| stack.moved_from.is_some_and(|index| index >= self.stacks.len()))
        {
            return Err("it refers to a backend or stack that it does not list");
        }
        let is_settings_file = |path: &PathBuf| {
            let parts: Vec<&str> =
                path.file_name().and_then(|name| name.to_str()).unwrap_or_default().split('.').collect();
            path.is_absolute() && matches!(parts[..], ["Pulumi", _, .., "yaml" | "yml" | "json"])
        };
        if self.files.iter().any(|file| matches!(&file.file, FileRef::Settings(path) if !is_settings_file(path))) {
            return Err("it names a file outside the backend that is not a stack's settings file");
        }
        Ok(())
    }

    /// The index in `stacks` of a stack of the backend that holds this copy.
    pub(crate) fn stack_index(&self, stack: &StackId) -> Option<usize> {
        self.stacks.iter().position(|recorded| recorded.backend == self.home && recorded.id == *stack)
    }

    /// The change of the stack's live checkpoint, with its index in `files`.
    pub(crate) fn checkpoint_of(&self, stack: &StackId) -> Option<(usize, &FileChange)> {
        let stack = self.stack_index(stack)?;
        self.files.iter().enumerate().find(|(_, file)| file.stack == Some(stack))
    }

    /// The record's stacks in `home`, the backend that holds this copy.
    pub(super) fn stacks_in(&self, home: &Backend) -> Vec<Stack> {
        self.stacks.iter().filter(|it| it.backend == self.home).map(|it| home.stack(it.id.clone())).collect()
    }

    /// The copy that goes to one of `stacks`. It leaves out the long lists that this stack can do without.
    pub(super) fn copy_for(&self, stack: usize) -> Self {
        let mut copy = Self { home: self.stacks[stack].backend, ..self.clone() };
        copy.stacks.iter_mut().enumerate().filter(|(index, _)| *index != stack).for_each(|(_, it)| it.renames.clear());
        if stack > 0 {
            copy.moves_in_first = !std::mem::take(&mut copy.moves).is_empty();
        }
        copy
    }

    /// The backends that the record's indexes mean. `home` is where it was found; others in `open` are used as they are.
    pub(crate) fn open_backends(
        &self,
        home: &Backend,
        open: &[Backend],
        environment: &Environment,
    ) -> Result<Vec<Backend>, TransactionError> {
        match self.backends.get(self.home) {
            None => return Ok(vec![home.clone()]),
            Some(original) if original != home.location() => {
                return Err(TransactionError::Copied { id: self.id.clone(), original: original.clone() });
            }
            Some(_) => {}
        }
        let backend = |location: &Location| match open.iter().chain([home]).find(|open| open.location() == location) {
            Some(open) => Ok(open.clone()),
            None => Backend::reopen(location, environment).map_err(|error| TransactionError::Unreachable {
                id: self.id.clone(),
                location: location.clone(),
                source: error.into(),
            }),
        };
        self.backends.iter().map(backend).collect()
    }

    /// The record's stacks, given its [backends](Self::open_backends).
    pub(crate) fn open_stacks(&self, backends: &[Backend]) -> Vec<Stack> {
        self.stacks.iter().filter_map(|stack| Some(backends.get(stack.backend)?.stack(stack.id.clone()))).collect()
    }
}
