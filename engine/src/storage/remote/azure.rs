//! `azblob://`: Azure Blob Storage.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::Method;
use object_store::CredentialProvider;
use object_store::azure::{
    AzureAccessKey, AzureAuthorizer, AzureCredential, MicrosoftAzure, MicrosoftAzureBuilder, split_sas,
};
use object_store::client::HttpRequestBody;
use object_store::path::Path;
use url::Url;

use super::bucket::{self, Bucket, Service, Transport};
use super::driver::Place;
use crate::Environment;
use crate::net::azure::Tokens;
use crate::net::tls::Trust;
use crate::net::{Failure, Http, Response, ServiceUrl, block_on};
use crate::storage::Storage;

const COPY_POLL: Duration = Duration::from_millis(200);

pub(super) fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    let mut url = ServiceUrl::parse(url)?;
    let place = Place::in_bucket(&mut url)?;
    let http = Http::new(environment, Trust::System)?;
    let Account { name, server, credentials } = Account::find(&mut url, &http)?;
    url.finish()?;

    let credentials = Arc::new(credentials);
    let store = MicrosoftAzureBuilder::new()
        .with_account(&name)
        .with_container_name(&url.authority)
        .with_endpoint(server.clone())
        .with_credentials(credentials.clone())
        .with_retry(bucket::no_retries())
        .with_http_connector(Transport(http.clone()))
        .build()
        .map_err(Failure::invalid)?;
    let container = bucket::endpoint(&format!("{server}/{}", url.authority))?;
    let patience = http.patience;
    let service = Azure { store, account: name, container, credentials, http: http.clone() };
    Ok(place.served_by(Bucket { service, http }, patience))
}

struct Account {
    name: String,
    /// Without a final slash.
    server: String,
    credentials: Credentials,
}

impl Account {
    fn find(url: &mut ServiceUrl, http: &Http) -> Result<Self, Failure> {
        let variable = |name: &str| http.environment.get(name);
        let connection =
            variable("AZURE_STORAGE_CONNECTION_STRING").or_else(|| variable("AZURE_STORAGEBLOB_CONNECTIONSTRING"));
        let connected = |wanted: &str| {
            let mut fields = connection?.split(';').filter_map(|field| field.trim().split_once('='));
            fields.find_map(|(name, value)| name.eq_ignore_ascii_case(wanted).then_some(value))
        };
        let mut setting = |parameter, name| url.take(parameter).or_else(|| variable(name).map(str::to_owned));
        let name = setting("storage_account", "AZURE_STORAGE_ACCOUNT").or(connected("AccountName").map(Into::into));
        let domain = setting("domain", "AZURE_STORAGE_DOMAIN").unwrap_or_else(|| "blob.core.windows.net".to_owned());
        let protocol = setting("protocol", "AZURE_STORAGE_PROTOCOL").unwrap_or_else(|| "https".to_owned());
        let mut switch =
            |parameter, name| setting(parameter, name).map_or(Ok(false), |on| ServiceUrl::switch(parameter, &on));
        let is_emulator = switch("localemu", "AZURE_STORAGE_IS_LOCAL_EMULATOR")?
            || domain.starts_with("127.0.0.1")
            || domain.starts_with("localhost");
        let is_cdn = switch("cdn", "AZURE_STORAGE_IS_CDN")?;

        let mut name = name.filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric())).ok_or_else(|| {
            Failure::Invalid(
                "it needs a storage account's name: add ?storage_account= or set AZURE_STORAGE_ACCOUNT".into(),
            )
        })?;
        let mut server = match (is_emulator, is_cdn) {
            (true, _) => format!("{protocol}://{domain}/{name}"),
            (_, true) => format!("{protocol}://{domain}"),
            _ => format!("{protocol}://{name}.{domain}"),
        };
        let credentials = if let Some(key) = variable("AZURE_STORAGE_ACCOUNT").and(variable("AZURE_STORAGE_KEY")) {
            Credentials::key(key)?
        } else if let Some(signature) = variable("AZURE_STORAGE_SAS_TOKEN") {
            Credentials::signature(signature)?
        } else if connection.is_some() {
            name = connected("AccountName").map_or(name, str::to_owned);
            server = connected("BlobEndpoint").map(str::to_owned).unwrap_or_else(|| {
                let protocol = connected("DefaultEndpointsProtocol").unwrap_or("https");
                format!("{protocol}://{name}.blob.{}", connected("EndpointSuffix").unwrap_or("core.windows.net"))
            });
            match (connected("AccountKey"), connected("SharedAccessSignature")) {
                (Some(key), _) => Credentials::key(key)?,
                (None, Some(signature)) => Credentials::signature(signature)?,
                (None, None) => return Err(Failure::NoCredentials("the connection string holds no key".to_owned())),
            }
        } else {
            Credentials::Identity(Box::new(Tokens::new("https://storage.azure.com/.default", &http.environment, http)))
        };
        let server = bucket::endpoint(&server)?.as_str().trim_end_matches('/').to_owned();
        Ok(Self { name: bucket::header_safe(&name).map_err(Failure::invalid)?, server, credentials })
    }
}

enum Credentials {
    Fixed(Arc<AzureCredential>),
    Identity(Box<Tokens>),
}

impl Credentials {
    fn key(key: &str) -> Result<Self, Failure> {
        let key = AzureAccessKey::try_new(key.trim());
        let key = key.map_err(|_| Failure::NoCredentials("the storage account's key is not base64".to_owned()))?;
        Ok(Self::Fixed(Arc::new(AzureCredential::AccessKey(key))))
    }

    fn signature(query: &str) -> Result<Self, Failure> {
        let pairs = split_sas(query.trim());
        let pairs = pairs.map_err(|_| Failure::NoCredentials("the SAS token is not a URL's query".to_owned()))?;
        Ok(Self::Fixed(Arc::new(AzureCredential::SASToken(pairs))))
    }

    async fn current(&self) -> Result<Arc<AzureCredential>, Failure> {
        match self {
            Self::Fixed(credential) => Ok(credential.clone()),
            Self::Identity(tokens) => {
                let token = bucket::header_safe(&tokens.get().await?).map_err(Failure::no_credentials)?;
                Ok(Arc::new(AzureCredential::BearerToken(token)))
            }
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[async_trait]
impl CredentialProvider for Credentials {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        self.current().await.map_err(bucket::store_error)
    }
}

struct Azure {
    store: MicrosoftAzure,
    account: String,
    container: Url,
    credentials: Arc<Credentials>,
    http: Http,
}

impl Azure {
    fn address(&self, path: &Path) -> Url {
        let mut url = self.container.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(path.parts());
        }
        url
    }

    fn send(&self, method: Method, path: &Path, copy_source: Option<&Path>) -> Result<Response, Failure> {
        block_on(async {
            let credential = self.credentials.current().await?;
            let mut builder = http::Request::builder().method(method).uri(self.address(path).as_str());
            if let Some(mut source) = copy_source.map(|source| self.address(source)) {
                if let AzureCredential::SASToken(pairs) = &*credential {
                    source.query_pairs_mut().extend_pairs(pairs);
                }
                builder = builder.header("x-ms-copy-source", source.as_str());
            }
            let mut request = builder.body(HttpRequestBody::empty()).map_err(Failure::invalid)?;
            AzureAuthorizer::new(&credential, &self.account).try_authorize(&mut request).map_err(Failure::invalid)?;
            self.http.send(request.map(|_| Vec::new()), None).await
        })
    }
}

impl Service for Azure {
    type Store = MicrosoftAzure;
    const NAME: &str = "Azure Blob Storage";
    const SIGN_IN: &str =
        "set AZURE_STORAGE_ACCOUNT and AZURE_STORAGE_KEY, or AZURE_STORAGE_SAS_TOKEN, or run `az login`";

    fn store(&self) -> &MicrosoftAzure {
        &self.store
    }

    /// Azure may answer before it has copied, and the library does not wait.
    fn copy(&self, from: &Path, to: &Path) -> Result<(), Failure> {
        let began = Instant::now();
        let mut answer = self.send(Method::PUT, to, Some(from))?;
        loop {
            match answer.headers().get("x-ms-copy-status").and_then(|status| status.to_str().ok()) {
                Some("success") => return Ok(()),
                Some("pending") if began.elapsed() < self.http.patience.timeout => std::thread::sleep(COPY_POLL),
                status => return Err(Failure::Invalid(format!("the copy is {}", status.unwrap_or("lost")))),
            }
            answer = self.http.patience.retry(|| self.send(Method::HEAD, to, None))?;
        }
    }

    /// The library deletes through the batch API, which not every account or token may use.
    fn delete(&self, path: &Path) -> Result<(), Failure> {
        self.send(Method::DELETE, path, None).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only reads settings: no request is made.
    fn account(url: &str, variables: &[(&str, &str)]) -> String {
        let environment = variables.iter().fold(Environment::new("/"), |all, (name, value)| all.with(name, value));
        let http = Http::new(&environment, Trust::System).unwrap();
        match Account::find(&mut ServiceUrl::parse(url).unwrap(), &http) {
            Ok(Account { server, credentials: Credentials::Identity(_), .. }) => format!("{server} identity"),
            Ok(Account { server, credentials: Credentials::Fixed(fixed), .. }) => {
                format!("{server} {}", if matches!(*fixed, AzureCredential::SASToken(_)) { "sas" } else { "key" })
            }
            Err(failure) => failure.to_string(),
        }
    }

    #[test]
    fn the_account_and_its_credentials_are_chosen_as_pulumi_chooses() {
        let (name, key) = (("AZURE_STORAGE_ACCOUNT", "env"), ("AZURE_STORAGE_KEY", "a2V5"));
        let sas = ("AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=x");
        let string = ("AZURE_STORAGE_CONNECTION_STRING", "AccountName=cs;AccountKey=a2V5;EndpointSuffix=core.test");
        for (url, variables, expected) in [
            ("azblob://c", &[name, key, sas][..], "https://env.blob.core.windows.net key"),
            ("azblob://c?storage_account=own", &[name, sas], "https://own.blob.core.windows.net sas"),
            ("azblob://c?storage_account=own", &[key], "https://own.blob.core.windows.net identity"),
            ("azblob://c?domain=ignored.test", &[string], "https://cs.blob.core.test key"),
            ("azblob://c?protocol=http&domain=localhost:1", &[name], "http://localhost:1/env identity"),
            ("azblob://c?domain=emu.test&localemu=1", &[name], "https://emu.test/env identity"),
            ("azblob://c?domain=cdn.test&cdn=true", &[name], "https://cdn.test identity"),
        ] {
            assert_eq!(account(url, variables), expected, "{url}");
        }
        assert!(account("azblob://c", &[]).contains("AZURE_STORAGE_ACCOUNT"));
    }
}
