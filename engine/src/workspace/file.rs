//! Pulumi's small files on the user's machine.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use serde_json::{Map, Value};

use super::WorkspaceError;
use crate::base::text;

/// The most bytes in a file of settings, credentials or a passphrase.
pub const LARGEST_SMALL_FILE: u64 = 16 << 20;

/// All of such a file. It may be a pipe or a device, whose size shows only in reading.
pub(crate) fn read_small_file(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    // Growing would leave copies of a secret behind.
    let mut bytes = Vec::with_capacity(file.metadata()?.len().clamp(1024, LARGEST_SMALL_FILE) as usize + 1);
    if file.take(LARGEST_SMALL_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_SMALL_FILE {
        let message = format!("it holds more than the limit of {LARGEST_SMALL_FILE} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// A file's text. A missing file is as good as an empty one.
pub(super) fn read(path: &Path) -> Result<String, WorkspaceError> {
    match read_small_file(path) {
        Ok(bytes) => text::decode(bytes).map_err(|source| WorkspaceError::Encoding { path: path.into(), source }),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(source) => Err(WorkspaceError::Read { path: path.into(), source }),
    }
}

/// The members of a JSON file, of which a missing or empty one has none.
pub(super) fn read_object(path: &Path) -> Result<Map<String, Value>, WorkspaceError> {
    let text = read(path)?;
    let malformed = |reason| WorkspaceError::Malformed { path: path.into(), reason };
    // Read as any value, because serde's message for a wrong type would quote what may be a token.
    match serde_json::from_str(&text) {
        Ok(Value::Object(members)) => Ok(members),
        Ok(_) => Err(malformed("it is not a JSON object".to_owned())),
        Err(_) if text.trim().is_empty() => Ok(Map::new()),
        Err(error) => Err(malformed(error.to_string())),
    }
}

/// Replaces a file atomically. Only its owner can read it, or enter the folders made for it.
pub(super) fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
