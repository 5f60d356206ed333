//! A stack's settings file, `Pulumi.<stack>.yaml`.

mod edit;
mod namespace;

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::Path;

use bytes::Bytes;
use serde_json::{Map, Value};

use self::edit::{Editor, Splice};
use super::outline::{Content, Member, Outline, ROOT};
use crate::base::text::{self, Encoding, EncodingError};
use crate::state::secrets::SecretsProvider;
use crate::{Diagnostic, Remedy};

const PROVIDER: &str = "secretsprovider";
const ENCRYPTED_KEY: &str = "encryptedkey";
const SALT: &str = "encryptionsalt";
const KEY_SETTINGS: [&str; 3] = [PROVIDER, ENCRYPTED_KEY, SALT];

/// A fault in a settings file. The caller knows which file it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    #[error("the settings are neither YAML nor JSON: {0}")]
    Syntax(String),
    #[error("the settings are not a mapping of keys to values")]
    NotAMapping,
    #[error("a secure value in the settings was not encrypted with the new key")]
    NotRekeyed,
    #[error("the settings cannot be given a new key without changing something else in them")]
    Unusual,
    #[error("the settings have both {old} and {new}")]
    KeyTaken { old: String, new: String },
    #[error("the config keys cannot be renamed without changing something else in the settings")]
    UnusualKeys,
}

impl Diagnostic for SettingsError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Encoding(error) => error.remedies(),
            Self::Unusual => {
                vec![Remedy::Advice(format!(
                    "write each secure value, `{SALT}`, `{PROVIDER}` and `{ENCRYPTED_KEY}` on one plain line"
                ))]
            }
            Self::KeyTaken { .. } => vec![Remedy::advice("remove the one that the program should not read")],
            Self::UnusualKeys => {
                vec![Remedy::advice("give the project's keys their new prefix by hand, and run this again")]
            }
            _ => Vec::new(),
        }
    }
}

/// The key and the secure values in a stack's settings, which may be YAML or JSON.
#[derive(Clone)]
pub struct StackSettings {
    text: String,
    outline: Outline,
    encoding: Encoding,
}

impl StackSettings {
    /// Reads a `Pulumi.<stack>.yaml`.
    pub fn parse(bytes: &[u8]) -> Result<Self, SettingsError> {
        let (text, encoding) = text::decode_shared(Bytes::copy_from_slice(bytes))?;
        Ok(Self { outline: Outline::parse(&text)?, text: text.to_string(), encoding })
    }

    /// The content of a new settings file that holds only a key. The extension of `path` decides the format.
    pub(crate) fn new_file(path: &Path, provider: &SecretsProvider) -> Vec<u8> {
        let settings = key_settings(provider);
        if settings.is_empty() || path.extension().is_some_and(|extension| extension == "json") {
            let members: Map<_, _> = settings.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
            return format!("{:#}\n", Value::Object(members)).into_bytes();
        }
        let empty = Editor { text: "", outline: &Outline::default() };
        edit::apply("", settings.into_iter().map(|(key, value)| empty.insert(key, value, None)).collect()).into_bytes()
    }

    /// A stack's [remote settings](crate::store::Stack::remote_settings) under another key, spelt as they will be
    /// read back.
    pub(crate) fn remote_rekeyed(remote: &[u8], provider: &SecretsProvider) -> Result<Vec<u8>, SettingsError> {
        let old: Value = serde_json::from_slice(remote).map_err(|error| SettingsError::Syntax(error.to_string()))?;
        let mut new = serde_json::json!({ "environment": old["environment"] });
        for (key, value) in key_settings(provider) {
            new[key] = value.into();
        }
        Ok(new.to_string().into_bytes())
    }

    /// The key with which `pulumi up` would encrypt, if the file holds one.
    pub fn secrets_provider(&self) -> Option<SecretsProvider> {
        Some(match self.key_service() {
            Some(url) => {
                SecretsProvider::KeyService { url: url.into(), encrypted_key: self.get(ENCRYPTED_KEY)?.into() }
            }
            None => SecretsProvider::Passphrase { salt: self.get(SALT)?.into() },
        })
    }

    /// The URL of the key service that the file names, even if it holds no key yet.
    pub(crate) fn key_service(&self) -> Option<&str> {
        self.get(PROVIDER).filter(|name| !matches!(*name, "default" | "passphrase"))
    }

    /// The ciphertext of every `secure` value, at any depth, in the file's order.
    pub fn secure_values(&self) -> Vec<&str> {
        self.secure_places().into_iter().filter_map(|place| self.outline.text(place)).collect()
    }

    /// The file under another key. `ciphertexts` maps each of [`Self::secure_values`] to its replacement.
    ///
    /// Comments, order and every other byte stay, except that UTF-16 becomes UTF-8.
    pub fn rekeyed(
        &self,
        provider: &SecretsProvider,
        ciphertexts: &HashMap<String, String>,
    ) -> Result<Vec<u8>, SettingsError> {
        let mut expected = self.clone();
        let mut splices = Vec::new();
        for place in self.secure_places() {
            let new = self.outline.text(place).and_then(|old| ciphertexts.get(old)).ok_or(SettingsError::NotRekeyed)?;
            splices.push(self.editor().replace(place, new));
            expected.outline.nodes[place].content = Content::Text(new.as_str().into());
        }
        let settings = key_settings(provider);
        let result = self.edited(splices)?.with_key_settings(&settings)?;

        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let is_right = settings.iter().all(|&(key, value)| result.get(key) == Some(value))
            && result.all_but_the_key() == expected.all_but_the_key()
            && (is_json(&result.text) || !is_json(&self.text));
        if is_right { Ok(result.to_bytes()) } else { Err(SettingsError::Unusual) }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mark = if self.encoding == Encoding::Utf8WithBom { "\u{FEFF}" } else { "" };
        [mark, &self.text].concat().into_bytes()
    }

    fn with_key_settings(mut self, settings: &[(&str, &str)]) -> Result<Self, SettingsError> {
        // New settings go in first, so that they take the place of those that go.
        let mut previous = None;
        for &(key, value) in settings.iter().rev() {
            if let Some(member) = self.outline.setting(key).filter(|_| self.get(key).is_some()) {
                self = self.edited(vec![self.editor().replace(member.value, value)])?;
            } else {
                self = self.without(key)?;
                let next = previous.into_iter().chain(KEY_SETTINGS).find_map(|key| self.outline.setting(key));
                let next = next.or_else(|| self.outline.members(ROOT).next());
                self = self.edited(vec![self.editor().insert(key, value, next)])?;
            }
            previous = Some(key);
        }
        let is_stale = |key: &&str| settings.iter().all(|(wanted, _)| wanted != key);
        KEY_SETTINGS.into_iter().filter(is_stale).try_fold(self, Self::without)
    }

    fn without(mut self, key: &str) -> Result<Self, SettingsError> {
        while let Some(member) = self.outline.setting(key) {
            self = self.edited(vec![self.editor().remove(member)])?;
        }
        Ok(self)
    }

    fn edited(&self, splices: Vec<Splice>) -> Result<Self, SettingsError> {
        let text = edit::apply(&self.text, splices);
        let outline = Outline::parse(&text).map_err(|_| SettingsError::Unusual)?;
        Ok(Self { text, outline, encoding: self.encoding })
    }

    fn editor(&self) -> Editor<'_> {
        Editor { text: &self.text, outline: &self.outline }
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.outline.text(self.outline.setting(key)?.value).filter(|value| !value.is_empty())
    }

    /// Pulumi takes a mapping for a secret if `secure` is its only key.
    fn secure_places(&self) -> BTreeSet<usize> {
        // Directly under `config`, `secure` is the name of a plain setting.
        let config = self.outline.setting("config").map(|member| member.value);
        (ROOT + 1..self.outline.nodes.len())
            .filter(|place| Some(*place) != config && self.outline.nodes[*place].children.len() == 2)
            .flat_map(|place| self.outline.members(place))
            .filter(|member| self.outline.text(member.key) == Some("secure"))
            .map(|member| member.value)
            .filter(|place| self.outline.text(*place).is_some())
            .collect()
    }

    /// The document's meaning apart from its key: each node in order, with the number of its children.
    fn all_but_the_key(&self) -> Vec<(&Content, usize)> {
        let is_key = |member: &Member| self.outline.text(member.key).is_some_and(|key| KEY_SETTINGS.contains(&key));
        let skipped: Vec<_> = self.outline.members(ROOT).filter(is_key).flat_map(|m| [m.key, m.value]).collect();
        let others = self.outline.nodes.iter().enumerate().skip(ROOT + 1).filter(|(place, _)| !skipped.contains(place));
        others.map(|(_, node)| (&node.content, node.children.len())).collect()
    }
}

// Plain settings can be sensitive too.
impl fmt::Debug for StackSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StackSettings").finish_non_exhaustive()
    }
}

fn key_settings(provider: &SecretsProvider) -> Vec<(&'static str, &str)> {
    match provider {
        SecretsProvider::Passphrase { salt } => vec![(SALT, salt)],
        SecretsProvider::KeyService { url, encrypted_key } => vec![(PROVIDER, url), (ENCRYPTED_KEY, encrypted_key)],
        SecretsProvider::Service { .. } => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
