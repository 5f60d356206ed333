//! `gcpkms://`: Google Cloud KMS, through its REST API.

use base64::Engine;
use http::Method;
use serde_json::{Value, json};

use super::{BASE64, Hosts, KeyService, MasterKey, Secret, decoded, invalid, segments};
use crate::Environment;
use crate::net::google::{self, Tokens};
use crate::net::tls::Trust;
use crate::net::{Failure, Http, ServiceUrl, block_on, json_request, parse_json};

pub(super) const SERVICE: KeyService = KeyService { name: "Google Cloud KMS", sign_in: google::SIGN_IN, connect };

struct Kms {
    http: Http,
    tokens: Tokens,
    /// The key's own URL.
    key: String,
    associated_data: Option<Secret>,
}

/// The URL names no server, so there is no host to admit.
fn connect(mut url: ServiceUrl, _: &Hosts, environment: &Environment) -> Result<Box<dyn MasterKey>, Failure> {
    let associated_data = url.take("additional_authenticated_data").map(|data| decoded(&data.into()));
    let associated_data =
        associated_data.transpose().map_err(|_| invalid("additional_authenticated_data is not base64"))?;
    url.finish()?;
    // The id of a project that belongs to a domain has a colon, which in the last segment would name a method.
    let name = format!("{}/{}", url.authority, url.path.trim_end_matches('/'));
    let checked = name.replacen(':', "-", usize::from(name.split('/').nth(1).is_some_and(|id| id.contains(':'))));
    let ["projects", _, "locations", _, "keyRings", _, "cryptoKeys", _] = *segments(&checked)? else {
        return Err(invalid("the key must be named as projects/P/locations/L/keyRings/R/cryptoKeys/K"));
    };
    let server =
        environment.get("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS").unwrap_or("https://cloudkms.googleapis.com");
    Ok(Box::new(Kms {
        http: Http::new(environment, Trust::System)?,
        tokens: Tokens::new(environment)?,
        key: format!("{}/v1/{name}", server.trim_end_matches('/')),
        associated_data,
    }))
}

impl Kms {
    fn call(&self, action: &str, mut body: Value) -> Result<Value, Failure> {
        if let Some(data) = &self.associated_data {
            body["additionalAuthenticatedData"] = BASE64.encode(data).into();
        }
        let authorization = format!("Bearer {}", block_on(self.tokens.get())?);
        let mut headers = vec![("authorization", authorization.as_str())];
        headers.extend(self.tokens.quota_project.as_deref().map(|project| ("x-goog-user-project", project)));
        let request = json_request(Method::POST, &format!("{}:{action}", self.key), &headers, Some(&body))?;
        parse_json(&block_on(self.http.send(request, None))?)
    }
}

impl MasterKey for Kms {
    fn wrap(&self, key: &[u8]) -> Result<Vec<u8>, Failure> {
        Ok(decoded(&self.call("encrypt", json!({ "plaintext": BASE64.encode(key) }))?["ciphertext"])?.to_vec())
    }

    fn unwrap(&self, wrapped: &[u8]) -> Result<Secret, Failure> {
        decoded(&self.call("decrypt", json!({ "ciphertext": BASE64.encode(wrapped) }))?["plaintext"])
    }
}
