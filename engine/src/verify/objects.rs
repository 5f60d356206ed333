//! Warnings about what the entries say of real objects.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::check::{Check, Groups, Place};
use super::{Anchor, Code, Fix};
use crate::state::{EntryId, Field, Resource};

/// Their resources live only in the state, and their ids are constants or values that may well be equal.
const PACKAGES_WITHOUT_OBJECTS: [&str; 6] = ["command", "null", "pulumi", "random", "time", "tls"];

/// Some ids are unique only within a bucket, a function or the like. Objects that differ in one of these are two.
pub(super) const SCOPES: [&str; 9] =
    ["__provider", "arn", "bucket", "database", "function", "location", "namespace", "project", "region"];

pub(super) fn is_object(resource: &Resource) -> bool {
    resource.is_live()
        && resource.has(Field::Custom)
        && resource.has(Field::Id)
        && !resource.is_provider()
        && !resource.has(Field::PendingReplacement)
}

pub(super) fn check(check: &mut Check<'_>) {
    let objects: Vec<_> = check.document.entries().filter(|(_, resource)| is_object(resource)).collect();
    missing_outputs(check, &objects);
    tracked_twice(check, &objects);
}

fn missing_outputs(check: &mut Check<'_>, objects: &[(EntryId, &Resource)]) {
    // For each provider, by how many its resources with outputs outnumber those without.
    let margins = LazyCell::new(|| {
        let mut margins = HashMap::<_, isize>::default();
        for (_, resource) in objects {
            *margins.entry(resource.provider()).or_default() += if resource.has(Field::Outputs) { 1 } else { -1 };
        }
        margins
    });
    for (id, resource) in objects {
        if resource.has(Field::Outputs) || !resource.has(Field::Inputs) {
            continue;
        }
        // Pulumi notes the time once a provider has answered, and a few providers seldom answer with outputs.
        if resource.has(Field::Created) && margins[&resource.provider()] <= 0 {
            continue;
        }
        let message = format!("{} has an id but no outputs, so the next update may replace it", resource.name());
        let fix = Fix::Repair;
        check.report(Code::MissingOutputs, Place::of_field(Anchor::Entry(*id), resource, Field::Id), message, fix);
    }
}

fn tracked_twice(check: &mut Check<'_>, objects: &[(EntryId, &Resource)]) {
    let document = check.document;
    // Nearly every id is unique, so only those that repeat are looked at more closely.
    let mut seen = HashSet::with_capacity_and_hasher(objects.len(), Default::default());
    let repeated: HashSet<_> = objects.iter().map(|(_, it)| it.id()).filter(|id| !seen.insert(*id)).collect();
    if repeated.is_empty() {
        return;
    }
    let (mut owners, mut urns) = (Groups::new(), HashSet::default());
    for (id, resource) in objects {
        // A URN that is live twice is an error of its own.
        if repeated.contains(&resource.id()) && owns_object(resource) && urns.insert(resource.urn()) {
            let outputs = resource.field(Field::Outputs);
            let scope = SCOPES.map(|name| outputs.and_then(|outputs| outputs.get(name)?.as_str()));
            owners.add((resource.resource_type(), resource.provider(), resource.id(), scope), *id);
        }
    }
    for (_, entries) in owners.into_groups() {
        let first = &document[entries[0]];
        for id in &entries[1..] {
            let other = &document[*id];
            let message = format!(
                "{first} and {other} both track {}, so removing either from the program deletes the other's object",
                other.id().unwrap_or_default(),
                first = first.name(),
                other = other.name(),
            );
            // Forgetting one that the program still has would double it, so which one goes is a choice.
            let places = [*id, entries[0]].map(|it| Place::of_field(Anchor::Entry(it), &document[it], Field::Id));
            check.report_all(Code::TrackedTwice, &places, message, Fix::Repair);
        }
    }
}

/// Whether Pulumi would delete a real object along with this entry.
pub(super) fn owns_object(resource: &Resource) -> bool {
    let resource_type = resource.resource_type();
    let package = resource_type.split(':').next().unwrap_or_default();
    // Kubernetes' patches are meant to share their object.
    let is_patch = package == "kubernetes" && resource_type.ends_with("Patch");
    !(is_patch
        || PACKAGES_WITHOUT_OBJECTS.contains(&package)
        || [Field::External, Field::RetainOnDelete, Field::ViewOf].into_iter().any(|field| resource.has(field)))
}
