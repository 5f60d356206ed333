//! A private backend that lasts for one run of Pulumi.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use suture_engine::apply::Target;
use suture_engine::backend::{Backend, BackendUrl, Stack};
use suture_engine::checkpoint::{Compression, Document};
use suture_engine::names::StackId;
use tempfile::TempDir;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::signals::{self, Cleanup};

/// It is removed when it is dropped, and when a signal ends the process.
pub struct Scratch {
    folder: TempDir,
    backend: Backend,
    _cleanup: Cleanup,
}

impl Scratch {
    /// An empty backend in the layout that `model` is named for.
    pub fn new(context: &Context, model: &StackId) -> Result<Self> {
        let (made, path) = std::sync::mpsc::channel::<PathBuf>();
        let cleanup = signals::on_signal(context.ui, move || drop(path.try_recv().map(fs::remove_dir_all)));
        let folder = signals::before_cleanup(|| private_folder().inspect(|it| drop(made.send(it.path().into()))));
        let folder = folder.map_err(|error| Failure::io("make a scratch folder", error))?;
        let marker = if model.project.is_some() { Backend::PROJECT_LAYOUT_MARKER } else { "version: 0\n" };
        write(&pulumi_folder(&folder).join(Backend::marker_key().as_str()), [marker])?;
        let escaped = ['%', '?', '#'].iter().fold(folder.path().display().to_string(), |path, special| {
            path.replace(*special, &format!("%{:02X}", u32::from(*special)))
        });
        let backend = Backend::open(&BackendUrl::new(format!("file://{escaped}")), context.environment())?;
        Ok(Self { folder, backend, _cleanup: cleanup })
    }

    pub fn url(&self) -> BackendUrl {
        BackendUrl::new(self.backend.location().as_str())
    }

    fn stack(&self, id: &StackId) -> Stack {
        self.backend.stack(id.clone())
    }

    fn checkpoint_path(&self, id: &StackId) -> PathBuf {
        pulumi_folder(&self.folder).join(self.stack(id).checkpoint_key(Compression::None).as_str())
    }

    pub fn has(&self, id: &StackId) -> bool {
        self.checkpoint_path(id).exists()
    }

    /// Makes `document`, which may be an export, a stack's checkpoint.
    pub fn put(&self, id: &StackId, document: &Document) -> Result<()> {
        let wrapped =
            || Document::empty_checkpoint(id, document.style(), Compression::None).with_deployment_of(document);
        let pieces = if document.checkpoint().is_some() { document.to_pieces() } else { wrapped().to_pieces() };
        write(&self.checkpoint_path(id), pieces)
    }

    /// A stack as Pulumi has left it.
    pub fn get(&self, context: &Context, id: &StackId) -> Result<Document> {
        Ok(Target::Stack(self.stack(id)).load(&context.limits())?.document()?.clone())
    }

    /// Keeps a file under the name of `original`, whose extension tells Pulumi its format.
    pub fn put_beside(&self, original: &Path, content: &[u8]) -> Result<PathBuf> {
        let path = self.folder.path().join(original.file_name().unwrap_or_default());
        write(&path, [content]).map(|()| path)
    }
}

fn pulumi_folder(folder: &TempDir) -> PathBuf {
    folder.path().join(".pulumi")
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("suture-scratch-").tempdir()
}

/// Nothing here has to outlast a crash, so nothing is synced.
fn write(path: &Path, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = io::BufWriter::new(File::create(path)?);
        pieces.into_iter().try_for_each(|piece| file.write_all(piece.as_ref()))?;
        file.flush()
    };
    signals::before_cleanup(write).map_err(|error| Failure::io(format_args!("write {}", path.display()), error))
}
