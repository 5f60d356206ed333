//! Warnings about URNs that disagree with the rest of their record or with the stack.
//!
//! The URN is the side to keep: Pulumi deletes and recreates a resource whose URN the program no longer gives.

use super::check::{Check, Groups, Place, affected};
use super::{Anchor, Code, Fix};
use crate::base::text::count;
use crate::state::urn::{Urn, UrnParts};
use crate::state::{Field, Resource};

pub(super) fn check(check: &mut Check<'_>) {
    let (document, scope) = (check.document, check.scope);
    let root = document.root().map(|id| &document[id]);
    let model = root.into_iter().chain(document.resources()).find_map(|resource| resource.urn().parts());
    let Some(model) = model else { return };
    let stack = scope.stack.as_ref().map_or(model.stack, |stack| stack.name.as_str());
    let project =
        scope.stack.as_ref().and_then(|stack| stack.project.as_ref()).map_or(model.project, |name| name.as_str());

    let mut foreign = Groups::new();
    for (id, resource) in document.entries() {
        let (anchor, Some(parts)) = (Anchor::Entry(id), resource.urn().parts()) else { continue };
        if (parts.stack, parts.project) != (stack, project) {
            foreign.add((parts.stack, parts.project), Place::of_field(anchor, resource, Field::Urn));
        }
        own_type(check, anchor, resource, parts);
        ancestor_types(check, anchor, resource, parts);
    }
    for ((other_stack, other_project), places) in foreign.into_groups() {
        let resources = count(affected(&places).len(), "resource");
        let message =
            format!("this is {project}/{stack}, but the URNs of {resources} say {other_project}/{other_stack}");
        check.report_all(Code::ForeignUrn, &places, message, Fix::Repair);
    }
}

fn own_type(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, parts: UrnParts<'_>) {
    let declared = resource.resource_type();
    let is_reported = declared.is_empty() || (resource.is_provider() && parts.provider_package().is_none());
    if parts.own_type() != declared && !is_reported {
        let message = format!("{} has the type {declared}, but its URN says {}", parts.name, parts.own_type());
        check.report(Code::UrnTypeMismatch, Place::of_field(anchor, resource, Field::Type), message, Fix::Repair);
    }
}

fn ancestor_types(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, parts: UrnParts<'_>) {
    let parent = resource.parent();
    let expected = parent.and_then(Urn::parts).and_then(|parent| parent.types_passed_on());
    if parts.ancestor_types() == expected || parent.is_some_and(|parent| check.copies(parent).next().is_none()) {
        return;
    }
    let message = match parts.ancestor_types() {
        Some(types) => format!("the URN of {} puts it below a {types}, but its `parent` does not", parts.name),
        None => format!("the URN of {} puts it at the top of the stack, but its `parent` does not", parts.name),
    };
    check.report(Code::UrnParentMismatch, Place::of_field(anchor, resource, Field::Urn), message, Fix::Repair);
}
