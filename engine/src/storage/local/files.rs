//! Durable, atomic steps on files.

use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempPath};

use super::access::{Access, give_to_owner_of};
use super::platform;
use crate::storage::Content;

pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The file that a link leads to, so that replacing it keeps the link.
pub(super) fn followed(path: PathBuf) -> PathBuf {
    if path.is_symlink() { path.canonicalize().unwrap_or(path) } else { path }
}

/// A backend's prefix may come before the name.
pub(super) fn is_pulumi_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(b".pulumi"))
}

pub(super) fn nearest_existing(folder: &Path) -> &Path {
    folder.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(folder)
}

/// Within a backend, a new folder is open to whoever may use the one above it.
pub(super) fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = folder.ancestors().take_while(|ancestor| !ancestor.is_dir()).collect();
    for new in missing.into_iter().rev() {
        let parent = folder_of(new);
        match fs::create_dir(new) {
            Err(_) if new.is_dir() => continue,
            created => created?,
        }
        let is_within = parent.ancestors().any(is_pulumi_folder);
        // Windows cannot open a folder, and has nothing to give it.
        if cfg!(unix) {
            match if is_within { Access::for_folder_in(parent)? } else { None } {
                Some(access) => access.give_to(&File::open(new)?)?,
                None => give_to_owner_of(parent, &File::open(new)?)?,
            }
        }
        platform::sync_folder(parent)?;
    }
    Ok(())
}

/// Makes a file in `folder` under a name that Pulumi ignores. It is removed unless it is [installed](install).
///
/// The name starts as that of `destination` does, which tells the journal whose file it is.
pub(super) fn temporary<T>(
    folder: &Path,
    destination: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    create_folder(folder)?;
    let start = destination.file_prefix().unwrap_or_default().to_string_lossy();
    tempfile::Builder::new().prefix(&format!("{start:.48}.suture-")).suffix(".tmp").make_in(folder, make)
}

/// An empty temporary file. Without `access` it has what the umask or a default ACL gives it.
fn empty(folder: &Path, destination: &Path, access: Option<&Access>) -> io::Result<NamedTempFile> {
    if let Some(access) = access {
        return temporary(folder, destination, |path| access.create(path));
    }
    let file = temporary(folder, destination, |path| File::create_new(path))?;
    give_to_owner_of(folder, file.as_file())?;
    Ok(file)
}

/// The access that `path` has or, if there is no such file, that one made there would get.
pub(super) fn access_at(path: &Path) -> io::Result<Option<Access>> {
    match Access::of(path)? {
        None => Access::of(empty(nearest_existing(folder_of(path)), path, None)?.path()),
        access => Ok(access),
    }
}

/// A synced temporary file.
pub(super) fn written(
    folder: &Path,
    content: &Content,
    destination: &Path,
    access: Option<&Access>,
) -> io::Result<NamedTempFile> {
    let file = empty(folder, destination, access)?;
    write_pieces(file.as_file(), content)?;
    platform::sync(file.as_file())?;
    Ok(file)
}

/// No piece is copied on the way.
fn write_pieces(mut file: &File, content: &Content) -> io::Result<()> {
    let mut pieces: Vec<_> = content.iter().filter(|piece| !piece.is_empty()).map(|it| IoSlice::new(it)).collect();
    let mut rest = pieces.as_mut_slice();
    while !rest.is_empty() {
        match file.write_vectored(rest) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => IoSlice::advance_slices(&mut rest, written),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// For where no hard link can be made.
pub(super) fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    let mut copy = Access::of(from)?.ok_or(io::ErrorKind::NotFound)?.create(to)?;
    let copied = File::open(from).and_then(|mut original| io::copy(&mut original, &mut copy));
    copied.and_then(|_| platform::sync(&copy)).inspect_err(|_| drop(fs::remove_file(to)))
}

/// Pulumi reads the newest of a checkpoint's variants, so the new file must be newer than the old, whatever the clock says.
pub(super) fn freshen(file: &File, replaced: &Path) -> io::Result<()> {
    let old = if_present(fs::metadata(replaced))?.map(|old| old.modified()).transpose()?;
    file.set_modified(old.map_or(SystemTime::UNIX_EPOCH, |old| old + Duration::from_micros(1)).max(SystemTime::now()))
}

/// Renames over `to`, durably. The sidecar in which Pulumi's driver keeps a file's hash would be stale, so it goes.
pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    remove_sidecar(to)?;
    fs::rename(from, to)?;
    platform::sync_folder(folder_of(to))
}

/// What follows when a file has been given a name that was free.
pub(super) fn arrived(path: &Path) -> io::Result<()> {
    remove_sidecar(path)?;
    platform::sync_folder(folder_of(path))
}

pub(super) fn install(temporary: TempPath, to: &Path) -> io::Result<()> {
    // Dropping the path afterwards also tidies up when both names were links to one file, and nothing was renamed.
    rename(&temporary, to)
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    remove_sidecar(path)?;
    if_present(fs::remove_file(path))?.map_or(Ok(()), |()| platform::sync_folder(folder_of(path)))
}

fn remove_sidecar(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path.with_added_extension("attrs"))).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_temporary_file_is_named_after_its_destination_even_if_that_name_is_long() {
        let folder = tempfile::tempdir().unwrap();
        let name = |destination: &str| {
            let file = written(folder.path(), &[], &folder.path().join(destination), None).unwrap();
            file.path().file_name().unwrap().to_str().unwrap().to_owned()
        };
        let id = "20200101T000000000000Z-abcdef-123456";
        assert!(name(&format!("{id}.0.new")).starts_with(&format!("{id}.suture-")));
        assert!(name(&"𝄞".repeat(63)).ends_with(".tmp"));
    }
}
