//! Pulumi Cloud's API for stacks, updates and secrets. The user `me` belongs to the organization `acme`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::{Listener, Request, Response, serve};

pub const TOKEN: &str = "pul-dummy-token";
pub const REFRESH_TOKEN: &str = "dummy-refresh-token";
const STACKS_PER_PAGE: usize = 2;
const LARGEST_BATCH: usize = 400;

pub struct PulumiCloud {
    pub listener: Listener,
    service: Arc<Mutex<Service>>,
}

#[derive(Default)]
pub struct Service {
    /// By `ORGANIZATION/PROJECT/STACK`.
    pub stacks: BTreeMap<String, Stack>,
    /// As a self-hosted service from before batches and capabilities.
    pub is_old: bool,
    /// The organization that an administrator chose for the user.
    pub default_organization: Option<&'static str>,
    pub warning: Option<&'static str>,
    /// Every call so far, as `METHOD PATH`.
    pub calls: Vec<String>,
}

#[derive(Default)]
pub struct Stack {
    /// The kind and the export of each update. The first is version 1.
    pub versions: Vec<(&'static str, Value)>,
    pub is_updating: bool,
    /// What an update will store just before the next import arrives.
    pub slips_in: Option<Value>,
    /// The settings, if the service keeps them.
    pub config: Value,
    /// Ciphertext is bound to this, which a rename keeps.
    id: String,
}

impl PulumiCloud {
    pub fn start() -> Self {
        let service = Arc::new(Mutex::new(Service::default()));
        let shared = service.clone();
        let listener = serve(move |request| {
            let mut service = shared.lock().unwrap();
            let response = service.answer(request);
            service
                .warning
                .take()
                .into_iter()
                .fold(response, |response, text| response.header("X-Pulumi-Warning", text))
        });
        Self { listener, service }
    }

    pub fn service(&self) -> MutexGuard<'_, Service> {
        self.service.lock().unwrap()
    }
}

/// The one setting that the environments of `acme` give.
pub fn from_environment() -> (&'static str, &'static str) {
    ("region", "from-the-environment")
}

fn ok(body: Value) -> Response {
    Response::json(200, &body)
}

fn error(code: u16, message: &str) -> Response {
    Response::json(code, &json!({ "code": code, "message": message }))
}

impl Service {
    pub fn create(&mut self, name: &str) -> &mut Stack {
        let id = format!("key of {name}:");
        self.stacks.entry(name.to_owned()).or_insert(Stack { id, ..Stack::default() })
    }

    pub fn count(&self, ending: &str) -> usize {
        self.calls.iter().filter(|call| call.ends_with(ending)).count()
    }

    fn answer(&mut self, request: &Request) -> Response {
        self.calls.push(format!("{} {}", request.method, request.path));
        if request.path == "/api/oauth/token" {
            let is_valid = request.body == format!("grant_type=refresh_token&refresh_token={REFRESH_TOKEN}").as_bytes();
            let grant = json!({ "access_token": TOKEN, "refresh_token": "dummy-next-refresh-token", "expires_in": 60 });
            return if is_valid { ok(grant) } else { Response::json(400, &json!({ "error": "invalid_grant" })) };
        }
        if request.header("authorization") != Some(&format!("token {TOKEN}")) {
            return error(401, "Unauthorized: No credentials provided or are invalid.");
        }
        if !request.header("accept").is_some_and(|accept| accept.starts_with("application/vnd.pulumi+")) {
            return error(400, "no API version");
        }
        match (request.method.as_str(), &*request.path.split('/').skip(2).collect::<Vec<_>>()) {
            ("GET", ["user"]) => ok(json!({ "githubLogin": "me", "organizations": [{ "githubLogin": "acme" }] })),
            ("GET", ["user", "organizations", "default"]) if self.default_organization.is_some() => {
                ok(json!({ "gitHubLogin": self.default_organization }))
            }
            ("GET", ["capabilities"]) if !self.is_old => {
                ok(json!({ "capabilities": [{ "capability": "batch-encrypt" }] }))
            }
            ("POST", [_, "environments", "acme", "yaml", "open"]) => ok(json!({ "id": "session" })),
            ("GET", [_, "environments", "acme", "yaml", "open", "session"]) => {
                let (setting, value) = from_environment();
                ok(json!({ "properties": { "pulumiConfig": { "value": { setting: { "value": value } } } } }))
            }
            ("GET", ["user", "stacks"]) => self.list(request),
            ("POST", ["stacks", organization @ ("me" | "acme"), project]) => {
                let name = format!("{organization}/{project}/{}", request.json()["stackName"].as_str().unwrap());
                if self.stacks.contains_key(&name) {
                    return error(409, "stack already exists");
                }
                self.create(&name);
                ok(json!({}))
            }
            (method, ["stacks", organization, project, stack, rest @ ..]) => {
                let name = format!("{organization}/{project}/{stack}");
                let Some(stack) = self.stacks.get_mut(&name) else { return error(404, "Not Found: no such stack") };
                match (method, rest) {
                    (_, ["batch-encrypt" | "batch-decrypt"]) if self.is_old => error(404, "Not Found"),
                    ("POST", ["rename"]) => self.rename(&name, &request.json()),
                    ("DELETE", []) if stack.resource_count() > 0 && request.parameter("force") != Some("true") => {
                        error(400, "Bad Request: Stack still contains resources.")
                    }
                    ("DELETE", []) => self.stacks.remove(&name).map(|_| Response::new(204, "")).unwrap(),
                    _ => stack.answer(&name, rest, request),
                }
            }
            _ => error(404, "Not Found"),
        }
    }

    fn list(&self, request: &Request) -> Response {
        let after = request.parameter("continuationToken").unwrap_or_default();
        let mut found = self.stacks.iter().filter(|(name, _)| name.as_str() > after).filter(|(name, _)| {
            let mut filters = ["organization", "project"].into_iter().zip(name.split('/'));
            filters.all(|(filter, part)| request.parameter(filter).is_none_or(|wanted| wanted == part))
        });
        let page: Vec<_> = found.by_ref().take(STACKS_PER_PAGE).collect();
        let next = found.next().map(|_| page[page.len() - 1].0);
        let stacks: Vec<_> = page.iter().map(|(name, stack)| stack.summary(name)).collect();
        ok(json!({ "stacks": stacks, "continuationToken": next }))
    }

    /// The service rewrites the URNs and the secrets provider itself.
    fn rename(&mut self, old: &str, body: &Value) -> Response {
        let [organization, project, name] = *old.split('/').collect::<Vec<_>>() else { unreachable!() };
        let part = |key: &str, old| body[key].as_str().filter(|new| !new.is_empty()).unwrap_or(old);
        let (new_project, new_name) = (part("newProject", project), part("newName", name));
        let new = format!("{organization}/{new_project}/{new_name}");
        if self.stacks.contains_key(&new) || self.stacks[old].is_updating {
            return error(409, "Conflict");
        }
        let mut stack = self.stacks.remove(old).unwrap();
        let text = (stack.export().to_string())
            .replace(&format!("urn:pulumi:{name}::{project}::"), &format!("urn:pulumi:{new_name}::{new_project}::"))
            .replace(&format!("Stack::{project}-{name}"), &format!("Stack::{new_project}-{new_name}"))
            .replace(
                &format!(r#""project":"{project}","stack":"{name}""#),
                &format!(r#""project":"{new_project}","stack":"{new_name}""#),
            );
        stack.versions.push(("rename", serde_json::from_str(&text).unwrap()));
        self.stacks.insert(new, stack);
        Response::new(204, "")
    }
}

impl Stack {
    pub fn export(&self) -> Value {
        let manifest = json!({ "time": "0001-01-01T00:00:00Z", "magic": "", "version": "" });
        let empty = || json!({ "version": 3, "deployment": { "manifest": manifest } });
        self.versions.last().map_or_else(empty, |(_, export)| export.clone())
    }

    fn resource_count(&self) -> usize {
        self.export()["deployment"]["resources"].as_array().map_or(0, Vec::len)
    }

    fn summary(&self, name: &str) -> Value {
        let [organization, project, name] = *name.split('/').collect::<Vec<_>>() else { unreachable!() };
        let mut summary = json!({ "orgName": organization, "projectName": project, "stackName": name });
        if !self.versions.is_empty() {
            summary["lastUpdate"] = if self.is_updating { 0 } else { time_of(self.versions.len()) }.into();
            summary["resourceCount"] = self.resource_count().into();
        }
        summary
    }

    fn answer(&mut self, name: &str, rest: &[&str], request: &Request) -> Response {
        let body = request.json();
        let latest = self.versions.len();
        let batch = |key: &str| body[key].as_array().cloned().unwrap_or_default();
        match (request.method.as_str(), rest) {
            ("GET", []) => {
                let mut stack = self.summary(name);
                stack["version"] = latest.into();
                stack["config"] = self.config.clone();
                stack["activeUpdate"] = format!("update-{}", latest + usize::from(self.is_updating)).into();
                if self.is_updating {
                    stack["currentOperation"] =
                        json!({ "kind": "update", "author": "ops", "started": time_of(latest) });
                }
                ok(stack)
            }
            ("PUT", ["config"]) => {
                self.config = body;
                Response::new(204, "")
            }
            ("GET", ["export"]) => ok(self.export()),
            ("GET", ["export", version]) => {
                match self.versions.get(version.parse::<usize>().unwrap().wrapping_sub(1)) {
                    Some((_, export)) => ok(export.clone()),
                    None => error(404, "Not Found: no such version"),
                }
            }
            ("POST", ["import"]) => self.import(body),
            ("GET", ["update", _]) if request.parameter("continuationToken").is_none() => {
                ok(json!({ "status": "running", "events": [], "continuationToken": "more" }))
            }
            ("GET", ["update", _]) => ok(json!({ "status": "succeeded", "events": [] })),
            ("POST", ["update", id, "cancel"]) if self.is_updating && *id == format!("update-{}", latest + 1) => {
                self.is_updating = false;
                Response::new(204, "")
            }
            ("POST", ["update", _, "cancel"]) => error(409, "Conflict: The Update has already completed"),
            ("GET", ["updates"]) => self.history(request),
            ("POST", ["encrypt"]) => ok(json!({ "ciphertext": self.encrypt(&body["plaintext"]) })),
            ("POST", ["decrypt"]) => match self.decrypt(&body["ciphertext"]) {
                Some(plaintext) => ok(json!({ "plaintext": plaintext })),
                None => error(400, "Bad Request: invalid ciphertext"),
            },
            ("POST", _) if batch("plaintexts").len().max(batch("ciphertexts").len()) > LARGEST_BATCH => {
                error(413, "Too large")
            }
            ("POST", ["batch-encrypt"]) => ok(
                json!({ "ciphertexts": batch("plaintexts").iter().map(|text| self.encrypt(text)).collect::<Vec<_>>() }),
            ),
            ("POST", ["batch-decrypt"]) => {
                let pair = |text: &Value| Some((text.as_str()?.to_owned(), self.decrypt(text)?));
                match batch("ciphertexts").iter().map(pair).collect::<Option<BTreeMap<_, _>>>() {
                    Some(plaintexts) => ok(json!({ "plaintexts": plaintexts })),
                    None => error(400, "Bad Request: invalid ciphertext"),
                }
            }
            ("POST", ["decrypt", _]) => Response::new(204, ""),
            _ => error(404, "Not Found"),
        }
    }

    /// What is stored is serialized anew, and so differs in bytes from what was sent.
    fn import(&mut self, export: Value) -> Response {
        let deployment = &export["deployment"];
        let text = deployment.to_string();
        let mut ciphertexts = text.split(r#""ciphertext":""#).skip(1).map(|rest| rest.split('"').next().into());
        if self.is_updating {
            return error(409, "Conflict: Another update is currently in progress.");
        } else if export["version"] != 3 || !deployment.is_object() {
            return error(400, "Bad Request: not a deployment of version 3");
        } else if deployment["secrets_providers"]["type"] == "service"
            && ciphertexts.any(|text| self.decrypt(&text).is_none())
        {
            return error(400, "Bad Request: the deployment holds secrets of another stack");
        }
        self.versions.extend(self.slips_in.take().map(|export| ("update", export)));
        self.versions.push(("import", export));
        ok(json!({ "updateId": format!("update-{}", self.versions.len()) }))
    }

    fn history(&self, request: &Request) -> Response {
        let number = |name| request.parameter(name).map(|text| text.parse::<usize>().unwrap()).filter(|n| *n > 0);
        let size = number("pageSize").unwrap_or(usize::MAX);
        let describe = |(index, (kind, _)): (usize, &(&str, Value))| {
            let time = time_of(index + 1);
            json!({
                "version": index + 1, "kind": kind, "result": "succeeded", "startTime": time, "endTime": time + 1,
                "message": "", "environment": {}, "config": {
                    "shop:config:size": { "string": "large", "secret": false, "object": false },
                    "shop:zones": { "string": "[1,2]", "secret": false, "object": true },
                    "shop:token": { "string": self.encrypt(&BASE64.encode("t").into()), "secret": true, "object": false },
                },
            })
        };
        let page = self.versions.iter().enumerate().rev().skip((number("page").unwrap_or(1) - 1) * size).take(size);
        ok(json!({ "updates": page.map(describe).collect::<Vec<_>>() }))
    }

    fn encrypt(&self, plaintext: &Value) -> String {
        BASE64.encode([self.id.as_bytes(), &BASE64.decode(plaintext.as_str().unwrap()).unwrap()].concat())
    }

    fn decrypt(&self, ciphertext: &Value) -> Option<String> {
        Some(BASE64.encode(BASE64.decode(ciphertext.as_str()?).ok()?.strip_prefix(self.id.as_bytes())?))
    }
}

fn time_of(version: usize) -> usize {
    1_700_000_000 + 60 * version
}
