//! The working directory as Pulumi sees it.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

/// The process's directory, or the one given to `--cwd`, spelt as Go spells it.
///
/// Go keeps the symbolic links in `$PWD` when that names the same directory, and Pulumi finds the selected stack by a
/// hash of this spelling.
pub fn working_directory(cwd_flag: Option<&Path>) -> io::Result<PathBuf> {
    spell(cwd_flag.unwrap_or(Path::new(".")), env::var_os("PWD").map(PathBuf::from))
}

fn spell(directory: &Path, shells: Option<PathBuf>) -> io::Result<PathBuf> {
    if !fs::metadata(directory)?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    if cfg!(windows) {
        return std::path::absolute(directory);
    }
    let physical = fs::canonicalize(directory)?;
    let is_same = |path: &PathBuf| {
        path.is_absolute()
            && path.components().all(|part| part != Component::ParentDir)
            && fs::canonicalize(path).is_ok_and(|resolved| resolved == physical)
    };
    Ok(shells.filter(is_same).map_or(physical, |path| path.components().collect()))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_symbolic_link_is_kept_only_if_the_shell_entered_through_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (real, link) = (root.join("real"), root.join("link"));
        fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        assert_eq!(spell(&real, Some(root.join("link/"))).unwrap().as_os_str(), link);
        assert_eq!(spell(&link, Some(root.clone())).unwrap(), real);
        assert_eq!(spell(&link, None).unwrap(), real);
        assert!(spell(&root.join("missing"), None).is_err());
    }
}
