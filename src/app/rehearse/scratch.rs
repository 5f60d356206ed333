//! A private backend that lasts for one run of Pulumi.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use suture_engine::BackendUrl;
use suture_engine::base::names::StackId;
use suture_engine::state::{Compression, Document};
use suture_engine::store::{Backend, Host, Mirror};
use suture_engine::transaction::Target;
use tempfile::TempDir;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::pulumi::Pulumi;
use crate::app::signals::{self, Cleanup};

/// It is removed when it is dropped, and when a signal ends the process.
pub struct Scratch {
    folder: TempDir,
    states: States,
    _cleanup: Cleanup,
}

enum States {
    /// In the folder.
    Files(Backend),
    Hosted(Box<dyn Mirror>),
}

impl Scratch {
    /// A mirror of `host`, or else an empty backend in the layout that `model` is named for.
    pub fn new(context: &Context, model: &StackId, host: Option<&dyn Host>) -> Result<Self> {
        let (made, path) = std::sync::mpsc::channel::<PathBuf>();
        let cleanup = signals::on_signal(context.ui, move || drop(path.try_recv().map(fs::remove_dir_all)));
        let folder = signals::before_cleanup(|| private_folder().inspect(|it| drop(made.send(it.path().into()))));
        let folder = folder.map_err(|error| Failure::io("make a scratch folder", error))?;
        let states = match host {
            Some(host) => States::Hosted(mirror_of(context, host, &folder)?),
            None => States::Files(backend_in(context, &folder, model)?),
        };
        Ok(Self { folder, states, _cleanup: cleanup })
    }

    /// A command that knows no other backend.
    pub fn command(&self, pulumi: &Pulumi) -> Command {
        match &self.states {
            States::Files(backend) => pulumi.command(&BackendUrl::new(backend.location().as_str())),
            States::Hosted(mirror) => {
                let mut command = pulumi.command(&mirror.url());
                // Pulumi stores every login that it uses, and makes it the current one.
                command.env("PULUMI_ACCESS_TOKEN", mirror.token()).env("PULUMI_CREDENTIALS_PATH", self.folder.path());
                command.env_remove("PULUMI_CREDENTIAL_STORE");
                command
            }
        }
    }

    fn checkpoint_path(&self, backend: &Backend, id: &StackId) -> PathBuf {
        pulumi_folder(&self.folder).join(backend.stack(id.clone()).checkpoint_key(Compression::None).as_str())
    }

    /// Whether Pulumi could read the stack here. A mirror shows all that the service has.
    pub fn has(&self, id: &StackId) -> bool {
        match &self.states {
            States::Files(backend) => self.checkpoint_path(backend, id).exists(),
            States::Hosted(_) => true,
        }
    }

    /// Makes `document`, which may be an export, a stack's state.
    pub fn put(&self, id: &StackId, document: &Document) -> Result<()> {
        match &self.states {
            States::Files(backend) => {
                let wrapped =
                    || Document::empty_checkpoint(id, document.style(), Compression::None).with_deployment_of(document);
                let pieces = if document.checkpoint().is_some() { document.to_pieces() } else { wrapped().to_pieces() };
                write(&self.checkpoint_path(backend, id), pieces)?;
            }
            States::Hosted(mirror) => mirror.put(id, document.clone()),
        }
        Ok(())
    }

    /// A stack as Pulumi has left it.
    pub fn get(&self, context: &Context, id: &StackId) -> Result<Document> {
        match &self.states {
            States::Files(backend) => {
                Ok(Target::Stack(backend.stack(id.clone())).load(&context.limits())?.document()?.clone())
            }
            States::Hosted(mirror) => mirror.get(id).ok_or_else(|| Failure::new(format!("there is no copy of {id}"))),
        }
    }

    /// Keeps a file under the name of `original`, whose extension tells Pulumi its format.
    pub fn put_beside(&self, original: &Path, content: &[u8]) -> Result<PathBuf> {
        let path = self.folder.path().join(original.file_name().unwrap_or_default());
        write(&path, [content]).map(|()| path)
    }
}

fn backend_in(context: &Context, folder: &TempDir, model: &StackId) -> Result<Backend> {
    let marker = if model.project.is_some() { Backend::PROJECT_LAYOUT_MARKER } else { "version: 0\n" };
    write(&pulumi_folder(folder).join(Backend::marker_key().as_str()), [marker])?;
    let escaped = ['%', '?', '#'].iter().fold(folder.path().display().to_string(), |path, special| {
        path.replace(*special, &format!("%{:02X}", u32::from(*special)))
    });
    Ok(Backend::open(&BackendUrl::new(format!("file://{escaped}")), context.environment())?)
}

fn mirror_of(context: &Context, host: &dyn Host, folder: &TempDir) -> Result<Box<dyn Mirror>> {
    let mirror = host.mirror(&context.limits())?;
    // A stack reference may leave the organization out, and Pulumi keeps the default for each address.
    let defaults = json!({ "backends": { mirror.url().as_given(): { "defaultOrg": host.default_organization()? } } });
    write(&folder.path().join("config.json"), [defaults.to_string()]).map(|()| mirror)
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
