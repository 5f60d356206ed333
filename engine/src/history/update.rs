//! Pulumi's records of its own runs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::HistoryError;
use crate::state::Compression;
use crate::storage::{Depth, ObjectKey, StorageError};
use crate::store::Stack;

/// No record that Pulumi writes comes near this size.
const LARGEST_RECORD: usize = 64 << 20;

/// One `up`, `refresh`, `destroy` or `import`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Update {
    pub version: u64,
    pub kind: String,
    /// In Unix seconds, as is `end_time`.
    pub start_time: i64,
    pub end_time: i64,
    pub message: String,
    pub result: String,
    #[serde(deserialize_with = "null_as_empty")]
    pub environment: BTreeMap<String, String>,
    /// A secret is `{"secure": CIPHERTEXT}`, at any depth.
    #[serde(deserialize_with = "null_as_empty")]
    pub config: BTreeMap<String, serde_json::Value>,
    #[serde(deserialize_with = "null_as_empty")]
    pub resource_changes: BTreeMap<String, u64>,
}

fn null_as_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// A record that has not been read yet.
#[derive(Clone, Debug)]
pub struct UpdateFile {
    pub(super) stack: Stack,
    pub(super) key: ObjectKey,
}

impl UpdateFile {
    pub fn read(&self) -> Result<Update, HistoryError> {
        let bad = |problem: String| HistoryError::BadUpdate { file: format!(".pulumi/{}", self.key), problem };
        let stored = self
            .stack
            .storage()
            .get_within(&self.key, LARGEST_RECORD as u64)?
            .ok_or_else(|| bad("it is gone".into()))?
            .bytes;
        let plain = Compression::of(&stored).decompress(&stored, LARGEST_RECORD);
        let plain = plain.map_err(|error| bad(error.to_string()))?.ok_or_else(|| bad("it is too large".into()))?;
        serde_json::from_slice(&plain).map_err(|error| bad(error.to_string()))
    }
}

/// The stack's runs, newest first.
pub fn updates(stack: &Stack) -> Result<Vec<UpdateFile>, StorageError> {
    let files = stack.storage().list(&stack.history_folder(), Depth::Children)?;
    let records = files.into_iter().rev().filter(|file| stem(&file.key, ".history.json").is_some());
    Ok(records.map(|file| UpdateFile { stack: stack.clone(), key: file.key }).collect())
}

/// The file's name up to `ending`, which any compression's suffix may follow.
pub(super) fn stem<'a>(key: &'a ObjectKey, ending: &str) -> Option<&'a str> {
    Compression::ALL.iter().find_map(|variant| key.name().strip_suffix(variant.suffix())?.strip_suffix(ending))
}

/// The time in nanoseconds that Pulumi ends a name with, after a `-` or a `.`.
pub(super) fn time_in(stem: &str) -> Option<Timestamp> {
    let nanoseconds: u64 = stem.rsplit_once(['-', '.'])?.1.parse().ok()?;
    Timestamp::from_nanosecond(nanoseconds.into()).ok()
}
