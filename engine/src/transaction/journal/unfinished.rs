//! The records of transactions that are committed and perhaps not yet published.
//!
//! Every format has them in one folder, under names of letters, digits and dashes. A release that lists the folder
//! therefore meets those that it cannot read, and keeps its hands off their locks.

use std::sync::Arc;

use super::archive::{fault, read_record};
use super::{Archive, Format1, Shelf, Status};
use crate::Digest;
use crate::base::names::StackId;
use crate::storage::{ObjectKey, StorageError, together};
use crate::store::{Backend, Stack};
use crate::transaction::{Record, RecordId, TransactionError};

/// Leaves room for the id in a file's name.
const LONGEST_LABEL: usize = 200;
const ESCAPES: [(&str, &str); 4] = [("-", "-2d"), (".", "-2e"), ("_", "-5f"), ("/", "--")];

pub(super) fn folder() -> ObjectKey {
    ObjectKey::trusted("suture/active")
}

pub(super) fn key_of(stack: &StackId, id: &RecordId) -> ObjectKey {
    folder().join(format_args!("{}--{id}.json", label_of(stack)))
}

/// Such as `shop--eu-2dwest` for the stack `eu-west` of the project `shop`.
fn label_of(stack: &StackId) -> String {
    let label = ESCAPES.iter().fold(stack.path(), |label, (plain, escaped)| label.replace(plain, escaped));
    if label.len() <= LONGEST_LABEL { label } else { format!("{label:.150}-00{:.16}", Digest::of(label.as_bytes())) }
}

fn stack_labelled(label: &str) -> Option<StackId> {
    let path = ESCAPES.iter().rev().fold(label.to_owned(), |path, (plain, escaped)| path.replace(escaped, plain));
    let stack = match path.split('/').collect::<Vec<_>>()[..] {
        [name] => StackId::legacy(name.parse().ok()?),
        [project, name] => StackId::new(project.parse().ok()?, name.parse().ok()?),
        [owner, project, name] => StackId::hosted(owner.parse().ok()?, project.parse().ok()?, name.parse().ok()?),
        _ => return None,
    };
    (label_of(&stack) == label).then_some(stack)
}

/// One copy of the record of a transaction that is running, or that a dead process left.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unfinished {
    /// The transaction's id. One over several stacks has a copy of its record for each.
    pub id: RecordId,
    /// The stacks of this backend that it keeps from being written.
    pub stacks: Vec<Stack>,
    pub(in crate::transaction) backend: Backend,
    pub(in crate::transaction) record: Result<Record, TransactionError>,
    key: ObjectKey,
    has_label: bool,
}

impl Unfinished {
    /// All that a backend has.
    pub fn in_backend(backend: &Backend) -> Result<Vec<Self>, TransactionError> {
        Self::list(backend, None)
    }

    /// Those that concern `stacks`. No record that is named for another stack is read.
    pub fn on(stacks: &[Stack]) -> Result<Vec<Self>, TransactionError> {
        let backends = Backend::each_of(stacks);
        let found = together(Backend::any_is_remote(&backends), &backends, |backend| {
            let own: Vec<Stack> = stacks.iter().filter(|stack| stack.backend() == backend).cloned().collect();
            Self::list(backend, Some(&own))
        })?;
        Ok(found.into_iter().flatten().filter(|it| it.stacks.iter().any(|stack| stacks.contains(stack))).collect())
    }

    fn list(backend: &Backend, only: Option<&[Stack]>) -> Result<Vec<Self>, TransactionError> {
        let storage = backend.storage();
        let read = |key: ObjectKey| {
            let name = key.name().strip_suffix(".json").unwrap_or_default();
            let (label, id) = name.rsplit_once("--").map_or((None, name), |(label, id)| (Some(label), id));
            let is_labelled = |stack: &Stack| label == Some(&label_of(stack.id()));
            let is_foreign = label.is_some() && only.is_some_and(|only| !only.iter().any(is_labelled));
            let Some(id) = id.parse().ok().filter(|_| !is_foreign) else { return Ok(None) };
            let record = match read_record(storage, &key, &id, if label.is_some() { Record::FORMAT } else { 1 }) {
                Ok(None) => return Ok(None),
                Ok(Some(record)) => Ok(record),
                Err(TransactionError::Storage(StorageError::Refused { cause, .. })) => Err(fault(storage, &key, cause)),
                Err(error @ TransactionError::Journal { .. }) => Err(error),
                Err(error) => return Err(error),
            };
            let mut stacks = record.iter().flat_map(|record| record.stacks_in(backend)).collect::<Vec<_>>();
            if let Some(label) = label {
                stacks.extend(
                    only.into_iter().flatten().cloned().chain(stack_labelled(label).map(|id| backend.stack(id))),
                );
                stacks = stacks.into_iter().filter(is_labelled).take(1).collect();
            } else if record.is_err() {
                stacks = suspects(&id, only.map_or_else(|| backend.locked_stacks(), |only| Ok(only.to_vec()))?)?;
            }
            let has_label = label.is_some();
            Ok(Some(Self { id, stacks, backend: backend.clone(), record, key, has_label }))
        };
        Ok(together(storage.is_remote(), storage.keys(&folder())?, read)?.into_iter().flatten().collect())
    }

    /// Closes these copies of one record as they stand, whether or not they can be read, and keeps their files.
    pub(in crate::transaction) fn abandon(copies: &[Self]) -> Result<(), TransactionError> {
        for copy in copies {
            let archive: Arc<dyn Archive> = match copy.stacks.first().filter(|_| copy.has_label) {
                Some(stack) => Arc::new(Shelf::list(stack)?),
                None => Arc::new(Format1::of(&copy.backend)),
            };
            if archive.closed_as(&copy.id)?.is_some() {
                continue;
            }
            let storage = archive.storage();
            for file in archive.files_of(&copy.id)? {
                storage.get(&file)?.map_or(Ok(()), |object| archive.preserve(&file, object.bytes))?;
            }
            storage.copy(&copy.key, &archive.closed_key(&copy.id, Status::Abandoned))?;
        }
        Ok(copies.iter().try_for_each(|copy| copy.backend.storage().delete(&copy.key))?)
    }
}

/// The stacks that an unreadable record of format 1 is about, as far as its id and their locks tell.
fn suspects(id: &RecordId, stacks: Vec<Stack>) -> Result<Vec<Stack>, StorageError> {
    let mut found = Vec::new();
    for stack in stacks {
        if id.stacks_hash() == RecordId::hash_of(std::slice::from_ref(&stack))
            || stack.locks()?.iter().any(|lock| lock.transaction() == Some(id.as_str()))
        {
            found.push(stack);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_its_stack_and_is_one_that_format_1_would_read() {
        let id: RecordId = "20200101T000000000000Z-abcdef-123456".parse().unwrap();
        for (project, name) in [("shop", "dev"), ("a-", "-b"), ("a--2d", "2d_.x"), ("-2e", "5f-")] {
            let stack = StackId::new(project.parse().unwrap(), name.parse().unwrap());
            let key = key_of(&stack, &id);
            let stem = key.name().strip_suffix(".json").unwrap();
            assert!(stem.parse::<RecordId>().is_ok());
            assert_eq!(stack_labelled(stem.rsplit_once("--").unwrap().0), Some(stack));
        }
        let longest = StackId::new("-".repeat(100).parse().unwrap(), "_".repeat(100).parse().unwrap());
        assert!(key_of(&longest, &id).name().len() <= 255);
    }
}
