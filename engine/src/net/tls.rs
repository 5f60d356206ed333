//! TLS on rustls with ring.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use zeroize::Zeroizing;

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

    /// The authorities in a folder of PEM files, and in those below it. As in Go, a link to a folder is not followed.
    pub(crate) fn folder(path: &Path) -> Result<Self, Failure> {
        let unreadable = |error| Failure::Invalid(format!("cannot read certificates from {}: {error}", path.display()));
        let (mut folders, mut found) = (vec![path.to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().map_err(unreadable)? {
                match entry.map_err(unreadable)?.path() {
                    file if !file.is_dir() => found.extend(certificates(&file)?),
                    folder => folders.extend((!folder.is_symlink()).then_some(folder)),
                }
            }
        }
        if found.is_empty() { Err(no_certificate(path)) } else { Ok(Self::Only(found)) }
    }
}

/// A client's certificate and its key, from two PEM files.
pub(crate) fn identity(certificate: &Path, key: &Path) -> Result<reqwest::Identity, Failure> {
    let read = |path: &Path| {
        let content = std::fs::read(path).map(Zeroizing::new);
        content.map_err(|error| Failure::Invalid(format!("cannot read {}: {error}", path.display())))
    };
    let pem = Zeroizing::new([&read(certificate)?[..], b"\n", &read(key)?].concat());
    reqwest::Identity::from_pem(&pem).map_err(|_| {
        let [certificate, key] = [certificate, key].map(Path::display);
        Failure::Invalid(format!("{certificate} and {key} are not a certificate and an unencrypted private key in PEM"))
    })
}

fn no_certificate(path: &Path) -> Failure {
    Failure::Invalid(format!("{} holds no certificate", path.display()))
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(no_certificate(path)),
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
