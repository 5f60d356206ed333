//! The record and the snapshot that each of SST's updates leaves, and that ours leave too.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::names::Kind;
use crate::Digest;
use crate::state::Compression;
use crate::storage::{Depth, ObjectKey, Precondition, StorageError};
use crate::store::{Run, RunRecord, RunState, Stack};

/// SST's name for a change of the state alone.
pub(super) const EDIT: &str = "edit";
/// SST gives its own version here.
const VERSION: &str = concat!("suture ", env!("CARGO_PKG_VERSION"));
const TIME_BITS: u64 = (1 << 48) - 1;

/// Twelve hex digits of inverted Unix milliseconds, so that the newest sorts first, and twelve arbitrary ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct UpdateId(String);

impl UpdateId {
    fn new(milliseconds: i64, seed: &[u8]) -> Self {
        Self(format!("{:012x}{:.12}", !milliseconds.cast_unsigned() & TIME_BITS, Digest::of(seed)))
    }

    pub fn random() -> Self {
        Self::new(Timestamp::now().as_millisecond(), uuid::Uuid::new_v4().as_bytes())
    }

    /// The journal's copy of the state before has the transaction's time, and the state after must be the newer.
    fn of_transaction(time: Timestamp, transaction: &str) -> Self {
        Self::new(time.as_millisecond() + 1, transaction.as_bytes())
    }

    pub fn parse(text: &str) -> Option<Self> {
        (text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_owned()))
    }

    fn time(&self) -> Timestamp {
        let inverted = u64::from_str_radix(&self.0[..12], 16).unwrap_or_default();
        Timestamp::from_millisecond((!inverted & TIME_BITS).cast_signed()).unwrap_or_default()
    }

    fn key(&self, kind: Kind, stage: &Stack) -> ObjectKey {
        kind.folder_of(stage).join(format_args!("{self}.json"))
    }
}

impl fmt::Display for UpdateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// SST's record of an update. A time is RFC 3339, or empty.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Update {
    id: String,
    #[serde(rename = "runID", skip_serializing_if = "String::is_empty")]
    run: String,
    version: String,
    command: String,
    errors: Option<Vec<UpdateError>>,
    time_started: String,
    time_completed: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct UpdateError {
    urn: String,
    message: String,
}

impl Update {
    /// One that ends now.
    fn new(id: &UpdateId, command: &str, started: Timestamp) -> Self {
        Self {
            id: id.to_string(),
            version: VERSION.to_owned(),
            command: command.to_owned(),
            time_started: format!("{started:.0}"),
            time_completed: format!("{:.0}", Timestamp::now()),
            ..Self::default()
        }
    }

    fn write(&self, id: &UpdateId, stage: &Stack) -> Result<(), StorageError> {
        let (key, json) = (id.key(Kind::Update, stage), serde_json::to_vec(self).expect("it holds only text"));
        let content = stage.compression()?.unwrap_or_default().compress(vec![json.into()]).map_err(|error| {
            StorageError::Failed { action: "compress", object: key.to_string(), cause: error.to_string(), hint: None }
        })?;
        stage.storage().put(&key, &content, &Precondition::Always)
    }
}

/// Newest first.
pub(super) fn list(stage: &Stack) -> Result<Vec<Run>, StorageError> {
    let mut runs: BTreeMap<UpdateId, Run> = BTreeMap::new();
    for kind in [Kind::Update, Kind::Snapshot] {
        for file in stage.storage().list(&kind.folder_of(stage), Depth::Children)? {
            let Some(id) = file.key.name().strip_suffix(".json").and_then(UpdateId::parse) else { continue };
            let (time, run) = (id.time(), runs.entry(id).or_default());
            if kind == Kind::Update {
                run.record = Some(RunRecord::Foreign { file: file.key, translate: in_pulumis_terms });
            } else {
                run.state = Some(RunState { time, number: None, file: Some(file.key) });
            }
        }
    }
    Ok(runs.into_values().collect())
}

fn in_pulumis_terms(record: &[u8]) -> serde_json::Result<Bytes> {
    let update: Update = serde_json::from_slice(record)?;
    let seconds = |time: &str| time.parse().ok().map(Timestamp::as_second);
    let (start, end) = (seconds(&update.time_started), seconds(&update.time_completed));
    let errors = update.errors.unwrap_or_default();
    let result = match end {
        _ if !errors.is_empty() => "failed",
        Some(_) => "succeeded",
        None => "in-progress",
    };
    // A provider's error may quote a secret, so it is not shown.
    let message = if update.version.starts_with("suture") { "made with suture" } else { "" };
    // `sst unlock` leaves a record with no start.
    let start = start.or_else(|| Some(UpdateId::parse(&update.id)?.time().as_second()));
    let record = json!({
        "kind": update.command,
        "startTime": start.unwrap_or_default(),
        "endTime": end.unwrap_or_default(),
        "message": message,
        "result": result,
    });
    Ok(record.to_string().into())
}

/// Keeps the live checkpoint as the snapshot of a transaction. A repeat adds nothing.
pub(super) fn add_edit(stage: &Stack, time: Timestamp, transaction: &str) -> Result<(), StorageError> {
    let id = UpdateId::of_transaction(time, transaction);
    stage.storage().copy(&stage.checkpoint_key(Compression::None), &id.key(Kind::Snapshot, stage))?;
    Update::new(&id, EDIT, time).write(&id, stage)
}

/// A snapshot that stayed would be the newest, and a repair would bring back what was rolled back.
pub(super) fn remove_edit(stage: &Stack, time: Timestamp, transaction: &str) -> Result<(), StorageError> {
    let id = UpdateId::of_transaction(time, transaction);
    [Kind::Update, Kind::Snapshot].into_iter().try_for_each(|kind| stage.storage().delete(&id.key(kind, stage)))
}

/// Closes the update of a holder whose lock is taken away.
pub(super) fn add_failure(
    stage: &Stack,
    id: &UpdateId,
    command: &str,
    run: &str,
    started: Timestamp,
) -> Result<(), StorageError> {
    let error = UpdateError { urn: String::new(), message: "The update did not end, and its lock was removed".into() };
    Update { run: run.to_owned(), errors: Some(vec![error]), ..Update::new(id, command, started) }.write(id, stage)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_tells_its_time_and_the_newest_sorts_first() {
        let (old, new) = (UpdateId::new(1_700_000_000_000, b"a"), UpdateId::new(1_700_000_000_001, b"b"));
        assert!(old.0.starts_with("fe74301a97ff") && new < old);
        assert_eq!(UpdateId::parse(&old.0).unwrap().time().as_millisecond(), 1_700_000_000_000);
        assert_eq!(UpdateId::parse("../../app/shop/dev000000"), None);
    }
}
