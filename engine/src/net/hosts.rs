//! Which hosts may be given the user's credentials. Whoever can write to a backend can name any host in its files.

use url::Url;

use super::{Failure, ServiceUrl};
use crate::Environment;
use crate::workspace::Workspace;

const VARIABLE: &str = "SUTURE_ALLOWED_HOSTS";
pub(crate) const PULUMI_CLOUD_HOST: &str = "api.pulumi.com";
const AZURE_STORAGE_DOMAINS: [&str; 3] =
    ["blob.core.windows.net", "blob.core.usgovcloudapi.net", "blob.core.chinacloudapi.cn"];

pub(crate) enum Hosts {
    /// The user typed the URL.
    Any,
    /// Besides a service's own domain.
    Only { backends: Vec<Url>, allowed: Vec<String> },
}

impl Hosts {
    pub(crate) fn named_by_a_file(environment: &Environment) -> Self {
        let configured = Workspace::discover(environment).and_then(|workspace| workspace.backend_url());
        let backends = environment.backends().into_iter().chain(configured.ok());
        let allowed = environment.get(VARIABLE).unwrap_or_default().split(',');
        Self::Only {
            backends: backends.filter_map(|url| server_of(url.as_given()).ok()?).collect(),
            allowed: allowed.map(|host| host.trim().to_ascii_lowercase()).collect(),
        }
    }

    /// `is_own` recognises the hosts of the service itself, which count only over https.
    pub(crate) fn admit(&self, server: &Url, is_own: impl Fn(&str) -> bool) -> Result<(), Failure> {
        let Self::Only { backends, allowed } = self else {
            return Ok(());
        };
        let host = server.host_str().unwrap_or_default();
        let with_port = server.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        let is_same = |other: &Url| {
            (other.scheme(), other.host(), other.port()) == (server.scheme(), server.host(), server.port())
        };
        let is_admitted = (server.scheme() == "https" && is_own(host))
            || backends.iter().any(is_same)
            || allowed.iter().any(|entry| !entry.is_empty() && (*entry == with_port || entry == host));
        if is_admitted { Ok(()) } else { Err(Failure::Distrusted { host: with_port, variable: VARIABLE }) }
    }

    pub(crate) fn admit_backend(&self, url: &str) -> Result<(), Failure> {
        let is_own = |host: &str| host == PULUMI_CLOUD_HOST || AZURE_STORAGE_DOMAINS.contains(&host);
        server_of(url)?.map_or(Ok(()), |server| self.admit(&server, is_own))
    }
}

/// The server that a backend's URL chooses, unless it leaves that to the service or to the user's variables.
fn server_of(backend: &str) -> Result<Option<Url>, Failure> {
    let mut url = ServiceUrl::parse(backend)?;
    let server = match url.scheme.clone().as_str() {
        "http" | "https" => Some(backend.to_owned()),
        "s3" | "sst+aws" => url.take_endpoint()?.0,
        "gs" => url.take("universe_domain").map(|domain| format!("https://storage.{domain}")),
        "azblob" => match (url.take("protocol"), url.take("domain")) {
            (None, None) => None,
            (protocol, domain) => {
                let domain = domain.as_deref().unwrap_or(AZURE_STORAGE_DOMAINS[0]);
                Some(format!("{}://{domain}", protocol.as_deref().unwrap_or("https")))
            }
        },
        "postgres" => {
            let address =
                url.take("host").unwrap_or_else(|| url.authority.rsplit('@').next().unwrap_or_default().into());
            let hosts = address.split(',').map(postgres_host).collect::<Result<Vec<_>, _>>()?;
            (!address.is_empty()).then(|| format!("postgres://{}", hosts.join(",")))
        }
        _ => None,
    };
    server.map(|server| Url::parse(&server).map_err(Failure::invalid)).transpose()
}

/// The driver tries each host of a list, so none may hold what would hide the others from a URL parser.
fn postgres_host(host: &str) -> Result<&str, Failure> {
    match host {
        // A folder with a socket has no host name, and counts as this machine.
        _ if host.starts_with('/') => Ok("localhost"),
        _ if host.contains(['@', '/', '\\', '?', '#']) => Err(Failure::Invalid("the host is malformed".to_owned())),
        _ => Ok(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_services_own_host_the_backend_and_allowed_hosts_are_admitted() {
        let folder = tempfile::tempdir().unwrap();
        let environment = Environment::new(folder.path())
            .with("PULUMI_BACKEND_URL", "s3://state?endpoint=store.test:9000&disableSSL=true")
            .with(VARIABLE, "Any-Port.test, one-port.test:8200,");
        let hosts = Hosts::named_by_a_file(&environment);
        for (server, is_admitted) in [
            ("https://own.test", true),
            ("http://own.test", false),
            ("https://own.test.other.test", false),
            ("https://own.test@other.test", false),
            ("http://store.test:9000/path", true),
            ("http://store.test:9001", false),
            ("https://any-port.test:1", true),
            ("https://one-port.test:8200", true),
            ("https://one-port.test", false),
        ] {
            let verdict = hosts.admit(&server.parse().unwrap(), |host| host == "own.test");
            assert_eq!(verdict.is_ok(), is_admitted, "{server}");
        }
    }

    #[test]
    fn a_backend_that_a_journal_names_cannot_choose_its_server() {
        let environment = Environment::new("/").with("PULUMI_BACKEND_URL", "file:///state");
        environment.note_backend(&crate::BackendUrl::new("postgres://me:pw@db.test/infra"));
        let hosts = Hosts::named_by_a_file(&environment);
        for url in
            ["file:///x", "s3://b?region=r", "gs://b", "azblob://c?storage_account=a", "postgres://me@db.test/other"]
        {
            assert!(hosts.admit_backend(url).is_ok(), "{url}");
        }
        for url in [
            "https://other.test",
            "s3://b?endpoint=other.test",
            "gs://b?universe_domain=other.test",
            "azblob://c?domain=other.test",
            "azblob://c?protocol=http",
            "postgres://me@other.test/infra",
            "postgres://me@db.test/infra?host=other.test",
            "postgres://me@db.test,other.test/infra",
            "postgres://me@db.test/infra?host=other.test,x@db.test",
            "postgres://me@db.test/infra?host=db.test/,other.test",
            "postgres://me@db.test/infra?host=db.test%23,other.test",
        ] {
            assert!(hosts.admit_backend(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_list_of_servers_is_admitted_only_as_the_user_gave_it() {
        let environment = Environment::new("/").with("PULUMI_BACKEND_URL", "postgres://me@localhost/infra");
        environment.note_backend(&crate::BackendUrl::new("postgres://me@a.test,b.test/infra"));
        let hosts = Hosts::named_by_a_file(&environment);
        for (host, is_admitted) in [("a.test,b.test", true), ("/run/socket", true), ("/run/socket,other.test", false)] {
            assert_eq!(hosts.admit_backend(&format!("postgres:///infra?host={host}")).is_ok(), is_admitted, "{host}");
        }
    }
}
