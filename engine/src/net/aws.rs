//! Region, endpoint and credentials for S3, KMS and SSM, from a URL's parameters and the AWS SDK's default chain.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use aws_types::service_config::ServiceConfigKey;
use bytes::Bytes;
use http::Method;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::tls::Trust;
use super::{Failure, Http, ServiceUrl, block_on, json_request, parse_json};
use crate::Environment;

pub(crate) const SIGN_IN: &str =
    "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`";
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(120);

/// The parameters that `s3://` and `awskms://` share.
pub(crate) struct Options {
    /// With its scheme.
    pub(crate) endpoint: Option<String>,
    pub(crate) region: Option<String>,
    pub(crate) path_style: bool,
    pub(crate) anonymous: bool,
    pub(crate) checksums: Option<bool>,
    profile: Option<String>,
    role: Option<String>,
    plain_http: bool,
    fips: bool,
    dual_stack: bool,
}

impl Options {
    pub(crate) fn take(url: &mut ServiceUrl) -> Result<Self, Failure> {
        for ignored in ["awssdk", "rate_limiter_capacity", "response_checksum_validation"] {
            url.take(ignored);
        }
        let (endpoint, plain_http) = url.take_endpoint()?;
        Ok(Self {
            endpoint,
            region: url.take("region"),
            path_style: url.take_switch(&["s3ForcePathStyle", "use_path_style", "hostname_immutable"])?,
            anonymous: url.take_switch(&["anonymous"])?,
            checksums: url.take("request_checksum_calculation").map(|when| when.eq_ignore_ascii_case("when_supported")),
            profile: url.take("profile"),
            role: url.take("role"),
            plain_http,
            fips: url.take_switch(&["fips"])?,
            dual_stack: url.take_switch(&["dualstack"])?,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) http: Http,
    pub(crate) region: String,
    /// A server that stands in for AWS.
    pub(crate) endpoint: Option<String>,
    pub(crate) scheme: &'static str,
    pub(crate) fips: bool,
    pub(crate) dual_stack: bool,
    provider: Option<SharedCredentialsProvider>,
    cached: Mutex<Option<Credentials>>,
}

impl Session {
    /// `service` is the SDK's name for it, as in `AWS_ENDPOINT_URL_S3`.
    pub(crate) fn new(service: &str, options: &Options, environment: &Environment) -> Result<Self, Failure> {
        let trust = environment.get("AWS_CA_BUNDLE").map(|path| Trust::file(&environment.directory().join(path)));
        let http = Http::new(environment, trust.transpose()?.unwrap_or_default())?;
        let config = block_on(async { Ok(load(options, environment, &http).await) })?;
        let endpoint = options.endpoint.clone().or_else(|| configured_endpoint(service, &config));
        let region = match (config.region(), &endpoint) {
            (Some(region), _) => region.to_string(),
            (None, Some(_)) => "us-east-1".to_owned(),
            (None, None) => {
                return Err(Failure::Invalid("no AWS region is set: add ?region= or set AWS_REGION".to_owned()));
            }
        };
        // The region becomes part of a host name, and a key's URL comes from a state file.
        if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')) {
            return Err(Failure::Invalid(format!("{region:?} is not the name of a region")));
        }
        let provider = match &options.role {
            Some(role) => Some(SharedCredentialsProvider::new(block_on(async {
                let builder = AssumeRoleProvider::builder(role).session_name("suture").configure(&config);
                Ok(builder.region(Region::new(region.clone())).build().await)
            })?)),
            None => config.credentials_provider(),
        };
        Ok(Self {
            http,
            region,
            endpoint,
            scheme: if options.plain_http { "http" } else { "https" },
            fips: options.fips || config.use_fips() == Some(true),
            dual_stack: options.dual_stack || config.use_dual_stack() == Some(true),
            provider,
            cached: Mutex::default(),
        })
    }

    /// The domain of the region's partition.
    pub(crate) fn domain(&self) -> &'static str {
        let partition = PARTITIONS.iter().find(|(prefix, _)| self.region.starts_with(prefix));
        partition.map_or("amazonaws.com", |(_, domain)| domain)
    }

    /// The address of a service whose hosts start with `service`, such as `kms`.
    pub(crate) fn server(&self, service: &str) -> Result<Url, Failure> {
        let fips = if self.fips { "-fips" } else { "" };
        let domain = if self.dual_stack && self.domain() == "amazonaws.com" { "api.aws" } else { self.domain() };
        let usual = || format!("{}://{service}{fips}.{}.{domain}", self.scheme, self.region);
        Url::parse(&self.endpoint.clone().unwrap_or_else(usual)).map_err(Failure::invalid)
    }

    /// One signed attempt at an operation of a service that speaks AWS's JSON protocol.
    pub(crate) fn call(&self, service: &str, server: &Url, target: &str, body: &Value) -> Result<Value, Failure> {
        let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", target)];
        let mut request = json_request(Method::POST, server.as_str(), &headers, Some(body))?;

        let identity = block_on(self.credentials())?.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(Failure::invalid)?;
        let payload = request.body().concat();
        let signable =
            SignableRequest::new("POST", server.as_str(), headers.into_iter(), SignableBody::Bytes(&payload));
        let signature = sign(signable.map_err(Failure::invalid)?, &parameters.into()).map_err(Failure::invalid)?;
        signature.into_parts().0.apply_to_request_http1x(&mut request);
        parse_json(&block_on(self.http.send(request, None))?)
    }

    pub(crate) async fn credentials(&self) -> Result<Credentials, Failure> {
        let mut cached = self.cached.lock().await;
        let soon = SystemTime::now() + RENEW_BEFORE_EXPIRY;
        if let Some(credentials) = cached.as_ref().filter(|known| known.expiry().is_none_or(|expiry| expiry > soon)) {
            return Ok(credentials.clone());
        }
        let provider = self.provider.as_ref().ok_or_else(|| Failure::NoCredentials("none are set".to_owned()))?;
        let credentials = provider.provide_credentials().await.map_err(|error| match error {
            aws_credential_types::provider::error::CredentialsError::CredentialsNotLoaded(_) => {
                Failure::NoCredentials("none in the environment, a profile or the machine's role".to_owned())
            }
            error => Failure::no_credentials(error),
        })?;
        Ok(cached.insert(credentials).clone())
    }
}

const PARTITIONS: [(&str, &str); 6] = [
    ("cn-", "amazonaws.com.cn"),
    ("eusc-", "amazonaws.eu"),
    ("eu-isoe-", "cloud.adc-e.uk"),
    ("us-iso-", "c2s.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov"),
    ("us-isof-", "csp.hci.ic.gov"),
];

async fn load(options: &Options, environment: &Environment, http: &Http) -> SdkConfig {
    let http = http.clone();
    let client = http_client_fn(move |settings, _| {
        // The SDK gives the instance metadata service a second, since on most machines it is absent.
        SharedHttpConnector::new(Connector(settings.read_timeout().map_or_else(|| http.clone(), |t| http.hurried(t))))
    });
    // The SDK would take an empty variable for a value, which Go's does not.
    let set = environment.iter().filter(|(_, value)| !value.is_empty());
    let mut variables: HashMap<_, _> = set.map(|(name, value)| (name.into(), value.into())).collect();
    if let Some(profile) = &options.profile {
        variables.insert("AWS_PROFILE".to_owned(), profile.clone());
        // In Go's SDK a profile that the caller names wins over keys in the environment.
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"] {
            variables.remove(name);
        }
    }
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(client).env(variables.into());
    if let Some(region) = &options.region {
        loader = loader.region(Region::new(region.clone()));
    }
    loader.load().await
}

fn configured_endpoint(service: &str, config: &SdkConfig) -> Option<String> {
    let key = ServiceConfigKey::builder().service_id(service).env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
    let own = config.service_config().zip(key.ok()).and_then(|(settings, key)| settings.load_config(key));
    own.or_else(|| config.endpoint_url().map(str::to_owned))
}

/// Carries the SDK's own calls: to STS, SSO and the metadata services.
#[derive(Debug)]
struct Connector(Http);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let request = request.map(|body| body.bytes().map(Bytes::copy_from_slice).into_iter().collect());
            let response = http.exchange(request, None).await.map_err(|failure| ConnectorError::io(failure.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
