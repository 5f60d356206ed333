//! Rules about the envelope, the manifest and the rest of the frame.

use foldhash::HashSet;
use ring::digest::{SHA256, digest};

use super::check::{Check, Groups, Place};
use super::records::check_keys;
use super::{Anchor, Code, Fix};
use crate::base::text::Encoding;
use crate::json::{Node, field_matches};
use crate::state::{CHECKPOINT_FIELDS, DEPLOYMENT_FIELDS, ENVELOPE_FIELDS, Envelope, Feature, Field, MANIFEST_FIELDS};

/// The `magic` that belongs with a manifest's `version`.
pub(crate) fn magic_of(version: &str) -> String {
    if version.is_empty() { String::new() } else { hex::encode(digest(&SHA256, version.as_bytes())) }
}

fn at(node: Node<'_>) -> Place {
    Place::in_frame(node.span().start)
}

pub(super) fn check(check: &mut Check<'_>) {
    envelope(check);
    features(check);
    keys(check);
    magic(check);
    snippets(check);
    extensions(check);
    pending_operations(check);
}

fn envelope(check: &mut Check<'_>) {
    let (document, is_stored) = (check.document, check.scope.stack.is_some());
    let top = at(document.frame());
    if is_stored && document.envelope() == Envelope::Export {
        let message = "this is an export, not a checkpoint, so Pulumi sees none of its resources";
        check.report(Code::WrongEnvelope, top, message.into(), Fix::Repair);
    } else if document.version() == 0 && document.envelope() != Envelope::Bare {
        let message = "the file states no `version`, so Pulumi sees none of its resources";
        check.report(Code::WrongEnvelope, top, message.into(), Fix::Repair);
    }
    if is_stored && document.encoding() != Encoding::Utf8 {
        let message = "the file has a byte order mark or is UTF-16, which Pulumi cannot read";
        check.report(Code::BadEncoding, top, message.into(), Fix::Repair);
    }
    for (member, name) in document.path_to_resources() {
        if !field_matches(&member.name(), name) {
            let message = format!("`{}` should be `{name}`, so Pulumi sees none of the resources", member.name());
            check.report(Code::MisspeltEnvelope, at(member.key), message, Fix::Repair);
        }
    }
}

fn features(check: &mut Check<'_>) {
    let document = check.document;
    let place =
        at(document.frame().field("features").or(document.frame().field("version")).unwrap_or(document.frame()));
    let declared = document.declared_features();
    if let Some(unknown) = declared.iter().find(|name| Feature::named(name).is_none()) {
        let message = format!("the state uses the feature {unknown:?}, which only a newer Pulumi and suture know");
        return check.report(Code::UnknownFeature, place, message, Fix::ListVersions);
    }
    if check.with_warnings() && document.version() >= 3 {
        let needed = document.needed_features();
        if needed != declared.iter().filter_map(|name| Feature::named(name)).collect()
            || (document.version() == 4) == needed.is_empty()
        {
            let names: Vec<&str> = needed.iter().map(|feature| feature.name()).collect();
            let message = match names.as_slice() {
                [] => "the content needs no features, and version 4 keeps older Pulumi versions out".to_owned(),
                _ => format!("the content needs version 4 with exactly these features: {}", names.join(", ")),
            };
            check.report(Code::WrongFeatures, place, message, Fix::Repair);
        }
    }
}

fn keys(check: &mut Check<'_>) {
    let document = check.document;
    let reported: Vec<usize> = document.path_to_resources().iter().map(|(member, _)| member.key.span().start).collect();
    let objects = [
        (Some(document.frame()).filter(|_| document.envelope() != Envelope::Bare), ENVELOPE_FIELDS),
        (document.checkpoint(), CHECKPOINT_FIELDS),
        (document.deployment(), DEPLOYMENT_FIELDS),
        (document.deployment_field("manifest"), MANIFEST_FIELDS),
    ];
    for (object, known) in objects {
        let members = object.into_iter().flat_map(|object| object.members());
        let members = members.filter(|member| !reported.contains(&member.key.span().start));
        check_keys(check, Anchor::Frame, members, known);
    }
}

fn magic(check: &mut Check<'_>) {
    let Some(manifest) = check.document.deployment_field("manifest") else { return };
    let version = manifest.string_field("version").unwrap_or_default();
    if manifest.string_field("magic").unwrap_or_default() != magic_of(&version) {
        let message = format!("the manifest's `magic` is not the hash of its version, {version:?}");
        check.report(Code::BadMagic, at(manifest.field("magic").unwrap_or(manifest)), message, Fix::Repair);
    }
}

fn snippets(check: &mut Check<'_>) {
    let mut seen = HashSet::default();
    for snippet in check.document.deployment_field("snippets").into_iter().flat_map(|list| list.elements()) {
        let message = match snippet.string_field("uuid") {
            None => "a snippet has no `uuid`".to_owned(),
            Some(uuid) if !seen.insert(uuid.clone()) => format!("two snippets have the uuid {uuid:?}"),
            Some(_) => continue,
        };
        check.report(Code::BadSnippet, at(snippet), message, check.edit(Anchor::Frame));
    }
}

fn extensions(check: &mut Check<'_>) {
    let document = check.document;
    let extensions = document.deployment_field("extensions").into_iter().flat_map(|map| map.members());
    let known: HashSet<_> = extensions.map(|extension| extension.name()).collect();
    let mut missing = Groups::new();
    for (id, resource) in document.entries().filter(|(_, resource)| resource.has(Field::ExtensionRef)) {
        if let Some(name) = resource.field(Field::ExtensionRef).and_then(|name| name.as_str())
            && !known.contains(&name)
        {
            missing.add(name, Place::of_field(Anchor::Entry(id), resource, Field::ExtensionRef));
        }
    }
    for (name, places) in missing.into_groups() {
        let message = format!("the extension {name:?} of {} is not among `extensions`", check.sufferers(&places));
        check.report_all(Code::MissingExtension, &places, message, check.edit(Anchor::Frame));
    }
}

fn pending_operations(check: &mut Check<'_>) {
    let document = check.document;
    for (index, (operation, node)) in document.pending().iter().zip(document.pending_nodes()).enumerate() {
        if let Some(resource) = &operation.resource {
            let message = format!("an update was interrupted while {} {}", operation.kind, resource.name());
            let place = Place { anchor: Anchor::Pending(index), offset: 0 };
            check.report(Code::PendingOperation, place, message, Fix::Repair);
        } else {
            let message = "a pending operation has no resource".to_owned();
            check.report(Code::EmptyPendingOperation, at(node), message, Fix::Repair);
        }
    }
}
