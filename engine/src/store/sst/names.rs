//! Where SST keeps each kind of object, and a storage that finds them by the keys that the journal knows.
//!
//! A checkpoint's key is the one that it has in any store. SST's other objects have their own names as keys, always
//! with `.json`. All else is ours and lies under `.pulumi/`, where SST never looks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::names::StackId;
use crate::storage::{
    Content, Depth, Hold, Location, Metadata, Object, ObjectKey, Precondition, Storage, StorageError,
};
use crate::store::Stack;

const OURS: &str = ".pulumi/";
const SUFFIX: &str = ".json";

/// The first part of an object's name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The live checkpoint.
    App,
    Lock,
    Passphrase,
    /// The values of `sst secret`.
    Secret,
    Update,
    /// The checkpoint after an update.
    Snapshot,
    EventLog,
    Summary,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::App,
        Self::Lock,
        Self::Passphrase,
        Self::Secret,
        Self::Update,
        Self::Snapshot,
        Self::EventLog,
        Self::Summary,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::App => "app",
            Self::Lock => "lock",
            Self::Passphrase => "passphrase",
            Self::Secret => "secret",
            Self::Update => "update",
            Self::Snapshot => "snapshot",
            Self::EventLog => "eventlog",
            Self::Summary => "summary",
        }
    }

    pub(crate) fn folder(self) -> ObjectKey {
        ObjectKey::trusted(self.name())
    }

    /// For the kinds of which each update leaves an object.
    pub(crate) fn folder_of(self, stage: &Stack) -> ObjectKey {
        self.folder().join(stage.path())
    }

    /// For the kinds of which a stage has one object.
    pub(crate) fn key_of(self, stage: &Stack) -> ObjectKey {
        self.folder_of(stage).with_suffix(SUFFIX)
    }

    /// The reverse of [`Kind::key_of`].
    pub(crate) fn stage_of(self, key: &str) -> Option<StackId> {
        stage_named(key.strip_prefix(self.name())?.strip_prefix('/')?)
    }
}

/// Reads `APP/STAGE.json`.
fn stage_named(path: &str) -> Option<StackId> {
    let (app, stage) = path.strip_suffix(SUFFIX)?.split_once('/')?;
    Some(StackId::new(app.parse().ok()?, stage.parse().ok()?))
}

/// The `APP/STAGE.json` of a live checkpoint's key.
fn live_path(key: &ObjectKey) -> Option<&str> {
    key.as_str().strip_prefix("stacks/").filter(|path| stage_named(path).is_some())
}

/// How one home names its objects.
#[derive(Clone, Copy, Debug)]
pub(super) struct Names {
    /// On Cloudflare, SST leaves `.json` off.
    pub have_suffix: bool,
}

impl Names {
    /// The name of an object or a folder in the home.
    pub fn stored(self, key: &ObjectKey) -> ObjectKey {
        let first = key.as_str().split('/').next();
        let name = match live_path(key) {
            Some(path) => Kind::App.folder().join(path),
            None if Kind::ALL.iter().any(|kind| first == Some(kind.name())) => key.clone(),
            None => return ObjectKey::trusted(format!("{OURS}{key}")),
        };
        let bare = name.as_str().strip_suffix(SUFFIX).filter(|_| !self.have_suffix);
        bare.and_then(|bare| bare.parse().ok()).unwrap_or(name)
    }

    /// The key of an object in a listing.
    fn listed(self, name: ObjectKey) -> ObjectKey {
        match name.as_str().strip_prefix(OURS) {
            Some(key) => ObjectKey::trusted(key),
            None if self.have_suffix => name,
            None => name.with_suffix(SUFFIX),
        }
    }
}

/// A home's objects under their keys.
#[derive(Debug)]
pub(super) struct Renamed {
    pub location: Location,
    pub objects: Arc<dyn Storage>,
    pub names: Names,
}

fn under(key: &ObjectKey, metadata: Metadata) -> Metadata {
    Metadata { key: key.clone(), ..metadata }
}

impl Storage for Renamed {
    fn location(&self) -> &Location {
        &self.location
    }

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        let found = self.objects.get(&self.names.stored(key))?;
        Ok(found.map(|Object { metadata, bytes }| Object { metadata: under(key, metadata), bytes }))
    }

    fn get_within(&self, key: &ObjectKey, limit: u64) -> Result<Option<Object>, StorageError> {
        let found = self.objects.get_within(&self.names.stored(key), limit)?;
        Ok(found.map(|Object { metadata, bytes }| Object { metadata: under(key, metadata), bytes }))
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        Ok(self.objects.head(&self.names.stored(key))?.map(|metadata| under(key, metadata)))
    }

    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError> {
        self.objects.put(&self.names.stored(key), content, when)
    }

    /// On a disk a copy is a link, and SST overwrites its live file in place, which would change the copy too.
    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError> {
        if live_path(from).or(live_path(to)).is_some()
            && let Some(original) = self.path_of(from)
            && let Some(object) = self.get(from)?
        {
            return self.put_copy(to, &[object.bytes], Some(&original));
        }
        self.objects.copy(&self.names.stored(from), &self.names.stored(to))
    }

    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError> {
        let files = self.objects.list(&self.names.stored(folder), depth)?.into_iter();
        let mut files: Vec<_> = files.map(|file| Metadata { key: self.names.listed(file.key), ..file }).collect();
        files.sort_by(|left, right| left.key.cmp(&right.key));
        Ok(files)
    }

    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError> {
        self.objects.delete(&self.names.stored(key))
    }

    fn promote(
        &self,
        staged: &ObjectKey,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
    ) -> Result<(), StorageError> {
        self.objects.promote(&self.names.stored(staged), &self.names.stored(key), content, when)
    }

    fn path_of(&self, key: &ObjectKey) -> Option<PathBuf> {
        self.objects.path_of(&self.names.stored(key))
    }

    fn put_copy(&self, key: &ObjectKey, content: &Content, original: Option<&Path>) -> Result<(), StorageError> {
        self.objects.put_copy(&self.names.stored(key), content, original)
    }

    fn proves_death(&self) -> bool {
        self.objects.proves_death()
    }

    fn put_held(&self, key: &ObjectKey, content: &Content) -> Result<Hold, StorageError> {
        self.objects.put_held(&self.names.stored(key), content)
    }

    fn seize(&self, key: &ObjectKey) -> Result<Option<Hold>, StorageError> {
        self.objects.seize(&self.names.stored(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_live_checkpoint_and_ssts_own_kinds_leave_our_folder() {
        for (key, in_a_folder, on_cloudflare) in [
            ("stacks/shop/dev.json", "app/shop/dev.json", "app/shop/dev"),
            ("lock/shop/dev.json", "lock/shop/dev.json", "lock/shop/dev"),
            ("snapshot/shop/dev", "snapshot/shop/dev", "snapshot/shop/dev"),
            ("stacks/shop/dev.json.1.damaged", ".pulumi/stacks/shop/dev.json.1.damaged", ""),
            ("locks/organization/shop/dev/1.json", ".pulumi/locks/organization/shop/dev/1.json", ""),
            ("suture/done/1.json", ".pulumi/suture/done/1.json", ""),
        ] {
            let stored = |have_suffix| Names { have_suffix }.stored(&key.parse().unwrap()).to_string();
            assert_eq!(stored(true), in_a_folder);
            assert_eq!(stored(false), if on_cloudflare.is_empty() { in_a_folder } else { on_cloudflare });
        }
    }
}
