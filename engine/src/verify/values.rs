//! Rules about property values.

use memchr::memmem::Finder;

use super::check::{Check, Place};
use super::{Anchor, Code};
use crate::checkpoint::{Field, Resource, Secret, Signed};
use crate::text::count;

/// What the Node.js and Python SDKs give for an Output used as a string. A `<` may be escaped, so none is searched for.
const STRINGIFIED: [(&str, &[&str]); 2] =
    [("Calling [to", &["String] on an [Output", "JSON]"]), ("pulumi.output.Output object at", &[""])];

pub(super) fn check(check: &mut Check<'_>) {
    signed_values(check);
    if check.with_warnings() {
        let finders = STRINGIFIED.map(|(start, endings)| (Finder::new(start), endings));
        for (anchor, resource) in check.records() {
            stringified_outputs(check, anchor, resource, &finders);
        }
    }
}

fn signed_values(check: &mut Check<'_>) {
    let provider =
        check.document.deployment_field("secrets_providers").and_then(|provider| provider.string_field("type"));
    let has_data_key = matches!(provider.as_deref(), Some("passphrase" | "cloud"));
    let (mut sealed, mut plain) = (Vec::new(), Vec::new());
    for (anchor, resource) in check.records() {
        for (node, value) in resource.signed_values() {
            let place = Place { anchor, offset: node.span().start };
            let fault = match value {
                Signed::Malformed(reason) => reason,
                Signed::Secret(Secret::Ciphertext(text)) if has_data_key && !is_sealed(&text) => {
                    "a secret's `ciphertext` is not of the form v1:NONCE:DATA that this stack's key makes"
                }
                Signed::Secret(secret) if let Some(fault) = secret.fault() => fault,
                Signed::Secret(secret) => {
                    if matches!(secret, Secret::Plaintext(_)) { &mut plain } else { &mut sealed }.push(place);
                    continue;
                }
                _ => continue,
            };
            if !resource.is_shadowed(place.offset) {
                check.report(Code::BadSignedValue, place, fault.to_owned(), check.edit(anchor));
            }
        }
    }
    if provider.is_none() && !check.has_reported(Code::BadSecretsProvider) {
        let message =
            format!("the state holds {}, but names no secrets provider", count(sealed.len(), "encrypted secret"));
        check.report_all(Code::BadSecretsProvider, &sealed, message, check.edit(Anchor::Frame));
    }
    let fix = match check.scope.stack {
        Some(_) => {
            format!("{} | {}", check.scope.command("stack export"), check.scope.command("stack import --keep-pending"))
        }
        None => "suture stack import --file FILE".to_owned(),
    };
    check.report_all(
        Code::PlaintextSecret,
        &plain,
        format!("the state holds {} unencrypted", count(plain.len(), "secret")),
        fix,
    );
}

fn is_sealed(ciphertext: &str) -> bool {
    ciphertext.strip_prefix("v1:").is_some_and(|rest| rest.matches(':').count() == 1)
}

/// One mistake in a program shows in both inputs and outputs, so a resource is reported once.
fn stringified_outputs(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, finders: &[(Finder<'_>, &[&str])]) {
    let text = resource.text();
    let is_in_properties = |offset: &usize| {
        let key = resource.node().child_at(*offset).and_then(|(_, (key, _))| key?.as_str());
        key.and_then(|key| Field::named(&key)).is_some_and(Field::holds_properties)
    };
    let first = finders.iter().filter_map(|(finder, endings)| {
        let goes_on = |at: &usize| endings.iter().any(|ending| text[at + finder.needle().len()..].starts_with(ending));
        finder.find_iter(text.as_bytes()).filter(goes_on).find(is_in_properties)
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
