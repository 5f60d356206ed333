//! The steps that remove entries or change their options.

use super::{Done, Extent, Job, StepError};
use crate::ops::{self, DeleteOptions, Flag};
use crate::state::select::{Selector, select_providers};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{EntryId, Resource};
use crate::tasks::{Copies, Selection, TaskError, summarised};

pub(super) fn delete(job: &mut Job<'_>, which: &Extent, options: DeleteOptions) -> Result<Done, TaskError> {
    let entries = match which {
        Extent::All => job.document()?.ids().to_vec(),
        Extent::Only(which) => job.select(which, Copies::One)?,
    };
    let deleted = ops::delete(job.document_mut()?, &entries, options)?;
    job.transaction.describe(format!("delete {}", summarised(deleted.resources.iter().map(Resource::name))));
    Ok(Done::Deleted(deleted))
}

pub(super) fn flag(job: &mut Job<'_>, which: &Extent, flag: Flag, on: bool) -> Result<Done, TaskError> {
    let entries = match which {
        // A protected old copy would stop the update that deletes it, so those are only ever cleared.
        Extent::All => job.document()?.entries().filter(|(_, it)| it.is_live() || !on).map(|(id, _)| id).collect(),
        Extent::Only(which) => job.select(which, Copies::Live)?,
    };
    let document = job.document_mut()?;
    let changed = ops::set_flag(document, &entries, flag, on)?;
    let names = summarised(changed.iter().map(|id| document[*id].name()));
    job.transaction.describe(format!("{} {names}", flag.verb(on)));
    Ok(Done::Flagged { flag, on, changed: matches!(which, Extent::Only(_)).then_some(changed.len()) })
}

pub(super) fn replace_provider(
    job: &mut Job<'_>,
    old: &Selector,
    new: &Selector,
    create: bool,
    only: &Selection,
) -> Result<Done, TaskError> {
    let (copies, is_pattern) = select_providers(job.document()?, old)?;
    job.applied.is_indirect |= is_pattern;
    let new = new_provider(job, new, create.then_some(&copies[0]))?;
    let only = if only.is_empty() { None } else { Some(job.select(only, Copies::All)?) };

    let document = job.document_mut()?;
    let mut changed = Vec::new();
    for copy in &copies {
        changed.extend(ops::replace_provider(document, copy, new, only.as_deref())?);
    }
    let provider = &document[new];
    let uses_new = |id: &EntryId| document[*id].provider().is_some_and(|used| provider.answers_to(used));
    if only.is_some_and(|only| !only.iter().any(uses_new)) {
        return Err(StepError::ProviderUnused(old.clone()).into());
    }
    let (provider, names) = (provider.urn().clone(), summarised(changed.iter().map(|id| document[*id].name())));
    job.transaction.describe(format!(
        "replace provider {} with {} for {names}",
        copies[0].urn().name(),
        provider.name()
    ));
    Ok(Done::Repointed { resources: changed.len(), provider })
}

fn new_provider(job: &mut Job<'_>, new: &Selector, model: Option<&ProviderRef>) -> Result<EntryId, TaskError> {
    let document = job.document()?;
    if let Some(id) = new.as_str().parse().ok().and_then(|copy| document.provider(&copy)) {
        return Ok(id);
    }
    match (model, new.as_str().parse::<Urn>()) {
        (Some(model), Ok(urn)) if document.copies(&urn).is_empty() => {
            let model = document.provider(model).ok_or_else(|| StepError::NoProviderToCopy(model.urn().clone()))?;
            Ok(ops::copy_provider(job.document_mut()?, model, &urn)?)
        }
        _ => job.find(new),
    }
}
