//! A folder of our own on this machine, outside any backend.

use std::fs::DirBuilder;
use std::path::PathBuf;

use super::{LocalStorage, failed};
use crate::storage::{Location, StorageError};

impl LocalStorage {
    /// The folder need not exist.
    pub(crate) fn at(folder: PathBuf) -> Self {
        Self { location: Location::new(folder.to_string_lossy()), folder }
    }

    /// Makes the folder, for its owner alone, unless it exists.
    pub(crate) fn create_private(&self) -> Result<(), StorageError> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(failed("create", &self.folder))
    }
}
