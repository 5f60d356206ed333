//! The kind of value that Pulumi's decoder demands in each field of the frame.

use super::check::{Check, Place};
use super::{Anchor, Code};
use crate::json::{Kind, Node, field_matches};
use crate::state::{Shape, decode_base64};

enum Form {
    Plain(Shape),
    /// An object with these fields. Pulumi overlooks any others.
    Fields(&'static [(&'static str, Form)]),
    List(&'static Form),
    Map(&'static Form),
    Bytes,
    Version,
    /// A version, or `null`.
    OptionalVersion,
    /// A version that may be empty, start with `v` or lack parts.
    LooseVersion,
    Config,
}

const TEXT: Form = Form::Plain(Shape::Text);

const ENVELOPE: Form = Form::Fields(&[("features", Form::Plain(Shape::TextList))]);
const CHECKPOINT: Form = Form::Fields(&[("stack", TEXT), ("config", Form::Config)]);
const DEPLOYMENT: Form = Form::Fields(&[
    ("manifest", MANIFEST),
    ("secrets_providers", Form::Fields(&[("type", TEXT)])),
    ("pending_operations", Form::List(&Form::Fields(&[("type", TEXT)]))),
    ("metadata", Form::Fields(&[("integrity_error", INTEGRITY_ERROR)])),
    ("snippets", Form::List(&SNIPPET)),
    ("extensions", Form::Map(&Form::Fields(&[("name", TEXT), ("version", TEXT), ("value", Form::Bytes)]))),
]);
const MANIFEST: Form = Form::Fields(&[
    ("time", Form::Plain(Shape::Time)),
    ("magic", TEXT),
    ("version", TEXT),
    ("plugins", Form::List(&PLUGIN)),
]);
const PLUGIN: Form = Form::Fields(&[("name", TEXT), ("path", TEXT), ("type", TEXT), ("version", Form::LooseVersion)]);
const INTEGRITY_ERROR: Form =
    Form::Fields(&[("version", TEXT), ("command", TEXT), ("error", TEXT), ("env_vars", Form::Map(&TEXT))]);
const SNIPPET: Form = Form::Fields(&[
    ("uuid", TEXT),
    ("name", TEXT),
    ("type", TEXT),
    ("code", TEXT),
    ("descriptor", PACKAGE),
    ("references", Form::Map(&TEXT)),
]);
const PACKAGE: Form = Form::Fields(&[
    ("name", TEXT),
    ("version", Form::OptionalVersion),
    ("downloadURL", TEXT),
    ("parameterization", Form::Fields(&[("name", TEXT), ("version", Form::Version), ("value", Form::Bytes)])),
]);

pub(super) fn check(check: &mut Check<'_>) {
    let document = check.document;
    check_value(check, "the file", document.frame(), &ENVELOPE);
    let mut deployments = Vec::new();
    if let Some(checkpoint) = document.checkpoint() {
        check_value(check, "checkpoint", checkpoint, &CHECKPOINT);
        // Go reads every copy of a repeated key.
        deployments.extend(checkpoint.members().filter(|it| field_matches(&it.name(), "latest")).map(|it| it.value));
    }
    if deployments.is_empty() {
        deployments.extend(document.deployment());
    }
    for deployment in deployments {
        check_value(check, "latest", deployment, &DEPLOYMENT);
    }
}

fn check_value(check: &mut Check<'_>, name: &str, value: Node<'_>, form: &Form) {
    if !form.accepts(value) {
        return report(check, value, format!("`{name}` must be {}", form.description()));
    }
    match form {
        Form::Fields(fields) => {
            for member in value.members() {
                if let Some((name, form)) = fields.iter().find(|(name, _)| field_matches(&member.name(), name)) {
                    check_value(check, name, member.value, form);
                }
            }
        }
        Form::List(form) | Form::Map(form) => {
            let name = format!("{name}[…]");
            for (_, child) in value.children() {
                check_value(check, &name, child, form);
            }
        }
        Form::Config => config(check, value),
        _ => {}
    }
}

fn config(check: &mut Check<'_>, config: Node<'_>) {
    for member in config.members() {
        let key = member.name();
        if !matches!(key.split(':').collect::<Vec<_>>()[..], [_, _] | [_, "config", _]) {
            report(check, member.key, format!("the config key {key:?} must be NAMESPACE:NAME"));
        }
    }
    for number in config.huge_numbers() {
        report(check, number, super::records::HUGE_NUMBER.to_owned());
    }
}

fn report(check: &mut Check<'_>, node: Node<'_>, message: String) {
    check.report(Code::InvalidField, Place::in_frame(node.span().start), message, check.edit(Anchor::Frame));
}

impl Form {
    /// Looks only at the value itself, and not at the children that have forms of their own.
    fn accepts(&self, value: Node<'_>) -> bool {
        let is_byte = |element: Node<'_>| element.raw().parse::<u8>().is_ok();
        match self {
            Self::Plain(shape) => shape.accepts(value),
            _ if value.is_null() => !matches!(self, Self::Version),
            Self::Fields(_) | Self::Map(_) | Self::Config => value.kind() == Kind::Object,
            Self::List(_) => value.kind() == Kind::Array,
            Self::Bytes if value.kind() == Kind::Array => value.elements().all(is_byte),
            Self::Bytes => value.as_str().is_some_and(|text| decode_base64(&text).is_some()),
            Self::Version | Self::OptionalVersion => {
                value.as_str().is_some_and(|it| semver::Version::parse(&it).is_ok())
            }
            Self::LooseVersion => value.as_str().is_some_and(|text| text.is_empty() || is_loose_version(&text)),
        }
    }

    fn description(&self) -> &'static str {
        match self {
            Self::Plain(shape) => shape.description(),
            Self::Fields(_) | Self::Map(_) | Self::Config => "an object",
            Self::List(_) => "a list",
            Self::Bytes => "a string in base64",
            Self::Version | Self::OptionalVersion | Self::LooseVersion => "a semantic version such as \"1.2.3\"",
        }
    }
}

/// Pulumi tolerates a `v` and missing parts.
pub(super) fn is_loose_version(text: &str) -> bool {
    let text = text.trim();
    let text = text.strip_prefix('v').unwrap_or(text);
    ["", ".0", ".0.0"].iter().any(|padding| semver::Version::parse(&format!("{text}{padding}")).is_ok())
}
