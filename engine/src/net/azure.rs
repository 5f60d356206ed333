//! Access tokens for Azure, from the sources of Go's `DefaultAzureCredential` and in its order.

use std::ffi::OsStr;
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::{AccessToken, Secret, TokenCredential};
use azure_core::http::{ClientOptions, Transport};
use azure_core::time::OffsetDateTime;
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, AzureDeveloperCliCredential, AzureDeveloperCliCredentialOptions,
    ClientAssertionCredential, ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    Executor, ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
    WorkloadIdentityCredentialOptions,
};
use tokio::sync::Mutex;

use super::azure_certificate::{Assertion, Certificate};
use super::{Failure, Http};
use crate::Environment;

pub(crate) const SIGN_IN: &str = "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET";
const PUBLIC_AUTHORITY: &str = "https://login.microsoftonline.com";
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(120);
/// Off Azure nothing answers for a managed identity, and `az` should get its turn soon.
const MANAGED_IDENTITY_PROBE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Environment,
    WorkloadIdentity,
    ManagedIdentity,
    AzureCli,
    AzureDeveloperCli,
}

impl Source {
    /// The sources that `AZURE_TOKEN_CREDENTIALS` admits.
    fn chain(choice: Option<&str>) -> Result<&'static [Self], Failure> {
        use Source::*;
        Ok(match choice.map(str::to_ascii_lowercase).as_deref() {
            None => &[Environment, WorkloadIdentity, ManagedIdentity, AzureCli, AzureDeveloperCli],
            Some("prod") => &[Environment, WorkloadIdentity, ManagedIdentity],
            Some("dev") => &[AzureCli, AzureDeveloperCli],
            Some("environmentcredential") => &[Environment],
            Some("workloadidentitycredential") => &[WorkloadIdentity],
            Some("managedidentitycredential") => &[ManagedIdentity],
            Some("azureclicredential") => &[AzureCli],
            Some("azuredeveloperclicredential") => &[AzureDeveloperCli],
            Some(other) => return Err(Failure::Invalid(format!("AZURE_TOKEN_CREDENTIALS cannot be {other:?}"))),
        })
    }
}

#[derive(Debug)]
pub(crate) struct Tokens {
    scope: String,
    environment: Environment,
    http: Http,
    cached: Mutex<Option<AccessToken>>,
}

impl Tokens {
    pub(crate) fn new(scope: impl Into<String>, environment: &Environment, http: &Http) -> Self {
        Self { scope: scope.into(), environment: environment.clone(), http: http.clone(), cached: Mutex::default() }
    }

    pub(crate) async fn get(&self) -> Result<String, Failure> {
        let mut cached = self.cached.lock().await;
        let token = match cached.take() {
            Some(token) if token.expires_on > OffsetDateTime::now_utc() + RENEW_BEFORE_EXPIRY => token,
            _ => self.sign_in().await?,
        };
        Ok(cached.insert(token).token.secret().to_owned())
    }

    async fn sign_in(&self) -> Result<AccessToken, Failure> {
        let chain = Source::chain(self.environment.get("AZURE_TOKEN_CREDENTIALS"))?;
        let mut refusals = Vec::new();
        for &source in chain {
            let Some(credential) = self.credential(source)? else { continue };
            let is_probe = source == Source::ManagedIdentity && chain.last() != Some(&source);
            let timeout = if is_probe { MANAGED_IDENTITY_PROBE } else { self.http.patience.timeout };
            let refusal = match tokio::time::timeout(timeout, credential.get_token(&[&self.scope], None)).await {
                Ok(Ok(token)) => return Ok(token),
                Ok(Err(error)) => error.to_string().lines().next().unwrap_or_default().to_owned(),
                Err(_) => format!("{source:?}Credential got no answer"),
            };
            refusals.push(refusal);
            // An identity that was set up on purpose must not give way to whoever is logged in to `az`.
            if matches!(source, Source::Environment | Source::WorkloadIdentity) {
                break;
            }
        }
        Err(Failure::NoCredentials(if refusals.is_empty() { "none are set".to_owned() } else { refusals.join("; ") }))
    }

    /// `None` if the variables that the source needs are not set.
    fn credential(&self, source: Source) -> Result<Option<Arc<dyn TokenCredential>>, Failure> {
        let variable = |name| self.environment.get(name).map(str::to_owned);
        let client = variable("AZURE_CLIENT_ID");
        let application = variable("AZURE_TENANT_ID").zip(client.clone());
        let credential: azure_core::Result<Arc<dyn TokenCredential>> = match source {
            Source::Environment => {
                let Some((tenant, client)) = application else { return Ok(None) };
                let client_options = self.client_options()?;
                match (variable("AZURE_CLIENT_SECRET"), variable("AZURE_CLIENT_CERTIFICATE_PATH")) {
                    (Some(secret), _) => {
                        let options = Some(ClientSecretCredentialOptions { client_options });
                        ClientSecretCredential::new(&tenant, client, Secret::new(secret), options).map(|it| it as _)
                    }
                    (None, Some(path)) => {
                        let assertion = self.assertion(&path, &tenant, &client)?;
                        let options = Some(ClientAssertionCredentialOptions { client_options });
                        ClientAssertionCredential::new(tenant, client, assertion, options).map(|it| it as _)
                    }
                    (None, None) => return Ok(None),
                }
            }
            Source::WorkloadIdentity => {
                let Some(((tenant, client), file)) = application.zip(variable("AZURE_FEDERATED_TOKEN_FILE")) else {
                    return Ok(None);
                };
                WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
                    credential_options: ClientAssertionCredentialOptions { client_options: self.client_options()? },
                    client_id: Some(client),
                    tenant_id: Some(tenant),
                    token_file_path: Some(self.environment.directory().join(file)),
                }))
                .map(|it| it as _)
            }
            Source::ManagedIdentity => {
                let user_assigned_id = client.map(UserAssignedId::ClientId);
                let options =
                    ManagedIdentityCredentialOptions { user_assigned_id, client_options: self.client_options()? };
                // Hosts such as Cloud Shell have a kind of identity that the library lacks, but they have `az`.
                return Ok(ManagedIdentityCredential::new(Some(options)).ok().map(|it| it as _));
            }
            Source::AzureCli => {
                let executor = Some(Arc::new(Tools(self.environment.clone())) as _);
                AzureCliCredential::new(Some(AzureCliCredentialOptions { executor, ..Default::default() }))
                    .map(|it| it as _)
            }
            Source::AzureDeveloperCli => {
                let executor = Some(Arc::new(Tools(self.environment.clone())) as _);
                AzureDeveloperCliCredential::new(Some(AzureDeveloperCliCredentialOptions {
                    executor,
                    ..Default::default()
                }))
                .map(|it| it as _)
            }
        };
        credential.map(Some).map_err(Failure::no_credentials)
    }

    fn assertion(&self, path: &str, tenant: &str, client: &str) -> Result<Assertion, Failure> {
        let environment = &self.environment;
        let password = environment.get("AZURE_CLIENT_CERTIFICATE_PASSWORD").unwrap_or_default();
        let authority = environment.get("AZURE_AUTHORITY_HOST").unwrap_or(PUBLIC_AUTHORITY).trim_end_matches('/');
        Ok(Assertion {
            certificate: Certificate::read(&environment.directory().join(path), password)?,
            client: client.to_owned(),
            token_endpoint: format!("{authority}/{tenant}/oauth2/v2.0/token"),
            sends_chain: environment.is_true("AZURE_CLIENT_SEND_CERTIFICATE_CHAIN"),
        })
    }

    fn client_options(&self) -> Result<ClientOptions, Failure> {
        let cloud = self.environment.get("AZURE_AUTHORITY_HOST").map(|host| {
            let mut cloud = CustomConfiguration::default();
            host.clone_into(&mut cloud.authority_host);
            Arc::new(cloud.into())
        });
        let transport = Transport::new(Arc::new(self.http.client(true)?));
        Ok(ClientOptions { transport: Some(transport), cloud, ..ClientOptions::default() })
    }
}

/// Runs `az` and `azd` with the variables that the engine was given.
#[derive(Debug)]
struct Tools(Environment);

#[async_trait::async_trait]
impl Executor for Tools {
    async fn run(&self, program: &OsStr, arguments: &[&OsStr]) -> std::io::Result<Output> {
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).env_clear().envs(self.0.iter()).stdin(Stdio::null()).kill_on_drop(true).output().await
    }
}
