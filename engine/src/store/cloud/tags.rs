//! Our own tags of a hosted stack, as a [`TagsFile`]. Pulumi rewrites the others in every update.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Cloud, failed, stack_named};
use crate::Digest;
use crate::base::names::StackId;
use crate::net::Failure;
use crate::storage::{Metadata, Object, ObjectKey, Precondition, Revision, StorageError};
use crate::store::TagsFile;

const OWN_TAGS: &str = "suture:";

type Tags = BTreeMap<String, String>;

/// The stack whose [`tags_key`](crate::store::Stack::tags_key) this is.
pub(super) fn owner_of(key: &ObjectKey) -> Option<StackId> {
    match *key.as_str().strip_suffix(".pulumi-tags")?.split('/').collect::<Vec<_>>() {
        ["stacks", organization, project, name] => stack_named(organization, project, name),
        _ => None,
    }
}

fn file_of(key: &ObjectKey, mut tags: Tags) -> Option<Object> {
    tags.retain(|name, _| name.starts_with(OWN_TAGS));
    let bytes = TagsFile::of(tags).to_bytes()?;
    let revision = Revision(Digest::of(&bytes).to_string());
    Some(Object { metadata: Metadata::new(key.clone(), bytes.len() as u64, Timestamp::default(), revision), bytes })
}

impl Cloud {
    pub(super) fn all_tags(&self, stack: &StackId) -> Result<Tags, StorageError> {
        let status = self.checkpoint(stack).status()?.unwrap_or_default();
        let tags = status.tags.as_object().into_iter().flatten();
        Ok(tags.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect())
    }

    pub(super) fn get_tags(&self, stack: &StackId, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        Ok(file_of(key, self.all_tags(stack)?))
    }

    /// The service replaces all tags at once and has no conditional write, so they are read and `when` is checked just
    /// before.
    pub(super) fn put_tags(
        &self,
        stack: &StackId,
        key: &ObjectKey,
        content: Option<&[u8]>,
        when: &Precondition,
    ) -> Result<(), StorageError> {
        let present = self.all_tags(stack)?;
        let is_as_expected = match (file_of(key, present.clone()), when) {
            (_, Precondition::Always) | (None, Precondition::Absent) => true,
            (Some(file), Precondition::Unchanged(revision)) => file.metadata.revision == *revision,
            _ => false,
        };
        if !is_as_expected {
            return Err(StorageError::Changed { object: format!("the tags of {}", self.shown(stack)) });
        }
        let failed = failed("change the tags of", self.shown(stack));
        let mut tags = TagsFile::parse(content).map_err(|error| failed(Failure::invalid(error)))?.tags;
        tags.extend(present.clone().into_iter().filter(|(name, _)| !name.starts_with(OWN_TAGS)));
        if tags == present { Ok(()) } else { self.api(stack).set_tags(&tags).map_err(failed) }
    }
}
