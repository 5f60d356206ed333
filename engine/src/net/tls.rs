//! TLS on rustls with ring.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Failure;

/// Whose certificates are believed.
#[derive(Clone, Debug, Default)]
pub(crate) enum Trust {
    #[default]
    System,
    Only(Vec<CertificateDer<'static>>),
    Anyone,
}

impl Trust {
    /// The authorities in a PEM file.
    pub(crate) fn file(path: &Path) -> Result<Self, Failure> {
        certificates(path).map(Self::Only)
    }
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(Failure::Invalid(format!("{} holds no certificate", path.display()))),
        Err(error) => Err(Failure::Invalid(format!("cannot read certificates from {}: {error}", path.display()))),
    }
}

// rustls frowns on ring for having no post-quantum key exchange. The alternative is a second, much larger C library.
#[allow(deprecated)]
pub(crate) fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The HTTP clients take their cryptography from a process-wide default. A program that has chosen one keeps it.
pub(super) fn install_provider() {
    let _ = provider().install_default();
}
