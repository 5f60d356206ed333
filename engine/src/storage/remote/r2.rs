//! A bucket of Cloudflare R2 through Cloudflare's own API, which takes an API token where R2's S3 API needs other keys.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG, LAST_MODIFIED};
use http::{HeaderValue, Method};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded;

use super::driver::{Driver, Entry, Place, Written};
use crate::Environment;
use crate::net::tls::Trust;
use crate::net::{Failure, Http, Meter, Response, block_on, json_request, parse_json};
use crate::storage::{Content, Depth, Precondition, Revision, Storage};

const API: &str = "https://api.cloudflare.com/client/v4";
const SIGN_IN: &str = "set CLOUDFLARE_API_TOKEN, or CLOUDFLARE_API_KEY and CLOUDFLARE_EMAIL";
const NO_SUCH_BUCKET: &str = "10006";
const NO_SUCH_KEY: &str = "10007";
const LARGEST_PAGE: &str = "1000";
/// The API wants the slashes of a name as they are.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

struct R2 {
    http: Http,
    /// The URL of the bucket's objects.
    objects: String,
}

/// The whole bucket. `account` and `bucket` must be fit for a URL.
pub(crate) fn open(account: &str, bucket: &str, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    let api = environment.get("CLOUDFLARE_BASE_URL").unwrap_or(API).trim_end_matches('/');
    let http = Http::new(environment, Trust::System)?;
    let (patience, objects) = (http.patience, format!("{api}/accounts/{account}/r2/buckets/{bucket}/objects"));
    Ok(Place::whole(format!("r2://{account}/{bucket}")).served_by(R2 { http, objects }, patience))
}

#[derive(Deserialize)]
struct Page {
    result: Vec<Listed>,
    result_info: Option<PageInfo>,
}

#[derive(Deserialize)]
struct PageInfo {
    cursor: Option<String>,
    is_truncated: Option<bool>,
}

#[derive(Deserialize)]
struct Listed {
    key: String,
    size: u64,
    etag: String,
    last_modified: Timestamp,
}

impl R2 {
    fn send(&self, method: Method, url: &str, body: &Content, meter: Option<Meter>) -> Result<Response, Failure> {
        let variable = |name| self.http.environment.get(name);
        let bearer = variable("CLOUDFLARE_API_TOKEN").map(|token| format!("Bearer {token}"));
        // SST prefers the key too.
        let headers = match (variable("CLOUDFLARE_API_KEY").zip(variable("CLOUDFLARE_EMAIL")), &bearer) {
            (Some((key, email)), _) => vec![("x-auth-key", key), ("x-auth-email", email)],
            (None, Some(bearer)) => vec![("authorization", bearer.as_str())],
            (None, None) => return Err(Failure::NoCredentials("none are set".to_owned())),
        };
        let mut request = json_request(method, url, &headers, None)?;
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        *request.body_mut() = body.to_vec();
        let response = block_on(self.http.exchange(request, meter))?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(&response)) }
    }

    /// `None` if there is no such object.
    fn on_object(&self, method: Method, name: &str, body: &Content) -> Result<Option<Response>, Failure> {
        let url = format!("{}/{}", self.objects, utf8_percent_encode(name, ESCAPED));
        let meter = Meter::new(&self.http.environment, name.rsplit('/').next().unwrap_or_default());
        match self.send(method.clone(), &url, body, meter) {
            Err(failure) if failure.code() == NO_SUCH_KEY && method != Method::PUT => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn page(&self, parameters: &[(&str, &str)]) -> Result<(Vec<Entry>, Option<String>), Failure> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let page: Page = parse_json(&self.send(Method::GET, &format!("{}?{query}", self.objects), &[], None)?)?;
        let entries = page.result.into_iter().map(|object| Entry {
            name: object.key,
            size: object.size,
            // A download tells only whole seconds.
            modified: Timestamp::from_second(object.last_modified.as_second()).unwrap_or_default(),
            revision: Revision(object.etag),
        });
        let next = page.result_info.filter(|info| info.is_truncated == Some(true)).and_then(|info| info.cursor);
        Ok((entries.collect(), next))
    }
}

fn refusal(response: &Response) -> Failure {
    let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    match body["errors"][0]["code"].as_u64().zip(body["errors"][0]["message"].as_str()) {
        Some((code, message)) => {
            Failure::Refused { status: response.status(), code: code.to_string(), message: message.to_owned() }
        }
        None => Failure::refused(response),
    }
}

impl Driver for R2 {
    fn get(&self, name: &str) -> Result<Option<(Entry, Bytes)>, Failure> {
        let Some(response) = self.on_object(Method::GET, name, &[])? else { return Ok(None) };
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let entry = Entry {
            name: name.to_owned(),
            size: response.body().len() as u64,
            modified: DateTimeParser::new().parse_timestamp(header(LAST_MODIFIED)).unwrap_or_default(),
            revision: Revision(header(ETAG).trim_start_matches("W/").trim_matches('"').to_owned()),
        };
        Ok(Some((entry, response.into_body())))
    }

    /// The API has no such call. Of the names that start with this one, it is the first.
    fn head(&self, name: &str) -> Result<Option<Entry>, Failure> {
        Ok(self.page(&[("prefix", name), ("per_page", "1")])?.0.into_iter().find(|entry| entry.name == name))
    }

    /// The API has no conditional write, so the condition is checked just before, and the stack's lock is the guard.
    fn put(&self, name: &str, content: &Content, when: &Precondition) -> Result<Written, Failure> {
        if *when != Precondition::Always
            && *when != self.head(name)?.map_or(Precondition::Absent, |entry| Precondition::Unchanged(entry.revision))
        {
            return Ok(Written::PreconditionFailed);
        }
        self.on_object(Method::PUT, name, content).map(|_| Written::Yes)
    }

    fn copy(&self, from: &str, to: &str) -> Result<(), Failure> {
        let (_, bytes) = self.get(from)?.ok_or_else(|| Failure::Invalid("there is no such object".to_owned()))?;
        self.put(to, &[bytes], &Precondition::Always).map(drop)
    }

    fn list(&self, prefix: &str, depth: Depth, page: Option<&str>) -> Result<(Vec<Entry>, Option<String>), Failure> {
        let mut parameters = vec![("prefix", prefix), ("per_page", LARGEST_PAGE)];
        parameters.extend((depth == Depth::Children).then_some(("delimiter", "/")));
        parameters.extend(page.map(|cursor| ("cursor", cursor)));
        self.page(&parameters)
    }

    fn delete(&self, name: &str) -> Result<(), Failure> {
        self.on_object(Method::DELETE, name, &[]).map(drop)
    }

    fn hint(&self, failure: &Failure) -> Option<String> {
        match failure.code() {
            NO_SUCH_BUCKET => Some("Cloudflare has no such bucket: check the account's id".to_owned()),
            _ => failure.hint("Cloudflare", SIGN_IN),
        }
    }
}
