//! Which hosts may be given the user's credentials. Whoever can write a state file can name any host in it.

use url::Url;

use crate::Environment;
use crate::net::{Failure, ServiceUrl};
use crate::workspace::Workspace;

const VARIABLE: &str = "SUTURE_ALLOWED_HOSTS";

pub(super) enum Hosts {
    /// The user typed the URL.
    Any,
    /// Besides a service's own domain.
    Only { backend: Option<Url>, allowed: Vec<String> },
}

impl Hosts {
    pub(super) fn named_by_a_file(environment: &Environment) -> Self {
        let backend = Workspace::discover(environment).and_then(|workspace| workspace.backend_url());
        let allowed = environment.get(VARIABLE).unwrap_or_default().split(',');
        Self::Only {
            backend: backend.ok().and_then(|url| server_of(url.as_given())),
            allowed: allowed.map(|host| host.trim().to_ascii_lowercase()).collect(),
        }
    }

    /// `is_own` recognises the hosts of the service itself, which count only over https.
    pub(super) fn admit(&self, server: &Url, is_own: impl Fn(&str) -> bool) -> Result<(), Failure> {
        let Self::Only { backend, allowed } = self else {
            return Ok(());
        };
        let host = server.host_str().unwrap_or_default();
        let with_port = server.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        let is_admitted = (server.scheme() == "https" && is_own(host))
            || backend.as_ref().is_some_and(|backend| backend.origin() == server.origin())
            || allowed.iter().any(|entry| !entry.is_empty() && (*entry == with_port || entry == host));
        if is_admitted { Ok(()) } else { Err(Failure::Distrusted { host: with_port, variable: VARIABLE }) }
    }
}

/// The server that a backend's URL names: Pulumi Cloud's, or the `endpoint` of a bucket.
fn server_of(backend: &str) -> Option<Url> {
    let mut url = ServiceUrl::parse(backend).ok()?;
    match url.scheme.as_str() {
        "http" | "https" => Url::parse(backend).ok(),
        "s3" => Url::parse(&url.take_endpoint().ok()?.0?).ok(),
        _ => None,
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
}
