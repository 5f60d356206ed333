//! Rules about what a reference points at. Findings are grouped by that target.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::check::{Check, Groups, Place, affected};
use super::disorder::Disorder;
use super::{Anchor, Code, Fix};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Reference, Resource, Site, UNKNOWN_VALUE};

struct Faults<'a> {
    missing_providers: Groups<&'a ProviderRef, Place>,
    missing: Groups<&'a Urn, (Place, Site)>,
    disorder: Option<Disorder>,
    dangling: Groups<&'a Urn, Place>,
}

/// The first copy of each provider by its URN and id, for the few states in which the URN alone does not find it.
#[derive(Default)]
struct Providers<'a>(OnceCell<HashMap<(&'a Urn, &'a str), EntryId>>);

impl<'a> Providers<'a> {
    fn find(&self, document: &'a Document, wanted: &'a ProviderRef) -> Option<EntryId> {
        let all = self.0.get_or_init(|| {
            let providers = document.entries().rev().filter(|(_, resource)| resource.is_provider());
            providers.map(|(entry, it)| ((it.urn(), it.id().unwrap_or(UNKNOWN_VALUE)), entry)).collect()
        });
        let id = if wanted.id().is_empty() { UNKNOWN_VALUE } else { wanted.id() };
        all.get(&(wanted.urn(), id)).copied().filter(|entry| document[*entry].answers_to(wanted))
    }
}

pub(super) fn check(check: &mut Check<'_>) {
    let mut faults =
        Faults { missing_providers: Groups::new(), missing: Groups::new(), disorder: None, dangling: Groups::new() };
    let (providers, mut aliases) = (Providers::default(), HashMap::default());
    for (id, resource) in check.document.entries() {
        let is_provider_valid = provider_reference(check, id, resource);
        for reference in resource.references() {
            let is_read = reference.site.field().is_none_or(|field| check.document.reads(field));
            if is_read && (reference.site != Site::Provider || is_provider_valid) {
                look_up(check, &mut faults, &providers, id, reference);
            }
            if is_read && reference.site == Site::Alias {
                let owner: &Urn = aliases.entry(&reference.urn).or_insert(resource.urn());
                if owner != resource.urn() {
                    let message =
                        format!("{} and {} both have the alias {}", owner.name(), resource.name(), reference.urn);
                    report_alias(check, Code::SharedAlias, id, reference, message);
                }
            }
        }
    }
    report(check, faults);
}

fn report_alias(check: &mut Check<'_>, code: Code, id: EntryId, alias: &Reference, message: String) {
    let (resource, offset) = (&check.document[id], alias.span().start);
    let fix = Fix::Unset { entry: resource.clone(), pointer: resource.node().pointer_to(offset).to_string() };
    check.report(code, Place::in_entry(id, offset), message, fix);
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

fn look_up<'a>(
    check: &mut Check<'a>,
    faults: &mut Faults<'a>,
    providers: &Providers<'a>,
    id: EntryId,
    reference: &'a Reference,
) {
    let document = check.document;
    let (resource, place) = (&document[id], Place::in_entry(id, reference.span().start));
    let mut target = check.copies(&reference.urn).next();
    if reference.site == Site::Provider
        && target.is_some_and(|first| !resource.is_served_by(reference, &document[first]))
    {
        target = resource.provider().and_then(|wanted| providers.find(document, wanted));
    }
    match (reference.site, target) {
        (Site::Alias, Some(_)) if reference.urn != *resource.urn() => {
            let message = format!("an alias of {} is the URN of another resource, {}", resource.name(), reference.urn);
            report_alias(check, Code::AliasCollision, id, reference, message);
        }
        (Site::Alias, _) | (Site::ViewOf | Site::Property, Some(_)) => {}
        // That it is no URN at all is reported with the other unusable values.
        (Site::Property, None) if !reference.urn.is_well_formed() => {}
        (Site::ViewOf | Site::Property, None) => faults.dangling.add(&reference.urn, place),
        // Such a resource is already gone from the cloud, so Pulumi does not look for its provider.
        (Site::Provider, _) if resource.has(Field::PendingReplacement) => {}
        (Site::Provider, None) => {
            resource.provider().into_iter().for_each(|provider| faults.missing_providers.add(provider, place))
        }
        _ if reference.urn.is_empty() => {
            let message = format!("{} has an empty string or `null` among its `{}`", resource.name(), reference.site);
            check.report(Code::EmptyDependency, place, message, Fix::Repair);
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
        check.report_all(Code::MissingProvider, &places, message, Fix::Repair);
    }
    for (urn, mentions) in faults.missing.into_groups() {
        let (children, others): (Vec<_>, Vec<_>) = mentions.iter().partition(|(_, site)| *site == Site::Parent);
        let places = |mentions: &[&(Place, Site)]| mentions.iter().map(|(place, _)| *place).collect::<Vec<_>>();
        let (mut children, others) = (places(&children), places(&others));
        if children.is_empty() {
            let message = format!("{urn}, a dependency of {}, is not in the state", check.sufferers(&others));
            check.report_all(Code::MissingDependency, &others, message, Fix::Repair);
        } else {
            let message = format!("{urn}, the parent of {}, is not in the state", check.sufferers(&children));
            let counted: foldhash::HashSet<Anchor> = affected(&children).into_iter().collect();
            children.extend(others.into_iter().filter(|place| !counted.contains(&place.anchor)));
            check.report_all(Code::MissingParent, &children, message, Fix::Repair);
        }
    }
    faults.disorder.into_iter().for_each(|disorder| disorder.report(check));
}
