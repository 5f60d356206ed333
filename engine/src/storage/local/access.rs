//! Who may use a file. That must not depend on who happens to write it, or on their umask.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::files::if_present;

/// An owner, a group, a mode and, on Linux, a POSIX ACL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    owner: u32,
    group: u32,
    mode: u32,
    acl: Option<Vec<u8>>,
}

impl Access {
    pub(super) fn for_owner_only(self) -> Self {
        Self { mode: 0o600, acl: None, ..self }
    }
}

#[cfg(unix)]
mod imp {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

    use super::*;

    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const STICKY: u32 = 0o1000;

    impl Access {
        /// That of a file, if it exists.
        pub fn of(path: &Path) -> io::Result<Option<Self>> {
            let Some(file) = if_present(fs::metadata(path))? else { return Ok(None) };
            let acl = acl::read(path, acl::ACCESS)?;
            Ok(Some(Self { owner: file.uid(), group: file.gid(), mode: file.mode() & 0o7777, acl }))
        }

        /// What opens a new folder to those who may use `parent`, unless a default ACL sees to that.
        pub(crate) fn for_folder_in(parent: &Path) -> io::Result<Option<Self>> {
            if acl::read(parent, acl::DEFAULT)?.is_some() { Ok(None) } else { Self::of(parent) }
        }

        /// Likewise for a file. In a sticky folder only its owner may replace it, so nobody else may write to it.
        pub(crate) fn for_file_in(folder: &Path) -> io::Result<Option<Self>> {
            let kept = |mode| if mode & STICKY == 0 { 0o666 } else { 0o644 };
            Ok(Self::for_folder_in(folder)?.map(|folder| Self { mode: folder.mode & kept(folder.mode), ..folder }))
        }

        /// Creates a file that is at no time open to more people than this allows.
        pub fn create(&self, path: &Path) -> io::Result<File> {
            let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
            self.give_to(&file).inspect_err(|_| drop(fs::remove_file(path)))?;
            Ok(file)
        }

        pub(crate) fn give_to(&self, file: &File) -> io::Result<()> {
            // Only root may give a file away, so this keeps as much as it is allowed to.
            let _ = fchown(file, Some(self.owner), Some(self.group)).or_else(|_| fchown(file, None, Some(self.group)));
            let (mut mode, mut list) = (self.mode, self.acl.clone());
            let as_others = mode & (!GROUP | (mode & OTHERS) << 3);
            // What one group was allowed must not pass to another.
            if file.metadata()?.gid() != self.group {
                match &mut list {
                    Some(list) => acl::limit_group(list, mode & OTHERS),
                    None => mode = as_others,
                }
            }
            match acl::write(file, list.as_deref()) {
                // Without the list, the mask in the mode would count as the group's own rights.
                Err(error) if error.kind() == io::ErrorKind::Unsupported => mode = as_others,
                written => written?,
            }
            match file.set_permissions(fs::Permissions::from_mode(mode)) {
                // File systems without modes refuse, and then there is nothing to keep.
                Err(_) if file.metadata()?.mode() & 0o666 == mode & 0o666 => Ok(()),
                result => result,
            }
        }
    }

    /// What `sudo` creates in someone's folder is theirs. For anyone but root this changes nothing.
    pub fn give_to_owner_of(folder: &Path, file: &File) -> io::Result<()> {
        let folder = fs::metadata(folder)?;
        if file.metadata()?.uid() != folder.uid() {
            let _ = fchown(file, Some(folder.uid()), Some(folder.gid()));
        }
        Ok(())
    }

    #[cfg(target_os = "linux")]
    mod acl {
        use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
        use rustix::io::Errno;

        use super::{File, Path, io};

        pub const ACCESS: &str = "system.posix_acl_access";
        pub const DEFAULT: &str = "system.posix_acl_default";
        const LARGEST: usize = 64 << 10;

        pub fn read(path: &Path, name: &str) -> io::Result<Option<Vec<u8>>> {
            let mut list = vec![0; LARGEST];
            match getxattr(path, name, &mut list[..]) {
                Ok(length) => Ok(Some(list[..length].to_vec())),
                Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
                Err(error) => Err(error.into()),
            }
        }

        /// With `None`, removes the one that the file got from its folder.
        pub fn write(file: &File, list: Option<&[u8]>) -> io::Result<()> {
            match list {
                Some(list) => Ok(fsetxattr(file, ACCESS, list, XattrFlags::empty())?),
                None => match fremovexattr(file, ACCESS) {
                    Err(Errno::NODATA | Errno::NOTSUP) => Ok(()),
                    removed => Ok(removed?),
                },
            }
        }

        /// After four bytes of version, each entry has two of tag, two of rights and four of id, all little-endian.
        pub fn limit_group(list: &mut [u8], rights: u32) {
            const OWNING_GROUP: [u8; 2] = [4, 0];
            for entry in list.get_mut(4..).unwrap_or_default().chunks_exact_mut(8) {
                if entry[..2] == OWNING_GROUP {
                    entry[2] &= rights as u8;
                }
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    mod acl {
        use super::{File, Path, io};

        pub const ACCESS: &str = "";
        pub const DEFAULT: &str = "";

        pub fn read(_: &Path, _: &str) -> io::Result<Option<Vec<u8>>> {
            Ok(None)
        }

        pub fn write(_: &File, _: Option<&[u8]>) -> io::Result<()> {
            Ok(())
        }

        pub fn limit_group(_: &mut [u8], _: u32) {}
    }
}

/// Elsewhere a file inherits from its folder, and there is nothing to do.
#[cfg(not(unix))]
mod imp {
    use super::*;

    impl Access {
        pub fn of(path: &Path) -> io::Result<Option<Self>> {
            Ok(if_present(fs::metadata(path))?.map(|_| Self { owner: 0, group: 0, mode: 0, acl: None }))
        }

        pub(crate) fn for_folder_in(_: &Path) -> io::Result<Option<Self>> {
            Ok(None)
        }

        pub(crate) fn for_file_in(_: &Path) -> io::Result<Option<Self>> {
            Ok(None)
        }

        pub fn create(&self, path: &Path) -> io::Result<File> {
            File::create_new(path)
        }

        pub(crate) fn give_to(&self, _: &File) -> io::Result<()> {
            Ok(())
        }
    }

    pub fn give_to_owner_of(_: &Path, _: &File) -> io::Result<()> {
        Ok(())
    }
}

pub(super) use imp::give_to_owner_of;
