//! The private folder in which the editor works.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use suture_engine::edit::Buffer;
use suture_engine::state::schema;
use suture_engine::{Digest, Environment};
use zeroize::Zeroizing;

use crate::app::failure::{Failure, Result};

const PREFIX: &str = "suture-edit-";
/// How an editor's settings, and the language server, know a buffer.
pub const BUFFER_SUFFIX: &str = ".suture.jsonc";
/// What the buffer held at first.
pub const ORIGINAL_FILE: &str = "original.json";
/// The whole state, against which the language server checks the buffer.
pub const STATE_FILE: &str = "state.json";
/// Locked for as long as the folder's owner lives.
const LABEL_FILE: &str = "label.json";

/// What a later process needs, to rescue the work in a folder whose owner was killed.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Label {
    /// See [`identity`](super::draft::identity).
    pub target: Digest,
    pub show_secrets: bool,
    /// The buffer's name, before [`BUFFER_SUFFIX`].
    pub name: String,
}

/// It is removed when this is dropped.
pub struct Folder {
    path: PathBuf,
    pub label: Label,
    pub is_in_memory: bool,
    is_kept: bool,
    hold: Option<File>,
}

/// Where a folder may be, and whether that is memory. Only secrets go there, as it can be small.
fn places(environment: &Environment, is_secret: bool) -> Vec<(PathBuf, bool)> {
    let memory = [environment.get("XDG_RUNTIME_DIR"), Some("/dev/shm")].into_iter().flatten().filter(|_| is_secret);
    let memory = memory.map(PathBuf::from).filter(|path| path.is_absolute() && path.is_dir());
    memory.map(|path| (path, true)).chain([(std::env::temp_dir(), false)]).collect()
}

impl Folder {
    /// A folder whose buffer holds `text`, in the first place that has room for it.
    pub fn create(environment: &Environment, label: &Label, buffer: &Buffer, text: &str) -> Result<Self> {
        let mut failure = Failure::new("there is no folder for temporary files");
        for (place, is_in_memory) in places(environment, label.show_secrets) {
            let filled = || {
                let path = platform::private(tempfile::Builder::new().prefix(PREFIX)).tempdir_in(&place)?.keep();
                let mut folder = Self { path, label: label.clone(), is_in_memory, is_kept: false, hold: None };
                folder.fill(buffer, text).map(|()| folder)
            };
            match filled() {
                Ok(folder) => return Ok(folder),
                Err(error) => failure = Failure::io(format_args!("write the buffer in {}", place.display()), error),
            }
        }
        Err(failure)
    }

    fn fill(&mut self, buffer: &Buffer, text: &str) -> io::Result<()> {
        let mut label = platform::create(&self.path.join(LABEL_FILE))?;
        // Until the label is written, nobody takes the folder for abandoned. Without locks, nobody ever does.
        if label.lock().is_ok() {
            label.write_all(&serde_json::to_vec(&self.label)?)?;
            self.hold = Some(label);
        }
        let write = |name: &str, bytes: &[u8]| platform::create(&self.path.join(name))?.write_all(bytes);
        write(Buffer::SCHEMA_FILE, schema::edit_buffer().to_string().as_bytes())?;
        write(ORIGINAL_FILE, buffer.text().as_bytes())?;
        self.write(text)?;
        // An edit can do without this one.
        let (state, pieces) = (self.path.join(STATE_FILE), buffer.stored().to_pieces());
        let written =
            platform::create(&state).and_then(|mut file| pieces.iter().try_for_each(|piece| file.write_all(piece)));
        written.or_else(|_| fs::remove_file(state))
    }

    /// The folders of this user and `target` whose owners are dead.
    pub fn abandoned(environment: &Environment, target: Digest) -> Vec<Self> {
        let seize = |path: PathBuf, is_in_memory: bool| {
            let hold = File::open(path.join(LABEL_FILE)).ok().filter(|hold| hold.try_lock().is_ok())?;
            let label = serde_json::from_reader(&hold).ok().filter(|label: &Label| label.target == target)?;
            Some(Self { path, label, is_in_memory, is_kept: false, hold: Some(hold) })
        };
        let within = |(place, is_in_memory): (PathBuf, bool)| {
            let entries = place.read_dir().into_iter().flatten().flatten();
            let ours = entries
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX) && platform::is_mine(entry));
            ours.filter_map(move |entry| seize(entry.path(), is_in_memory))
        };
        places(environment, true).into_iter().flat_map(within).collect()
    }

    pub fn buffer(&self) -> PathBuf {
        self.path.join(format!("{}{BUFFER_SUFFIX}", self.label.name))
    }

    pub fn write(&self, text: &str) -> io::Result<()> {
        platform::create(&self.buffer())?.write_all(text.as_bytes())
    }

    /// The original and the buffer. Bytes that are no text are replaced, so that the rest can be kept.
    pub fn texts(&self) -> io::Result<[Zeroizing<String>; 2]> {
        let read = |path: PathBuf| {
            let bytes = bytes::Bytes::from_owner(Zeroizing::new(fs::read(path)?));
            let text = suture_engine::base::text::decode(bytes.clone());
            io::Result::Ok(Zeroizing::new(text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned())))
        };
        Ok([read(self.path.join(ORIGINAL_FILE))?, read(self.buffer())?])
    }

    /// Leaves the folder where it is.
    pub fn keep(mut self) {
        self.is_kept = true;
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // An editor that is still ending may add a file meanwhile.
        let _ = self.is_kept || (0..3).any(|_| fs::remove_dir_all(&self.path).is_ok());
    }
}

pub fn create_private_folders(path: &Path) -> io::Result<()> {
    platform::folder_builder().recursive(true).create(path)
}

#[cfg(unix)]
mod platform {
    use std::fs::{DirBuilder, DirEntry, File, Permissions};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};

    use tempfile::Builder;

    pub fn private<'r, 'a, 'b>(builder: &'r mut Builder<'a, 'b>) -> &'r mut Builder<'a, 'b> {
        builder.permissions(Permissions::from_mode(0o700))
    }

    pub fn folder_builder() -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(0o700);
        builder
    }

    pub fn create(path: &std::path::Path) -> std::io::Result<File> {
        File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
    }

    /// Anyone can make a folder in /tmp, and so offer a draft of their own.
    pub fn is_mine(entry: &DirEntry) -> bool {
        let me = tempfile::tempfile().and_then(|file| file.metadata()).map(|file| file.uid());
        entry.metadata().is_ok_and(|folder| folder.is_dir() && me.is_ok_and(|me| me == folder.uid()))
    }
}

/// The folder for temporary files is the user's own here.
#[cfg(not(unix))]
mod platform {
    use std::fs::{DirBuilder, DirEntry, File};

    use tempfile::Builder;

    pub fn private<'r, 'a, 'b>(builder: &'r mut Builder<'a, 'b>) -> &'r mut Builder<'a, 'b> {
        builder
    }

    pub fn folder_builder() -> DirBuilder {
        DirBuilder::new()
    }

    pub fn create(path: &std::path::Path) -> std::io::Result<File> {
        File::create(path)
    }

    pub fn is_mine(_: &DirEntry) -> bool {
        true
    }
}
