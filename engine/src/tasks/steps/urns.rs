//! The steps that change URNs.

use super::{Done, Job, Parent, StepError};
use crate::state::select::{Selector, Template};
use crate::state::{EntryId, Field, Resource};
use crate::tasks::{Copies, Selection, TaskError, summarised};
use crate::{Remedy, ops};

pub(super) fn rename(job: &mut Job<'_>, which: &Selection, name: Option<&str>) -> Result<Done, TaskError> {
    let glob = which.selectors.first().filter(|selector| selector.as_str().contains('*'));
    let names = match (glob, name) {
        (Some(glob), Some(name)) if name.contains('$') => by_template(job, which, glob, name)?,
        _ => {
            let entries = job.select_one(which, Copies::All).map_err(|error| match glob {
                Some(_) => error.or_try(Remedy::RenameByTemplate),
                None => error,
            })?;
            let new = match name {
                Some(name) => name.to_owned(),
                None => job.user.new_name(&job.document()?[entries[0]])?.ok_or(StepError::NoNewName)?,
            };
            entries.into_iter().map(|id| (id, new.clone())).collect()
        }
    };
    let document = job.document_mut()?;
    let mut old: Vec<_> = names.iter().map(|(id, _)| document[*id].urn().clone()).collect();
    old.sort_unstable();
    old.dedup();
    job.applied.changes_urns |= !ops::rename(document, &names)?.is_empty();
    let new = name.filter(|_| old.len() > 1).unwrap_or(&names[0].1);
    job.transaction.describe(format!("rename {} to {new}", summarised(old.iter().map(|urn| urn.name()))));
    Ok(Done::Renamed(old.len()))
}

fn by_template(
    job: &mut Job<'_>,
    which: &Selection,
    glob: &Selector,
    name: &str,
) -> Result<Vec<(EntryId, String)>, TaskError> {
    let entries = job.select(which, Copies::All)?;
    let (document, template) = (job.document()?, Template::new(name));
    // A name that holds a `*` is matched exactly, and then nothing is special in the new one either.
    let is_exact = entries.iter().all(|id| glob.names(document[*id].urn()));
    let new_name = |id: &EntryId| match glob.captures(document[*id].urn()).filter(|_| !is_exact) {
        Some(captures) => Ok((*id, template.fill(&captures)?)),
        None => Ok((*id, name.to_owned())),
    };
    entries.iter().map(new_name).collect()
}

pub(super) fn retype(job: &mut Job<'_>, which: &Selection, new_type: &Template) -> Result<Done, TaskError> {
    let entries = job.select(which, Copies::All)?;
    let document = job.document_mut()?;
    let (mut types, mut is_reshaped) = (Vec::new(), false);
    for id in &entries {
        let old = document[*id].resource_type();
        let captures = which.filter.resource_type.as_ref().and_then(|glob| glob.captures(old)).unwrap_or_default();
        let new = new_type.fill(&captures)?;
        is_reshaped |= new != old && document[*id].has(Field::Custom);
        types.push((*id, new));
    }
    let followed = ops::retype(document, &types)?;

    let resources = || entries.iter().map(|id| &document[*id]);
    let strays = resources().filter(|it| has_foreign_provider(it)).map(|it| it.urn().clone()).collect();
    let names = summarised(resources().map(Resource::name));
    job.applied.changes_urns |= !followed.is_empty();
    job.transaction.describe(format!("retype {names} to {new_type}"));
    Ok(Done::Retyped { resources: entries.len(), is_reshaped, strays })
}

fn has_foreign_provider(resource: &Resource) -> bool {
    let package = resource.provider().and_then(|provider| provider.package());
    package.is_some_and(|package| resource.resource_type().split(':').next() != Some(package))
}

pub(super) fn reparent(job: &mut Job<'_>, which: &Selection, parent: &Parent) -> Result<Done, TaskError> {
    let entries = job.select(which, Copies::All)?;
    let parent = find_parent(job, parent, entries[0])?;
    let document = job.document_mut()?;
    let followed = ops::reparent(document, &entries, Some(parent))?;

    let names = summarised(entries.iter().map(|id| document[*id].name()));
    let operation = format!("reparent {names} under {}", document[parent].name());
    job.applied.changes_urns |= !followed.is_empty();
    job.transaction.describe(operation);
    Ok(Done::Reparented(entries.len()))
}

fn find_parent(job: &mut Job<'_>, parent: &Parent, child: EntryId) -> Result<EntryId, TaskError> {
    let document = job.document()?;
    match parent {
        Parent::Existing(selector) if selector.as_str().parse().is_ok_and(|urn| document.copies(&urn).is_empty()) => {
            job.find(selector).map_err(|error| error.or_try(Remedy::CreateParent))
        }
        Parent::Existing(selector) => job.find(selector),
        Parent::Component { urn, grandparent } if document.copies(urn).is_empty() => {
            let grandparent = grandparent.as_ref().map(|selector| job.find(selector)).transpose()?;
            Ok(ops::add_parent(job.document_mut()?, urn, child, grandparent)?)
        }
        Parent::Component { urn, .. } => job.find(&Selector::new(urn.as_str())),
    }
}
