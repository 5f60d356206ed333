//! Calls to Pulumi Cloud's REST API, for its stacks and for its keys.

use std::fmt;
use std::io::{Read, Write};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, Method};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;
use zeroize::Zeroizing;

use super::tls::Trust;
use super::{Failure, Http, Meter, Response, block_on, json_request, parse_json};
use crate::Environment;
use crate::base::names::{OrganizationName, ProjectName, StackName};
use crate::workspace::{Account, Login, PULUMI_CLOUD};

pub(crate) const NAME: &str = "Pulumi Cloud";
const SIGN_IN: &str = "set PULUMI_ACCESS_TOKEN or run `pulumi login`";
/// The first version of the API that lists stacks in pages.
const ACCEPT: &str = "application/vnd.pulumi+8";

pub(crate) struct Client {
    pub(crate) http: Http,
    /// Without a final slash.
    pub(crate) url: String,
    pub(crate) is_insecure: bool,
    login: Mutex<Login>,
    capabilities: OnceLock<Value>,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url).finish_non_exhaustive()
    }
}

/// The API's address in one spelling.
pub(crate) fn api_url(given: &str) -> Result<Url, Failure> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    match Url::parse(given).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)) {
        Some(url) if url.host_str() == Some("app.pulumi.com") => api_url(PULUMI_CLOUD),
        Some(url) => Ok(url),
        None => Err(Failure::Invalid(format!("the address of {NAME} must be a plain http or https URL"))),
    }
}

pub(crate) fn stack_path(organization: &OrganizationName, project: &ProjectName, stack: &StackName) -> String {
    format!("/api/stacks/{organization}/{project}/{stack}")
}

pub(crate) fn hint(failure: &Failure) -> Option<String> {
    match failure.status() {
        Some(401) => Some(format!("{NAME} does not accept the token, which may have expired: {SIGN_IN}")),
        Some(404) => Some(format!("{NAME} has no such stack or organization, or the token may not see it")),
        _ => failure.hint(NAME, SIGN_IN),
    }
}

impl Client {
    /// With `PULUMI_ACCESS_TOKEN`, or else the token that `pulumi login` stored for this URL.
    pub(crate) fn new(given: &str, environment: &Environment) -> Result<Self, Failure> {
        Self::with_token(given, environment.get("PULUMI_ACCESS_TOKEN"), environment)
    }

    /// With `token`, or else the stored one.
    pub(crate) fn with_token(given: &str, token: Option<&str>, environment: &Environment) -> Result<Self, Failure> {
        let url = api_url(given)?.as_str().trim_end_matches('/').to_owned();
        let account = match Account::stored(&[given, &url], environment) {
            Ok(account) => account,
            Err(_) if token.is_some() => Account::default(),
            Err(error) => return Err(Failure::no_credentials(error)),
        };
        let http = Http::new(environment, if account.is_insecure { Trust::Anyone } else { Trust::System })?;
        let login = match token {
            Some(token) => Login::given(token),
            None => {
                account.login.ok_or_else(|| Failure::NoCredentials(format!("there is no access token for {url}")))?
            }
        };
        Ok(Self { http, url, is_insecure: account.is_insecure, login: login.into(), capabilities: OnceLock::new() })
    }

    fn login(&self) -> MutexGuard<'_, Login> {
        self.login.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Trades the refresh token for an access token, as Pulumi does, and says whether there is now a newer than `refused`.
    fn renew(&self, refused: &str) -> Result<bool, Failure> {
        let mut login = self.login();
        if *login.token != refused {
            return Ok(true);
        }
        let Some(refresh_token) = &login.refresh_token else { return Ok(false) };
        let form = [("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let headers = [("content-type", "application/x-www-form-urlencoded")];
        let mut request = json_request(Method::POST, &format!("{}/api/oauth/token", self.url), &headers, None)?;
        request.body_mut().push(form.into());
        let grant = match block_on(self.http.send(request, None)) {
            Err(failure) if !failure.is_transient() => return Ok(false),
            answer => parse_json(&answer?)?,
        };
        if let (Err(error), Some(observer)) = (login.renew(grant), self.http.environment.observer()) {
            observer.warn(&format!("the renewed login was not stored, so you may need `pulumi login`: {error}"));
        }
        Ok(true)
    }

    /// One attempt. A body is sent compressed.
    pub(crate) fn send(
        &self,
        method: Method,
        path: &str,
        body: &[Bytes],
        meter: Option<Meter>,
    ) -> Result<Response, Failure> {
        let token = self.login().token.clone();
        match self.send_with(("token", &token), method.clone(), path, body, meter.clone()) {
            Err(failure) if failure.status() == Some(401) && self.renew(&token)? => {
                let token = self.login().token.clone();
                self.send_with(("token", &token), method, path, body, meter)
            }
            outcome => outcome,
        }
    }

    /// As [`Client::send`], with a token of any `kind` in place of the user's.
    pub(crate) fn send_with(
        &self,
        (kind, token): (&str, &str),
        method: Method,
        path: &str,
        body: &[Bytes],
        meter: Option<Meter>,
    ) -> Result<Response, Failure> {
        let authorization = Zeroizing::new(format!("{kind} {token}"));
        let mut headers =
            vec![("authorization", authorization.as_str()), ("accept", ACCEPT), ("accept-encoding", "gzip")];
        let is_large = is_compressed(path);
        headers.extend(is_large.then_some(("content-encoding", "gzip")));
        let mut request = json_request(method, &format!("{}{path}", self.url), &headers, None)?;
        *request.body_mut() = if is_large { vec![gzip(body).map_err(Failure::invalid)?] } else { body.to_vec() };

        let mut response = block_on(self.http.exchange(request, meter))?;
        if let Some(observer) = self.http.environment.observer() {
            let warnings = response.headers().get_all("x-pulumi-warning");
            warnings.iter().for_each(|warning| observer.warn(&String::from_utf8_lossy(warning.as_bytes())));
        }
        *response.body_mut() = decoded_body(response.headers(), response.body())?;
        if response.status().is_success() { Ok(response) } else { Err(Failure::refused(&response)) }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        parse_json(&self.http.patience.retry(|| self.send(Method::GET, path, &[], None))?)
    }

    /// `None` if the service has no such thing.
    pub(crate) fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        match self.get(path) {
            Err(failure) if failure.status() == Some(404) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// One attempt.
    pub(crate) fn post(&self, path: &str, body: &Value) -> Result<Response, Failure> {
        self.send(Method::POST, path, &[body.to_string().into()], None)
    }

    pub(crate) fn capability(&self, name: &str) -> Result<Option<&Value>, Failure> {
        let all = match self.capabilities.get() {
            Some(all) => all,
            None => {
                let all = self.find("/api/capabilities")?.unwrap_or_default();
                self.capabilities.get_or_init(|| all)
            }
        };
        Ok(all["capabilities"].as_array().into_iter().flatten().find(|entry| entry["capability"] == name))
    }
}

pub(crate) fn decoded_body(headers: &HeaderMap, body: &Bytes) -> Result<Bytes, Failure> {
    if body.is_empty() || headers.get(CONTENT_ENCODING).is_none_or(|name| name != "gzip") {
        return Ok(body.clone());
    }
    let mut plain = Vec::new();
    let outcome = MultiGzDecoder::new(&**body).read_to_end(&mut plain);
    outcome.map(|_| plain.into()).map_err(|error| Failure::Interrupted(format!("a message is damaged: {error}")))
}

/// Whether Pulumi compresses the body of this call, whose name follows `/api/stacks/ORGANIZATION/PROJECT/STACK/`.
fn is_compressed(path: &str) -> bool {
    let call = path.splitn(7, '/').nth(6).unwrap_or_default();
    matches!(call, "import" | "batch-encrypt" | "batch-decrypt") || call.ends_with("/checkpoint")
}

fn gzip(body: &[Bytes]) -> std::io::Result<Bytes> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    body.iter().try_for_each(|piece| encoder.write_all(piece))?;
    encoder.finish().map(Bytes::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_stack_does_not_make_a_call_compressed() {
        for (call, expected) in [
            ("acme/shop/dev/import", true),
            ("acme/shop/dev/batch-decrypt", true),
            ("acme/shop/dev/update/1/checkpoint", true),
            ("acme/shop/import", false),
            ("acme/shop/checkpoint", false),
            ("acme/batch-jobs/dev/export", false),
        ] {
            assert_eq!(is_compressed(&format!("/api/stacks/{call}")), expected, "{call}");
        }
    }
}
