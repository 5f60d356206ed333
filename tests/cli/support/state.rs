//! The smallest states that show a case.

use std::sync::{Arc, LazyLock};

use serde::Serialize;
use serde_json::{Value, json};
use suture_engine::Environment;
use suture_engine::keys::{KeyRequest, Keyring};
use suture_engine::state::secrets::{Crypter, SecretsProvider};

use super::PASSPHRASE;

pub const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const SALT: &str = "v1:J88DnJ0fI7U=:v1:dmUvNRUrQI7SvRFa:D731WgcQhKrtnIFNfAbRU9ttask3EQ==";
const MAGIC: &str = "afd36b0bf37689d2abff9739eedb9f7d38ce3975d9fb50727bb48b32cf911bd3";

const ROOT_TYPE: &str = "pulumi:pulumi:Stack";
const PROVIDER_TYPE: &str = "pulumi:providers:demo";
const CUSTOM_TYPE: &str = "demo:index:Thing";
const COMPONENT_TYPE: &str = "demo:index:Group";

static KEY: LazyLock<Arc<dyn Crypter>> = LazyLock::new(|| {
    let keyring = Keyring::new(Environment::new("/").with("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE), None);
    keyring.open(&KeyRequest::new(SecretsProvider::Passphrase { salt: SALT.to_owned() }, "dev")).unwrap()
});

/// A secret property value under the fixtures' key.
pub fn secret(value: Value) -> Value {
    json!({ SIGNATURE: SECRET, "ciphertext": KEY.encrypt(&[value.to_string().into()]).unwrap()[0] })
}

/// A secret property value as `--show-secrets` writes it.
pub fn plaintext(value: impl Serialize) -> Value {
    json!({ SIGNATURE: SECRET, "plaintext": json!(value).to_string() })
}

/// The value of a secret under the fixtures' key.
#[track_caller]
pub fn reveal(secret: &Value) -> Value {
    serde_json::from_str(&KEY.decrypt(&[secret["ciphertext"].as_str().unwrap()]).unwrap()[0]).unwrap()
}

/// A resource reference to a URN, or to `@NAME` in a [`State`].
pub fn reference(urn: &str) -> Value {
    json!({ SIGNATURE: REFERENCE, "urn": urn, "packageVersion": "" })
}

/// A stack, built entry by entry in the file's order after an implied root.
///
/// `provider`, `custom` and `component` add an entry, and the other methods change the latest one. Entries refer to
/// each other by name, forward too. In any JSON value the string `@NAME` stands for that entry's URN. A name that no
/// entry has is a custom resource that is gone.
///
/// `State::new().provider("P", "1").component("C").custom("A").parent("C").uses("P").set("deletedWith", "@C")`
#[derive(Clone)]
#[must_use]
pub struct State {
    project: String,
    stack: String,
    entries: Vec<Entry>,
    has_key: bool,
    is_minified: bool,
}

#[derive(Clone)]
struct Entry {
    name: String,
    parent: Option<String>,
    provider: Option<(String, Option<String>)>,
    fields: Value,
    place: Place,
}

#[derive(Clone, PartialEq)]
enum Place {
    Resources,
    Pending(String),
    Nowhere,
}

impl State {
    /// `shop/dev`.
    pub fn new() -> Self {
        Self::of("dev")
    }

    /// `STACK` of the project `shop`, or `PROJECT/STACK`. The latest entry is its root.
    pub fn of(stack: &str) -> Self {
        let (project, stack) = stack.split_once('/').unwrap_or(("shop", stack));
        let state =
            Self { project: project.into(), stack: stack.into(), entries: vec![], has_key: true, is_minified: false };
        state.add(&format!("{project}-{stack}"), json!({ "custom": false, "type": ROOT_TYPE }))
    }

    /// A provider of the package `demo`.
    pub fn provider(self, name: &str, id: &str) -> Self {
        self.add(name, json!({ "custom": true, "id": id, "type": PROVIDER_TYPE }))
    }

    /// A `demo:index:Thing` with the id `id-NAME`.
    pub fn custom(self, name: &str) -> Self {
        self.add(name, json!({ "custom": true, "id": format!("id-{name}"), "type": CUSTOM_TYPE }))
    }

    /// A `demo:index:Group`.
    pub fn component(self, name: &str) -> Self {
        self.add(name, json!({ "custom": false, "type": COMPONENT_TYPE }))
    }

    pub fn parent(self, name: &str) -> Self {
        self.change(|entry| entry.parent = Some(name.into()))
    }

    /// Names the provider, as `P`, or as `P#2` to choose the id.
    pub fn uses(self, provider: &str) -> Self {
        let (name, id) = provider.split_once('#').map_or((provider, None), |(name, id)| (name, Some(id.into())));
        self.change(|entry| entry.provider = Some((name.into(), id)))
    }

    pub fn depends_on<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.set("dependencies", names.into_iter().map(|name| format!("@{name}")).collect::<Vec<_>>())
    }

    pub fn id(self, id: &str) -> Self {
        self.set("id", id)
    }

    pub fn of_type(self, token: &str) -> Self {
        self.set("type", token)
    }

    pub fn protect(self) -> Self {
        self.set("protect", true)
    }

    /// An old copy that awaits deletion.
    pub fn pending_delete(self) -> Self {
        self.set("delete", true)
    }

    pub fn input(self, key: &str, value: impl Into<Value>) -> Self {
        self.change(|entry| entry.fields["inputs"][key] = value.into())
    }

    pub fn output(self, key: &str, value: impl Into<Value>) -> Self {
        self.change(|entry| entry.fields["outputs"][key] = value.into())
    }

    /// Sets any field, even `urn`. Null leaves the field out.
    pub fn set(self, field: &str, value: impl Into<Value>) -> Self {
        self.change(|entry| entry.fields[field] = value.into())
    }

    /// Makes the entry a pending operation instead. One that is `creating` loses its id.
    pub fn pending(self, operation: &str) -> Self {
        let state = if operation == "creating" { self.set("id", Value::Null) } else { self };
        state.change(|entry| entry.place = Place::Pending(operation.into()))
    }

    /// Leaves the entry out of the file, so that references to it dangle.
    pub fn gone(self) -> Self {
        self.change(|entry| entry.place = Place::Nowhere)
    }

    /// Leaves out `secrets_providers`, which otherwise holds the fixtures' salt.
    pub fn without_key(self) -> Self {
        Self { has_key: false, ..self }
    }

    /// On one line, as Pulumi writes since 3.238.
    pub fn minified(self) -> Self {
        Self { is_minified: true, ..self }
    }

    pub fn urn(&self, name: &str) -> String {
        self.named(name).map_or_else(|| self.urn_with(CUSTOM_TYPE, name), |entry| self.urn_of(entry))
    }

    pub fn deployment(&self) -> Value {
        let mut deployment =
            json!({ "manifest": { "time": "2024-01-02T03:04:05Z", "magic": MAGIC, "version": "3.125.0" } });
        if self.has_key {
            deployment["secrets_providers"] = json!({ "type": "passphrase", "state": { "salt": SALT } });
        }
        let (mut resources, mut pending) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            match &entry.place {
                Place::Resources => resources.push(self.resource(entry)),
                Place::Pending(kind) => pending.push(json!({ "resource": self.resource(entry), "type": kind })),
                Place::Nowhere => {}
            }
        }
        for (key, list) in [("resources", resources), ("pending_operations", pending)] {
            if !list.is_empty() {
                deployment[key] = list.into();
            }
        }
        deployment
    }

    /// The text of a backend's file.
    pub fn checkpoint(&self) -> String {
        let stack = format!("organization/{}", self.qualified_name());
        self.text(&json!({ "version": 3, "checkpoint": { "stack": stack, "latest": self.deployment() } }))
    }

    /// The text of `stack export`.
    pub fn export(&self) -> String {
        self.text(&json!({ "version": 3, "deployment": self.deployment() }))
    }

    pub(super) fn qualified_name(&self) -> String {
        format!("{}/{}", self.project, self.stack)
    }

    fn add(mut self, name: &str, fields: Value) -> Self {
        let is_default_provider = fields["type"] == PROVIDER_TYPE && name.starts_with("default");
        let parent = self.entries.first().filter(|_| !is_default_provider).map(|root| root.name.clone());
        self.entries.push(Entry { name: name.into(), parent, provider: None, fields, place: Place::Resources });
        self
    }

    fn change(mut self, change: impl FnOnce(&mut Entry)) -> Self {
        change(self.entries.last_mut().unwrap());
        self
    }

    fn named(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    fn urn_with(&self, qualified_type: &str, name: &str) -> String {
        format!("urn:pulumi:{}::{}::{qualified_type}::{name}", self.stack, self.project)
    }

    fn urn_of(&self, entry: &Entry) -> String {
        // The limit ends a cycle of parents.
        let ancestry = std::iter::successors(Some(Some(entry)), |child| Some(self.named((*child)?.parent.as_ref()?)));
        let type_of = |entry: Option<&'_ Entry>| -> String {
            entry.and_then(|entry| entry.fields["type"].as_str()).unwrap_or(CUSTOM_TYPE).into()
        };
        let mut types: Vec<_> = ancestry.take(self.entries.len()).map(type_of).collect();
        types.truncate(types.iter().skip(1).position(|token| token == ROOT_TYPE).map_or(types.len(), |at| at + 1));
        types.reverse();
        self.urn_with(&types.join("$"), &entry.name)
    }

    fn resource(&self, entry: &Entry) -> Value {
        let mut resource = json!({ "urn": self.urn_of(entry) });
        let members = resource.as_object_mut().unwrap();
        members.extend(entry.fields.as_object().unwrap().clone());
        if let Some(parent) = &entry.parent {
            members.entry("parent").or_insert(self.urn(parent).into());
        }
        if let Some((name, id)) = &entry.provider {
            let provider = self.named(name);
            let urn = provider.map_or_else(|| self.urn_with(PROVIDER_TYPE, name), |provider| self.urn_of(provider));
            let id = id.as_deref().or(provider.and_then(|provider| provider.fields["id"].as_str())).unwrap_or("1");
            members.insert("provider".into(), format!("{urn}::{id}").into());
        }
        members.retain(|_, value| !value.is_null());
        self.expand_names(&mut resource);
        resource
    }

    fn expand_names(&self, value: &mut Value) {
        match value {
            Value::String(text) if text.starts_with('@') => *text = self.urn(&text[1..]),
            Value::Array(items) => items.iter_mut().for_each(|item| self.expand_names(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.expand_names(member)),
            _ => {}
        }
    }

    fn text(&self, document: &Value) -> String {
        if self.is_minified {
            return format!("{document}\n");
        }
        let mut bytes = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
        document.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)).unwrap();
        String::from_utf8(bytes).unwrap() + "\n"
    }
}
