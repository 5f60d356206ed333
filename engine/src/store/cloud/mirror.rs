//! The service as Pulumi sees it in a rehearsal: reads go through, and updates stop here.
//!
//! A scratch folder will not do for a hosted stack, whose organization, environments and key only the service knows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use serde_json::{Value, json};

use super::{failed, stack_named};
use crate::BackendUrl;
use crate::base::names::StackId;
use crate::net::loopback::{Handler, Server};
use crate::net::pulumi_cloud::{Client, NAME, decoded_body};
use crate::net::{Failure, Response};
use crate::state::secrets::{SecretsProvider, provider_of, set_provider};
use crate::state::{Document, Limits};
use crate::storage::StorageError;
use crate::store::Mirror;

/// Any other capability could make Pulumi save a state as a patch or a journal.
const HARMLESS_CAPABILITIES: [&str; 2] = ["batch-encrypt", "deployment-schema-version"];

pub(super) struct Running {
    relay: Arc<Relay>,
    _server: Server,
}

struct Relay {
    service: Arc<Client>,
    url: String,
    token: String,
    limits: Limits,
    /// What stands in for the service's own.
    states: Mutex<HashMap<StackId, Document>>,
}

impl Running {
    pub(super) fn start(service: Arc<Client>, limits: Limits) -> Result<Self, StorageError> {
        let token = uuid::Uuid::new_v4().to_string();
        let relay =
            |address| Relay { service, url: format!("http://{address}"), token, limits, states: Mutex::default() };
        let (server, relay) = Server::start(relay).map_err(failed("start", format!("a mirror of {NAME}")))?;
        Ok(Self { relay, _server: server })
    }
}

impl Mirror for Running {
    fn url(&self) -> BackendUrl {
        BackendUrl::new(&self.relay.url)
    }

    fn token(&self) -> &str {
        &self.relay.token
    }

    fn put(&self, stack: &StackId, document: Document) {
        self.relay.states().insert(stack.clone(), document);
    }

    fn get(&self, stack: &StackId) -> Option<Document> {
        let document = self.relay.states().get(stack).cloned();
        document.map(|document| with_key_at(document, &self.relay.service.url))
    }
}

impl Handler for Relay {
    fn admits(&self, headers: &HeaderMap) -> bool {
        let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        authorization.is_some_and(|(_, token)| token == self.token)
    }

    fn answer(&self, request: &Request<Bytes>) -> Response {
        let (status, body) = match self.route(request) {
            Ok(body) => (StatusCode::OK, body),
            Err(failure) => {
                // Pulumi would retry a 5xx, which has been done already.
                let status = failure.status().filter(|status| (400..500).contains(status)).unwrap_or(424);
                let status = StatusCode::from_u16(status).unwrap_or(StatusCode::FAILED_DEPENDENCY);
                (status, json!({ "code": status.as_u16(), "message": failure.to_string() }).to_string().into())
            }
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

impl Relay {
    fn states(&self) -> MutexGuard<'_, HashMap<StackId, Document>> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn route(&self, request: &Request<Bytes>) -> Result<Bytes, Failure> {
        let path: Vec<&str> = request.uri().path().split('/').skip(2).collect();
        if let ["stacks", organization, project, name, rest @ ..] = &*path
            && let Some(stack) = stack_named(organization, project, name)
        {
            return self.route_for(&stack, rest, request);
        }
        match (request.method().as_str(), &*path) {
            ("GET", ["capabilities"]) => {
                let offered = HARMLESS_CAPABILITIES.iter().filter_map(|name| self.service.capability(name).transpose());
                Ok(json!({ "capabilities": offered.collect::<Result<Vec<_>, _>>()? }).to_string().into())
            }
            // Opening the environments that the settings import changes none of them.
            ("GET", _) | ("POST", ["esc" | "preview", "environments", _, "yaml", "open" | "check"]) => {
                self.forward(request)
            }
            _ => Err(withheld(request)),
        }
    }

    fn route_for(&self, stack: &StackId, rest: &[&str], request: &Request<Bytes>) -> Result<Bytes, Failure> {
        let held = || self.states().get(stack).cloned();
        let answer = match (request.method().as_str(), rest) {
            ("GET", ["export"]) => return self.export(held().map_or_else(|| self.load(self.forward(request)?), Ok)?),
            ("GET", []) => match self.forward(request) {
                Err(failure) if failure.status() == Some(404) && held().is_some() => {
                    json!({ "orgName": stack.organization, "projectName": stack.project, "stackName": stack.name })
                }
                status => return status,
            },
            ("GET", _)
            | ("POST", ["encrypt" | "decrypt" | "batch-encrypt" | "batch-decrypt"])
            | ("POST", ["decrypt", "log-decryption" | "log-batch-decryption"]) => return self.forward(request),
            ("POST", ["preview" | "refresh"]) => json!({ "updateID": "rehearsal" }),
            ("PATCH", ["update" | "preview" | "refresh", _, "checkpoint"]) => {
                let state = self.load(decoded_body(request.headers(), request.body())?)?;
                if state.deployment().is_some() {
                    self.states().insert(stack.clone(), state);
                }
                Value::Null
            }
            // Starting, renewing the lease, events and the end.
            ("POST", ["update" | "preview" | "refresh", _, ..]) => json!({ "version": 1, "token": self.token }),
            _ => return Err(withheld(request)),
        };
        Ok(answer.to_string().into())
    }

    fn forward(&self, request: &Request<Bytes>) -> Result<Bytes, Failure> {
        let body = [decoded_body(request.headers(), request.body())?];
        let path = request.uri().path_and_query().map_or("", |path| path.as_str());
        let send = || self.service.send(Method::clone(request.method()), path, &body, None);
        Ok(self.service.http.patience.retry(send)?.into_body())
    }

    fn load(&self, export: Bytes) -> Result<Document, Failure> {
        Document::load(export, &self.limits).map_err(Failure::invalid)
    }

    fn export(&self, document: Document) -> Result<Bytes, Failure> {
        let mut export = Vec::new();
        with_key_at(document, &self.url).write_export(&mut export).map_err(Failure::invalid)?;
        Ok(export.into())
    }
}

/// Pulumi sends secrets to the address that the state names, and has a token for one address only.
fn with_key_at(mut document: Document, service: &str) -> Document {
    if let Ok(Some(mut provider)) = provider_of(&document)
        && let SecretsProvider::Service { url, .. } = &mut provider
    {
        *url = Some(service.to_owned());
        set_provider(&mut document, Some(&provider));
    }
    document
}

fn withheld(request: &Request<Bytes>) -> Failure {
    Failure::Invalid(format!("a rehearsal does not pass on {} {}", request.method(), request.uri().path()))
}
