//! A disk under the local storage that forgets what was not synced.
//!
//! The files are real. Beside them it keeps each file's bytes and each folder's names as of their last sync, and just
//! before every sync it notes what a power cut would leave.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// All that is below a folder, by paths from there. A folder comes before what it holds.
pub type Image = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Folder,
    File(String),
    Link(PathBuf),
}

/// What power cuts during some work would have left.
pub struct Cuts {
    /// For a cut at any time, each different result once.
    pub during: Vec<Image>,
    /// For a cut just after the work, when it has been reported as done.
    pub after: Image,
}

/// Runs `work`, which starts with everything below `root` synced.
pub fn watch(root: &Path, work: impl FnOnce()) -> Cuts {
    let mut disk = Disk::default();
    disk.sync(root);
    for path in read(root).keys().map(|name| root.join(name)).filter(|path| !path.is_symlink()) {
        disk.sync(&path);
    }
    disks().insert(root.to_owned(), disk);
    work();
    let mut disk = disks().remove(root).unwrap();
    disk.cut(root);
    Cuts { after: disk.survivors(root, Names::Synced), during: disk.images }
}

/// Stands in for the sync of `file`, if it is a test's own. Real syncs would take most of the tests' time.
pub(crate) fn takes_sync(file: &File) -> bool {
    let path = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap_or_default();
    if let Some((root, disk)) = disks().iter_mut().find(|(root, _)| path.starts_with(root)) {
        disk.cut(root);
        disk.sync(&path);
    }
    path.starts_with(std::env::temp_dir().canonicalize().unwrap())
}

/// What is below `root` now.
pub fn read(root: &Path) -> Image {
    let (mut image, mut folders) = (Image::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in paths_in(&folder) {
            let item = match path.read_link() {
                Ok(target) => Item::Link(target),
                Err(_) if path.is_dir() => Item::Folder,
                Err(_) => Item::File(fs::read_to_string(&path).unwrap()),
            };
            image.insert(path.strip_prefix(root).unwrap().display().to_string(), item);
            if !path.is_symlink() && path.is_dir() {
                folders.push(path);
            }
        }
    }
    image
}

/// Makes `image` all that is below `root`, as a machine finds it when the power is back.
pub fn boot(root: &Path, image: &Image) {
    fs::remove_dir_all(root).unwrap();
    fs::create_dir(root).unwrap();
    for (name, item) in image {
        match item {
            Item::Folder => fs::create_dir(root.join(name)).unwrap(),
            Item::File(text) => fs::write(root.join(name), text).unwrap(),
            Item::Link(target) => symlink(target, root.join(name)).unwrap(),
        }
    }
}

fn disks() -> MutexGuard<'static, BTreeMap<PathBuf, Disk>> {
    static DISKS: Mutex<BTreeMap<PathBuf, Disk>> = Mutex::new(BTreeMap::new());
    DISKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

type Inode = u64;

/// What a name in a folder leads to.
#[derive(Clone)]
enum Entry {
    Folder(Inode),
    File(Inode),
    Link(PathBuf),
}

/// A file system may write a folder's names early, and before the bytes of the files that they name.
#[derive(Clone, Copy)]
enum Names {
    Synced,
    Latest,
}

#[derive(Default)]
struct Disk {
    texts: HashMap<Inode, String>,
    folders: HashMap<Inode, Vec<(PathBuf, Entry)>>,
    /// While a file is open, no other gets its number.
    open: HashMap<Inode, File>,
    images: Vec<Image>,
}

impl Disk {
    fn inode(&mut self, path: &Path) -> Inode {
        let file = File::open(path).unwrap();
        let inode = file.metadata().unwrap().ino();
        self.open.insert(inode, file);
        inode
    }

    fn entries(&mut self, folder: &Path) -> Vec<(PathBuf, Entry)> {
        let mut entries = Vec::new();
        for path in paths_in(folder) {
            let entry = match path.read_link() {
                Ok(target) => Entry::Link(target),
                Err(_) if path.is_dir() => Entry::Folder(self.inode(&path)),
                Err(_) => Entry::File(self.inode(&path)),
            };
            entries.push((path, entry));
        }
        entries
    }

    fn sync(&mut self, path: &Path) {
        let inode = self.inode(path);
        if path.is_dir() {
            let entries = self.entries(path);
            self.folders.insert(inode, entries);
        } else {
            self.texts.insert(inode, fs::read_to_string(path).unwrap());
        }
    }

    fn cut(&mut self, root: &Path) {
        for names in [Names::Synced, Names::Latest] {
            let image = self.survivors(root, names);
            if !self.images.contains(&image) {
                self.images.push(image);
            }
        }
    }

    /// A file or folder that was never synced is empty.
    fn survivors(&mut self, root: &Path, names: Names) -> Image {
        let (mut image, mut folders) = (Image::new(), vec![(root.to_owned(), self.inode(root))]);
        while let Some((folder, inode)) = folders.pop() {
            let entries = match names {
                Names::Synced => self.folders.get(&inode).cloned().unwrap_or_default(),
                Names::Latest => self.entries(&folder),
            };
            for (path, entry) in entries {
                let name = path.strip_prefix(root).unwrap().display().to_string();
                let item = match entry {
                    Entry::Folder(inode) => {
                        folders.push((path, inode));
                        Item::Folder
                    }
                    Entry::File(inode) => Item::File(self.texts.get(&inode).cloned().unwrap_or_default()),
                    Entry::Link(target) => Item::Link(target),
                };
                image.insert(name, item);
            }
        }
        image
    }
}
