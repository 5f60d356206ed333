//! Updates and their leases. A lease runs out when a test says so, never by the clock.

use serde_json::{Value, json};

use super::{Request, Response, Stack, error, ok};

pub const BUSY: &str = "Conflict: Another update is currently in progress.";
/// What the service's OpenAPI description requires of a new update.
const REQUIRED: &str =
    "/name /runtime /main /description /config /options/dryRun /metadata/message /metadata/environment";

pub struct Update {
    pub kind: &'static str,
    /// The request that created it.
    pub request: Value,
    pub status: &'static str,
    /// Zero until it starts, and for a preview.
    pub version: usize,
    pub has_written: bool,
    /// Each renewal gives a token, and the earlier ones stay valid until they run out.
    pub tokens: usize,
    pub expired_tokens: usize,
    /// A cancellation takes effect after this many further calls on the stack.
    cancelled_in: Option<usize>,
}

impl Update {
    fn grant(&mut self, id: &str, seconds: i64) -> Value {
        self.tokens += 1;
        let expiration = jiff::Timestamp::now().as_second() + seconds;
        json!({ "token": format!("dummy-{id}.{}", self.tokens), "tokenExpiration": expiration })
    }

    fn admits(&self, id: &str, request: &Request) -> bool {
        let prefix = format!("update-token dummy-{id}.");
        let number = request.header("authorization").and_then(|it| it.strip_prefix(&prefix)?.parse().ok());
        number.is_some_and(|number| (self.expired_tokens + 1..=self.tokens).contains(&number))
    }
}

impl Stack {
    /// The index of the update that holds the lease.
    pub(super) fn holder(&self) -> Option<usize> {
        self.updates.iter().position(|update| update.status == "running" && update.kind != "preview")
    }

    pub fn is_busy(&self) -> bool {
        self.is_updating || self.holder().is_some()
    }

    /// The lease runs out, and the service frees the stack.
    pub fn expire(&mut self) {
        if let Some(index) = self.holder() {
            let update = &mut self.updates[index];
            (update.status, update.expired_tokens) = ("failed", update.tokens);
        }
    }

    /// As `pulumi cancel`, once it has taken effect.
    pub fn cancel(&mut self) {
        if let Some(index) = self.holder() {
            self.updates[index].status = "cancelled";
        }
    }

    pub(super) fn advance_cancellation(&mut self) {
        match self.holder().map(|index| &mut self.updates[index].cancelled_in) {
            Some(Some(0)) => self.cancel(),
            Some(Some(calls)) => *calls -= 1,
            _ => {}
        }
    }

    pub(super) fn create_update(&mut self, kind: &str, request: Value) -> Response {
        let kind = ["update", "refresh", "destroy", "preview"].into_iter().find(|known| *known == kind).unwrap();
        if let Some(missing) = REQUIRED.split(' ').find(|pointer| request.pointer(pointer).is_none()) {
            return error(400, &format!("Bad Request: {missing} is required"));
        } else if self.is_busy() && kind != "preview" {
            return error(409, BUSY);
        }
        let (version, has_written, tokens, expired_tokens, cancelled_in) = Default::default();
        let status = "not started";
        self.updates.push(Update { kind, request, status, version, has_written, tokens, expired_tokens, cancelled_in });
        ok(json!({ "updateID": format!("leased-{}", self.updates.len() - 1) }))
    }

    pub(super) fn answer_for_update(&mut self, id: &str, rest: &[&str], request: &Request) -> Response {
        let (is_busy, before, body) = (self.is_busy(), self.export(), request.json());
        let seconds = self.lease_seconds.unwrap_or(300);
        let Some(update) = self.updates.get_mut(id.trim_start_matches("leased-").parse::<usize>().unwrap()) else {
            return error(404, "Not Found: Update");
        };
        match (request.method.as_str(), rest) {
            ("GET", []) => ok(json!({ "status": update.status, "events": [] })),
            ("POST", []) if update.status != "not started" || (is_busy && update.kind != "preview") => error(409, BUSY),
            ("POST", []) => {
                if update.kind != "preview" {
                    self.versions.push((update.kind, before));
                    update.version = self.versions.len();
                }
                if body["tags"].is_object() {
                    self.tags = body["tags"].clone();
                }
                update.status = "running";
                let mut grant = update.grant(id, seconds);
                grant["version"] = update.version.into();
                ok(grant)
            }
            (_, [action, ..]) if *action != "cancel" && !update.admits(id, request) => {
                error(403, "The provided update token has expired.")
            }
            _ if update.status != "running" => error(409, "Conflict: The Update is not in progress."),
            ("POST", ["cancel"]) => {
                update.cancelled_in.get_or_insert(2);
                Response::new(204, "")
            }
            ("POST", ["renew_lease"]) if body["duration"].as_u64().is_some_and(|seconds| seconds <= 300) => {
                ok(update.grant(id, seconds))
            }
            ("POST", ["events", ..]) => Response::new(200, ""),
            ("PATCH", ["checkpoint"]) if update.kind == "preview" => error(403, "Not permitted for a preview."),
            ("PATCH", ["checkpoint"])
                if body["isInvalid"] == false && body["version"] == 3 && body["deployment"].is_object() =>
            {
                self.versions[update.version - 1].1 = json!({ "version": 3, "deployment": body["deployment"] });
                update.has_written = true;
                Response::new(204, "")
            }
            ("POST", ["complete"]) if body["status"] == "succeeded" || body["status"] == "failed" => {
                update.status = if body["status"] == "failed" { "failed" } else { "succeeded" };
                Response::new(204, "")
            }
            _ => error(400, "Bad Request"),
        }
    }
}
