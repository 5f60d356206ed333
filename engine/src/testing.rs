//! Small states for unit tests.

use serde_json::{Value, json};

use crate::json::{Node, Style};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId};

/// The URN of `name` in [`state`], if it has no parent there. `stack` is the root, and `P…` is a provider.
pub fn urn(name: &str) -> Urn {
    format!("urn:pulumi:dev::shop::{}::{name}", type_of(name)).parse().unwrap()
}

fn type_of(name: &str) -> &'static str {
    match name.chars().next() {
        _ if name == "stack" => "pulumi:pulumi:Stack",
        Some('P') => "pulumi:providers:demo",
        Some('C' | 'D') => "demo:index:Component",
        _ => "demo:index:Thing",
    }
}

/// An indented checkpoint from a list like `stack C P(id=1) a(parent=C,provider=P#1,dep=b,protect) a(delete,id=2)`.
///
/// `C…` and `D…` are components. `dep` and `prop` add a dependency and a property dependency, `pending=creating` makes
/// the record a pending operation, a bare word is a flag, and `key:JSON` is any field. A URN follows an earlier parent.
pub fn state(entries: &str) -> Document {
    let mut urns = std::collections::HashMap::<&str, Urn>::new();
    let (mut resources, mut pending) = (Vec::new(), Vec::new());
    for entry in entries.split_whitespace() {
        let (name, options) = entry.trim_end_matches(')').split_once('(').unwrap_or((entry, ""));
        let urn_of = |name: &str| urns.get(name).cloned().unwrap_or_else(|| urn(name));
        let is_custom = !name.starts_with(['C', 'D']) && name != "stack";
        let mut record = json!({ "urn": urn(name), "custom": is_custom, "type": type_of(name) });
        if is_custom {
            record["id"] = json!(format!("{name}-id"));
        }
        let mut operation = None;
        let push = |list: &mut Value, urn: Urn| {
            *list = list.as_array().into_iter().flatten().cloned().chain([json!(urn)]).collect()
        };
        for option in options.split(',').filter(|option| !option.is_empty()) {
            match option.split_once('=').or(option.split_once(':')).unwrap_or((option, "true")) {
                ("pending", kind) => operation = Some(kind),
                ("id", id) => record["id"] = json!(id),
                ("dep", target) => push(&mut record["dependencies"], urn_of(target)),
                ("prop", target) => push(&mut record["propertyDependencies"]["x"], urn_of(target)),
                (list @ ("replaceWith" | "aliases"), target) => push(&mut record[list], urn_of(target)),
                (single @ ("deletedWith" | "viewOf"), target) => record[single] = json!(urn_of(target)),
                ("ref", target) => {
                    let signature = "5cf8f73096256a8f31e491e813e4eb8e";
                    record["outputs"]["ref"] = json!({ crate::state::Signed::KEY: signature, "urn": urn_of(target) });
                }
                ("provider", provider) => {
                    let (name, id) = provider.split_once('#').unwrap();
                    record["provider"] = json!(format!("{}::{id}", urn_of(name)));
                }
                ("parent", parent) => {
                    record["parent"] = json!(urn_of(parent));
                    record["urn"] = json!(urn(name).parts().unwrap().derived(Some(&urn_of(parent)), type_of(name)));
                }
                (field, value) => record[field] = serde_json::from_str(value).unwrap(),
            }
        }
        urns.insert(name, Urn::as_written(record["urn"].as_str().unwrap_or_default()));
        match operation {
            Some(kind) => pending.push(json!({ "resource": record, "type": kind })),
            None => resources.push(record),
        }
    }
    let manifest = json!({ "time": "2026-01-02T03:04:05Z", "magic": "", "version": "" });
    let mut latest = json!({ "manifest": manifest, "resources": resources });
    if !pending.is_empty() {
        latest["pending_operations"] = json!(pending);
    }
    let text =
        json!({ "version": 3, "checkpoint": { "stack": "organization/shop/dev", "latest": latest } }).to_string();
    Document::parse(Style::indented().format(Node::parse(&text).unwrap(), "")).unwrap()
}

/// The first entry with this name.
pub fn entry(document: &Document, name: &str) -> EntryId {
    document.named(name)[0]
}

/// Names joined by spaces, with `†` after a copy that awaits deletion.
pub fn names(document: &Document, ids: &[EntryId]) -> String {
    let name = |id: &EntryId| format!("{}{}", document[*id].name(), if document[*id].is_live() { "" } else { "†" });
    ids.iter().map(name).collect::<Vec<_>>().join(" ")
}
