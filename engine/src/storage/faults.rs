//! Faults at a chosen storage call, for the tests of crash safety. No release build has this.
//!
//! `SUTURE_FAULT=KIND:CALL` names the fault and the call: its number in this process, or text in its description.
//! `SUTURE_FAULT_FILE` is created when the fault strikes, and holds that description.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use super::{Content, Depth, Hold, Location, Metadata, Object, ObjectKey, Precondition, Storage, StorageError};
use crate::Environment;

static CALLS: AtomicUsize = AtomicUsize::new(0);
static HAS_STRUCK: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// The call fails and does nothing.
    Fail,
    /// It and all later calls fail.
    Outage,
    /// It takes effect, and then reports failure.
    LostAnswer,
    /// It waits until the file is removed, so that a test can kill the process or interfere.
    Pause,
    Panic,
}

#[derive(Debug)]
struct Faulty {
    inner: Arc<dyn Storage>,
    fault: Fault,
    call: String,
    marker: PathBuf,
}

pub(crate) fn inject(storage: Arc<dyn Storage>, environment: &Environment) -> Arc<dyn Storage> {
    let wrap = || {
        let (fault, call) = environment.get("SUTURE_FAULT")?.split_once(':')?;
        let fault = match fault {
            "fail" => Fault::Fail,
            "outage" => Fault::Outage,
            "lost-answer" => Fault::LostAnswer,
            "pause" => Fault::Pause,
            "panic" => Fault::Panic,
            _ => return None,
        };
        let marker = environment.get("SUTURE_FAULT_FILE")?.into();
        Some(Arc::new(Faulty { inner: storage.clone(), fault, call: call.to_owned(), marker }) as Arc<dyn Storage>)
    };
    wrap().unwrap_or(storage)
}

impl Faulty {
    fn call<T>(
        &self,
        action: &'static str,
        key: &ObjectKey,
        call: impl FnOnce() -> Result<T, StorageError>,
    ) -> Result<T, StorageError> {
        let (number, description) = (CALLS.fetch_add(1, Ordering::SeqCst), format!("{action} {key}"));
        let is_chosen = self.call.parse().map_or_else(|_| description.contains(&self.call), |n: usize| n == number);
        let failure =
            || StorageError::Failed { action, object: key.to_string(), cause: "injected fault".into(), hint: None };
        if !is_chosen || HAS_STRUCK.swap(true, Ordering::SeqCst) {
            return if self.fault == Fault::Outage && HAS_STRUCK.load(Ordering::SeqCst) {
                Err(failure())
            } else {
                call()
            };
        }
        std::fs::write(&self.marker, description).map_err(|_| failure())?;
        match self.fault {
            Fault::Fail | Fault::Outage => Err(failure()),
            Fault::LostAnswer => call().and_then(|_| Err(failure())),
            Fault::Panic => panic!("injected fault"),
            Fault::Pause => {
                while self.marker.exists() {
                    std::thread::sleep(Duration::from_millis(5));
                }
                call()
            }
        }
    }
}

impl Storage for Faulty {
    fn location(&self) -> &Location {
        self.inner.location()
    }

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        self.call("get", key, || self.inner.get(key))
    }

    fn get_within(&self, key: &ObjectKey, limit: u64) -> Result<Option<Object>, StorageError> {
        self.call("get", key, || self.inner.get_within(key, limit))
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        self.call("head", key, || self.inner.head(key))
    }

    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError> {
        self.call("put", key, || self.inner.put(key, content, when))
    }

    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError> {
        self.call("copy", to, || self.inner.copy(from, to))
    }

    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError> {
        self.call("list", folder, || self.inner.list(folder, depth))
    }

    fn keys(&self, folder: &ObjectKey) -> Result<Vec<ObjectKey>, StorageError> {
        self.call("list", folder, || self.inner.keys(folder))
    }

    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError> {
        self.call("delete", key, || self.inner.delete(key))
    }

    fn promote(
        &self,
        staged: &ObjectKey,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
    ) -> Result<(), StorageError> {
        self.call("promote", key, || self.inner.promote(staged, key, content, when))
    }

    fn path_of(&self, key: &ObjectKey) -> Option<PathBuf> {
        self.inner.path_of(key)
    }

    fn put_copy(&self, key: &ObjectKey, content: &Content, original: Option<&Path>) -> Result<(), StorageError> {
        self.call("put", key, || self.inner.put_copy(key, content, original))
    }

    fn proves_death(&self) -> bool {
        self.inner.proves_death()
    }

    fn put_held(&self, key: &ObjectKey, content: &Content) -> Result<Hold, StorageError> {
        self.call("lock", key, || self.inner.put_held(key, content))
    }

    fn seize(&self, key: &ObjectKey) -> Result<Option<Hold>, StorageError> {
        self.call("seize", key, || self.inner.seize(key))
    }
}
