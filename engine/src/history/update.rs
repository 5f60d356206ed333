//! Pulumi's records of its own runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::HistoryError;
use crate::state::Compression;
use crate::storage::StorageError;
use crate::store::{RunRecord, Stack};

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
    pub(super) record: RunRecord,
}

impl UpdateFile {
    /// Fetches and parses it.
    pub fn read(&self) -> Result<Update, HistoryError> {
        let (file, stored) = match &self.record {
            RunRecord::File(key) | RunRecord::Foreign { file: key, .. } => {
                let object = self.stack.storage().get_within(key, LARGEST_RECORD as u64)?;
                (self.stack.backend().file_name(key), object.map(|object| object.bytes))
            }
            RunRecord::Listed(bytes) => (format!("an update of {}", self.stack), Some(bytes.clone())),
        };
        let bad = |problem: String| HistoryError::BadUpdate { file: file.clone(), problem };
        let stored = stored.ok_or_else(|| bad("it is gone".into()))?;
        let plain = Compression::of(&stored).decompress(&stored, LARGEST_RECORD);
        let plain = plain.map_err(|error| bad(error.to_string()))?.ok_or_else(|| bad("it is too large".into()))?;
        let record = match self.record {
            RunRecord::Foreign { translate, .. } => translate(&plain),
            _ => Ok(plain),
        };
        record.and_then(|record| serde_json::from_slice(&record)).map_err(|error| bad(error.to_string()))
    }
}

/// The stack's runs, newest first.
pub fn updates(stack: &Stack) -> Result<Vec<UpdateFile>, StorageError> {
    let records = stack.runs()?.into_iter().filter_map(|run| run.record);
    Ok(records.map(|record| UpdateFile { stack: stack.clone(), record }).collect())
}
