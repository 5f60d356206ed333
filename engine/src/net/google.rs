//! Access tokens for Google Cloud, from the sources that Pulumi tries and in its order.

use std::fmt;
use std::path::PathBuf;

use google_cloud_auth::credentials::service_account::AccessSpecifier;
use google_cloud_auth::credentials::{
    AccessTokenCredentials, external_account, external_account_authorized_user, impersonated, mds, service_account,
    user_account,
};
use serde_json::Value;
use zeroize::Zeroizing;

use super::{Failure, Patience, block_on};
use crate::Environment;

pub(crate) const SIGN_IN: &str =
    "set GOOGLE_CREDENTIALS or GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";
const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];

pub(crate) struct Tokens {
    source: Source,
    patience: Patience,
    /// The project that is billed for calls made with a person's own credentials.
    pub(crate) quota_project: Option<String>,
}

enum Source {
    Given(Zeroizing<String>),
    Renewed(AccessTokenCredentials),
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

impl Tokens {
    pub(crate) fn new(environment: &Environment) -> Result<Self, Failure> {
        let patience = Patience::new(environment)?;
        let document = match (environment.get("GOOGLE_CREDENTIALS"), environment.get("GOOGLE_OAUTH_ACCESS_TOKEN")) {
            (Some(text), _) => Some(parse(text.as_bytes(), "GOOGLE_CREDENTIALS")?),
            (None, Some(token)) => {
                return Ok(Self { source: Source::Given(token.to_owned().into()), patience, quota_project: None });
            }
            (None, None) => default_document(environment)?,
        };
        let quota_project = environment.get("GOOGLE_CLOUD_QUOTA_PROJECT");
        let quota_project = quota_project.or_else(|| document.as_ref()?["quota_project_id"].as_str()).map(Into::into);
        // The library starts a task that renews the token, so it must be built on the runtime.
        let credentials = block_on(async { credentials(document, environment) })?;
        Ok(Self { source: Source::Renewed(credentials), patience, quota_project })
    }

    pub(crate) async fn get(&self) -> Result<String, Failure> {
        match &self.source {
            Source::Given(token) => Ok(token.trim().to_owned()),
            Source::Renewed(credentials) => tokio::time::timeout(self.patience.timeout, credentials.access_token())
                .await
                .map_err(|_| Failure::no_credentials(self.patience.timed_out()))?
                .map(|token| token.token)
                .map_err(Failure::no_credentials),
        }
    }
}

fn parse(text: &[u8], origin: &str) -> Result<Value, Failure> {
    serde_json::from_slice(text).map_err(|_| Failure::NoCredentials(format!("{origin} does not hold JSON")))
}

/// The file of application default credentials, if there is one.
fn default_document(environment: &Environment) -> Result<Option<Value>, Failure> {
    let settings = if cfg!(windows) {
        environment.get("APPDATA").map(PathBuf::from)
    } else {
        environment.get("HOME").map(|home| PathBuf::from(home).join(".config"))
    };
    let from_gcloud = settings.map(|folder| folder.join("gcloud/application_default_credentials.json"));
    let named = environment.get("GOOGLE_APPLICATION_CREDENTIALS").map(|path| environment.directory().join(path));
    let Some(path) = named.or(from_gcloud.filter(|path| path.exists())) else {
        return Ok(None);
    };
    let text = crate::workspace::read_small_file(&path)
        .map_err(|error| Failure::NoCredentials(format!("{}: {error}", path.display())))?;
    parse(&Zeroizing::new(text), &path.display().to_string()).map(Some)
}

fn credentials(document: Option<Value>, environment: &Environment) -> Result<AccessTokenCredentials, Failure> {
    let Some(document) = document else {
        let builder = match environment.get("GCE_METADATA_HOST") {
            Some(host) => mds::Builder::default().with_endpoint(format!("http://{host}")),
            None => mds::Builder::default(),
        };
        return builder.with_scopes(SCOPES).build_access_token_credentials().map_err(Failure::no_credentials);
    };
    match document["type"].as_str().unwrap_or_default() {
        "service_account" => service_account::Builder::new(document)
            .with_access_specifier(AccessSpecifier::from_scopes(SCOPES))
            .build_access_token_credentials(),
        "authorized_user" => user_account::Builder::new(document).build_access_token_credentials(),
        "external_account" => {
            external_account::Builder::new(document).with_scopes(SCOPES).build_access_token_credentials()
        }
        "external_account_authorized_user" => {
            external_account_authorized_user::Builder::new(document).build_access_token_credentials()
        }
        "impersonated_service_account" => {
            impersonated::Builder::new(document).with_scopes(SCOPES).build_access_token_credentials()
        }
        other => return Err(Failure::NoCredentials(format!("Google credentials of type {other:?} are not supported"))),
    }
    .map_err(Failure::no_credentials)
}
