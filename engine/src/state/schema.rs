//! JSON Schemas of what Pulumi stores, made from the same fields and shapes that `verify` uses.
//!
//! They describe versions 3 and 4, in draft 7, which editors know best. What no schema can say, such as whether a
//! parent exists, is left to `verify`.

use serde_json::{Map, Value, json};

use crate::state::{Field, Shape};

/// A backend's file.
pub fn checkpoint() -> Value {
    let stack = json!({ "type": ["string", "null"], "description": "The stack's name. Nothing checks it." });
    let latest = or_null("deployment");
    // Pulumi reads keys in any case, and some versions write these two with a capital.
    let body =
        json!({ "stack": stack, "Stack": stack, "latest": latest, "Latest": latest, "config": of(Shape::Properties) });
    envelope("Pulumi checkpoint", "checkpoint", json!({ "type": "object", "properties": body }))
}

/// What `stack export` writes.
pub fn export() -> Value {
    envelope("Pulumi stack export", "deployment", or_null("deployment"))
}

/// The text of a [`Buffer`](crate::edit::Buffer). Unlike the others it refuses unknown fields, which are likely slips.
pub fn edit_buffer() -> Value {
    let mut resource = resource();
    resource["additionalProperties"] = false.into();
    let mut schema = root("suture edit buffer", deployment(), json!({ "resource": resource }));
    schema["properties"]["$schema"] = json!({ "type": "string" });
    schema["required"] = json!(["resources"]);
    schema["additionalProperties"] = false.into();
    // Two words for the JSON support of editors. Validators ignore them.
    schema["allowComments"] = true.into();
    schema["allowTrailingCommas"] = true.into();
    schema
}

fn root(title: &str, body: Value, definitions: Value) -> Value {
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": title });
    body.as_object().into_iter().flatten().for_each(|(key, value)| schema[key] = value.clone());
    schema["definitions"] = definitions;
    schema
}

fn envelope(title: &str, key: &str, body: Value) -> Value {
    let properties = json!({
        "version": { "enum": [3, 4], "description": "4 exactly when `features` is not empty." },
        "features": described(of(Shape::TextList), "What the content uses that older Pulumi versions would drop."),
        key: body,
    });
    let body = json!({ "type": "object", "required": ["version", key], "properties": properties });
    root(title, body, json!({ "deployment": deployment(), "resource": resource() }))
}

fn deployment() -> Value {
    let object = |properties: Value| json!({ "type": ["object", "null"], "properties": properties });
    let list = |items: Value| json!({ "type": ["array", "null"], "items": items });
    let record = json!({ "$ref": "#/definitions/resource" });
    let manifest = object(json!({
        "time": of(Shape::Time),
        "magic": described(of(Shape::Text), "The SHA-256 of `version`."),
        "version": described(of(Shape::Text), "The version of the Pulumi CLI that wrote the state."),
        "plugins": of(Shape::ObjectList),
    }));
    let kinds = ["creating", "updating", "deleting", "reading", "importing"];
    let operation = json!({
        "type": "object",
        "required": ["resource"],
        "properties": { "resource": record, "type": { "type": ["string", "null"], "examples": kinds } },
    });
    let provider = object(
        json!({ "type": { "type": ["string", "null"], "examples": ["passphrase", "cloud", "service"] }, "state": {} }),
    );
    json!({ "type": "object", "properties": {
        "manifest": manifest,
        "secrets_providers": described(provider, "Where the key of the secrets comes from."),
        "resources": described(list(record), "Each comes after all that it refers to."),
        "pending_operations": described(list(operation), "Operations that an update began and did not see end."),
        "metadata": of(Shape::Properties),
        "snippets": of(Shape::ObjectList),
        "extensions": of(Shape::Properties),
    }})
}

fn resource() -> Value {
    let property = |field: &Field| (field.name().to_owned(), described(of(field.shape()), meaning(*field)));
    let mut properties: Map<String, Value> = Field::ALL.iter().map(property).collect();
    properties["urn"]["pattern"] = r"^urn:pulumi:[\s\S]*::[\s\S]*::[\s\S]*::".into();
    properties["type"]["minLength"] = 1.into();
    json!({ "type": "object", "required": ["urn", "type"], "properties": properties })
}

fn or_null(definition: &str) -> Value {
    json!({ "anyOf": [{ "$ref": format!("#/definitions/{definition}") }, { "type": "null" }] })
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = description.into();
    schema
}

/// What [`Shape::accepts`].
fn of(shape: Shape) -> Value {
    let kind = |name: &str| json!({ "type": [name, "null"] });
    let list = |items: Value| json!({ "type": ["array", "null"], "items": items });
    let map = |values: Value| json!({ "type": ["object", "null"], "additionalProperties": values });
    match shape {
        Shape::Bool => kind("boolean"),
        Shape::Text => kind("string"),
        Shape::Time => json!({ "type": ["string", "null"], "format": "date-time" }),
        Shape::TextList => list(kind("string")),
        Shape::TextListMap => map(list(kind("string"))),
        Shape::Properties => kind("object"),
        Shape::Timeouts => map(kind("number")),
        Shape::ObjectList | Shape::StackFrames => list(kind("object")),
        Shape::Paths => list(kind("array")),
        Shape::Any => json!({}),
    }
}

fn meaning(field: Field) -> &'static str {
    match field {
        Field::Urn => "urn:pulumi:STACK::PROJECT::TYPES::NAME",
        Field::Custom => "A provider manages it. Otherwise it is a component, and has no `id`.",
        Field::Delete => "This is an old copy, which the next update deletes.",
        Field::Id => "The provider's name for the cloud object.",
        Field::Type => "The type token, as at the end of the URN's types.",
        Field::Inputs => "What the program last asked for.",
        Field::Outputs => "What the provider last reported.",
        Field::Parent => "The parent's URN.",
        Field::Protect => "Pulumi refuses to delete it.",
        Field::Taint => "The next update replaces it.",
        Field::External => "It is only read; the stack does not own it.",
        Field::Dependencies => "The URNs of what must exist before it.",
        Field::InitErrors => "Why it was created but did not become ready.",
        Field::Provider => "The provider's URN, `::` and the provider's id.",
        Field::PropertyDependencies => "For each input, the URNs that its value came from.",
        Field::PendingReplacement => "It was deleted for a replacement that has not been made yet.",
        Field::AdditionalSecretOutputs => "Outputs that are to be kept secret.",
        Field::Aliases => "URNs that it had before.",
        Field::CustomTimeouts => "Seconds to wait for `create`, `update`, `delete` and `read`.",
        Field::ImportId => "The id from which it was imported.",
        Field::RetainOnDelete => "Deleting it leaves the cloud object.",
        Field::DeletedWith => "The URN of a resource whose deletion takes this one along.",
        Field::ReplaceWith => "The URNs of resources whose replacement replaces this one too.",
        Field::Created => "When it was created.",
        Field::Modified => "When it last changed.",
        Field::SourcePosition => "Where the program registers it.",
        Field::StackTrace => "The calls that led to its registration.",
        Field::IgnoreChanges => "Inputs whose changes are ignored.",
        Field::HideDiff => "Property paths that a preview does not show in detail.",
        Field::ReplaceOnChanges => "Inputs whose changes replace it.",
        Field::ReplacementTrigger => "A value whose change replaces it.",
        Field::RefreshBeforeUpdate => "Every update refreshes it first.",
        Field::ViewOf => "The URN of the resource that owns this view.",
        Field::ResourceHooks => "For each moment, such as `BeforeCreate`, the names of the hooks to run.",
        Field::ExtensionRef => "A key of the deployment's `extensions`.",
        Field::SnippetId => "The `uuid` of the snippet that declares it.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::{DEPLOYMENT_FIELDS, MANIFEST_FIELDS};

    #[test]
    fn the_frame_has_the_fields_that_are_read() {
        let keys = |schema: &Value| Vec::from_iter(schema["properties"].as_object().unwrap().keys().cloned());
        assert_eq!(keys(&deployment()), DEPLOYMENT_FIELDS);
        assert_eq!(keys(&deployment()["properties"]["manifest"]), MANIFEST_FIELDS);
    }
}
