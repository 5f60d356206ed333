//! What differs between operating systems.

pub(super) use imp::*;

/// Every sync goes through here, so that the tests' disk knows what a power cut would spare.
pub(super) fn sync(file: &std::fs::File) -> std::io::Result<()> {
    #[cfg(all(test, target_os = "linux"))]
    if super::tests::disk::takes_sync(file) {
        return Ok(());
    }
    file.sync_all()
}

#[cfg(unix)]
mod imp {
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    /// Whether an OS lock on a file leaves others free to read, rename and delete it.
    pub const HAS_ADVISORY_LOCKS: bool = true;

    /// Tells a file from one that was renamed over it.
    pub fn identity(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    /// Moves on with every change, even one that puts the modification time back.
    pub fn change_time(metadata: &Metadata) -> i128 {
        i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec())
    }

    /// Makes the renames in a folder durable. Some network file systems cannot, and say so.
    pub fn sync_folder(folder: &Path) -> io::Result<()> {
        match super::sync(&File::open(folder)?) {
            Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
            result => result,
        }
    }

    pub fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }
}

#[cfg(not(unix))]
mod imp {
    use std::fs::Metadata;
    use std::io;
    use std::path::Path;

    /// A locked file could not be read by Pulumi, nor removed by `pulumi cancel`.
    pub const HAS_ADVISORY_LOCKS: bool = false;

    pub fn identity(_: &Metadata) -> u64 {
        0
    }

    pub fn change_time(_: &Metadata) -> i128 {
        0
    }

    pub fn sync_folder(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn link(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
