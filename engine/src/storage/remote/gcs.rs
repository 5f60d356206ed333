//! `gs://`: Google Cloud Storage, through its XML API.

use std::sync::Arc;

use async_trait::async_trait;
use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder};
use object_store::{CredentialProvider, ObjectMeta};

use super::bucket::{self, Bucket, Service, Transport};
use super::driver::Place;
use crate::Environment;
use crate::net::google::{self, Tokens};
use crate::net::tls::Trust;
use crate::net::{Failure, Http, ServiceUrl};
use crate::storage::Storage;

struct Gcs(GoogleCloudStorage);

impl Service for Gcs {
    type Store = GoogleCloudStorage;
    const NAME: &str = "Google Cloud Storage";
    const SIGN_IN: &str = google::SIGN_IN;

    fn store(&self) -> &GoogleCloudStorage {
        &self.0
    }

    /// The generation.
    fn revision(object: &ObjectMeta) -> Option<&String> {
        object.version.as_ref()
    }
}

pub(super) fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    let mut url = ServiceUrl::parse(url)?;
    let place = Place::in_bucket(&mut url)?;
    let anonymous = url.take_switch(&["anonymous"])? | (url.take("access_id").as_deref() == Some("-"));
    let universe = url.take("universe_domain");
    url.take("private_key_path");
    url.finish()?;

    let emulator = environment.get("STORAGE_EMULATOR_HOST");
    let server = bucket::endpoint(&match emulator {
        Some(host) if host.contains("://") => host.to_owned(),
        Some(host) => format!("http://{host}"),
        None => format!("https://storage.{}", universe.as_deref().unwrap_or("googleapis.com")),
    })?;
    let tokens = if anonymous || emulator.is_some() { None } else { Some(Tokens::new(environment)?) };
    let http = Http::new(environment, Trust::System)?;
    let store = GoogleCloudStorageBuilder::new()
        .with_bucket_name(&url.authority)
        .with_base_url(server.as_str().trim_end_matches('/'))
        .with_skip_signature(tokens.is_none())
        .with_credentials(Arc::new(Credentials(tokens)))
        .with_retry(bucket::no_retries())
        .with_http_connector(Transport(http.clone()))
        .build()
        .map_err(Failure::invalid)?;
    let patience = http.patience;
    Ok(place.served_by(Bucket { service: Gcs(store), http }, patience))
}

#[derive(Debug)]
struct Credentials(Option<Tokens>);

#[async_trait]
impl CredentialProvider for Credentials {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        let token = match &self.0 {
            Some(tokens) => tokens.get().await.map_err(bucket::store_error)?,
            None => String::new(),
        };
        Ok(Arc::new(GcpCredential { bearer: bucket::header_safe(&token)? }))
    }
}
