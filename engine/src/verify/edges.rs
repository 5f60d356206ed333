//! Rules about what a reference points at. Findings are grouped by that target.

use super::check::{Check, Groups, Place, affected};
use super::disorder::Disorder;
use super::{Anchor, Code};
use crate::checkpoint::{EntryId, Field, Reference, Resource, Site};
use crate::urn::{ProviderRef, Urn};

struct Faults<'a> {
    missing_providers: Groups<&'a ProviderRef, Place>,
    missing: Groups<&'a Urn, (Place, Site)>,
    disorder: Option<Disorder>,
    dangling: Groups<&'a Urn, Place>,
}

pub(super) fn check(check: &mut Check<'_>) {
    let mut faults =
        Faults { missing_providers: Groups::new(), missing: Groups::new(), disorder: None, dangling: Groups::new() };
    for (id, resource) in check.document.entries() {
        let is_provider_valid = provider_reference(check, id, resource);
        for reference in resource.references() {
            let is_read = reference.site.field().is_none_or(|field| check.document.reads(field));
            if is_read && (reference.site != Site::Provider || is_provider_valid) {
                look_up(check, &mut faults, id, reference);
            }
        }
    }
    report(check, faults);
}

fn provider_reference(check: &mut Check<'_>, id: EntryId, resource: &Resource) -> bool {
    let is_valid = resource.provider().is_some_and(|provider| provider.package().is_some());
    if !is_valid
        && resource.has(Field::Provider)
        && check.document.reads(Field::Provider)
        && let Some(written) = resource.field(Field::Provider).and_then(|value| value.as_str())
    {
        let anchor = Anchor::Entry(id);
        let message =
            format!("the provider of {}, {written:?}, is not a provider's URN, `::` and an id", resource.name());
        check.report(
            Code::BadProviderReference,
            Place::of_field(anchor, resource, Field::Provider),
            message,
            check.edit(anchor),
        );
    }
    is_valid
}

fn look_up<'a>(check: &mut Check<'a>, faults: &mut Faults<'a>, id: EntryId, reference: &'a Reference) {
    let document = check.document;
    let (resource, place) = (&document[id], Place::in_entry(id, reference.span().start));
    let target = check
        .copies(&reference.urn)
        .find(|copy| reference.site != Site::Provider || resource.is_served_by(reference, &document[*copy]));
    match (reference.site, target) {
        (Site::Alias, Some(_)) if reference.urn != *resource.urn() => {
            let message = format!("an alias of {} is the URN of another resource, {}", resource.name(), reference.urn);
            let fix = format!("state unset {} {}", resource.selector(), resource.node().pointer_to(place.offset));
            check.report(Code::AliasCollision, place, message, check.scope.command(fix));
        }
        (Site::Alias, _) | (Site::ViewOf | Site::Property, Some(_)) => {}
        (Site::ViewOf | Site::Property, None) => faults.dangling.add(&reference.urn, place),
        // Such a resource is already gone from the cloud, so Pulumi does not look for its provider.
        (Site::Provider, _) if resource.has(Field::PendingReplacement) => {}
        (Site::Provider, None) => {
            resource.provider().into_iter().for_each(|provider| faults.missing_providers.add(provider, place))
        }
        _ if reference.urn.is_empty() => {
            let message = format!("{} has an empty string among its `{}`", resource.name(), reference.site);
            check.report(Code::EmptyDependency, place, message, check.repair());
        }
        (site, None) => faults.missing.add(&reference.urn, (place, site)),
        (_, Some(target)) if document.position(target) >= document.position(id) => {
            faults.disorder.get_or_insert_with(|| Disorder::new(check)).add(id, place.offset, target);
        }
        (_, Some(_)) => {}
    }
}

fn report(check: &mut Check<'_>, faults: Faults<'_>) {
    for (urn, places) in faults.dangling.into_groups() {
        // A stack reference's outputs rightly point into the other stack.
        let is_own =
            |place: &Place| matches!(place.anchor, Anchor::Entry(id) if !check.document[id].has(Field::External));
        if let Some(first) = places.iter().position(is_own).filter(|_| !faults.missing.contains(&urn)) {
            let places = &places[first..];
            let message = format!("{urn} is not in the state, but is referred to by {}", check.sufferers(places));
            check.report_all(Code::DanglingReference, places, message, check.edit(places[0].anchor));
        }
    }
    for (provider, places) in faults.missing_providers.into_groups() {
        let mut message = format!("{provider}, the provider of {}, is not in the state", check.sufferers(&places));
        let namesake = check.copies(provider.urn()).next().map(|copy| &check.document[copy]);
        if let Some(id) = namesake.filter(|copy| copy.is_provider()).and_then(Resource::id) {
            message += &format!("; its URN is there with the id {id}");
        }
        check.report_all(Code::MissingProvider, &places, message, check.repair());
    }
    for (urn, mentions) in faults.missing.into_groups() {
        let (children, others): (Vec<_>, Vec<_>) = mentions.iter().partition(|(_, site)| *site == Site::Parent);
        let places = |mentions: &[&(Place, Site)]| mentions.iter().map(|(place, _)| *place).collect::<Vec<_>>();
        let (mut children, others) = (places(&children), places(&others));
        if children.is_empty() {
            let message = format!("{urn}, a dependency of {}, is not in the state", check.sufferers(&others));
            check.report_all(Code::MissingDependency, &others, message, check.repair());
        } else {
            let message = format!("{urn}, the parent of {}, is not in the state", check.sufferers(&children));
            let counted: foldhash::HashSet<Anchor> = affected(&children).into_iter().collect();
            children.extend(others.into_iter().filter(|place| !counted.contains(&place.anchor)));
            check.report_all(Code::MissingParent, &children, message, check.repair());
        }
    }
    faults.disorder.into_iter().for_each(|disorder| disorder.report(check));
}
