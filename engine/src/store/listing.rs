//! All of a backend's stacks with what one listing tells of them, so that reading one takes a single call.

use std::collections::BTreeMap;

use super::{Backend, Layout, Stack, Summary};
use crate::base::names::StackId;
use crate::storage::{Depth, Metadata, ObjectKey, StorageError};

pub(crate) struct Listed {
    pub stack: Stack,
    pub summary: Option<Summary>,
    /// Absent unless the listing leaves no doubt about which file Pulumi reads.
    pub checkpoint: Option<Metadata>,
}

impl Backend {
    /// The stacks that Pulumi would list, in name order.
    pub(crate) fn listed(&self) -> Result<Vec<Listed>, StorageError> {
        let Some(layout) = self.store().layout() else {
            let stacks = self.store().stacks(self.layout())?.into_iter();
            return Ok(stacks
                .map(|(id, summary)| Listed { stack: self.stack(id), summary, checkpoint: None })
                .collect());
        };
        let depth = if layout == Layout::Legacy { Depth::Children } else { Depth::Descendants };
        let mut checkpoints = BTreeMap::new();
        for file in self.storage().list(&ObjectKey::trusted("stacks"), depth)? {
            if let Some(id) = StackId::of_checkpoint(&file.key)
                && id.project.is_none() == (layout == Layout::Legacy)
            {
                checkpoints.entry(id).and_modify(|other_compression| *other_compression = None).or_insert(Some(file));
            }
        }
        let listed = |(id, checkpoint)| Listed { stack: self.stack(id), summary: None, checkpoint };
        Ok(checkpoints.into_iter().map(listed).collect())
    }
}
