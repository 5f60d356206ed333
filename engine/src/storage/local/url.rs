//! `file://` URLs, as Pulumi reads them.

use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::storage::{Location, ObjectKey};
use crate::{BackendUrl, Environment};

const PULUMI_FOLDER: &str = ".pulumi";
const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b'&');

/// The backend's `.pulumi` folder, which need not exist yet, or what is wrong with the URL.
pub(super) fn folder_of(url: &str, environment: &Environment) -> Result<PathBuf, String> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let address = url.strip_prefix("file://").unwrap_or(url);
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let path = decode(path);
    let root = match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(std::path::is_separator))
    {
        Some(rest) => {
            environment.user_home().ok_or("there is no home folder")?.join(rest.trim_start_matches(['/', '\\']))
        }
        None => environment.directory().join(path),
    };

    let mut prefix = String::new();
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=').unwrap_or((parameter, "")) {
            ("prefix", value) => prefix = decode(value),
            ("create_dir", value) if !value.is_empty() => {
                std::fs::create_dir_all(&root).map_err(|error| error.to_string())?
            }
            ("create_dir" | "no_tmp_dir" | "metadata" | "dir_file_mode", _) => {}
            (unknown, _) => return Err(format!("it has the unknown parameter {unknown:?}")),
        }
    }
    let below = prefix + PULUMI_FOLDER;
    if !Path::new(&below).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err("its prefix leads out of the folder".to_owned());
    }
    match root.canonicalize() {
        Ok(root) if root.is_dir() => Ok(root.join(below)),
        Ok(root) => Err(format!("{} is not a folder", root.display())),
        Err(error) => Err(format!("{}: {error}", root.display())),
    }
}

/// A URL for which [`folder_of`] gives `folder`.
pub(super) fn location_of(folder: &Path) -> Location {
    let encode = |path: &Path| utf8_percent_encode(&path.to_string_lossy(), SPECIAL).to_string();
    let (parent, name) =
        (encode(folder.parent().unwrap_or(folder)), encode(folder.file_name().unwrap_or_default().as_ref()));
    Location::new(match name.strip_suffix(PULUMI_FOLDER) {
        Some("") | None => format!("file://{parent}"),
        Some(prefix) => format!("file://{parent}?prefix={prefix}"),
    })
}

/// The URL of the backend that `file` lies in, and its key there.
pub(crate) fn backend_around(file: &Path) -> Option<(BackendUrl, ObjectKey)> {
    let file = file.canonicalize().ok()?;
    let folder = file.ancestors().find(|folder| folder.file_name().is_some_and(|name| name == PULUMI_FOLDER))?;
    let segments: Option<Vec<&str>> = file.strip_prefix(folder).ok()?.iter().map(|segment| segment.to_str()).collect();
    Some((BackendUrl::new(location_of(folder).as_str()), segments?.join("/").parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_finds_the_same_folder() {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        std::fs::create_dir_all(home.join("a?b/sub")).unwrap();
        let environment = Environment::new(home.join("a?b")).with("HOME", &home);
        let absolute = format!("file://{}/a%3Fb/sub/", home.display());
        for url in
            [&absolute, "file://sub", "file://./%73ub?no_tmp_dir=true", "file://~/a%3fb/sub", "file://.?prefix=sub/"]
        {
            let folder = folder_of(url, &environment).unwrap();
            assert_eq!(folder, home.join("a?b/sub/.pulumi"), "{url}");
            assert_eq!(folder_of(location_of(&folder).as_str(), &environment).unwrap(), folder);
        }
        for url in ["file://absent", "file://.?colour=red", "file://.?prefix=../"] {
            assert!(folder_of(url, &environment).is_err(), "{url}");
        }
    }
}
