//! What a transaction needs to know and do where a file is on this machine.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::files::{self, folder_of, is_pulumi_folder};
use super::{failed, platform, refused};
use crate::storage::{Content, StorageError};

/// The folder that holds a file or, if that does not exist yet, the one in which it will be made.
pub(crate) fn nearest_folder(file: &Path) -> PathBuf {
    files::nearest_existing(folder_of(file)).to_owned()
}

pub(crate) fn check_writable(folder: &Path) -> Result<(), StorageError> {
    tempfile::tempfile_in(folder).map(drop).map_err(refused("write in", folder))
}

/// Makes `path` a symbolic link, if `target` holds exactly `content` and nothing is in the way. Returns whether it did.
pub(crate) fn link_if_same(path: &Path, target: &Path, content: &Content) -> Result<bool, StorageError> {
    let (file, content) = (folder_of(path).join(target), content.concat());
    let is_same = file.metadata().is_ok_and(|file| file.is_file() && file.len() == content.len() as u64)
        && fs::read(&file).is_ok_and(|bytes| bytes == content);
    if !is_same || platform::link(target, path).is_err() {
        return Ok(false);
    }
    platform::sync_folder(folder_of(path)).map(|()| true).map_err(failed("write", path))
}

/// A link goes, and what it leads to stays: other stacks may share that.
pub(crate) fn remove(path: &Path) -> Result<(), StorageError> {
    files::remove(path).map_err(failed("delete", path))
}

/// Whether a file at `path` would be, or could pass for, a backend's checkpoint, lock, journal or marker.
///
/// Each link on the way counts, since a backend may keep any of these elsewhere.
pub fn belongs_to_backend(path: &Path) -> io::Result<bool> {
    let path = std::path::absolute(path)?;
    let mut spellings = Vec::new();
    for start in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (start.canonicalize(), path.strip_prefix(start)) {
            spellings.push(real.join(rest));
        }
    }
    spellings.retain(|spelling| spelling.iter().all(|part| part != ".."));
    Ok(spellings.iter().flat_map(|spelling| spelling.ancestors()).any(|part| {
        let is_kept = ["stacks", "locks", "suture", "meta.yaml"].iter().any(|name| part.ends_with(name));
        is_kept && is_pulumi_folder(folder_of(part))
    }))
}
