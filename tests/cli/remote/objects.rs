//! A backend's objects as text, and its errors as a user reads them.

use bytes::Bytes;
use suture_engine::storage::{Depth, ObjectKey, Precondition, Storage, StorageError};
use suture_engine::{Diagnostic, Remedy};

pub fn key(path: &str) -> ObjectKey {
    path.parse().unwrap()
}

pub fn put(storage: &dyn Storage, path: &str, text: &str, when: &Precondition) -> Result<(), StorageError> {
    storage.put(&key(path), &[Bytes::copy_from_slice(text.as_bytes())], when)
}

pub fn text(storage: &dyn Storage, path: &str) -> Option<String> {
    storage.get(&key(path)).unwrap().map(|object| String::from_utf8(object.bytes.into()).unwrap())
}

pub fn names(storage: &dyn Storage, folder: &str, depth: Depth) -> Vec<String> {
    storage.list(&key(folder), depth).unwrap().iter().map(|found| found.key.to_string()).collect()
}

/// The message and the hints.
pub fn told(error: &dyn Diagnostic) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source()).map(ToString::to_string);
    let hints = error.remedies().into_iter().map(|remedy| match remedy {
        Remedy::Advice(text) => text,
        other => format!("{other:?}"),
    });
    [error.to_string()].into_iter().chain(causes).chain(hints).collect::<Vec<_>>().join("\n")
}
