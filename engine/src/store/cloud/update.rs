//! An update of our own. While its lease lasts, the service refuses every other update, import and rename of the stack.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::api::{StackApi, segment};
use crate::net::pulumi_cloud::Client;
use crate::net::{Failure, Meter, Response, parse_json};

/// The longest lease that the service grants, in seconds.
const LEASE: u32 = 300;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_MESSAGE: usize = 1000;
/// The entry of an update's environment that says which tool ran it, and what ours say there.
const AGENT: (&str, &str) = ("exec.agent", "suture");

/// Whether a row of a stack's history only replaced the state, and so touched nothing in any cloud.
pub(super) fn is_edit(update: &Value) -> bool {
    update["kind"] == "import" || update["environment"][AGENT.0] == AGENT.1
}

/// Whether a call under a lease failed because the update was cancelled, or the lease has run out. That is final.
pub(super) fn is_lease_lost(failure: &Failure) -> bool {
    matches!(failure.status(), Some(401 | 403 | 404 | 409))
}

impl StackApi<'_> {
    /// Creates an update that holds nothing until it is started, and gives its id.
    ///
    /// It is a refresh: like an edit that runs no program, and it does not set off the deployment of dependent stacks.
    pub(super) fn create_update(&self, operations: &[String]) -> Result<String, Failure> {
        // Pulumi takes a stack's settings from its latest update when it has no settings file.
        let latest = self.client.find::<Value>(&self.path("/updates/latest"))?.unwrap_or_default();
        let config = latest["info"]["config"].as_object().cloned().unwrap_or_default();
        let mut environment = json!({ AGENT.0: AGENT.1 });
        if let Some(environments) = latest["info"]["environment"].get("stack.environments") {
            environment["stack.environments"] = environments.clone();
        }
        let tags = self.status()?.unwrap_or_default().tags;
        let message: String = format!("suture: {}", operations.join("; ")).chars().take(LONGEST_MESSAGE).collect();
        let body = json!({
            "name": self.id.project,
            "runtime": tags["pulumi:runtime"].as_str().unwrap_or(AGENT.1),
            "main": "",
            "description": tags["pulumi:description"].as_str().unwrap_or_default(),
            "config": config,
            "options": {
                "color": "raw", "debug": false, "dryRun": false, "localPolicyPackPaths": [], "parallel": 0,
                "showConfig": false, "showNames": false, "showReplacementSteps": false, "summary": false,
            },
            "metadata": { "message": message, "environment": environment },
        });
        let answer: Value = parse_json(&self.client.post(&self.path("/refresh"), &body)?)?;
        segment(answer["updateID"].as_str().unwrap_or_default()).map(str::to_owned)
    }

    /// Ends an update of ours whose lease we do not have, and waits for that to take effect.
    pub(super) fn abort(&self, update: &str) -> Result<(), Failure> {
        let path = self.path(&format!("/update/{}", segment(update)?));
        let is_over = || {
            let answer = self.client.find::<Value>(&path)?.unwrap_or_default();
            Ok(!matches!(answer["status"].as_str(), Some("requested" | "running")))
        };
        if is_over()? {
            return Ok(());
        }
        match self.cancel(update) {
            Err(failure) if !is_over()? => Err(failure),
            _ => self.poll(|| Ok(is_over()?.then_some(()))),
        }
    }
}

/// A running update. Its lease is renewed until this is dropped.
pub(super) struct Update {
    pub(super) id: String,
    lease: Arc<UpdateLease>,
    _keep_alive: mpsc::Sender<()>,
}

struct UpdateLease {
    client: Arc<Client>,
    path: String,
    token: Mutex<Zeroizing<String>>,
}

impl Update {
    /// One attempt. The request has no tags, which would replace the stack's.
    pub(super) fn start(api: &StackApi<'_>, id: String) -> Result<Self, Failure> {
        let path = api.path(&format!("/update/{id}"));
        let (token, mut pause) = grant_in(&api.client.post(&path, &json!({}))?)?;
        let lease = Arc::new(UpdateLease { client: api.client.clone(), path, token: token.into() });
        let (keep_alive, dropped) = mpsc::channel();
        let kept = lease.clone();
        let renew = move || {
            while dropped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = match kept.renew() {
                    Ok(pause) => pause,
                    Err(failure) if is_lease_lost(&failure) => break,
                    Err(_) => SHORTEST_PAUSE,
                };
            }
        };
        std::thread::Builder::new().name("suture-lease".to_owned()).spawn(renew).map_err(Failure::invalid)?;
        Ok(Self { id, lease, _keep_alive: keep_alive })
    }

    pub(super) fn is_running(&self) -> Result<bool, Failure> {
        match self.lease.client.http.patience.retry(|| self.lease.renew()) {
            Err(failure) if is_lease_lost(&failure) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// One attempt to replace the state with `export`, a JSON object that is not empty.
    pub(super) fn write(&self, export: &Bytes, meter: Option<Meter>) -> Result<(), Failure> {
        let body = [Bytes::from_static(br#"{"isInvalid":false,"#), export.slice(1..)];
        let token = self.lease.token().clone();
        self.lease.call(&token, Method::PATCH, "checkpoint", &body, meter).map(drop)
    }

    pub(super) fn complete(&self, has_succeeded: bool) -> Result<(), Failure> {
        let body = [json!({ "status": if has_succeeded { "succeeded" } else { "failed" } }).to_string().into()];
        let complete = || self.lease.call(&self.lease.token(), Method::POST, "complete", &body, None);
        self.lease.client.http.patience.retry(complete).map(drop)
    }
}

impl UpdateLease {
    fn token(&self) -> MutexGuard<'_, Zeroizing<String>> {
        self.token.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call(
        &self,
        token: &str,
        method: Method,
        action: &str,
        body: &[Bytes],
        meter: Option<Meter>,
    ) -> Result<Response, Failure> {
        self.client.send_with(("update-token", token), method, &format!("{}/{action}", self.path), body, meter)
    }

    /// One attempt. Gives the time until the next renewal is due.
    fn renew(&self) -> Result<Duration, Failure> {
        let (mut token, body) = (self.token(), [json!({ "token": "", "duration": LEASE }).to_string().into()]);
        let (next, pause) = grant_in(&self.call(&token, Method::POST, "renew_lease", &body, None)?)?;
        *token = next;
        Ok(pause)
    }
}

/// The lease's token, and when to renew it. That has bounds, since our clock may differ from the service's.
fn grant_in(response: &Response) -> Result<(Zeroizing<String>, Duration), Failure> {
    let answer: Value = parse_json(response)?;
    let token = answer["token"].as_str().filter(|token| !token.is_empty());
    let token = token.ok_or_else(|| Failure::Invalid("the service gave no lease for the update".to_owned()))?;
    let pause = answer["tokenExpiration"].as_i64().filter(|end| *end > 0).map_or(LONGEST_PAUSE, |end| {
        Duration::from_secs(end.saturating_sub(Timestamp::now().as_second()).try_into().unwrap_or(0)) / 3
    });
    Ok((token.to_owned().into(), pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)))
}
