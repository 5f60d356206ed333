//! Makes a [`Storage`] out of a service's single attempts: adds the key prefix, retries and error messages.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;

use crate::Remedy;
use crate::net::{Failure, Patience, ServiceUrl};
use crate::storage::{
    Content, Depth, Location, Metadata, Object, ObjectKey, Precondition, Revision, Storage, StorageError,
};

/// What a service knows of an object. `name` is its full name there.
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) modified: Timestamp,
    pub(super) revision: Revision,
}

impl Entry {
    fn into_metadata(self, key: ObjectKey) -> Metadata {
        Metadata::new(key, self.size, self.modified, self.revision)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Written {
    Yes,
    PreconditionFailed,
}

/// One attempt at each operation, on full names.
pub(super) trait Driver: Send + Sync + 'static {
    fn get(&self, name: &str) -> Result<Option<(Entry, Bytes)>, Failure>;

    /// As `get`, but an object of more than `limit` bytes comes without them.
    fn get_within(&self, name: &str, limit: u64) -> Result<Option<(Entry, Bytes)>, Failure> {
        match self.head(name)? {
            Some(entry) if entry.size > limit => Ok(Some((entry, Bytes::new()))),
            Some(_) => self.get(name),
            None => Ok(None),
        }
    }

    fn head(&self, name: &str) -> Result<Option<Entry>, Failure>;

    fn put(&self, name: &str, content: &Content, when: &Precondition) -> Result<Written, Failure>;

    fn copy(&self, from: &str, to: &str) -> Result<(), Failure>;

    /// One page of the objects whose names begin with `prefix`, and the token for the next.
    fn list(&self, prefix: &str, depth: Depth, page: Option<&str>) -> Result<(Vec<Entry>, Option<String>), Failure>;

    /// The names alone of the objects directly below `prefix`, if the service has a cheaper way to them than `list`.
    fn names(&self, _prefix: &str) -> Result<Option<Vec<String>>, Failure> {
        Ok(None)
    }

    fn delete(&self, name: &str) -> Result<(), Failure>;

    /// The likely cause of a failure, with the service's name.
    fn hint(&self, failure: &Failure) -> Option<String>;
}

/// Where a backend lies within its service.
pub(super) struct Place {
    location: Location,
    /// `scheme://bucket`, for messages.
    container: String,
    /// Ends in `.pulumi/`, or is empty.
    root: String,
}

impl Place {
    /// `url` must hold no password. Pulumi puts `prefix` before the path as it is, with no slash between.
    pub(super) fn new(url: &ServiceUrl, prefix: Option<String>) -> Self {
        let separator = if url.path.is_empty() || url.path.ends_with('/') { "" } else { "/" };
        Self {
            location: Location::new(url.canonical()),
            container: format!("{}://{}", url.scheme, url.authority),
            root: format!("{}{}{separator}.pulumi/", prefix.unwrap_or_default(), url.path),
        }
    }

    /// The place that a bucket's URL names. The `prefix` parameter is taken out of it.
    #[cfg(feature = "bucket")]
    pub(super) fn in_bucket(url: &mut ServiceUrl) -> Result<Self, Failure> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-$".contains(&byte);
        if url.authority.is_empty() || !url.authority.bytes().all(allowed) {
            return Err(Failure::Invalid(format!("{}:// must be followed by the name of a bucket", url.scheme)));
        }
        let whole = url.clone();
        Ok(Self::new(&whole, url.take("prefix")))
    }

    /// All of a bucket, whose URL is `container`.
    #[cfg(feature = "s3")]
    pub(super) fn whole(container: String) -> Self {
        Self { location: Location::new(&container), container, root: String::new() }
    }

    pub(super) fn served_by(self, driver: impl Driver, patience: Patience) -> Arc<dyn Storage> {
        Arc::new(Remote { place: self, driver, patience })
    }
}

struct Remote<D> {
    place: Place,
    driver: D,
    patience: Patience,
}

impl<D> fmt::Debug for Remote<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote").field(&self.place.location).finish()
    }
}

impl<D: Driver> Remote<D> {
    fn name(&self, key: &ObjectKey) -> String {
        format!("{}{key}", self.place.root)
    }

    fn shown(&self, key: &ObjectKey) -> String {
        format!("{}/{}", self.place.container, self.name(key))
    }

    fn failed(&self, action: &'static str, key: &ObjectKey, failure: &Failure) -> StorageError {
        let (object, cause) = (self.shown(key), failure.to_string());
        let hint = self.driver.hint(failure).map(Remedy::advice).map(Box::new);
        StorageError::Failed { action, object, cause, hint }
    }

    fn retry<T>(
        &self,
        action: &'static str,
        key: &ObjectKey,
        call: impl Fn(&str) -> Result<T, Failure>,
    ) -> Result<T, StorageError> {
        let name = self.name(key);
        self.patience.retry(|| call(&name)).map_err(|failure| match self.failed(action, key, &failure) {
            StorageError::Failed { action: action @ ("read" | "list"), object, cause, hint }
                if failure.status() == Some(403) =>
            {
                StorageError::Refused { action, object, cause, hint }
            }
            error => error,
        })
    }

    fn holds(&self, key: &ObjectKey, content: &Content) -> Result<bool, StorageError> {
        let stored = self.retry("confirm the write of", key, |name| self.driver.get(name))?;
        Ok(stored.is_some_and(|(_, bytes)| {
            content.iter().try_fold(&*bytes, |rest, piece| rest.strip_prefix(&**piece)).is_some_and(<[u8]>::is_empty)
        }))
    }
}

impl<D: Driver> Storage for Remote<D> {
    fn location(&self) -> &Location {
        &self.place.location
    }

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        let found = self.retry("read", key, |name| self.driver.get(name))?;
        Ok(found.map(|(entry, bytes)| Object { metadata: entry.into_metadata(key.clone()), bytes }))
    }

    fn get_within(&self, key: &ObjectKey, limit: u64) -> Result<Option<Object>, StorageError> {
        match self.retry("read", key, |name| self.driver.get_within(name, limit))? {
            Some((entry, _)) if entry.size > limit => Err(StorageError::TooLarge { object: self.shown(key), limit }),
            found => Ok(found.map(|(entry, bytes)| Object { metadata: entry.into_metadata(key.clone()), bytes })),
        }
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        Ok(self.retry("read", key, |name| self.driver.head(name))?.map(|entry| entry.into_metadata(key.clone())))
    }

    /// A write whose answer was lost may have happened, and a repeat would then fail against it or overwrite a later
    /// one. So from the first doubt on, the object is read back before anything is concluded.
    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError> {
        let name = self.name(key);
        let mut attempts = self.patience.attempts();
        let mut in_doubt = false;
        loop {
            let outcome = match self.driver.put(&name, content, when) {
                Ok(Written::Yes) => return Ok(()),
                Ok(Written::PreconditionFailed) => Err(StorageError::Changed { object: self.shown(key) }),
                Err(failure) => {
                    in_doubt |= failure.leaves_doubt();
                    attempts.pause_after(failure).map_err(|failure| match self.failed("write", key, &failure) {
                        StorageError::Failed { action, object, cause, hint }
                            if !in_doubt && failure.status().is_some() =>
                        {
                            StorageError::Refused { action, object, cause, hint }
                        }
                        error => error,
                    })
                }
            };
            if in_doubt && self.holds(key, content)? {
                return Ok(());
            }
            outcome?;
        }
    }

    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError> {
        self.retry("copy", from, |name| self.driver.copy(name, &self.name(to)))
    }

    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError> {
        let prefix = format!("{}/", self.name(folder));
        let (mut found, mut page) = (Vec::new(), None);
        loop {
            let (entries, next) = self.retry("list", folder, |_| self.driver.list(&prefix, depth, page.as_deref()))?;
            // Web consoles make an empty object for each folder. Its name is no key, and it is left out.
            found.extend(entries.into_iter().filter_map(|entry| {
                let key = format!("{folder}/{}", entry.name.strip_prefix(&prefix)?).parse().ok()?;
                Some(entry.into_metadata(key))
            }));
            match next.filter(|next| !next.is_empty()) {
                None => break,
                next if next == page => {
                    let failure = Failure::Invalid("the server sends the same page again and again".to_owned());
                    return Err(self.failed("list", folder, &failure));
                }
                next => page = next,
            }
        }
        found.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(found)
    }

    fn keys(&self, folder: &ObjectKey) -> Result<Vec<ObjectKey>, StorageError> {
        let Some(names) = self.retry("list", folder, |name| self.driver.names(&format!("{name}/")))? else {
            return Ok(self.list(folder, Depth::Children)?.into_iter().map(|file| file.key).collect());
        };
        let key = |name: &String| name.strip_prefix(&self.place.root)?.parse().ok();
        let mut keys: Vec<ObjectKey> = names.iter().filter_map(key).collect();
        keys.sort();
        Ok(keys)
    }

    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError> {
        self.retry("delete", key, |name| self.driver.delete(name))
    }
}
