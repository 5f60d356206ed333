//! A deployment's `secrets_providers`: what describes a key without revealing it.

use std::fmt;

use serde_json::{Map, Value, json};

use crate::BackendUrl;
use crate::json::Node;
use crate::state::Document;

/// Where a stack's key comes from. Equal providers open the same ciphertext.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SecretsProvider {
    /// A key derived from a passphrase. `salt` is the whole salt string, check value included.
    Passphrase { salt: String },
    /// A data key, in base64, wrapped by the key service at `url`.
    KeyService { url: String, encrypted_key: String },
    /// A key that never leaves Pulumi Cloud.
    Service { url: Option<String>, owner: String, project: String, stack: String, insecure: bool },
}

/// Why a state's `secrets_providers` cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProviderError {
    #[error("`secrets_providers` is malformed: {0}")]
    Malformed(String),
    #[error("{0:?} is not a type of secrets provider that Pulumi knows (passphrase, cloud or service)")]
    UnknownType(String),
}

impl crate::Diagnostic for ProviderError {}

impl SecretsProvider {
    /// Reads the value of `secrets_providers`.
    pub fn from_json(json: &str) -> Result<Self, ProviderError> {
        let value: Value = serde_json::from_str(json).map_err(|error| ProviderError::Malformed(error.to_string()))?;
        let provider = Fields::of(Some(&value), "it is not an object")?;
        let state = || Fields::of(provider.get("state"), "`state` is missing or not an object");
        match provider.required("type")?.as_str() {
            "passphrase" => Ok(Self::Passphrase { salt: state()?.required("salt")? }),
            "cloud" => {
                let state = state()?;
                Ok(Self::KeyService { url: state.required("url")?, encrypted_key: state.required("encryptedkey")? })
            }
            "service" => {
                let state = state()?;
                Ok(Self::Service {
                    url: state.text("url"),
                    owner: state.required("owner")?,
                    project: state.required("project")?,
                    stack: state.required("stack")?,
                    insecure: state.get("insecure").and_then(Value::as_bool).unwrap_or_default(),
                })
            }
            other => Err(ProviderError::UnknownType(other.to_owned())),
        }
    }

    /// The value of `secrets_providers`, minified, with keys in Pulumi's order.
    pub fn to_json(&self) -> String {
        let (kind, state) = match self {
            Self::Passphrase { salt } => ("passphrase", json!({ "salt": salt })),
            Self::KeyService { url, encrypted_key } => ("cloud", json!({ "url": url, "encryptedkey": encrypted_key })),
            Self::Service { url, owner, project, stack, insecure } => {
                let mut state = Map::new();
                state.extend(url.as_ref().map(|url| ("url".to_owned(), json!(url))));
                for (key, value) in [("owner", owner), ("project", project), ("stack", stack)] {
                    state.insert(key.to_owned(), json!(value));
                }
                state.extend(insecure.then(|| ("insecure".to_owned(), json!(true))));
                ("service", state.into())
            }
        };
        json!({ "type": kind, "state": state }).to_string()
    }
}

/// Names the provider for people.
impl fmt::Display for SecretsProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passphrase { .. } => f.write_str("passphrase"),
            Self::KeyService { url, .. } => BackendUrl::new(url).fmt(f),
            Self::Service { .. } => f.write_str("Pulumi Cloud"),
        }
    }
}

/// An object read as Go reads a struct: names match in any case, the last wins, and `null` is absent.
struct Fields<'a>(&'a Map<String, Value>);

impl<'a> Fields<'a> {
    fn of(value: Option<&'a Value>, otherwise: &str) -> Result<Self, ProviderError> {
        value.and_then(Value::as_object).map(Self).ok_or_else(|| ProviderError::Malformed(otherwise.to_owned()))
    }

    fn get(&self, name: &str) -> Option<&'a Value> {
        // Upper case first, which folds the long s as Go does.
        let matches = |key: &str| key.to_uppercase().to_lowercase() == name;
        self.0.iter().rev().find(|(key, value)| !value.is_null() && matches(key)).map(|(_, value)| value)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).and_then(Value::as_str).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    fn required(&self, name: &str) -> Result<String, ProviderError> {
        self.text(name).ok_or_else(|| ProviderError::Malformed(format!("`{name}` is missing or not a string")))
    }
}

/// The provider that a state names in `secrets_providers`.
pub(crate) fn provider_of(document: &Document) -> Result<Option<SecretsProvider>, ProviderError> {
    // Pulumi reads a provider without a type as none.
    let named = document
        .deployment_field("secrets_providers")
        .filter(|named| named.field("type").is_some_and(|kind| !kind.is_empty()));
    named.map(|named| SecretsProvider::from_json(named.raw())).transpose()
}

/// Names another provider, or none. No secret changes.
pub(crate) fn set_provider(document: &mut Document, provider: Option<&SecretsProvider>) {
    if provider_of(document).is_ok_and(|present| present.as_ref() == provider) {
        return;
    }
    let json = provider.map(SecretsProvider::to_json);
    document.set_deployment_field("secrets_providers", json.as_deref().map(Node::whole));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_is_written_as_pulumi_writes_it() {
        for json in [
            r#"{"type":"passphrase","state":{"salt":"v1:a:v1:b:c"}}"#,
            r#"{"type":"cloud","state":{"url":"awskms://alias/k?region=x","encryptedkey":"AQID"}}"#,
            r#"{"type":"service","state":{"owner":"o","project":"p","stack":"s"}}"#,
            r#"{"type":"service","state":{"url":"https://h","owner":"o","project":"p","stack":"s","insecure":true}}"#,
        ] {
            assert_eq!(SecretsProvider::from_json(json).unwrap().to_json(), json);
        }
    }

    #[test]
    fn field_names_match_as_in_go() {
        let json = r#"{"Type":"passphrase","STATE":{"salt":"first","ſalt":"last","Salt":null}}"#;
        assert_eq!(SecretsProvider::from_json(json).unwrap(), SecretsProvider::Passphrase { salt: "last".to_owned() });
    }

    #[test]
    fn unknown_and_incomplete_providers_are_errors() {
        let unknown = SecretsProvider::from_json(r#"{"type":"b64"}"#);
        assert!(matches!(unknown, Err(ProviderError::UnknownType(kind)) if kind == "b64"));
        for json in ["", "null", "{}", r#"{"type":"passphrase"}"#, r#"{"type":"cloud","state":{"url":1}}"#] {
            assert!(matches!(SecretsProvider::from_json(json), Err(ProviderError::Malformed(_))), "{json}");
        }
    }
}
