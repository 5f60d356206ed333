//! One stack in the service: its versions, its history and its key.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::updates::{BUSY, Update};
use super::{Request, Response, error, ok};

const LARGEST_BATCH: usize = 400;

#[derive(Default)]
pub struct Stack {
    /// The kind and the export of each update. The first is version 1.
    pub versions: Vec<(&'static str, Value)>,
    /// Someone else's update is running.
    pub is_updating: bool,
    /// The updates that clients have created.
    pub updates: Vec<Update>,
    /// How long a lease is said to last, if not the usual 300 seconds.
    pub lease_seconds: Option<i64>,
    /// Whether [`Stack::deploy`] was let in.
    pub was_raced: bool,
    /// The commands that reported showing secrets.
    pub audit_log: Vec<String>,
    pub tags: Value,
    /// What an update will store just before the next import arrives.
    pub slips_in: Option<Value>,
    /// The settings, if the service keeps them.
    pub config: Value,
    /// Ciphertext is bound to this, which a rename keeps.
    id: String,
}

impl Stack {
    pub(super) fn new(name: &str) -> Self {
        Self { id: format!("key of {name}:"), tags: json!({}), ..Self::default() }
    }

    /// A whole `pulumi up` that adds a resource, unless the stack is busy.
    pub fn deploy(&mut self, name: &str) -> bool {
        if self.is_busy() {
            return false;
        }
        let mut export = self.export();
        let mut resources = export["deployment"]["resources"].as_array().cloned().unwrap_or_default();
        if resources.is_empty() {
            let urn = "urn:pulumi:net::shop::pulumi:pulumi:Stack::shop-net";
            resources.push(json!({ "urn": urn, "type": "pulumi:pulumi:Stack" }));
        }
        let root = resources[0]["urn"].as_str().unwrap().to_owned();
        let urn = format!("{}acme:x:Site::{name}", root.split("pulumi:pulumi:Stack").next().unwrap());
        resources.push(json!({ "urn": urn, "type": "acme:x:Site", "parent": root }));
        export["deployment"]["resources"] = resources.into();
        self.versions.push(("update", export));
        self.was_raced = true;
        true
    }

    pub fn export(&self) -> Value {
        let manifest = json!({ "time": "0001-01-01T00:00:00Z", "magic": "", "version": "" });
        let empty = || json!({ "version": 3, "deployment": { "manifest": manifest } });
        self.versions.last().map_or_else(empty, |(_, export)| export.clone())
    }

    pub(super) fn resource_count(&self) -> usize {
        self.export()["deployment"]["resources"].as_array().map_or(0, Vec::len)
    }

    pub(super) fn summary(&self, name: &str) -> Value {
        let [organization, project, name] = *name.split('/').collect::<Vec<_>>() else { unreachable!() };
        let mut summary = json!({ "id": self.id, "orgName": organization, "projectName": project, "stackName": name });
        if !self.versions.is_empty() {
            summary["lastUpdate"] = if self.is_busy() { 0 } else { time_of(self.versions.len()) }.into();
            summary["resourceCount"] = self.resource_count().into();
        }
        summary
    }

    pub(super) fn status(&self, name: &str) -> Value {
        let (mut stack, latest) = (self.summary(name), self.versions.len());
        stack.as_object_mut().unwrap().retain(|key, _| key != "lastUpdate" && key != "resourceCount");
        (stack["version"], stack["tags"]) = (latest.into(), self.tags.clone());
        if !self.config.is_null() {
            stack["config"] = self.config.clone();
        }
        let leased = self.updates.iter().position(|update| update.version == latest && latest > 0);
        stack["activeUpdate"] = match leased {
            Some(index) if !self.is_updating => format!("leased-{index}").into(),
            _ => format!("update-{}", latest + usize::from(self.is_updating)).into(),
        };
        if self.is_busy() {
            let (kind, author) = self.holder().map_or(("update", "ops"), |index| (self.updates[index].kind, "me"));
            stack["currentOperation"] = json!({ "kind": kind, "author": author, "started": time_of(latest) });
        }
        stack
    }

    /// The update that made a version, if a client created it.
    fn update_of(&self, version: usize) -> Option<&Update> {
        self.updates.iter().find(|update| update.version == version)
    }

    pub(super) fn answer(&mut self, rest: &[&str], request: &Request) -> Response {
        let body = request.json();
        let latest = self.versions.len();
        let batch = |key: &str| body[key].as_array().cloned().unwrap_or_default();
        match (request.method.as_str(), rest) {
            ("PUT", ["config"]) => {
                self.config = body.clone();
                ok(body)
            }
            ("PATCH", ["tags"]) => {
                let fits = |(name, value): (&String, &Value)| name.len() <= 40 && value.as_str().unwrap().len() <= 256;
                assert!(body.as_object().unwrap().iter().all(fits), "{body}");
                self.tags = body;
                ok(json!({}))
            }
            ("GET", ["export"]) => ok(self.export()),
            ("GET", ["export", version]) => match version.parse::<usize>().unwrap() {
                version if version == 0 || version > latest => error(404, "Not Found: no such version"),
                version if self.update_of(version).is_some_and(|it| !it.has_written) => error(404, "Not Found"),
                version => ok(self.versions[version - 1].1.clone()),
            },
            ("POST", [kind @ ("update" | "refresh" | "destroy" | "preview")]) => self.create_update(kind, body),
            (_, ["update" | "refresh" | "destroy" | "preview", id, rest @ ..]) if id.starts_with("leased-") => {
                self.answer_for_update(id, rest, request)
            }
            ("GET", ["updates", "latest"]) if latest > 0 => {
                let user = json!({ "githubLogin": "me", "name": "me", "avatarUrl": "" });
                let (info, id) = (self.row(latest), format!("update-{latest}"));
                ok(
                    json!({ "info": info, "updateID": id, "version": latest, "latestVersion": latest, "requestedBy": user }),
                )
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
            ("POST", ["decrypt", "log-decryption" | "log-batch-decryption"]) => {
                self.audit_log.extend(body["commandName"].as_str().map(str::to_owned));
                Response::new(204, "")
            }
            _ => error(404, "Not Found"),
        }
    }

    /// What is stored is serialized anew, and so differs in bytes from what was sent.
    fn import(&mut self, export: Value) -> Response {
        let deployment = &export["deployment"];
        let text = deployment.to_string();
        let mut ciphertexts = text.split(r#""ciphertext":""#).skip(1).map(|rest| rest.split('"').next().into());
        if self.is_busy() {
            return error(409, BUSY);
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
        let page = (1..=self.versions.len()).rev().skip((number("page").unwrap_or(1) - 1) * size).take(size);
        ok(json!({ "updates": page.map(|version| self.row(version)).collect::<Vec<_>>() }))
    }

    fn row(&self, version: usize) -> Value {
        let (kind, time) = (self.versions[version - 1].0, time_of(version));
        let mut row = json!({
            "version": version, "kind": kind, "result": "succeeded", "startTime": time, "endTime": time + 1,
            "message": "", "environment": { "git.head": "0a1b2c", "stack.environments": "[]" }, "config": {
                "shop:config:size": { "string": "large", "secret": false, "object": false },
                "shop:zones": { "string": "[1,2]", "secret": false, "object": true },
                "shop:token": { "string": self.encrypt(&BASE64.encode("t").into()), "secret": true, "object": false },
            },
        });
        if let Some(Update { request, status, .. }) = self.update_of(version) {
            row["config"] = request["config"].clone();
            row["message"] = request["metadata"]["message"].clone();
            row["environment"] = request["metadata"]["environment"].clone();
            row["result"] = status.replace("running", "in-progress").replace("cancelled", "failed").into();
        }
        row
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
