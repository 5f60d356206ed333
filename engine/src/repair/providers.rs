//! Providers that resources name, but the state lacks.

use foldhash::{HashMap, HashSet};

use super::missing::Witnesses;
use super::parents::root_parent;
use super::{Case, Intentions, Mend, without_new_cycles};
use crate::Remedy;
use crate::base::text::count;
use crate::ops::bring_back::{have_like_inputs, insert_before_dependents};
use crate::ops::{Cycle, ReplaceProviderError, replace_provider};
use crate::state::urn::ProviderRef;
use crate::state::{Document, EntryId, Field, Resource, UNKNOWN_VALUE, brief, graph};
use crate::verify::{Code, Finding};

/// Each missing provider, those of pending operations included: without it, nobody can ask about their objects.
pub(super) fn missing(document: &Document) -> Vec<ProviderRef> {
    let mut seen = HashSet::default();
    let users = document.resources().filter(|resource| !resource.has(Field::PendingReplacement));
    let named = users.chain(document.pending_records()).filter_map(Resource::provider);
    let named = named.filter(|provider| seen.insert(*provider) && provider.package().is_some());
    // A look-up goes through all copies of a URN, so it is made only for a provider that seems to be missing.
    let present: HashSet<_> = document.resources().filter(|it| it.is_provider()).map(Resource::provider_ref).collect();
    named.filter(|provider| !present.contains(*provider) && document.provider(provider).is_none()).cloned().collect()
}

/// Whether a preview could show the inputs of a provider that is missing.
pub(crate) fn lacks_providers(document: &Document) -> bool {
    !missing(document).is_empty()
}

/// Mends each missing provider as far as that cannot make Pulumi replace its resources.
pub(super) fn recall(document: &mut Document, case: &Case<'_>, _: &[&Finding]) -> Vec<Mend> {
    let gone = missing(document);
    if gone.is_empty() {
        return Vec::new();
    }
    let (past, witnesses) = (&case.options.past, Witnesses::new(document, case.options));
    let live = Candidates::of(document);
    without_new_cycles(document, &gone, |document, gone| {
        if document.provider(gone).is_some() {
            return Vec::new();
        }
        let with_reason = |document: &mut Document, provider: EntryId, reason: String| {
            let change = repoint(document, gone, provider).ok();
            Vec::from_iter(change.map(|change| Mend { reason, caution: None, ..change }))
        };
        let same_id = |provider: &&EntryId| document[**provider].id() == Some(gone.id());
        if let [renamed] = live.instead_of(gone).iter().filter(same_id).collect::<Vec<_>>()[..] {
            return with_reason(document, *renamed, format!("{} is live under that name", gone.id()));
        }
        let Some(entry) = past.records.provider(gone) else { return Vec::new() };
        let (lost, version) = (&past.records[entry], past.version_of(gone.urn()));
        if let Some(successor) = document.live_copy(gone.urn()) {
            // If only ciphertext differs, it may be another account's token, and nobody can tell without the key.
            if document[successor].property_map(Field::Inputs) != lost.property_map(Field::Inputs) {
                return Vec::new();
            }
            let reason = format!("{gone} is not in the state, and had exactly these inputs in version {version}");
            return with_reason(document, successor, reason);
        }
        let returning = witnesses.returning(document, entry);
        match returning.filter(|returning| returning.records.iter().all(|record| !record.has_object())) {
            Some(returning) => super::restore(document, &returning, Code::MissingProvider, past),
            None => Vec::new(),
        }
    })
}

/// The provider as the program configures it, with the URN and id that its resources know it by.
pub(super) fn as_in_program(document: &Document, program: &Intentions, gone: &ProviderRef) -> Option<Resource> {
    let record = program.record(gone.urn()).filter(|record| !record.text().contains(UNKNOWN_VALUE))?;
    let record = record.with_string(Field::Id, Some(gone.id())).with_field(Field::Outputs, record.field(Field::Inputs));
    match record.parent() {
        Some(parent) if document.copies(parent).is_empty() => Some(record.with_parent(root_parent(document).as_ref())),
        _ => Some(record),
    }
}

pub(super) fn recreate(document: &mut Document, provider: &Resource) -> Mend {
    insert_before_dependents(document, provider);
    let action = format!("make the provider {} again ({})", provider.name(), brief::inputs(provider).join(", "));
    Mend::new(Code::MissingProvider, Some(provider.urn()), action, "the program gives it these inputs")
}

pub(super) fn recreate_all(document: &mut Document, case: &Case<'_>, _: &[&Finding]) -> Vec<Mend> {
    let Some(program) = case.options.program.as_ref().filter(|_| case.options.recreate_providers) else {
        return Vec::new();
    };
    without_new_cycles(document, &missing(document), |document, gone| {
        let is_free = document.live_copy(gone.urn()).is_none();
        let provider = as_in_program(document, program, gone).filter(|_| is_free);
        Vec::from_iter(provider.map(|provider| recreate(document, &provider)))
    })
}

pub(super) fn repoint_to_sole_candidates(document: &mut Document, case: &Case<'_>, _: &[&Finding]) -> Vec<Mend> {
    if !case.options.repoint_providers {
        return Vec::new();
    }
    let (candidates, mut changes) = (Candidates::of(document), Vec::new());
    for gone in missing(document) {
        if let [provider] = *candidates.instead_of(&gone) {
            // A provider that depends on the resources cannot serve them, and the finding then stays.
            changes.extend(repoint(document, &gone, provider));
        }
    }
    changes
}

/// Gives `provider` to all that name `gone`, or leaves the document as it was.
pub(super) fn repoint(
    document: &mut Document,
    gone: &ProviderRef,
    provider: EntryId,
) -> Result<Mend, ReplaceProviderError> {
    let chosen = document[provider].clone();
    // The operation looks for a cycle only where an ordered state can have one.
    let before = chosen.edges().next().map(|_| document.clone());
    let operations = document.pending_records().filter(|record| record.provider() == Some(gone)).count();
    let users = replace_provider(document, gone, provider, None)?;
    if let Some(before) = before
        && let Some(members) = graph::cycles(document).into_iter().find(|members| members.contains(&provider))
        && users.iter().any(|user| members.contains(user))
    {
        *document = before;
        return Err(Cycle { members: members.iter().map(|id| document[*id].urn().clone()).collect() }.into());
    }
    let users = if users.is_empty() { count(operations, "pending operation") } else { count(users.len(), "resource") };
    let action = format!("point {users} at the provider {} ({})", chosen.name(), brief::inputs(&chosen).join(", "));
    let caution = format!(
        "unless the program gives them {} or a provider with the same inputs, the next update replaces the resources \
         of {}; check with a preview",
        chosen.name(),
        gone.urn().name()
    );
    let reason = format!("{gone} is not in the state");
    Ok(Mend { caution: Some(caution), ..Mend::new(Code::MissingProvider, Some(chosen.urn()), action, reason) })
}

/// Whether bringing the lost provider back would differ from using the one that has its URN now.
pub(super) fn differs_from_successor(document: &Document, lost: &Resource) -> bool {
    document.live_copy(lost.urn()).is_none_or(|successor| !have_like_inputs(&document[successor], lost))
}

/// Pulumi replaces a resource whose provider's id changes. Only for default providers does it compare inputs first.
pub(super) fn with_replacement_caution(mend: Mend, old: &Resource) -> Mend {
    let caution =
        format!("the next update replaces every resource that uses the old copy of the provider {}", old.name());
    let remedy = Remedy::UseLiveProvider { old: old.provider_ref().to_string(), live: old.urn().to_string() };
    Mend { caution: Some(caution), remedy: Some(remedy), ..mend }
}

/// The live providers of each package.
pub(super) struct Candidates(HashMap<String, Vec<EntryId>>);

impl Candidates {
    pub(crate) fn of(document: &Document) -> Self {
        let mut packages = HashMap::<_, Vec<_>>::default();
        for (id, provider) in document.entries().filter(|(_, resource)| resource.is_provider() && resource.is_live()) {
            if let Some(package) = provider.provider_ref().package() {
                packages.entry(package.to_owned()).or_default().push(id);
            }
        }
        Self(packages)
    }

    pub(crate) fn instead_of(&self, gone: &ProviderRef) -> &[EntryId] {
        gone.package().and_then(|package| self.0.get(package)).map_or(&[], Vec::as_slice)
    }
}
