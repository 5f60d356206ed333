//! A folder of our own on this machine, outside any backend.

use std::fs::DirBuilder;

use super::{LocalStorage, failed};
use crate::storage::StorageError;

impl LocalStorage {
    /// Makes the folder, for its owner alone, unless it exists.
    pub(crate) fn create_private(&self) -> Result<(), StorageError> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(failed("create", &self.folder))
    }
}
