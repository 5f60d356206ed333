//! Providers that resources name, but the state lacks.

use foldhash::{HashMap, HashSet};

use super::{Change, Decision, decide, sufferers};
use crate::checkpoint::{Document, EntryId, Field, Resource, Secret, Signed};
use crate::urn::ProviderRef;
use crate::verify::{Code, Finding, Scope};

/// Each missing provider, with the first entry that needs it.
fn missing(document: &Document) -> Vec<(EntryId, ProviderRef)> {
    let mut seen = HashSet::default();
    let users = document.entries().filter(|(_, resource)| !resource.has(Field::PendingReplacement));
    users
        .filter_map(|(id, resource)| Some((id, resource.provider()?)))
        .filter(|(_, provider)| seen.insert(*provider) && provider.package().is_some())
        .filter(|(_, provider)| find(document, provider).is_none())
        .map(|(id, provider)| (id, provider.clone()))
        .collect()
}

fn find<'a>(document: &'a Document, provider: &ProviderRef) -> Option<&'a Resource> {
    document.copies(provider.urn()).into_iter().map(|id| &document[id]).find(|copy| copy.answers_to(provider))
}

/// Whether earlier versions of the state are worth giving to [`recall_providers`].
pub fn lacks_providers(document: &Document) -> bool {
    !missing(document).is_empty()
}

/// Brings back each missing provider that `earlier` has with the same URN and id. `source` names that version.
///
/// If the URN is live under another id, the provider returns as an old copy, as it is while Pulumi replaces a
/// provider. Call [`repair`](super::repair) afterwards: what the provider depended on may be gone too.
pub fn recall_providers(document: &mut Document, earlier: &Document, source: &str) -> Vec<Change> {
    let key = |document: &Document| document.deployment_field("secrets_providers").map(|node| node.to_value());
    let has_same_key = key(document) == key(earlier);
    let is_sealed = |resource: &Resource| {
        resource.signed_values().any(|(_, value)| matches!(value, Signed::Secret(Secret::Ciphertext(_))))
    };
    let mut changes = Vec::new();
    for (user, reference) in missing(document) {
        let Some(provider) = find(earlier, &reference).filter(|found| has_same_key || !is_sealed(found)) else {
            continue;
        };
        let is_replaced = document.live_copy(reference.urn()).is_some();
        document.insert(document.position(user).unwrap_or_default(), &provider.with_flag(Field::Delete, is_replaced));
        let role = if is_replaced { ", as an old copy beside the live one" } else { "" };
        changes.push(Change::new(
            Code::MissingProvider,
            Some(reference.urn()),
            format!("bring back the provider {} from {source}{role}", provider.name()),
            format!("{} needs {reference}", document[user].name()),
        ));
    }
    changes
}

/// The live providers of each package.
pub(super) struct Candidates(HashMap<String, Vec<EntryId>>);

impl Candidates {
    pub fn of(document: &Document) -> Self {
        let mut packages = HashMap::<_, Vec<_>>::default();
        for (id, provider) in document.entries().filter(|(_, resource)| resource.is_provider() && resource.is_live()) {
            if let Some(package) = provider.provider_ref().package() {
                packages.entry(package.to_owned()).or_default().push(id);
            }
        }
        Self(packages)
    }

    pub fn instead_of(&self, gone: &ProviderRef) -> &[EntryId] {
        gone.package().and_then(|package| self.0.get(package)).map_or(&[], Vec::as_slice)
    }
}

/// The provider that a missing-provider finding is about.
pub(super) fn gone_provider<'a>(document: &'a Document, finding: &Finding) -> Option<&'a ProviderRef> {
    document[sufferers(finding).next()?].provider()
}

pub(super) fn repoint_to_sole_candidates(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let candidates = Candidates::of(document);
    let mut changes = Vec::new();
    for finding in findings {
        if let Some(gone) = gone_provider(document, finding).cloned()
            && let [provider] = *candidates.instead_of(&gone)
        {
            // A provider that depends on the resources cannot serve them, and the finding then stays.
            changes.extend(decide(document, &Decision::Repoint { gone, provider }).into_iter().flatten());
        }
    }
    changes
}
