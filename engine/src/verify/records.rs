//! Rules that look at one record's own fields.

use super::check::{Check, Place};
use super::{Anchor, Code, Fix};
use crate::base::text::nearest_word;
use crate::json::{Kind, Member, field_matches};
use crate::state::{Field, Resource, Shape, UNKNOWN_VALUE};

/// An id or a hash such as `41e7352` is the usual cause.
pub(super) const HUGE_NUMBER: &str = "this number is too large for Pulumi; if it is meant as text, put it in quotes";

pub(super) fn check(check: &mut Check<'_>) {
    for (anchor, resource) in check.records() {
        if resource.is_irregular() && resource.node().kind() != Kind::Object {
            let message = "a resource must be an object".to_owned();
            check.report(Code::InvalidField, Place { anchor, offset: 0 }, message, check.edit(anchor));
            continue;
        }
        let invalid = if resource.is_irregular() { irregularities(check, anchor, resource) } else { Vec::new() };
        identity(check, anchor, resource, &invalid);
        if check.with_warnings() && resource.has(Field::IgnoreChanges) {
            ignored_policies(check, anchor, resource);
        }
    }
}

/// Returns the fields that hold the wrong kind of value.
fn irregularities(check: &mut Check<'_>, anchor: Anchor, resource: &Resource) -> Vec<Field> {
    check_keys(check, anchor, resource.node().members(), Field::NAMES);
    let mut invalid = Vec::new();
    for member in resource.node().members() {
        let (name, place) = (member.name(), Place { anchor, offset: member.value.span().start });
        // Only the oldest formats have this field.
        if field_matches(&name, "defaults") && !check.document.reads(Field::Provider) {
            if !Shape::Properties.accepts(member.value) {
                check.report(Code::InvalidField, place, "`defaults` must be an object".to_owned(), check.edit(anchor));
            }
            continue;
        }
        let Some(field) = Field::named(&name).filter(|field| check.document.reads(*field)) else { continue };
        if field.shape().accepts(member.value) {
            for number in member.value.huge_numbers() {
                let place = Place { anchor, offset: number.span().start };
                check.report(Code::InvalidField, place, HUGE_NUMBER.to_owned(), check.edit(anchor));
            }
        } else {
            let message = format!("`{field}` must be {}", field.shape().description());
            check.report(Code::InvalidField, place, message, check.edit(anchor));
            invalid.push(field);
        }
    }
    invalid
}

/// Unknown keys that resemble nothing are left alone: a newer Pulumi may have written them.
pub(super) fn check_keys<'t>(
    check: &mut Check<'_>,
    anchor: Anchor,
    members: impl Iterator<Item = Member<'t>>,
    known: &[&str],
) {
    let mut seen = Vec::new();
    for member in members {
        let (key, place) = (member.name(), Place { anchor, offset: member.key.span().start });
        match known.iter().find(|field| field_matches(&key, field)) {
            Some(field) if seen.contains(&field) => {
                check.report(
                    Code::DuplicateKey,
                    place,
                    format!("`{field}` is given more than once"),
                    check.edit(anchor),
                );
            }
            Some(field) => seen.push(field),
            None => {
                if let Some(field) = nearest_word(&key, known.iter().copied()) {
                    let fix = if anchor == Anchor::Frame { Fix::Repair } else { check.edit(anchor) };
                    check.report(
                        Code::MisspeltKey,
                        place,
                        format!("Pulumi ignores `{key}`; is it meant to be `{field}`?"),
                        fix,
                    );
                }
            }
        }
    }
}

/// A field in `invalid` has been reported already.
fn identity(check: &mut Check<'_>, anchor: Anchor, resource: &Resource, invalid: &[Field]) {
    let mut report = |code: Code, field: Field, message: String| {
        if !invalid.contains(&field) {
            check.report(code, Place::of_field(anchor, resource, field), message, check.edit(anchor));
        }
    };
    let (urn, is_entry) = (resource.urn(), matches!(anchor, Anchor::Entry(_)));
    if urn.is_empty() {
        report(Code::BadUrn, Field::Urn, "a resource has no `urn`".into());
    } else if is_entry && !urn.is_well_formed() {
        report(Code::BadUrn, Field::Urn, format!("{urn:?} is not urn:pulumi:STACK::PROJECT::TYPE::NAME"));
    } else if is_entry && resource.is_provider() && urn.parts().is_some_and(|it| it.provider_package().is_none()) {
        report(Code::BadUrn, Field::Urn, format!("{} is a provider, but the type in its URN is not one's", urn.name()));
    }
    if resource.lacks_type() {
        report(Code::MissingType, Field::Type, "a resource has no `type`".into());
    }
    if !resource.has(Field::Custom) && resource.id().is_some() && !invalid.contains(&Field::Custom) {
        report(Code::ComponentWithId, Field::Id, format!("{} has an `id`, but `custom` is not true", resource.name()));
    }
    if !is_entry || invalid.contains(&Field::Custom) {
        return;
    }
    if resource.is_provider() && resource.id().is_none_or(|id| id == UNKNOWN_VALUE) {
        report(Code::ProviderWithoutId, Field::Id, format!("the provider {} has no `id`", resource.name()));
    } else if resource.has(Field::Custom) && !resource.has(Field::Id) && !resource.has(Field::ViewOf) {
        let message = format!("{} is `custom` but has no `id`, so the next update crashes", resource.name());
        report(Code::MissingId, Field::Id, message);
    }
}

fn ignored_policies(check: &mut Check<'_>, anchor: Anchor, resource: &Resource) {
    let Anchor::Entry(_) = anchor else { return };
    for element in resource.field(Field::IgnoreChanges).into_iter().flat_map(|list| list.elements()) {
        let path = element.as_str().unwrap_or_default();
        if ["policy", "policies", "rule"].iter().any(|word| path.to_lowercase().contains(word)) {
            let offset = element.span().start;
            let message =
                format!("{} ignores changes to `{path}`, so Pulumi would not notice wider access", resource.name());
            let fix = Fix::Unset { entry: resource.clone(), pointer: resource.node().pointer_to(offset).to_string() };
            check.report(Code::IgnoredPolicy, Place { anchor, offset }, message, fix);
        }
    }
}
