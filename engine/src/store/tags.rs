//! A stack's tags as a file, which is how a transaction changes them in every store.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Pulumi's format for a self-managed backend. Another store may show only the tags that begin with `suture:`.
#[derive(Serialize, Deserialize)]
pub(crate) struct TagsFile {
    version: u32,
    pub tags: BTreeMap<String, String>,
}

impl TagsFile {
    pub fn of(tags: BTreeMap<String, String>) -> Self {
        Self { version: 1, tags }
    }

    /// A stack without the file has no tags.
    pub fn parse(bytes: Option<&[u8]>) -> serde_json::Result<Self> {
        bytes.map_or_else(|| Ok(Self::of(BTreeMap::new())), serde_json::from_slice)
    }

    /// Without tags there is no file. Equal tags give equal bytes.
    pub fn to_bytes(&self) -> Option<Bytes> {
        (!self.tags.is_empty()).then(|| serde_json::to_vec_pretty(self).expect("it holds only text").into())
    }
}
