//! What survives a power cut.

pub(super) mod disk;
mod power_cuts;

use std::fs::{self, File};
use std::path::Path;

use disk::Item;

use super::{files, paths, platform};

#[test]
fn a_sync_outside_the_tests_disk_reaches_the_system() {
    // A device that stores nothing refuses it.
    assert!(platform::sync(&File::open("/dev/null").unwrap()).is_err());
}

#[test]
fn only_what_was_synced_survives() {
    let folder = tempfile::tempdir().unwrap();
    let root = &folder.path().canonicalize().unwrap();
    let file = |text: &str| Item::File(text.to_owned());
    let cuts = disk::watch(root, || {
        fs::write(root.join("unsynced"), "text").unwrap();
        files::duplicate(&root.join("unsynced"), &root.join("copy")).unwrap();
        assert!(paths::link_if_same(&root.join("link"), Path::new("copy"), &["text".into()]).unwrap());
        fs::write(root.join("late"), "text").unwrap();
    });
    let expected = [("unsynced", file("")), ("copy", file("text")), ("link", Item::Link("copy".into()))];
    assert_eq!(cuts.after, expected.map(|(name, item)| (name.to_owned(), item)).into());
}
