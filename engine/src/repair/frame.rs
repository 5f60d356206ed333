//! Repairs of all that is not a resource.

use super::{Case, Mend};
use crate::base::text::nearest_word;
use crate::json::{Node, Span, field_matches, quote};
use crate::state::secrets::{provider_of, set_provider};
use crate::state::{
    CHECKPOINT_FIELDS, DEPLOYMENT_FIELDS, Document, ENVELOPE_FIELDS, Envelope, Limits, MANIFEST_FIELDS,
};
use crate::verify::{Anchor, Code, Finding, magic_of, new_errors};

fn all(findings: &[&Finding], action: &str) -> Vec<Mend> {
    findings.iter().map(|finding| Mend::mending(finding, action)).collect()
}

pub(super) fn encoding(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    document.reencode();
    all(findings, "write plain UTF-8")
}

pub(super) fn envelope_keys(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    document.edit_frame(|document, splice| {
        for (member, name) in document.path_to_resources() {
            if field_matches(&member.name(), name) {
                continue;
            }
            // Repeats of `latest` are merged, so the right spelling of one alone would hide the others.
            let siblings = document.checkpoint().filter(|_| name == "latest").into_iter().flat_map(|c| c.members());
            let repeats = siblings.filter(|other| nearest_word(&other.name(), [name]).is_some());
            repeats.chain([member]).for_each(|member| splice.replace_with_string(member.key.span(), name));
        }
    });
    all(findings, "correct the key")
}

/// Corrects one key, which moves the others. A key stays if its value would do harm once Pulumi reads it.
pub(super) fn other_keys(document: &mut Document, case: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    for finding in findings.iter().filter(|finding| finding.anchor == Anchor::Frame) {
        let Some((key, name)) = correction(document, finding.offset) else { continue };
        let mut frame = document.frame().text().to_owned();
        frame.replace_range(key.clone(), &quote(name));
        let keeps_outline = Document::load(frame, &Limits::default()).is_ok_and(|corrected| {
            corrected.envelope() == document.envelope() && corrected.resources_pointer() == document.resources_pointer()
        });
        if !keeps_outline {
            continue;
        }
        let mut corrected = document.clone();
        corrected.edit_frame(|_, splice| splice.replace_with_string(key, name));
        let is_mended_next = |error: &Finding| matches!(error.code, Code::BadMagic | Code::EmptyPendingOperation);
        if new_errors(Some(document), &corrected, case.scope).iter().all(is_mended_next) {
            *document = corrected;
            return vec![Mend::mending(finding, format!("rename the key to `{name}`"))];
        }
    }
    Vec::new()
}

/// The key at `offset` and the field that it resembles, unless that field is there too.
fn correction(document: &Document, offset: usize) -> Option<(Span, &'static str)> {
    let objects = [
        (document.deployment_field("manifest"), MANIFEST_FIELDS),
        (document.deployment(), DEPLOYMENT_FIELDS),
        (document.checkpoint(), CHECKPOINT_FIELDS),
        (Some(document.frame()), ENVELOPE_FIELDS),
    ];
    objects.into_iter().find_map(|(object, known)| {
        let member = object?.members().find(|member| member.key.span().start == offset)?;
        let name = nearest_word(&member.name(), known.iter().copied())?;
        let is_free = !object?.members().any(|other| field_matches(&other.name(), name));
        is_free.then(|| (member.key.span(), name))
    })
}

pub(super) fn envelope(document: &mut Document, case: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let mut actions = Vec::new();
    if document.version() == 0 {
        let lists_features = document.frame().field("features").is_some_and(|list| !list.is_empty());
        let mut versioned = document.clone();
        versioned.set_envelope_field("version", Some(Node::whole(if lists_features { "4" } else { "3" })));
        if versioned.check_editable().is_err() {
            return Vec::new();
        }
        *document = versioned;
        actions.push(format!("state version {}", document.version()));
    }
    if let Some(stack) = case.scope.stack.as_ref().filter(|_| document.envelope() == Envelope::Export) {
        // An edit in place, unlike a new document, lets the entries keep their identity.
        document.edit_frame(|document, splice| {
            let Some(&(member, _)) = document.path_to_resources().first() else { return };
            let wrapped = format!(r#"{{"stack":{},"latest":{}}}"#, quote(&stack.to_string()), member.value.raw());
            splice.replace_with_string(member.key.span(), "checkpoint");
            splice.replace(member.value, Node::whole(&zeroize::Zeroizing::new(wrapped)));
        });
        actions.push("wrap the deployment as a checkpoint".to_owned());
    }
    all(findings, &actions.join(" and "))
}

pub(super) fn magic(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    document.edit_frame(|document, splice| {
        if let Some(manifest) = document.deployment_field("manifest") {
            let magic = quote(&magic_of(&manifest.string_field("version").unwrap_or_default()));
            splice.set_field(manifest, "magic", Some(Node::whole(&magic)), MANIFEST_FIELDS);
        }
    });
    all(findings, "compute the magic again")
}

pub(super) fn key(document: &mut Document, case: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let Some((key, source)) = &case.options.past.key else { return Vec::new() };
    if provider_of(document).is_ok_and(|present| present.as_ref() == Some(key)) {
        return Vec::new();
    }
    set_provider(document, Some(key));
    all(findings, &format!("take the secrets provider from {source}"))
}

pub(super) fn empty_operations(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    document.retain_pending(|_, operation| operation.resource.is_some());
    all(findings, "remove the operation")
}

pub(super) fn features(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    match document.declare_features(&document.needed_features()) {
        Ok(()) => all(findings, &format!("declare version {} with the features in use", document.version())),
        Err(_) => Vec::new(),
    }
}
