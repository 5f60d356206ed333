//! What a store tells of its stacks, besides their states.

use bytes::Bytes;
use jiff::Timestamp;

use crate::storage::ObjectKey;

/// What a listing tells of a stack, so that its state need not be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Absent if there has been none, or one is running.
    pub last_update: Option<Timestamp>,
    /// Absent if the stack was never deployed.
    pub resource_count: Option<usize>,
    /// Whether an update is running.
    pub is_updating: bool,
}

/// A stack's updates, as a store that numbers them sees them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// Counts the stack's updates.
    pub version: u64,
    /// The id of the latest update, even if it is over.
    pub latest_update: String,
    /// The latest update, unless it is over.
    pub running: Option<RunningUpdate>,
}

/// An update that has not ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunningUpdate {
    /// Such as `update` or `refresh`.
    pub kind: String,
    /// The user who started it.
    pub author: String,
    /// When it began.
    pub started: Timestamp,
}

/// One of Pulumi's runs on a stack.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// Absent if the run left no state.
    pub state: Option<RunState>,
    pub record: Option<RunRecord>,
}

/// The state that a run left, which has not been read yet.
#[derive(Clone, Debug)]
pub(crate) struct RunState {
    pub time: Timestamp,
    /// The update's number, in a store that counts them.
    pub number: Option<u64>,
    /// Its file, in a store that has files.
    pub file: Option<ObjectKey>,
}

/// Pulumi's JSON account of a run.
#[derive(Clone, Debug)]
pub(crate) enum RunRecord {
    File(ObjectKey),
    /// A file in another tool's terms, and what turns its JSON into Pulumi's.
    Foreign {
        file: ObjectKey,
        translate: fn(&[u8]) -> serde_json::Result<Bytes>,
    },
    /// It came with the listing.
    #[cfg_attr(not(feature = "cloud"), expect(dead_code, reason = "only Pulumi Cloud lists records"))]
    Listed(Bytes),
}
