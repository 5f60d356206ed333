//! Checks the files that are generated from the code. `SUTURE_BLESS=1 cargo test` rewrites them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// `folder` must hold exactly `files`, each given by its name and content.
#[track_caller]
pub fn assert_folder_is_current(folder: &str, files: impl IntoIterator<Item = (String, String)>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let expected: BTreeMap<String, String> = files.into_iter().collect();
    if std::env::var_os("SUTURE_BLESS").is_some() {
        let _ = fs::remove_dir_all(&path);
        fs::create_dir(&path).unwrap();
        expected.iter().for_each(|(name, content)| fs::write(path.join(name), content).unwrap());
    }
    let read = |file: fs::DirEntry| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
    let found: BTreeMap<String, String> =
        path.read_dir().into_iter().flatten().map(|file| read(file.unwrap())).collect();
    let stale: Vec<_> =
        expected.keys().chain(found.keys()).filter(|name| expected.get(*name) != found.get(*name)).collect();
    assert!(stale.is_empty(), "{folder}/ is stale in {stale:?}; run `SUTURE_BLESS=1 cargo test`");
}
