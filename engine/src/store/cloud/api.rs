//! The calls that Pulumi Cloud offers for stacks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::names::StackId;
use crate::net::pulumi_cloud::Client;
use crate::net::{Failure, Meter, Patience, parse_json};
use crate::store::Summary;

const LONGEST_POLL: Duration = Duration::from_secs(1);
/// The service works through an import after it has answered, and gets this many time-outs for it.
const TIMEOUTS_PER_IMPORT: u32 = 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    /// Counts the stack's updates, imports included. Some servers always answer 0.
    pub(super) version: u64,
    pub(super) current_operation: Option<Operation>,
    /// The latest update, even if it is over.
    pub(super) active_update: String,
    pub(super) tags: Value,
    /// Only if the service keeps the stack's settings.
    pub(super) config: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Operation {
    pub(super) kind: String,
    pub(super) author: String,
    pub(super) started: i64,
}

impl Status {
    pub(super) fn is_busy(&self) -> bool {
        self.current_operation.is_some()
    }
}

/// When an update ended or, if it has not, began.
fn time_of(update: &Value) -> Timestamp {
    let second = ["endTime", "startTime"].iter().find_map(|name| update[name].as_i64().filter(|second| *second > 0));
    second.and_then(|second| Timestamp::from_second(second).ok()).unwrap_or_default()
}

fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

pub(super) fn segment(id: &str) -> Result<&str, Failure> {
    let is_plain = !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_plain.then_some(id).ok_or_else(|| Failure::Invalid("the service gave no usable id for the update".to_owned()))
}

pub(super) fn list_stacks(client: &Client) -> Result<Vec<(StackId, Summary)>, Failure> {
    let (mut stacks, mut query) = (Vec::new(), String::new());
    loop {
        let page: Value = client.get(&format!("/api/user/stacks{query}"))?;
        stacks.extend(page["stacks"].as_array().into_iter().flatten().filter_map(|stack| {
            let name = |key: &str| stack[key].as_str().unwrap_or_default();
            let id = StackId::hosted(
                name("orgName").parse().ok()?,
                name("projectName").parse().ok()?,
                name("stackName").parse().ok()?,
            );
            // The time is zero while an update runs.
            let time = stack["lastUpdate"].as_i64();
            Some((
                id,
                Summary {
                    last_update: time.filter(|time| *time != 0).and_then(|time| Timestamp::from_second(time).ok()),
                    resource_count: stack["resourceCount"].as_u64().and_then(|count| count.try_into().ok()),
                    is_updating: time == Some(0),
                },
            ))
        }));
        let token = page["continuationToken"].as_str().filter(|token| !token.is_empty());
        match token.map(|token| format!("?continuationToken={}", escaped(token))) {
            Some(next) if next != query => query = next,
            Some(_) => return Err(Failure::Invalid("the service sends the same page again and again".to_owned())),
            None => break,
        }
    }
    stacks.sort_by(|left, right| left.0.cmp(&right.0));
    Ok(stacks)
}

/// The calls on one stack.
pub(super) struct StackApi<'a> {
    pub(super) client: &'a Arc<Client>,
    pub(super) id: &'a StackId,
}

impl StackApi<'_> {
    pub(super) fn path(&self, rest: &str) -> String {
        format!("/api/stacks/{}{rest}", self.id)
    }

    fn patience(&self) -> Patience {
        self.client.http.patience
    }

    pub(super) fn meter(&self) -> Option<Meter> {
        Meter::new(&self.client.http.environment, self.id)
    }

    pub(super) fn status(&self) -> Result<Option<Status>, Failure> {
        self.client.find(&self.path(""))
    }

    /// The state now, or as one update left it.
    pub(super) fn export(&self, version: Option<u64>) -> Result<Bytes, Failure> {
        let path = self.path(&version.map_or_else(|| "/export".to_owned(), |version| format!("/export/{version}")));
        Ok(self.patience().retry(|| self.client.send(Method::GET, &path, &[], self.meter()))?.into_body())
    }

    /// Newest first.
    pub(super) fn history(&self) -> Result<Vec<Value>, Failure> {
        self.updates("")
    }

    pub(super) fn time_of_last_update(&self) -> Result<Timestamp, Failure> {
        Ok(self.updates("?pageSize=1&page=1")?.first().map(time_of).unwrap_or_default())
    }

    fn updates(&self, query: &str) -> Result<Vec<Value>, Failure> {
        let mut answer: Value = self.client.get(&self.path(&format!("/updates{query}")))?;
        Ok(answer.get_mut("updates").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default())
    }

    /// One attempt, since a second import would be another update. Gives the update's id.
    pub(super) fn start_import(&self, export: &[Bytes]) -> Result<String, Failure> {
        let answer = self.client.send(Method::POST, &self.path("/import"), export, self.meter())?;
        let id = parse_json::<Value>(&answer)
            .and_then(|answer| Ok(segment(answer["updateId"].as_str().unwrap_or_default())?.to_owned()));
        id.map_err(|failure| Failure::Interrupted(failure.to_string()))
    }

    /// Waits for an update to end, and gives its status.
    pub(super) fn outcome_of(&self, update: &str) -> Result<String, Failure> {
        let mut query = String::new();
        self.poll(|| {
            let answer: Value = self.client.get(&self.path(&format!("/update/{update}{query}")))?;
            Ok(match answer["continuationToken"].as_str() {
                Some(token) => {
                    query = format!("?continuationToken={}", escaped(token));
                    None
                }
                None => Some(answer["status"].as_str().unwrap_or("unknown").to_owned()),
            })
        })
    }

    pub(super) fn status_when_idle(&self) -> Result<Status, Failure> {
        self.poll(|| Ok(Some(self.status()?.unwrap_or_default()).filter(|status| !status.is_busy())))
    }

    pub(super) fn poll<T>(&self, mut look: impl FnMut() -> Result<Option<T>, Failure>) -> Result<T, Failure> {
        let (began, limit) = (Instant::now(), self.patience().timeout * TIMEOUTS_PER_IMPORT);
        while began.elapsed() < limit {
            if let Some(found) = look()? {
                return Ok(found);
            }
            std::thread::sleep((began.elapsed() / 2).clamp(Duration::from_millis(10), LONGEST_POLL));
        }
        Err(Patience::no_answer_for(limit))
    }

    /// Makes a call that must not be repeated blindly. After a lost answer, `has_happened` looks at the result.
    fn post_once(
        &self,
        path: &str,
        body: &Value,
        has_happened: impl Fn() -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let mut in_doubt = false;
        let attempt = || match self.client.post(path, body).inspect_err(|failure| in_doubt |= failure.leaves_doubt()) {
            Err(_) if in_doubt && has_happened()? => Ok(()),
            outcome => outcome.map(drop),
        };
        let outcome = self.patience().retry(attempt);
        // A later refusal does not settle what became of an earlier attempt.
        outcome.map_err(|failure| if in_doubt { Failure::Interrupted(failure.to_string()) } else { failure })
    }

    pub(super) fn create(&self) -> Result<(), Failure> {
        let path = self.path("");
        let (project, name) = path.rsplit_once('/').unwrap_or_default();
        self.post_once(project, &json!({ "stackName": name }), || Ok(self.status()?.is_some()))
    }

    pub(super) fn rename(&self, to: &StackId) -> Result<(), Failure> {
        let body = json!({ "newName": to.name, "newProject": to.project });
        self.post_once(&self.path("/rename"), &body, || Ok(self.status()?.is_none()))
    }

    /// For the organization's audit log. One attempt.
    pub(super) fn log_decryption(&self, command: &str) -> Result<(), Failure> {
        self.client.post(&self.path("/decrypt/log-batch-decryption"), &json!({ "commandName": command })).map(drop)
    }

    pub(super) fn set_config(&self, config: &Value) -> Result<(), Failure> {
        let (path, body) = (self.path("/config"), [Bytes::from(config.to_string())]);
        self.patience().retry(|| self.client.send(Method::PUT, &path, &body, None)).map(drop)
    }

    /// Replaces all of the stack's tags.
    pub(super) fn set_tags(&self, tags: &BTreeMap<String, String>) -> Result<(), Failure> {
        let (path, body) = (self.path("/tags"), [Bytes::from(json!(tags).to_string())]);
        self.patience().retry(|| self.client.send(Method::PATCH, &path, &body, None)).map(drop)
    }

    /// Without `force`, the service refuses if there are resources.
    pub(super) fn delete(&self, force: bool) -> Result<(), Failure> {
        let path = self.path(&format!("?force={force}"));
        match self.patience().retry(|| self.client.send(Method::DELETE, &path, &[], None)) {
            Err(failure) if failure.status() == Some(404) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    pub(super) fn cancel(&self, update: &str) -> Result<(), Failure> {
        let path = self.path(&format!("/update/{}/cancel", segment(update)?));
        match self.patience().retry(|| self.client.send(Method::POST, &path, &[], None)) {
            Err(failure) if failure.status() == Some(409) && !self.status()?.is_some_and(|now| now.is_busy()) => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}
