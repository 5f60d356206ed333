//! Rules about property values.

use memchr::memmem::Finder;

use super::check::{Check, Place};
use super::forms::is_loose_version;
use super::keys::ciphertext_fault;
use super::{Anchor, Code, Fix};
use crate::base::text::count;
use crate::json::Node;
use crate::state::urn::Urn;
use crate::state::{Field, Resource, Secret, Signed, UNKNOWN_VALUE};

/// What the Node.js and Python SDKs give for an Output used as a string. A `<` may be escaped, so none is searched for.
const STRINGIFIED: [(&str, &[&str]); 3] = [
    ("Calling [to", &["String] on an [Output", "JSON]"]),
    ("pulumi.output.Output object at", &[""]),
    ("Calling __str__ on an Output", &[""]),
];

pub(super) fn check(check: &mut Check<'_>) {
    signed_values(check);
    if check.with_warnings() {
        let finders = STRINGIFIED.map(|(start, endings)| (Finder::new(start), endings));
        let unknown = format!("\"{UNKNOWN_VALUE}\"");
        let unknown = Finder::new(&unknown);
        for (anchor, resource) in check.records() {
            stringified_outputs(check, anchor, resource, &finders);
            unknown_values(check, anchor, resource, &unknown);
        }
    }
}

fn signed_values(check: &mut Check<'_>) {
    let provider =
        check.document.deployment_field("secrets_providers").and_then(|provider| provider.string_field("type"));
    let (mut sealed, mut plain) = (Vec::new(), Vec::new());
    for (anchor, resource) in check.records() {
        for (node, value) in resource.signed_values() {
            let place = Place { anchor, offset: node.span().start };
            let fault = value.fault(node).or_else(|| match &value {
                Signed::Secret(Secret::Ciphertext(text)) => ciphertext_fault(provider.as_deref()?, text),
                _ => None,
            });
            let (code, message) = match (fault, &value) {
                (Some(fault), _) => (Code::BadSignedValue, fault),
                (None, Signed::Secret(secret)) => {
                    if matches!(secret, Secret::Plaintext(_)) { &mut plain } else { &mut sealed }.push(place);
                    continue;
                }
                (None, _) => match why_unusable(node, &value) {
                    Some(reason) => (Code::UnusableValue, reason),
                    None => continue,
                },
            };
            if !resource.is_shadowed(place.offset) {
                check.report(code, place, message.to_owned(), check.edit(anchor));
            }
        }
    }
    if provider.is_none() && !check.has_reported(Code::BadSecretsProvider) {
        let message =
            format!("the state holds {}, but names no secrets provider", count(sealed.len(), "encrypted secret"));
        check.report_all(Code::BadSecretsProvider, &sealed, message, check.edit(Anchor::Frame));
    }
    let fix = Fix::Seal;
    check.report_all(
        Code::PlaintextSecret,
        &plain,
        format!("the state holds {} unencrypted", count(plain.len(), "secret")),
        fix,
    );
}

/// Why a program can do nothing with a special value that Pulumi loads.
fn why_unusable(node: Node<'_>, value: &Signed<'_>) -> Option<&'static str> {
    let given = |names: &[&str]| names.iter().filter(|name| node.get(name).is_some_and(|it| !it.is_empty())).count();
    let is_blank = || ["hash", "text", "assets", "path", "uri"].iter().all(|name| node.get(name).is_none());
    match value {
        Signed::Asset if given(&["text", "path", "uri"]) > 1 => {
            Some("an asset has more than one of `text`, `path` and `uri`")
        }
        Signed::Archive if given(&["assets", "path", "uri"]) > 1 => {
            Some("an archive has more than one of `assets`, `path` and `uri`")
        }
        Signed::Asset | Signed::Archive if is_blank() => Some("an asset or archive has neither content nor a `hash`"),
        Signed::Reference { urn } if !Urn::as_written(&*urn.as_str()?).is_well_formed() => {
            Some("a resource reference's `urn` is not a URN")
        }
        Signed::Reference { .. } => {
            let version = node.get("packageVersion")?.as_str()?;
            let is_sound = version.is_empty() || is_loose_version(&version);
            if is_sound { None } else { Some("a resource reference's `packageVersion` is not a semantic version") }
        }
        _ => None,
    }
}

/// Only an operation that has not ended may hold the placeholder that a preview uses.
fn unknown_values(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, placeholder: &Finder<'_>) {
    if let Anchor::Entry(_) = anchor
        && let Some(offset) =
            placeholder.find_iter(resource.text().as_bytes()).find(|at| is_in_properties(resource, *at))
    {
        let message = format!("{} holds the placeholder for a value that is not known yet", resource.name());
        check.report(Code::UnusableValue, Place { anchor, offset }, message, check.edit(anchor));
    }
}

fn is_in_properties(resource: &Resource, offset: usize) -> bool {
    let key = resource.node().child_at(offset).and_then(|(_, (key, _))| key?.as_str());
    key.and_then(|key| Field::named(&key)).is_some_and(Field::holds_properties)
}

/// One mistake in a program shows in both inputs and outputs, so a resource is reported once.
fn stringified_outputs(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, finders: &[(Finder<'_>, &[&str])]) {
    let text = resource.text();
    let first = finders.iter().filter_map(|(finder, endings)| {
        let goes_on = |at: &usize| endings.iter().any(|ending| text[at + finder.needle().len()..].starts_with(ending));
        finder.find_iter(text.as_bytes()).filter(goes_on).find(|at| is_in_properties(resource, *at))
    });
    if let Some(offset) = first.min() {
        let message = format!(
            "{} holds an Output that was turned into a string; the program should use `apply` or interpolation",
            resource.name()
        );
        let offset =
            resource.node().locate(&resource.node().pointer_to(offset)).map_or(offset, |value| value.span().start);
        check.report(Code::StringifiedOutput, Place { anchor, offset }, message, check.edit(anchor));
    }
}
