//! Passphrases, and the places where they are found.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use bytes::Bytes;
use zeroize::Zeroizing;

use super::SecretsError;
use crate::Environment;
use crate::base::text;
use crate::state::secrets::KeyServiceError;
use crate::workspace::read_small_file;

const VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE";
const FILE_VARIABLE: &str = "PULUMI_CONFIG_PASSPHRASE_FILE";

/// A passphrase. It is overwritten when dropped, and never printed.
#[derive(Clone)]
pub struct Passphrase(Zeroizing<Vec<u8>>);

impl Passphrase {
    /// Reads a file, without the white space at its ends.
    pub fn from_file(path: &Path) -> Result<Self, SecretsError> {
        let bytes =
            read_small_file(path).map_err(|source| SecretsError::PassphraseFile { path: path.into(), source })?;
        let (text, _) = text::decode_shared(Bytes::from_owner(Zeroizing::new(bytes)))
            .map_err(|source| SecretsError::PassphraseEncoding { path: path.into(), source })?;
        Ok(text.trim().to_owned().into())
    }

    /// The passphrase that needs no asking: an explicit file, then Pulumi's variables in Pulumi's order.
    pub(super) fn find(
        environment: &Environment,
        file: Option<&Path>,
    ) -> Result<Option<(Self, PassphraseSource)>, SecretsError> {
        let path = match (file, environment.raw(VARIABLE), environment.raw(FILE_VARIABLE)) {
            (Some(file), _, _) => file,
            (None, Some(value), _) => {
                return Ok(Some((Self(value.as_encoded_bytes().to_vec().into()), PassphraseSource::Variable)));
            }
            (None, None, Some(file)) if !file.is_empty() => Path::new(file),
            _ => return Ok(None),
        };
        let path = environment.directory().join(path);
        Ok(Some((Self::from_file(&path)?, PassphraseSource::File(path))))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl From<String> for Passphrase {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passphrase").finish_non_exhaustive()
    }
}

/// Where a passphrase came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PassphraseSource {
    Variable,
    File(PathBuf),
    Prompt,
    /// The stack's backend keeps it.
    Backend,
}

impl fmt::Display for PassphraseSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable => write!(f, "from {VARIABLE}"),
            Self::File(path) => write!(f, "from {}", path.display()),
            Self::Prompt => f.write_str("as typed"),
            Self::Backend => f.write_str("as its backend keeps it"),
        }
    }
}

/// Why a passphrase is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassphrasePurpose {
    /// To open the stack's key.
    Unlock,
    /// The same, after a wrong answer.
    Retry,
    /// To make a new key. Nothing can check the answer, so ask twice.
    Choose,
}

/// A front end's way to ask the user for a passphrase.
pub trait PassphrasePrompt: Send + Sync {
    fn ask(&self, stack: &str, purpose: PassphrasePurpose) -> io::Result<Passphrase>;
}

/// A backend's way to the passphrase that it keeps for one stack.
pub(crate) trait PassphraseKeeper: fmt::Debug + Send + Sync {
    fn passphrase(&self) -> Result<Option<Passphrase>, KeyServiceError>;
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn found(environment: &Environment, file: Option<&str>) -> Option<String> {
        let found = Passphrase::find(environment, file.map(Path::new)).unwrap();
        found.map(|(passphrase, _)| String::from_utf8(passphrase.as_bytes().to_vec()).unwrap())
    }

    #[test]
    fn an_explicit_file_wins_then_the_variable_then_its_file() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("explicit"), "one\n").unwrap();
        fs::write(folder.path().join("named"), " two \r\n").unwrap();
        let environment = Environment::new(folder.path()).with(FILE_VARIABLE, "");
        assert_eq!(found(&environment, None), None);
        let environment = environment.with(FILE_VARIABLE, "named");
        assert_eq!(found(&environment, None).unwrap(), "two");
        assert_eq!(found(&environment.clone().with(VARIABLE, ""), None).unwrap(), "");
        let environment = environment.with(VARIABLE, " three ");
        assert_eq!(found(&environment, None).unwrap(), " three ");
        assert_eq!(found(&environment, Some("explicit")).unwrap(), "one");
    }

    #[test]
    fn a_file_may_have_a_byte_order_mark_or_be_utf16() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{FEFF}clé\r\n";
        for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            fs::write(folder.path().join("file"), bytes).unwrap();
            assert_eq!(found(&Environment::new(folder.path()), Some("file")).unwrap(), "clé");
        }
    }
}
