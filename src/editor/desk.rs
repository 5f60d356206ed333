//! The buffer while it is being edited. However the process ends, the work is kept and the folder is removed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use suture_engine::Environment;
use suture_engine::keys::{KeyRequest, Keyring};
use zeroize::Zeroizing;

use super::notes::without_notes;
use crate::app::draft::{Draft, DraftKey, Drafts};
use crate::app::edit_folder::Folder;
use crate::app::failure::{Failure, Result};
use crate::app::signals::{self, Cleanup};
use crate::ui::Ui;

/// Turns a folder into a draft.
#[derive(Clone)]
pub struct Keeper {
    pub ui: Ui,
    pub environment: Environment,
    pub drafts: Drafts,
    /// The state's key, for a draft that holds a secret's value.
    pub request: Option<KeyRequest>,
    /// That key, if it has been opened. Nobody can be asked for a passphrase on the way out.
    pub key: Option<DraftKey>,
    /// The draft that this edit continues, and replaces.
    pub resumed: Option<PathBuf>,
    /// The command that opens a draft.
    pub resume: String,
}

impl Keeper {
    /// Returns the hint that tells the user of the draft, if there was work to keep.
    pub fn keep(&self, folder: Folder) -> Option<String> {
        let ([original, typed], show_secrets) = (folder.texts().ok()?, folder.label.show_secrets);
        let mut draft = Draft { show_secrets, original, typed: without_notes(&typed) };
        if draft.typed == draft.original || draft.typed.trim().is_empty() {
            return None;
        }
        let holds_values = show_secrets || draft.typed.contains("\"plaintext\"");
        let unasked = |request: &KeyRequest| {
            let key = Keyring::new(self.environment.clone(), None).open_unasked(request)?;
            Some(DraftKey(request.provider.clone(), key))
        };
        let key = holds_values.then(|| self.key.clone().or_else(|| unasked(self.request.as_ref()?))).flatten();
        if holds_values && key.is_none() {
            let emptied = without_new_plaintext(&draft.typed, &draft.original);
            if emptied != draft.typed {
                self.ui
                    .warn("no key is at hand to encrypt the `plaintext` that you typed, so type it again in the draft");
                draft.typed = emptied;
            }
        }
        match self.drafts.keep(&draft, key.as_ref()) {
            Ok(()) => {
                self.forget_resumed();
                let flag = if show_secrets { " --show-secrets" } else { "" };
                Some(format!("your draft is kept; `{}{flag}` opens it", self.resume))
            }
            Err(failure) if show_secrets => {
                Some(format!("your draft is lost, since it could not be stored encrypted: {}", failure.message))
            }
            Err(failure) => {
                let hint = format!("your work is in {}: {}", folder.buffer().display(), failure.message);
                folder.keep();
                Some(hint)
            }
        }
    }

    fn forget_resumed(&self) {
        if let Some(Err(error)) = self.resumed.as_ref().map(std::fs::remove_file) {
            self.ui.warn(format_args!("cannot remove the old draft: {error}"));
        }
    }
}

/// Shared with the thread that handles signals, which waits for the lock, so that no step is cut in half.
struct Shared {
    keeper: Keeper,
    folder: Option<Folder>,
    /// Ctrl-C at a question ends both the question and the process, and whichever thread is last must tell of the draft.
    hint: Option<String>,
}

impl Shared {
    fn keep(&mut self) -> Option<String> {
        if let Some(folder) = self.folder.take() {
            self.hint = self.keeper.keep(folder);
        }
        self.hint.clone()
    }
}

pub struct Desk {
    shared: Arc<Mutex<Shared>>,
    pub file: PathBuf,
    _cleanup: Cleanup,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Desk {
    pub fn open(keeper: Keeper, create: impl FnOnce() -> Result<Folder>) -> Result<Self> {
        let (ui, shared) = (keeper.ui, Arc::new(Mutex::new(Shared { keeper, folder: None, hint: None })));
        let for_signal = shared.clone();
        let cleanup =
            signals::on_signal(ui, move || lock(&for_signal).keep().into_iter().for_each(|hint| ui.hint(hint)));
        let file = {
            let mut shared = lock(&shared);
            // The handler may have been and gone, and would not come back for the folder.
            if signals::interrupt(ui).is_requested() {
                return Err(Failure::new("interrupted"));
            }
            shared.folder.insert(create()?).buffer()
        };
        Ok(Self { shared, file, _cleanup: cleanup })
    }

    pub fn write(&self, text: &str) -> Result<()> {
        let written = lock(&self.shared).folder.as_ref().map_or(Ok(()), |folder| folder.write(text));
        written.map_err(|error| Failure::io(format_args!("write {}", self.file.display()), error))
    }

    /// What the file holds, which need not be text.
    pub fn read(&self) -> Result<Zeroizing<Vec<u8>>> {
        let read = std::fs::read(&self.file).map(Zeroizing::new);
        read.map_err(|error| Failure::io(format_args!("read {}", self.file.display()), error))
    }

    pub fn remember_key(&self, key: DraftKey) {
        lock(&self.shared).keeper.key = Some(key);
    }

    /// For work that did not reach the state. Returns a hint that says where it is.
    pub fn keep(self) -> Option<String> {
        lock(&self.shared).keep()
    }

    /// For work that is written, or that the user took back.
    pub fn clear(self) {
        let mut shared = lock(&self.shared);
        shared.folder = None;
        shared.keeper.forget_resumed();
    }
}

/// Only a panic leaves anything to do here.
impl Drop for Desk {
    fn drop(&mut self) {
        let mut shared = lock(&self.shared);
        if shared.folder.is_some() {
            shared.keep().into_iter().for_each(|hint| shared.keeper.ui.hint(hint));
        }
    }
}

/// `typed` with an empty string for each `plaintext` that `original` lacks. The text need not be JSON.
fn without_new_plaintext(typed: &str, original: &str) -> Zeroizing<String> {
    const KEY: &str = "\"plaintext\"";
    let mut kept = Zeroizing::new(String::with_capacity(typed.len() * 2));
    let mut rest = typed;
    while let Some((before, after)) = rest.split_once(KEY) {
        kept.extend([before, KEY]);
        rest = after;
        let Some(value) = after.trim_start().strip_prefix(':') else { continue };
        let mut values = serde_json::Deserializer::from_str(value).into_iter::<serde::de::IgnoredAny>();
        let is_whole = values.next().is_some_and(|it| it.is_ok())
            && value[values.byte_offset()..].trim_start().starts_with([',', '}']);
        // A value whose quotes are wrong takes the rest of its line along.
        let start = value.len() - value.trim_start().len();
        let end_of_line = value[start..].find('\n').map_or(value.len(), |at| start + at);
        let end = if is_whole { values.byte_offset() } else { end_of_line };
        if !original.contains(&value[start..end]) {
            kept.push_str(": \"\"");
            rest = &value[end..];
        }
    }
    kept.push_str(rest);
    kept
}
