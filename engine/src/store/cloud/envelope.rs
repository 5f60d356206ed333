//! Between the service's exports and the checkpoints that the rest of the engine reads and writes.

use std::collections::BTreeSet;

use bytes::Bytes;
use serde_json::{Value, json};

use crate::base::names::StackId;
use crate::json::{Kind, Node, Style, quote};
use crate::net::Failure;
use crate::state::{Document, Limits};

const NO_DEPLOYMENT: &str = r#"{"manifest":{"time":"0001-01-01T00:00:00Z","magic":"","version":""}}"#;

fn parsed(json: &[u8]) -> Result<Node<'_>, Failure> {
    let root = str::from_utf8(json).ok().and_then(|text| Node::parse(text).ok());
    root.filter(|root| root.kind() == Kind::Object)
        .ok_or_else(|| Failure::Invalid("the state is not a JSON object".to_owned()))
}

/// `"version":N,` and `"features":[..],` as they are in `root`.
fn labels(root: Node<'_>) -> String {
    let label = |name| Some(format!("\"{name}\":{},", Style::minified().format(root.field(name)?, "")));
    ["version", "features"].into_iter().filter_map(label).collect()
}

/// Indented as Pulumi indents its files, since the service sends everything on one line.
pub(super) fn checkpoint_of(export: &[u8], stack: &StackId) -> Result<Bytes, Failure> {
    let root = parsed(export)?;
    let latest = root.field("deployment").map(|deployment| format!(",\"latest\":{}", deployment.raw()));
    let label = quote(&stack.to_string());
    let text = format!("{{{}\"checkpoint\":{{\"stack\":{label}{}}}}}", labels(root), latest.unwrap_or_default());
    Ok((Style::indented().format(parsed(text.as_bytes())?, "") + "\n").into())
}

/// The body of a write. A service that knows only version 3 gets that label, as it does from Pulumi.
pub(super) fn export_of(checkpoint: &Bytes, takes_version_4: bool) -> Result<Bytes, Failure> {
    // The state has passed the user's limits already, and those may be above the defaults.
    let unlimited = Limits { max_size: u64::MAX, max_depth: usize::MAX };
    let document = Document::load(checkpoint.clone(), &unlimited).map_err(Failure::invalid)?;
    let mut export = Vec::new();
    document.write_export(&mut export).map_err(Failure::invalid)?;
    let root = parsed(&export)?;
    let labels = if document.version() > 3 && !takes_version_4 { "\"version\":3,".to_owned() } else { labels(root) };
    let deployment = root.field("deployment").map(|deployment| Style::minified().format(deployment, ""));
    Ok(format!("{{{labels}\"deployment\":{}}}", deployment.as_deref().unwrap_or(NO_DEPLOYMENT)).into())
}

/// An update as Pulumi would have filed it. Only the settings have another shape in the service.
pub(super) fn record_of(update: &Value) -> Bytes {
    let mut record = update.clone();
    if let Some(config) = record.get_mut("config").and_then(Value::as_object_mut) {
        let settings = std::mem::take(config).into_iter().map(|(key, setting)| {
            let text = setting["string"].as_str().unwrap_or_default();
            let value = match (setting["object"] == true, setting["secret"] == true) {
                (true, _) => serde_json::from_str(text).unwrap_or_default(),
                (false, true) => json!({ "secure": text }),
                (false, false) => text.into(),
            };
            (key.replacen(":config:", ":", 1), value)
        });
        config.extend(settings);
    }
    record.to_string().into()
}

/// Whether an export is that of a stack that was created and never written.
pub(super) fn is_blank(export: &[u8]) -> bool {
    let is_blank = |export: Value| {
        let mut members = export["deployment"].as_object().into_iter().flatten();
        members.all(|(name, value)| name == "manifest" || is_empty(value))
    };
    serde_json::from_slice(export).is_ok_and(is_blank)
}

/// Whether two exports mean the same to Pulumi. The service may store a state in another spelling.
pub(super) fn same_state(left: &[u8], right: &[u8]) -> bool {
    let deployment = |export| Some(parsed(export).ok()?.field("deployment").map_or(NO_DEPLOYMENT, |found| found.raw()));
    let Some((left, right)) = deployment(left).zip(deployment(right)) else { return false };
    let value = |text| serde_json::from_str::<Value>(text).ok();
    left == right || value(left).zip(value(right)).is_some_and(|(left, right)| same(&left, &right, Strictness::Struct))
}

#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    /// Go leaves out a struct's empty fields.
    Struct,
    /// In a resource's properties, an empty value differs from none.
    Data,
}

/// serde_json has limited the depth.
fn same(left: &Value, right: &Value, strictness: Strictness) -> bool {
    match (left, right) {
        _ if strictness == Strictness::Struct && is_empty(left) && is_empty(right) => true,
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right, strictness))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            let names: BTreeSet<&String> = ours.keys().chain(theirs.keys()).collect();
            let has_same_names = names.len() == ours.len().min(theirs.len());
            (has_same_names || strictness == Strictness::Struct)
                && names.into_iter().all(|name| {
                    let is_data = matches!(name.as_str(), "inputs" | "outputs")
                        && !(is_empty(&left[name]) && is_empty(&right[name]));
                    same(&left[name], &right[name], if is_data { Strictness::Data } else { strictness })
                })
        }
        _ => left == right,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(true) | Value::Number(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn export(resource: &str) -> String {
        format!(r#"{{"version":3,"deployment":{{"resources":[{resource}]}}}}"#)
    }

    #[test]
    fn spelling_does_not_count_but_every_value_does() {
        let ours =
            export(r#"{"urn":"u","protect":false,"dependencies":[],"inputs":{"n":1.0,"empty":""},"outputs":{}}"#);
        for (theirs, expected) in [
            (r#"{"inputs":{"empty":"","n":1},"urn":"u"}"#, true),
            (r#"{"inputs":{"n":1},"urn":"u"}"#, false),
            (r#"{"inputs":{"empty":null,"n":1},"urn":"u"}"#, false),
            (r#"{"inputs":{"empty":"","n":1},"urn":"u","protect":true}"#, false),
            (r#"{"inputs":{"empty":"","n":1},"urn":"u","outputs":{"a":false}}"#, false),
        ] {
            assert_eq!(same_state(ours.as_bytes(), export(theirs).as_bytes()), expected, "{theirs}");
            assert_eq!(same_state(export(theirs).as_bytes(), ours.as_bytes()), expected, "{theirs}");
        }
    }

    #[test]
    fn a_state_beyond_the_default_limits_can_be_imported() {
        let export = export(&format!(r#"{{"inputs":{{"x":{}{}}}}}"#, "[".repeat(600), "]".repeat(600)));
        let stack = StackId::hosted("acme".parse().unwrap(), "shop".parse().unwrap(), "dev".parse().unwrap());
        assert_eq!(export_of(&checkpoint_of(export.as_bytes(), &stack).unwrap(), true).unwrap(), export);
    }

    #[test]
    fn version_4_is_relabelled_only_for_a_service_that_lacks_it() {
        let export = r#"{"version":4,"features":["taint"],"deployment":{"manifest":{},"resources":[{"n":1.50}]}}"#;
        let stack = StackId::hosted("acme".parse().unwrap(), "shop".parse().unwrap(), "dev".parse().unwrap());
        let checkpoint = checkpoint_of(export.as_bytes(), &stack).unwrap();
        assert_eq!(export_of(&checkpoint, true).unwrap(), export);
        assert_eq!(export_of(&checkpoint, false).unwrap(), export.replace(r#"4,"features":["taint"]"#, "3"));
    }
}
