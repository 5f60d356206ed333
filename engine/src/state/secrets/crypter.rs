//! What every secrets provider offers.

use zeroize::Zeroizing;

use crate::{Diagnostic, Remedy};

/// A secret's value as JSON text, or a setting's value as it is. It is overwritten when dropped.
pub type Plaintext = Zeroizing<String>;

/// A failure to use a key. Its text never holds a secret's value, a passphrase or a token.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct KeyServiceError {
    pub message: String,
    remedy: Option<Box<Remedy>>,
}

impl KeyServiceError {
    /// A failure, with advice if there is any.
    pub fn new(message: impl Into<String>, hint: Option<String>) -> Self {
        Self { message: message.into(), remedy: hint.map(|hint| Box::new(Remedy::Advice(hint))) }
    }

    /// For a key that could not be opened when it was first needed.
    pub(crate) fn because(error: &impl Diagnostic) -> Self {
        Self { message: error.with_causes(), remedy: error.remedies().into_iter().next().map(Box::new) }
    }
}

impl Diagnostic for KeyServiceError {
    fn remedies(&self) -> Vec<Remedy> {
        self.remedy.as_deref().into_iter().cloned().collect()
    }
}

/// One stack's key. Calls take many values, since a remote key costs a round trip; results keep their order.
pub trait Crypter: Send + Sync {
    fn encrypt(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, KeyServiceError>;

    fn decrypt(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, KeyServiceError>;
}
