//! `azurekeyvault://`: Azure Key Vault.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Hosts, KeyService, MasterKey, Secret, decoded, invalid, segments};
use crate::Environment;
use crate::net::azure::{self, Tokens};
use crate::net::tls::Trust;
use crate::net::{Failure, Http, ServiceUrl, block_on, json_request, parse_json};

pub(super) const SERVICE: KeyService = KeyService { name: "Azure Key Vault", sign_in: azure::SIGN_IN, connect };

const DOMAINS: [&str; 4] = ["vault.azure.net", "vault.azure.cn", "vault.usgovcloudapi.net", "vault.microsoftazure.de"];

struct KeyVault {
    http: Http,
    tokens: Tokens,
    /// The key's own URL. An empty version means the newest.
    key: String,
    algorithm: String,
}

fn connect(mut url: ServiceUrl, hosts: &Hosts, environment: &Environment) -> Result<Box<dyn MasterKey>, Failure> {
    let algorithm = url.take("algorithm").unwrap_or_else(|| "RSA-OAEP-256".to_owned());
    url.finish()?;
    let malformed = || invalid("the key must be named as VAULT.vault.azure.net/keys/KEY, with /VERSION or without");
    let vault = Url::parse(&format!("https://{}", url.authority)).map_err(|_| malformed())?;
    let domain =
        vault.host_str().and_then(|host| host.find(".vault.").map(|dot| &host[dot + 1..])).ok_or_else(malformed)?;
    hosts.admit(&vault, |_| DOMAINS.contains(&domain))?;
    let (name, version) = match *segments(&url.path)? {
        ["keys", name] => (name, ""),
        ["keys", name, version] => (name, version),
        _ => return Err(malformed()),
    };
    let server =
        environment.get("SUTURE_KEYVAULT_ENDPOINT").map_or_else(|| vault.origin().ascii_serialization(), Into::into);
    let http = Http::new(environment, Trust::System)?;
    Ok(Box::new(KeyVault {
        tokens: Tokens::new(format!("https://{domain}/.default"), environment, &http),
        key: format!("{}/keys/{name}/{version}", server.trim_end_matches('/')),
        http,
        algorithm,
    }))
}

impl KeyVault {
    fn call(&self, action: &str, value: &[u8]) -> Result<Secret, Failure> {
        let authorization = format!("Bearer {}", block_on(self.tokens.get())?);
        let url = format!("{}/{action}?api-version=7.4", self.key);
        let body = json!({ "alg": self.algorithm, "value": URL_SAFE_NO_PAD.encode(value) });
        let request = json_request(Method::POST, &url, &[("authorization", &authorization)], Some(&body))?;
        decoded(&parse_json::<Value>(&block_on(self.http.send(request, None))?)?["value"])
    }
}

impl MasterKey for KeyVault {
    /// Pulumi keeps the ciphertext as base64 text, and encodes that again.
    fn wrap(&self, key: &[u8]) -> Result<Vec<u8>, Failure> {
        Ok(URL_SAFE_NO_PAD.encode(self.call("encrypt", key)?).into())
    }

    /// Some versions of Pulumi left the inner layer out.
    fn unwrap(&self, wrapped: &[u8]) -> Result<Secret, Failure> {
        self.call("decrypt", URL_SAFE_NO_PAD.decode(wrapped).as_deref().unwrap_or(wrapped))
    }
}
