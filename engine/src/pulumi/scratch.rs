//! A private backend that lasts for one run of Pulumi.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use super::{Pulumi, PulumiError};
use crate::base::names::StackId;
use crate::state::{Compression, Document};
use crate::store::{Backend, Mirror};
use crate::transaction::Target;
use crate::{BackendUrl, Environment};

/// It is removed when it is dropped.
pub(super) struct Scratch<'a> {
    states: States,
    folder: Folder<'a>,
}

enum States {
    /// In the folder.
    Files(Backend),
    Mirrored(Box<dyn Mirror>),
}

/// A folder that only the user can read.
pub(super) struct Folder<'a> {
    pulumi: &'a Pulumi<'a>,
    held: Box<dyn AsRef<Path>>,
}

impl<'a> Scratch<'a> {
    /// The mirror of `original` if it has one, or else an empty backend in the layout that `model` is named for.
    pub fn new(pulumi: &'a Pulumi<'a>, model: &StackId, original: Option<&Backend>) -> Result<Self, PulumiError> {
        let folder = Folder::new(pulumi)?;
        let states = match original.map(|backend| folder.mirror_of(backend)).transpose()?.flatten() {
            Some(mirror) => States::Mirrored(mirror),
            None => States::Files(folder.backend_for(model)?),
        };
        Ok(Self { folder, states })
    }

    /// A command that knows no other backend.
    pub fn command(&self, program: &Path) -> Command {
        match &self.states {
            States::Files(backend) => {
                self.folder.pulumi.command(program, &BackendUrl::new(backend.location().as_str()))
            }
            States::Mirrored(mirror) => {
                let mut command = self.folder.pulumi.command(program, &mirror.url());
                // Pulumi stores every login that it uses, and makes it the current one.
                command.env("PULUMI_ACCESS_TOKEN", mirror.token()).env("PULUMI_CREDENTIALS_PATH", self.folder.path());
                command.env_remove("PULUMI_CREDENTIAL_STORE");
                command
            }
        }
    }

    fn checkpoint_path(&self, backend: &Backend, id: &StackId) -> PathBuf {
        self.folder.stored(backend.stack(id.clone()).checkpoint_key(Compression::None).as_str())
    }

    /// Whether Pulumi could read the stack here. A mirror shows all that the service has.
    pub fn has(&self, id: &StackId) -> bool {
        match &self.states {
            States::Files(backend) => self.checkpoint_path(backend, id).exists(),
            States::Mirrored(_) => true,
        }
    }

    /// Makes `document`, which may be an export, a stack's state.
    pub fn put(&self, id: &StackId, document: &Document) -> Result<(), PulumiError> {
        match &self.states {
            States::Files(backend) => {
                let wrapped =
                    || Document::empty_checkpoint(id, document.style(), Compression::None).with_deployment_of(document);
                let pieces = if document.checkpoint().is_some() { document.to_pieces() } else { wrapped().to_pieces() };
                self.folder.write(&self.checkpoint_path(backend, id), &pieces)?;
            }
            States::Mirrored(mirror) => mirror.put(id, document.clone()),
        }
        Ok(())
    }

    /// A stack as Pulumi has left it.
    pub fn get(&self, id: &StackId) -> Result<Document, PulumiError> {
        match &self.states {
            States::Files(backend) => {
                let loaded = Target::Stack(backend.stack(id.clone())).load(&self.folder.pulumi.limits);
                Ok(loaded.and_then(|loaded| loaded.document().cloned()).map_err(Box::new)?)
            }
            States::Mirrored(mirror) => mirror.get(id).ok_or_else(|| PulumiError::NoCopy(id.clone())),
        }
    }

    /// Keeps a file under the name of `original`, whose extension tells Pulumi its format.
    pub fn put_beside(&self, original: &Path, content: &[u8]) -> Result<PathBuf, PulumiError> {
        let path = self.folder.path().join(original.file_name().unwrap_or_default());
        self.folder.write(&path, &[content])?;
        Ok(path)
    }
}

impl<'a> Folder<'a> {
    pub fn new(pulumi: &'a Pulumi<'a>) -> Result<Self, PulumiError> {
        let held = pulumi
            .supervisor
            .scratch_folder(&|| private_folder(pulumi.environment))
            .map_err(PulumiError::io("make a scratch folder"))?;
        Ok(Self { pulumi, held })
    }

    pub fn path(&self) -> &Path {
        (*self.held).as_ref()
    }

    fn stored(&self, key: &str) -> PathBuf {
        self.path().join(".pulumi").join(key)
    }

    fn backend_for(&self, model: &StackId) -> Result<Backend, PulumiError> {
        let marker = if model.project.is_some() { Backend::PROJECT_LAYOUT_MARKER } else { "version: 0\n" };
        self.write(&self.stored(Backend::marker_key().as_str()), &[marker])?;
        let escaped = self.path().display().to_string().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        Ok(Backend::open(&BackendUrl::new(format!("file://{escaped}")), self.pulumi.environment).map_err(Box::new)?)
    }

    fn mirror_of(&self, backend: &Backend) -> Result<Option<Box<dyn Mirror>>, PulumiError> {
        let Some(mirror) = backend.mirror(&self.pulumi.limits).map_err(Box::new)? else { return Ok(None) };
        // A stack reference may leave the organization out, and Pulumi keeps the default for each address.
        let organization = backend.default_organization().map_err(Box::new)?;
        let defaults = json!({ "backends": { mirror.url().as_given(): { "defaultOrg": organization } } });
        self.write(&self.path().join("config.json"), &[defaults.to_string()])?;
        Ok(Some(mirror))
    }

    /// Nothing here has to outlast a crash, so nothing is synced.
    fn write(&self, path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), PulumiError> {
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            let mut file = io::BufWriter::new(File::create(path)?);
            for piece in pieces {
                file.write_all(piece.as_ref())?;
            }
            file.flush()
        };
        self.pulumi.supervisor.writing(&write).map_err(PulumiError::io(format!("write {}", path.display())))
    }
}

fn private_folder(environment: &Environment) -> io::Result<TempDir> {
    let parent = environment.temp_folder().ok_or_else(|| io::Error::other("TMPDIR is not set"))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("suture-scratch-").tempdir_in(parent)
}
