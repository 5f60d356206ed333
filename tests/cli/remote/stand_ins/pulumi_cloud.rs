//! Pulumi Cloud's API for stacks, updates and secrets. The user `me` belongs to the organization `acme`.

mod stack;
mod updates;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

pub use self::stack::Stack;
use super::{Listener, Request, Response, serve};

pub const TOKEN: &str = "pul-dummy-token";
pub const REFRESH_TOKEN: &str = "dummy-refresh-token";
const STACKS_PER_PAGE: usize = 2;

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
    /// As some other servers of this API: every stack is at version 0, and none tells of its updates.
    pub counts_nothing: bool,
    /// The user's role may import, but not update.
    pub may_only_import: bool,
    pub most_stacks: Option<usize>,
    /// Whether a call is being held.
    pub is_holding: bool,
    is_down: bool,
    arranged: Option<(Picks, Mishap)>,
}

/// Chooses a call by its number and its `METHOD PATH`.
type Picks = Box<dyn Fn(usize, &str) -> bool + Send>;

/// What happens to one call.
#[derive(Clone, Copy)]
pub enum Mishap {
    /// This is done just before it.
    Race(fn(&mut Service)),
    /// It gets this status, and has no effect.
    Status(u16),
    /// It takes effect, and gets a gateway's error.
    LostAnswer,
    /// As `LostAnswer`, and then the service is down.
    Outage,
    /// It waits for [`PulumiCloud::resume`] before it takes effect.
    HeldBefore,
    /// It takes effect, and its answer waits.
    HeldAfter,
}

impl Drop for PulumiCloud {
    fn drop(&mut self) {
        self.service.clear_poison();
        self.service.lock().into_iter().for_each(|mut service| service.is_holding = false);
    }
}

fn exchange(shared: &Mutex<Service>, request: &Request) -> Response {
    let service = || shared.lock().unwrap();
    let hold = || {
        service().is_holding = true;
        while service().is_holding {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    };
    let mishap = service().receive(request);
    match mishap {
        _ if service().is_down => return error(503, "Service Unavailable"),
        Some(Mishap::Status(status)) => return error(status, "Arranged"),
        Some(Mishap::Race(race)) => race(&mut service()),
        Some(Mishap::HeldBefore) => hold(),
        _ => {}
    }
    let response = service().answer(request);
    match mishap {
        Some(Mishap::LostAnswer | Mishap::Outage) => {
            service().is_down = matches!(mishap, Some(Mishap::Outage));
            return error(502, "Bad Gateway");
        }
        Some(Mishap::HeldAfter) => hold(),
        _ => {}
    }
    let warning = service().warning.take();
    warning.into_iter().fold(response, |response, text| response.header("X-Pulumi-Warning", text))
}

impl PulumiCloud {
    pub fn start() -> Self {
        let service = Arc::new(Mutex::new(Service::default()));
        let shared = service.clone();
        Self { listener: serve(move |request| exchange(&shared, request)), service }
    }

    /// Arranges a mishap for the first call that `picks` accepts, and forgets the calls so far.
    pub fn arrange(&self, picks: impl Fn(usize, &str) -> bool + Send + 'static, mishap: Mishap) {
        let mut service = self.service();
        service.arranged = Some((Box::new(picks), mishap));
        service.calls.clear();
    }

    pub fn resume(&self) {
        self.service().is_holding = false;
    }

    pub fn heal(&self) {
        self.service().is_down = false;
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
        self.stacks.entry(name.to_owned()).or_insert(Stack::new(name))
    }

    pub fn count(&self, ending: &str) -> usize {
        self.calls.iter().filter(|call| call.ends_with(ending)).count()
    }

    fn receive(&mut self, request: &Request) -> Option<Mishap> {
        let (number, call) = (self.calls.len(), format!("{} {}", request.method, request.path));
        let arranged = self.arranged.take_if(|(picks, _)| picks(number, &call));
        self.calls.push(call);
        arranged.map(|(_, mishap)| mishap)
    }

    fn answer(&mut self, request: &Request) -> Response {
        if request.path == "/api/oauth/token" {
            let is_valid = request.body == format!("grant_type=refresh_token&refresh_token={REFRESH_TOKEN}").as_bytes();
            let grant = json!({ "access_token": TOKEN, "refresh_token": "dummy-next-refresh-token", "expires_in": 60 });
            return if is_valid { ok(grant) } else { Response::json(400, &json!({ "error": "invalid_grant" })) };
        }
        // The update checks its own token.
        let leased = ["/checkpoint", "/complete", "/renew_lease", "/events/batch"];
        let is_leased = request.path.contains("/leased-") && leased.iter().any(|call| request.path.ends_with(call));
        if !is_leased && request.header("authorization") != Some(&format!("token {TOKEN}")) {
            return error(401, "Unauthorized: No credentials provided or are invalid.");
        }
        if !request.header("accept").is_some_and(|accept| accept.starts_with("application/vnd.pulumi+")) {
            return error(400, "no API version");
        }
        match (request.method.as_str(), &*request.path.split('/').skip(2).collect::<Vec<_>>()) {
            ("GET", ["user"]) => ok(json!({
                "id": "1", "githubLogin": "me", "name": "me", "email": "", "avatarUrl": "", "identities": [],
                "hasMFA": false, "isOrgManaged": false, "isManagedByMultiOrg": false,
                "organizations": [{ "githubLogin": "acme", "name": "acme", "avatarUrl": "", "role": "member" }],
            })),
            ("GET", ["user", "organizations", "default"]) if self.default_organization.is_some() => {
                ok(json!({ "GitHubLogin": self.default_organization, "Messages": [] }))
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
                } else if self.most_stacks == Some(self.stacks.len()) {
                    return error(409, "Conflict: the organization has reached its limit of stacks");
                }
                self.create(&name);
                ok(json!({}))
            }
            (method, ["stacks", organization, project, stack, rest @ ..]) => {
                let name = format!("{organization}/{project}/{stack}");
                let Some(stack) = self.stacks.get_mut(&name) else { return error(404, "Not Found: no such stack") };
                stack.advance_cancellation();
                match (method, rest) {
                    ("GET", []) => {
                        let mut status = stack.status(&name);
                        if self.counts_nothing {
                            (status["version"], status["activeUpdate"]) = (0.into(), "".into());
                            status.as_object_mut().unwrap().remove("currentOperation");
                        }
                        ok(status)
                    }
                    ("POST", ["update" | "refresh" | "destroy"]) if self.may_only_import => error(403, "Forbidden"),
                    (_, ["batch-encrypt" | "batch-decrypt"]) if self.is_old => error(404, "Not Found"),
                    ("POST", ["rename"]) => self.rename(&name, &request.json()),
                    ("DELETE", []) if stack.resource_count() > 0 && request.parameter("force") != Some("true") => {
                        error(400, "Bad Request: Stack still contains resources.")
                    }
                    ("DELETE", []) => self.stacks.remove(&name).map(|_| Response::new(204, "")).unwrap(),
                    _ => stack.answer(rest, request),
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
        ok(next.map_or(json!({ "stacks": stacks }), |next| json!({ "stacks": stacks, "continuationToken": next })))
    }

    /// The service rewrites the URNs and the secrets provider itself.
    fn rename(&mut self, old: &str, body: &Value) -> Response {
        let [organization, project, name] = *old.split('/').collect::<Vec<_>>() else { unreachable!() };
        let part = |key: &str, old| body[key].as_str().filter(|new| !new.is_empty()).unwrap_or(old);
        let (new_project, new_name) = (part("newProject", project), part("newName", name));
        let new = format!("{organization}/{new_project}/{new_name}");
        if self.stacks.contains_key(&new) || self.stacks[old].is_busy() {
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
        let id = format!("update-{}", stack.versions.len());
        self.stacks.insert(new, stack);
        ok(json!({ "updateId": id }))
    }
}
