//! Storage in a folder.

mod access;
mod files;
pub(crate) mod paths;
mod platform;
#[cfg(feature = "cloud")]
mod private;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod url;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use access::Access;
use files::{folder_of, followed, if_present};
use fs2::FileExt;
use jiff::Timestamp;
pub(crate) use url::backend_around;

use super::{
    Content, Depth, Hold, Location, Metadata, Object, ObjectKey, Precondition, Revision, Storage, StorageError,
};
use crate::{BackendUrl, Environment, Remedy};

/// A folder on a file system. A replaced file keeps its [`Access`], and a link to it stays a link.
#[derive(Clone, Debug)]
pub struct LocalStorage {
    folder: PathBuf,
    location: Location,
}

impl LocalStorage {
    /// The `.pulumi` folder of a `file://` backend.
    pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Self, StorageError> {
        let folder = url::folder_of(url.as_given(), environment);
        let folder = folder.map_err(|reason| StorageError::BadUrl { url: url.to_string(), reason })?;
        Ok(Self { location: url::location_of(&folder), folder })
    }

    /// Any folder. It need not exist.
    pub(crate) fn at(folder: PathBuf) -> Self {
        Self { location: Location::new(folder.to_string_lossy()), folder }
    }

    /// The folder that holds any one file, and the file's key in it.
    pub(crate) fn around(file: &Path) -> Result<(Self, ObjectKey), StorageError> {
        let not_a_file = || io::Error::new(io::ErrorKind::InvalidInput, "it is not the name of a file");
        let path = followed(std::path::absolute(file).map_err(failed("use", file))?);
        let key = path.file_name().and_then(|name| name.to_str()?.parse().ok()).ok_or_else(not_a_file);
        let folder = folder_of(&path).to_owned();
        Ok((Self { location: Location::new(folder.to_string_lossy()), folder }, key.map_err(failed("use", file))?))
    }

    /// As [`Storage::put`], with the access of the file `like`, if that exists.
    pub(crate) fn put_like(
        &self,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
        like: &Path,
    ) -> Result<(), StorageError> {
        let path = followed(self.path(key));
        let access = access_for(key, &path, like).map_err(failed("write", &path))?;
        self.put_with(key, content, when, access)
    }

    fn put_with(
        &self,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
        access: Option<Access>,
    ) -> Result<(), StorageError> {
        let path = followed(self.path(key));
        let file =
            files::written(folder_of(&path), content, &path, access.as_ref()).map_err(refused("write", &path))?;
        let mut temporary = file.into_temp_path();
        if *when == Precondition::Absent {
            // This fails if there is such a file, and on a file system that cannot tell in the same step.
            match temporary.persist_noclobber(&path) {
                Ok(()) => return files::arrived(&path).map_err(failed("write", &path)),
                Err(error) => temporary = error.path,
            }
        }
        self.check(key, when)?;
        files::install(temporary, &path).map_err(failed("write", &path))
    }

    fn path(&self, key: &ObjectKey) -> PathBuf {
        self.folder.join(key.as_str())
    }

    fn check(&self, key: &ObjectKey, when: &Precondition) -> Result<(), StorageError> {
        let holds = match when {
            Precondition::Always => true,
            Precondition::Absent => self.head(key)?.is_none(),
            // Linking to a file moves its change time, so that part is left out here.
            Precondition::Unchanged(Revision(known)) => {
                self.head(key)?.is_some_and(|now| now.revision.0.split('/').next() == known.split('/').next())
            }
        };
        if holds { Ok(()) } else { Err(StorageError::Changed { object: self.path(key).display().to_string() }) }
    }
}

/// One lock or record that others cannot read keeps them all out, so those are as open as their folder. A new
/// passphrase in SST's home is its owner's alone.
fn access_for(key: &ObjectKey, path: &Path, like: &Path) -> io::Result<Option<Access>> {
    let key = key.as_str().trim_start_matches(".pulumi/");
    let is_shared = ["locks/", "suture/"].iter().any(|folder| key.starts_with(folder));
    match Access::of(like)? {
        None if is_shared => {
            files::create_folder(folder_of(path))?;
            Access::for_file_in(folder_of(path))
        }
        None if key.starts_with("passphrase/") => Ok(files::access_at(path)?.map(Access::for_owner_only)),
        access => Ok(access),
    }
}

/// As [`failed`], where nothing has changed.
fn refused(action: &'static str, path: &Path) -> impl Fn(io::Error) -> StorageError + use<> {
    let failed = failed(action, path);
    move |error| match failed(error) {
        StorageError::Failed { action, object, cause, hint } => StorageError::Refused { action, object, cause, hint },
        other => other,
    }
}

/// As [`failed`], for a read.
fn unreadable(action: &'static str, path: &Path) -> impl Fn(io::Error) -> StorageError + use<> {
    let (refused, failed) = (refused(action, path), failed(action, path));
    move |error| if error.kind() == io::ErrorKind::PermissionDenied { refused(error) } else { failed(error) }
}

fn failed(action: &'static str, path: &Path) -> impl Fn(io::Error) -> StorageError + use<> {
    let object = path.display().to_string();
    move |error| {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Some("free some space on that disk"),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Some("check who may use that folder")
            }
            _ => None,
        };
        let hint = hint.map(Remedy::advice).map(Box::new);
        StorageError::Failed { action, object: object.clone(), cause: error.to_string(), hint }
    }
}

fn describe(key: ObjectKey, file: &fs::Metadata) -> Metadata {
    let modified = file.modified().ok().and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default();
    let revision = format!("{}:{}:{modified}/{}", platform::identity(file), file.len(), platform::change_time(file));
    Metadata::new(key, file.len(), modified, Revision(revision))
}

impl Storage for LocalStorage {
    fn location(&self) -> &Location {
        &self.location
    }

    fn get(&self, key: &ObjectKey) -> Result<Option<Object>, StorageError> {
        let path = self.path(key);
        let read = |file: File| {
            let metadata = describe(key.clone(), &file.metadata()?);
            let bytes =
                crate::base::buffer::read_up_to(&file, usize::try_from(metadata.size).map_err(io::Error::other)?)?;
            Ok(Object { metadata, bytes })
        };
        if_present(File::open(&path).and_then(read)).map_err(unreadable("read", &path))
    }

    fn head(&self, key: &ObjectKey) -> Result<Option<Metadata>, StorageError> {
        let path = self.path(key);
        Ok(if_present(fs::metadata(&path)).map_err(failed("read", &path))?.map(|file| describe(key.clone(), &file)))
    }

    fn put(&self, key: &ObjectKey, content: &Content, when: &Precondition) -> Result<(), StorageError> {
        self.put_like(key, content, when, &self.path(key))
    }

    fn copy(&self, from: &ObjectKey, to: &ObjectKey) -> Result<(), StorageError> {
        let (from, to) = (followed(self.path(from)), self.path(to));
        let link_or_copy = |path: &Path| match fs::hard_link(&from, path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => files::duplicate(&from, path),
            linked => linked,
        };
        let copy = files::temporary(folder_of(&to), &to, link_or_copy);
        copy.and_then(|copy| files::install(copy.into_temp_path(), &to)).map_err(failed("write", &to))
    }

    fn list(&self, folder: &ObjectKey, depth: Depth) -> Result<Vec<Metadata>, StorageError> {
        let (mut found, mut folders) = (Vec::new(), vec![folder.clone()]);
        while let Some(folder) = folders.pop() {
            let path = self.path(&folder);
            let failed = unreadable("list", &path);
            for entry in if_present(fs::read_dir(&path)).map_err(&failed)?.into_iter().flatten() {
                let entry = entry.map_err(&failed)?;
                let key = folder.join(entry.file_name().to_string_lossy());
                match if_present(fs::metadata(entry.path())).map_err(&failed)? {
                    Some(file) if file.is_dir() => folders.extend((depth == Depth::Descendants).then_some(key)),
                    // Sidecars are not objects to Pulumi either.
                    Some(file) if !key.as_str().ends_with(".attrs") => found.push(describe(key, &file)),
                    _ => {}
                }
            }
        }
        found.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(found)
    }

    fn delete(&self, key: &ObjectKey) -> Result<(), StorageError> {
        let path = self.path(key);
        files::remove(&path).map_err(failed("delete", &path))
    }

    /// Renames, so that a large checkpoint is written only once.
    fn promote(
        &self,
        staged: &ObjectKey,
        key: &ObjectKey,
        content: &Content,
        when: &Precondition,
    ) -> Result<(), StorageError> {
        let (from, to) = (self.path(staged), followed(self.path(key)));
        let prepare = || {
            let file = File::options().read(true).write(cfg!(windows)).open(&from)?;
            files::create_folder(folder_of(&to))?;
            files::freshen(&file, &to)?;
            Access::of(&to)?.map_or(Ok(()), |access| access.give_to(&file))
        };
        // Another disk or another user's staged file rules out the rename.
        if prepare().is_ok() {
            self.check(key, when)?;
            match files::rename(&from, &to) {
                Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
                Err(error) if from.exists() => return Err(refused("write", &to)(error)),
                renamed => return renamed.map_err(failed("write", &to)),
            }
        }
        self.put(key, content, when)?;
        self.delete(staged)
    }

    fn path_of(&self, key: &ObjectKey) -> Option<PathBuf> {
        Some(self.path(key))
    }

    fn put_copy(&self, key: &ObjectKey, content: &Content, original: Option<&Path>) -> Result<(), StorageError> {
        let Some(original) = original else { return self.put(key, content, &Precondition::Always) };
        let access = files::access_at(original).map_err(refused("write", original))?;
        self.put_with(key, content, &Precondition::Always, access)
    }

    fn proves_death(&self) -> bool {
        platform::HAS_ADVISORY_LOCKS
    }

    fn put_held(&self, key: &ObjectKey, content: &Content) -> Result<Hold, StorageError> {
        let path = self.path(key);
        let hold = || {
            // Any file in a lock folder is a lock, so this one is made outside and arrives complete and held.
            let (outside, access) = (folder_of(folder_of(&path)), access_for(key, &path, &path)?);
            files::create_folder(folder_of(&path))?;
            let (file, temporary) = files::written(outside, content, &path, access.as_ref())?.into_parts();
            if platform::HAS_ADVISORY_LOCKS {
                // Where this fails it fails for `seize` too, so the holder is never taken for dead.
                let _ = FileExt::try_lock_exclusive(&file);
            }
            files::install(temporary, &path).map(|()| Box::new(file) as Hold)
        };
        hold().map_err(failed("write", &path))
    }

    fn seize(&self, key: &ObjectKey) -> Result<Option<Hold>, StorageError> {
        let path = self.path(key);
        let seize = |file: File| {
            // The holder may have removed or replaced the file just before letting go of it.
            let is_ours = FileExt::try_lock_exclusive(&file).is_ok()
                && platform::identity(&fs::metadata(&path)?) == platform::identity(&file.metadata()?);
            Ok(is_ours.then(|| Box::new(file) as Hold))
        };
        // NFS gives an exclusive lock only on a file that is open for writing.
        let file = File::options().read(true).write(true).open(&path).or_else(|_| File::open(&path));
        Ok(if_present(file.and_then(seize)).map_err(failed("lock", &path))?.flatten())
    }
}
