//! Typed work that did not reach the state, kept for `state edit --resume`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use suture_engine::state::secrets::{Crypter, SecretsProvider};
use suture_engine::transaction::{OpenKey, Target};
use suture_engine::{Digest, Environment};
use zeroize::Zeroizing;

use super::edit_folder::create_private_folders;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files::{self, Readers};

/// The version of the file's format. A file with another is refused and left alone.
const FORMAT: u32 = 1;

pub struct Draft {
    pub show_secrets: bool,
    /// What the editor was given. The work is the difference from it, whatever has become of the state.
    pub original: Zeroizing<String>,
    pub typed: Zeroizing<String>,
}

/// A key, and what names it to a later process.
#[derive(Clone)]
pub struct DraftKey(pub SecretsProvider, pub Arc<dyn Crypter>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    format: u32,
    show_secrets: bool,
    /// If there is one, both texts are ciphertext under its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    secrets_provider: Option<serde_json::Value>,
    original: String,
    typed: String,
}

/// The same for a state however it is named, and from whichever folder.
pub fn identity(target: &Target) -> Digest {
    match target {
        Target::Stack(stack) => Digest::of(format!("{}\n{}", stack.backend().location(), stack.id()).as_bytes()),
        Target::File(path) => Digest::of(path.canonicalize().unwrap_or(path.clone()).as_os_str().as_encoded_bytes()),
        _ => Digest::of(b"-"),
    }
}

/// The drafts of one state. A new one never replaces an older.
#[derive(Clone)]
pub struct Drafts(Option<PathBuf>);

impl Drafts {
    pub fn of(environment: &Environment, target: Digest) -> Self {
        let named = ["XDG_STATE_HOME", "LOCALAPPDATA"].into_iter().filter_map(|name| environment.get(name));
        let base = named.map(PathBuf::from).find(|path| path.is_absolute());
        let base = base.or_else(|| environment.user_home().map(|home| home.join(".local/state")));
        Self(base.map(|base| base.join("suture/drafts").join(&target.to_string()[..16])))
    }

    /// The newest draft's file, and when it was kept.
    pub fn newest(&self) -> Option<(Timestamp, PathBuf)> {
        let dated = |path: PathBuf| {
            let nanoseconds = path.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok()?;
            Some((Timestamp::from_nanosecond(nanoseconds).ok()?, path))
        };
        self.0.as_ref()?.read_dir().ok()?.flatten().filter_map(|entry| dated(entry.path())).max()
    }

    pub fn keep(&self, draft: &Draft, key: Option<&DraftKey>) -> Result<()> {
        let folder = self.0.as_ref().ok_or_else(|| Failure::new("there is no home folder"))?;
        let texts = [draft.original.clone(), draft.typed.clone()];
        create_private_folders(folder)
            .map_err(|error| Failure::io(format_args!("make {}", folder.display()), error))?;
        store(&folder.join(format!("{}.json", Timestamp::now().as_nanosecond())), draft.show_secrets, texts, key)
    }
}

fn store(path: &Path, show_secrets: bool, texts: [Zeroizing<String>; 2], key: Option<&DraftKey>) -> Result<()> {
    let (texts, secrets_provider) = match key {
        Some(DraftKey(provider, key)) => (key.encrypt(&texts)?, serde_json::from_str(&provider.to_json()).ok()),
        None => (texts.iter().map(|text| text.to_string()).collect(), None),
    };
    let [original, typed] = texts.try_into().map_err(|_| Failure::new("the key gave no ciphertext"))?;
    let stored = Stored { format: FORMAT, show_secrets, secrets_provider, original, typed };
    files::write(path, Readers::OwnerOnly, |out| Ok(serde_json::to_writer(out, &stored)?))
}

/// A draft is a copy of the state, so it must not keep a value that has become a secret.
pub fn encrypt_drafts(context: &Context, target: &Target, key: OpenKey) -> Result<()> {
    let Drafts(Some(folder)) = Drafts::of(context.environment(), identity(target)) else { return Ok(()) };
    let key = DraftKey(key.provider, key.crypter);
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let bytes = fs::read(&path).map_err(|error| Failure::io(format_args!("read {}", path.display()), error))?;
        if let Ok(Stored { format: FORMAT, show_secrets, secrets_provider: None, original, typed }) =
            serde_json::from_slice(&bytes)
        {
            store(&path, show_secrets, [original.into(), typed.into()], Some(&key))?;
        }
    }
    Ok(())
}

impl Draft {
    /// One that shows secrets is read only if the user asks to see them.
    pub fn read(path: &Path, context: &Context, target: &Target, may_show_secrets: bool) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let bytes = fs::read(path).map_err(|error| Failure::io(format_args!("read {}", path.display()), error))?;
        let damaged = || Failure::new(format!("the draft {} is damaged", path.display())).hint("remove that file");
        let Version { format } = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        if format != FORMAT {
            let message = format!("the draft {} is in format {format}, and only {FORMAT} is known", path.display());
            return Err(Failure::new(message).hint("resume it with the suture that kept it"));
        }
        let Stored { show_secrets, secrets_provider, original, typed, .. } =
            serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        if show_secrets && !may_show_secrets {
            return Err(Failure::usage("this draft shows the values of secrets").hint("pass --show-secrets too"));
        }
        let [original, typed] = match secrets_provider {
            Some(provider) => {
                let request = target.key_request(SecretsProvider::from_json(&provider.to_string())?);
                context.keyring().open(&request)?.decrypt(&[&original, &typed])?.try_into().map_err(|_| damaged())?
            }
            None => [original, typed].map(Zeroizing::new),
        };
        Ok(Self { show_secrets, original, typed })
    }
}
