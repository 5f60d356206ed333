//! Keys that a service holds. Each service is behind a Cargo feature.

// A build with only some of the services leaves parts of this unused.
#![cfg_attr(
    not(all(feature = "s3", feature = "azure", feature = "gcs", feature = "cloud", feature = "vault")),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "s3")]
mod aws_kms;
#[cfg(feature = "gcs")]
mod gcp_kms;
#[cfg(feature = "azure")]
mod key_vault;
#[cfg(feature = "cloud")]
mod service;
#[cfg(feature = "vault")]
mod vault;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::Value;
use zeroize::Zeroizing;

use super::DataKey;
use super::data_key::random;
use crate::net::{Failure, Hosts, Patience, ServiceUrl};
use crate::state::secrets::{Crypter, KeyServiceError, SecretsProvider};
use crate::{BackendUrl, Environment};

type Secret = Zeroizing<Vec<u8>>;

/// A key in a service, which wraps stacks' data keys. Each call is one attempt.
trait MasterKey {
    fn wrap(&self, key: &[u8]) -> Result<Vec<u8>, Failure>;

    fn unwrap(&self, wrapped: &[u8]) -> Result<Secret, Failure>;
}

struct KeyService {
    name: &'static str,
    sign_in: &'static str,
    connect: Connect,
}

type Connect = fn(ServiceUrl, &Hosts, &Environment) -> Result<Box<dyn MasterKey>, Failure>;

impl KeyService {
    fn of(url: &str) -> Option<Self> {
        match url.split_once("://")?.0 {
            #[cfg(feature = "s3")]
            "awskms" => Some(aws_kms::SERVICE),
            #[cfg(feature = "gcs")]
            "gcpkms" => Some(gcp_kms::SERVICE),
            #[cfg(feature = "azure")]
            "azurekeyvault" => Some(key_vault::SERVICE),
            #[cfg(feature = "vault")]
            "hashivault" => Some(vault::SERVICE),
            _ => None,
        }
    }

    fn call<T>(
        &self,
        url: &str,
        hosts: &Hosts,
        environment: &Environment,
        call: impl Fn(&dyn MasterKey) -> Result<T, Failure>,
    ) -> Result<T, KeyServiceError> {
        let attempt = || {
            let key = (self.connect)(ServiceUrl::parse(url)?, hosts, environment)?;
            Patience::new(environment)?.retry(|| call(&*key))
        };
        attempt().map_err(|failure| {
            let is_missing = failure.status() == Some(404) || failure.code().contains("NotFound");
            let missing =
                is_missing.then(|| format!("{} has no such key: check the account and the region", self.name));
            let message = format!("{} failed for {}: {failure}", self.name, BackendUrl::new(url));
            KeyServiceError::new(message, missing.or_else(|| failure.hint(self.name, self.sign_in)))
        })
    }
}

/// Opens a key that a state or a settings file names. `None` if this build lacks its service.
pub(super) fn open(
    provider: &SecretsProvider,
    environment: &Environment,
) -> Option<Result<Arc<dyn Crypter>, KeyServiceError>> {
    let hosts = Hosts::named_by_a_file(environment);
    match provider {
        SecretsProvider::KeyService { url, encrypted_key } => {
            Some(KeyService::of(url)?.call(url, &hosts, environment, |master| {
                let wrapped = BASE64.decode(encrypted_key).map_err(|_| invalid("`encryptedkey` is not base64"))?;
                let key = master
                    .unwrap(&wrapped)?
                    .as_slice()
                    .try_into()
                    .map_err(|_| invalid("the data key is not 32 bytes"))?;
                Ok(Arc::new(DataKey::new(Zeroizing::new(key))) as _)
            }))
        }
        #[cfg(feature = "cloud")]
        SecretsProvider::Service { url, owner, project, stack, .. } => {
            Some(service::open(url.as_deref(), [owner, project, stack], &hosts, environment))
        }
        _ => None,
    }
}

/// Makes a data key under the key that the user named. `None` if this build lacks its service.
pub(super) fn create(
    url: &str,
    environment: &Environment,
) -> Option<Result<(SecretsProvider, DataKey), KeyServiceError>> {
    let service = KeyService::of(url)?;
    Some(random::<32>().map(Zeroizing::new).and_then(|key| {
        let wrapped = service.call(url, &Hosts::Any, environment, |master| {
            let wrapped = master.wrap(&*key)?;
            // Encrypting and decrypting are separate permissions, and secrets sealed without the second are lost.
            let comes_back = **master.unwrap(&wrapped)? == key[..];
            comes_back.then_some(wrapped).ok_or_else(|| invalid("it does not give back the key that it wrapped"))
        })?;
        Ok((
            SecretsProvider::KeyService { url: url.to_owned(), encrypted_key: BASE64.encode(wrapped) },
            DataKey::new(key),
        ))
    }))
}

fn invalid(reason: &str) -> Failure {
    Failure::Invalid(reason.to_owned())
}

/// The bytes in a member of an answer, in either alphabet of base64.
fn decoded(member: &Value) -> Result<Secret, Failure> {
    let unexpected = || invalid("the answer lacks the base64 value that was expected");
    let text = Zeroizing::new(member.as_str().ok_or_else(unexpected)?.replace('-', "+").replace('_', "/"));
    let bytes = base64::engine::general_purpose::STANDARD_NO_PAD.decode(text.trim_end_matches('='));
    bytes.map(Zeroizing::new).map_err(|_| unexpected())
}

/// The segments of a key's name. They go into the path of a request that carries the user's token, so none may
/// lead elsewhere.
fn segments(name: &str) -> Result<Vec<&str>, Failure> {
    let is_plain = |segment: &&str| {
        !matches!(*segment, "" | "." | "..") && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let segments: Vec<_> = name.trim_matches('/').split('/').collect();
    if segments.iter().all(is_plain) {
        Ok(segments)
    } else {
        Err(Failure::Invalid(format!("{name:?} is not a valid name")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_lead_to_another_call() {
        assert_eq!(segments("team/transit/").unwrap(), ["team", "transit"]);
        for name in ["", "../sys/seal", "a//b", "key?x=", "key#", "key:destroy", "a%2Fb"] {
            assert!(segments(name).is_err(), "{name}");
        }
    }
}
