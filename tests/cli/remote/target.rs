//! An empty backend of each kind, for one test.

use std::ops::Deref;
use std::sync::Arc;

use suture_engine::storage::{LocalStorage, Storage, StorageError, remote};
use suture_engine::store::Backend;
use suture_engine::{BackendUrl, Environment};

use super::proxy::Proxy;
use super::servers::{self, AWS_KEYS, AZURE_ACCOUNT, AZURE_KEY, POSTGRES_PASSWORD};
use super::stand_ins::{Listener, gcs};
use crate::support::Sandbox;

/// A sandbox whose commands use the backend. A remote one is reached through a proxy.
pub struct Target {
    pub sandbox: Sandbox,
    pub url: String,
    /// What the sandbox's commands see of the variables that matter to the engine.
    pub environment: Environment,
    pub quirk: Option<Quirk>,
    proxy: Option<Proxy>,
    _stand_in: Option<Listener>,
}

/// How a server's conditional writes differ from those of S3.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quirk {
    /// It lets one through if the object is gone, which overwrites nobody's.
    WritesOverNothing,
    RefusesQuotedEtag,
}

impl Target {
    pub fn file() -> Self {
        let sandbox = Sandbox::new();
        let environment = Environment::new(sandbox.project())
            .with("HOME", sandbox.path("home"))
            .with("AWS_EC2_METADATA_DISABLED", "true");
        Self { url: sandbox.backend_url(), sandbox, environment, quirk: None, proxy: None, _stand_in: None }
    }

    /// `url` gets the proxy's host and a name that no other test uses.
    pub fn behind_proxy(port: u16, url: impl Fn(&str, &str) -> String) -> Self {
        let proxy = Proxy::to(port);
        let url = url(&proxy.listener.host(), &format!("t{:x}", fastrand::u64(..)));
        Self { proxy: Some(proxy), ..Self::file() }.at(url)
    }

    pub fn s3() -> Self {
        Self::s3_on(&servers::S3)
    }

    pub fn minio() -> Self {
        Self { quirk: Some(Quirk::WritesOverNothing), ..Self::s3_on(&servers::MINIO) }
    }

    pub fn ceph() -> Self {
        Self { quirk: Some(Quirk::RefusesQuotedEtag), ..Self::s3_on(&servers::CEPH) }
    }

    fn s3_on(server: &servers::Server) -> Self {
        let parameters = "disableSSL=true&s3ForcePathStyle=true&region=us-east-1";
        Self::behind_proxy(server.port, |host, name| format!("s3://state/team/{name}?endpoint={host}&{parameters}"))
            .with(AWS_KEYS)
    }

    pub fn azure() -> Self {
        Self::behind_proxy(servers::AZURITE.port, |host, name| {
            format!("azblob://state/team/{name}?protocol=http&domain={host}")
        })
        .with([("AZURE_STORAGE_ACCOUNT", AZURE_ACCOUNT), ("AZURE_STORAGE_KEY", AZURE_KEY)])
        // Should the key ever be overlooked, this keeps the search for an identity from the metadata address.
        .with([("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")])
    }

    pub fn gcs() -> Self {
        let target = Self::on_stand_in(gcs::start(), |name| format!("gs://state/team/{name}"));
        let host = target.proxy().listener.host();
        target.with([("STORAGE_EMULATOR_HOST", host.as_str()), ("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy")])
    }

    pub fn on_stand_in(stand_in: Listener, url: impl Fn(&str) -> String) -> Self {
        let target = Self::behind_proxy(stand_in.port, |_, name| url(name));
        Self { _stand_in: Some(stand_in), ..target }
    }

    pub fn postgres() -> Self {
        Self::behind_proxy(servers::POSTGRES.port, |host, name| {
            format!("postgres://test:{POSTGRES_PASSWORD}@{host}/postgres?sslmode=disable&table={name}")
        })
    }

    pub fn at(self, url: String) -> Self {
        Self { url: url.clone(), ..self.with([("PULUMI_BACKEND_URL", url.as_str())]) }
    }

    pub fn with<'a>(mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        for (name, value) in variables {
            self.sandbox.set_env(name, value);
            self.environment = self.environment.with(name, value);
        }
        self
    }

    pub fn proxy(&self) -> &Proxy {
        self.proxy.as_ref().expect("the backend is remote")
    }

    pub fn try_open(&self) -> Result<Arc<dyn Storage>, StorageError> {
        let url = BackendUrl::new(&self.url);
        match url.scheme() {
            Some("file") => Ok(Arc::new(LocalStorage::open(&url, &self.environment)?)),
            _ => remote::open(&url, &self.environment),
        }
    }

    /// A new client.
    pub fn open(&self) -> Client {
        if !self.is_sst() {
            return Client::Own(self.try_open().unwrap());
        }
        let backend = Backend::open(&BackendUrl::new(&self.url), &self.environment).unwrap();
        let stage = backend.resolve(&"shop/dev".parse().unwrap(), None).unwrap();
        Client::Lent(Box::leak(Box::new(stage)).storage())
    }
}

/// A backend's objects. In SST's homes, only the store knows which key means which.
pub enum Client {
    Own(Arc<dyn Storage>),
    Lent(&'static dyn Storage),
}

impl Deref for Client {
    type Target = dyn Storage;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Own(storage) => &**storage,
            Self::Lent(storage) => *storage,
        }
    }
}
