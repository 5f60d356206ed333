//! An unfinished transaction that something else has written over.

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;

use super::journal::Reading;
use super::publish::Opened;
use super::{FileRef, RecordId};
use crate::base::text::bullets;
use crate::state::urn::Urn;
use crate::state::{Document, Limits};
use crate::storage::Object;

/// The files that keep an unfinished transaction from being finished.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct Conflict {
    pub id: RecordId,
    pub operations: Vec<String>,
    /// The files that hold neither their old nor their new content.
    pub files: Vec<FileRef>,
    /// For each resource that the stacks now hold more often than before, its URNs.
    pub doubled: Vec<Vec<Urn>>,
    /// The former URN of each resource that no stack holds any more.
    pub missing: Vec<Urn>,
    /// Whether those files only have their old content again, so that the others can follow.
    pub(super) can_roll_back: bool,
}

/// Resources by what survives a move: their type and id, or for a component its name. Providers are copied, and every
/// stack has a root, so neither counts.
type Census = BTreeMap<(String, String), Vec<Urn>>;

fn census(files: impl Iterator<Item = Bytes>, limits: &Limits) -> Census {
    let mut census = Census::new();
    for document in files.filter_map(|bytes| Document::load(bytes, limits).ok()) {
        for resource in document.resources().filter(|resource| !resource.is_provider() && !resource.is_root()) {
            let identity = (resource.resource_type().to_owned(), resource.id().unwrap_or(resource.name()).to_owned());
            census.entry(identity).or_default().push(resource.urn().clone());
        }
    }
    census
}

impl Conflict {
    /// `live` is in step with the record's files, and `strange` indexes them.
    pub(super) fn describe(opened: &Opened, live: &[Option<Object>], strange: &[usize], limits: &Limits) -> Self {
        let record = &opened.record;
        let checkpoints = || record.files.iter().enumerate().filter(|(_, file)| file.stack.is_some());
        let old = checkpoints().filter_map(|(index, _)| opened.before(index, Reading::within(limits.max_size)).ok()?);
        let before = census(old, limits);
        let now = census(checkpoints().filter_map(|(index, _)| Some(live[index].as_ref()?.bytes.clone())), limits);

        let is_doubled = |identity, urns: &Vec<Urn>| urns.len() > before.get(identity).map_or(1, Vec::len);
        Self {
            can_roll_back: false,
            id: record.id.clone(),
            operations: record.operations.clone(),
            files: strange.iter().map(|index| record.files[*index].file.clone()).collect(),
            doubled: now
                .iter()
                .filter(|(identity, urns)| is_doubled(*identity, urns))
                .map(|(_, urns)| urns.clone())
                .collect(),
            missing: before
                .iter()
                .filter(|(identity, _)| !now.contains_key(identity))
                .flat_map(|(_, urns)| urns.clone())
                .collect(),
        }
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the transaction {} was interrupted in:{}", self.id, bullets(self.operations.iter()))?;
        // Each further line of a message is indented, so these lists are indented twice.
        let mut say = |heading: &str, items: String| write!(f, "\n  {heading}{}", items.replace('\n', "\n  "));
        say("It cannot be finished, because something else has since written:", bullets(self.files.iter()))?;
        if !self.doubled.is_empty() {
            let copies = self.doubled.iter().map(|urns| urns.iter().map(Urn::as_str).collect::<Vec<_>>().join(" and "));
            say("These resources are now doubled; delete one of each from its state:", bullets(copies))?;
        }
        if !self.missing.is_empty() {
            say("These resources are now missing from all of its stacks:", bullets(self.missing.iter()))?;
        }
        if self.doubled.is_empty() && self.missing.is_empty() {
            say("No resource is doubled or missing.", String::new())?;
        }
        Ok(())
    }
}
