//! `hashivault://`: the transit engine of HashiCorp Vault or OpenBao.

use base64::Engine;
use http::header::LOCATION;
use http::{Method, StatusCode};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::{BASE64, Hosts, KeyService, MasterKey, Secret, decoded, invalid, segments};
use crate::Environment;
use crate::net::tls::{self, Trust};
use crate::net::{Failure, Http, ServiceUrl, block_on, json_request, parse_json};

pub(super) const SERVICE: KeyService = KeyService { name: "Vault", sign_in: "set VAULT_ADDR and VAULT_TOKEN", connect };

struct Vault {
    http: Http,
    /// The URL of the engine's mount.
    engine: String,
    key: String,
    /// An agent adds its own to a call that has none.
    token: Option<Zeroizing<String>>,
}

/// The URL names no server, so there is no host to admit.
fn connect(mut url: ServiceUrl, _: &Hosts, environment: &Environment) -> Result<Box<dyn MasterKey>, Failure> {
    let mount = segments(url.take("engine").as_deref().unwrap_or("transit"))?.join("/");
    url.finish()?;
    let key = segments(&format!("{}/{}", url.authority, url.path))?.join("/");
    let either = |first, second| environment.get(first).or_else(|| environment.get(second));
    let address = either("VAULT_SERVER_URL", "VAULT_ADDR");
    let address = address.ok_or_else(|| Failure::NoCredentials("VAULT_ADDR is not set".to_owned()))?;
    let engine = format!("{}/v1/{mount}", address.trim_end_matches('/'));
    let token = either("VAULT_SERVER_TOKEN", "VAULT_TOKEN").map(|token| token.to_owned().into());
    Ok(Box::new(Vault { http: client(environment)?, engine, key, token }))
}

fn client(environment: &Environment) -> Result<Http, Failure> {
    let path = |name| environment.get(name).map(|path| environment.directory().join(path));
    let skips = environment.get("VAULT_SKIP_VERIFY").map(|value| ServiceUrl::switch("VAULT_SKIP_VERIFY", value));
    let trust = match (path("VAULT_CACERT"), path("VAULT_CAPATH")) {
        _ if skips.transpose()? == Some(true) => Trust::Anyone,
        (Some(file), _) => Trust::file(&file)?,
        (None, Some(folder)) => Trust::folder(&folder)?,
        (None, None) => Trust::System,
    };
    let identity = match (path("VAULT_CLIENT_CERT"), path("VAULT_CLIENT_KEY")) {
        (Some(certificate), Some(key)) => Some(tls::identity(&certificate, &key)?),
        (None, None) => None,
        _ => return Err(invalid("set both VAULT_CLIENT_CERT and VAULT_CLIENT_KEY, or neither")),
    };
    Ok(Http::new(environment, trust)?.with_identity(identity))
}

impl Vault {
    fn call(&self, action: &str, body: &Value) -> Result<Value, Failure> {
        let mut headers = vec![("x-vault-request", "true")];
        headers.extend(self.token.as_ref().map(|token| ("x-vault-token", token.as_str())));
        headers.extend(self.http.environment.get("VAULT_NAMESPACE").map(|name| ("x-vault-namespace", name)));
        let send =
            |url: &str| block_on(self.http.exchange(json_request(Method::PUT, url, &headers, Some(body))?, None));
        let mut response = send(&format!("{}/{action}/{}", self.engine, self.key))?;
        // A standby node points to the active one. Vault's own client follows it once, unless that would drop TLS.
        if response.status() == StatusCode::TEMPORARY_REDIRECT
            && let Some(active) = response.headers().get(LOCATION).and_then(|url| url.to_str().ok())
            && (active.starts_with("https://") || self.engine.starts_with("http://"))
        {
            response = send(active)?;
        }
        if response.status().is_success() { parse_json(&response) } else { Err(Failure::refused(&response)) }
    }
}

impl MasterKey for Vault {
    fn wrap(&self, key: &[u8]) -> Result<Vec<u8>, Failure> {
        let answer = self.call("encrypt", &json!({ "plaintext": BASE64.encode(key) }))?;
        answer["data"]["ciphertext"].as_str().map(Into::into).ok_or_else(|| invalid("the answer holds no ciphertext"))
    }

    fn unwrap(&self, wrapped: &[u8]) -> Result<Secret, Failure> {
        decoded(&self.call("decrypt", &json!({ "ciphertext": String::from_utf8_lossy(wrapped) }))?["data"]["plaintext"])
    }
}
