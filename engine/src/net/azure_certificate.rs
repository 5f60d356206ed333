//! An Azure application's certificate, as proof of who it is. The library's own support for these needs OpenSSL.

use std::fmt;
use std::path::Path;

use azure_core::http::ClientMethodOptions;
use azure_identity::ClientAssertion;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64_URL;
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;
use zeroize::Zeroizing;

use super::Failure;

const SECONDS_VALID: i64 = 600;

pub(super) struct Certificate {
    key: RsaKeyPair,
    /// The DER of the key's own certificate first, then of those that issued it.
    chain: Vec<Vec<u8>>,
}

impl Certificate {
    /// Reads PEM with an unencrypted key, or PKCS #12.
    pub(super) fn read(path: &Path, password: &str) -> Result<Self, Failure> {
        let unusable = |reason: String| Failure::NoCredentials(format!("cannot use {}: {reason}", path.display()));
        let bytes =
            Zeroizing::new(crate::workspace::read_small_file(path).map_err(|error| unusable(error.to_string()))?);
        let is_pem = memchr::memmem::find(&bytes, b"-----BEGIN").is_some();
        let (key, mut chain) =
            if is_pem { from_pem(&bytes) } else { from_pkcs12(&bytes, password) }.map_err(unusable)?;
        let public = key.public().as_ref();
        let own = chain.iter().position(|certificate| memchr::memmem::find(certificate, public).is_some());
        chain[..=own.ok_or_else(|| unusable("it has no certificate for its key".to_owned()))?].rotate_right(1);
        Ok(Self { key, chain })
    }
}

fn from_pem(bytes: &[u8]) -> Result<(RsaKeyPair, Vec<Vec<u8>>), String> {
    let key = PrivateKeyDer::from_pem_slice(bytes).map_err(|_| "it has no unencrypted private key")?;
    let chain = CertificateDer::pem_slice_iter(bytes).flatten().map(|certificate| certificate.to_vec());
    Ok((rsa_key(key.secret_der())?, chain.collect()))
}

fn from_pkcs12(bytes: &[u8], password: &str) -> Result<(RsaKeyPair, Vec<Vec<u8>>), String> {
    let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Relaxed)
        .map_err(|_| "it is neither PEM nor PKCS #12 that AZURE_CLIENT_CERTIFICATE_PASSWORD opens")?;
    let (_, entry) = store.private_key_chain().ok_or("it has no private key")?;
    Ok((rsa_key(entry.key().as_der())?, entry.certs().iter().map(|it| it.as_der().to_vec()).collect()))
}

fn rsa_key(der: &[u8]) -> Result<RsaKeyPair, &'static str> {
    RsaKeyPair::from_pkcs8(der)
        .or_else(|_| RsaKeyPair::from_der(der))
        .map_err(|_| "its key is not RSA of 2048 to 4096 bits")
}

/// What an application signs to get a token.
pub(super) struct Assertion {
    pub certificate: Certificate,
    pub client: String,
    pub token_endpoint: String,
    /// For an application that trusts a subject and an issuer, rather than one certificate.
    pub sends_chain: bool,
}

impl fmt::Debug for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assertion").field("client", &self.client).finish_non_exhaustive()
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        let Certificate { key, chain } = &self.certificate;
        let thumbprint = BASE64_URL.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &chain[0]));
        let mut header = json!({ "alg": "RS256", "typ": "JWT", "x5t": thumbprint });
        if self.sends_chain {
            header["x5c"] = chain.iter().map(|der| base64::engine::general_purpose::STANDARD.encode(der)).collect();
        }
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "aud": self.token_endpoint, "iss": self.client, "sub": self.client,
            "jti": uuid::Uuid::new_v4().to_string(), "nbf": now, "exp": now + SECONDS_VALID,
        });
        let signed = [header, claims].map(|part| BASE64_URL.encode(part.to_string())).join(".");
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).map_err(|_| {
            azure_core::Error::with_message(
                azure_core::error::ErrorKind::Credential,
                "cannot sign with the certificate",
            )
        })?;
        Ok(format!("{signed}.{}", BASE64_URL.encode(signature)))
    }
}
