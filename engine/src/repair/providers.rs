//! Providers that resources name, but the state lacks.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Change, Decision, decide, sufferers};
use crate::checkpoint::{Document, EntryId, Field, Resource, Secret, Signed};
use crate::json::Node;
use crate::text::shell_quote;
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
    document.provider(provider).map(|id| &document[id])
}

/// Whether earlier versions of the state are worth giving to [`recall_providers`].
pub fn lacks_providers(document: &Document) -> bool {
    !missing(document).is_empty()
}

/// Brings back each missing provider that `earlier` has with the same URN and id. `source` names that version.
/// Call [`repair`](super::repair) afterwards: what the provider depended on may be gone too.
///
/// If the URN is live under another id, the two are compared. With the same inputs, the live one takes over. With
/// other inputs, the lost one returns as an old copy, as while Pulumi replaces a provider. If only ciphertext differs,
/// nobody can tell without the key, and the choice is left to the user.
pub fn recall_providers(document: &mut Document, earlier: &Document, source: &str) -> Vec<Change> {
    let key = |document: &Document| document.deployment_field("secrets_providers").map(|node| node.to_value());
    let has_same_key = key(document) == key(earlier);
    let mut changes = Vec::new();
    for (user, gone) in missing(document) {
        let Some(lost) = find(earlier, &gone).filter(|lost| has_same_key || ciphertexts(lost).next().is_none()) else {
            continue;
        };
        let successor = document.live_copy(gone.urn());
        match successor.map(|live| (live, &document[live])) {
            Some((provider, live)) if inputs(live) == inputs(lost) => {
                let repointed = decide(document, &Decision::Repoint { gone, provider }).into_iter().flatten();
                changes.extend(repointed.map(|change| Change {
                    reason: format!("{}, and had exactly these inputs in {source}", change.reason),
                    ..change
                }));
                continue;
            }
            Some((_, live)) if inputs(&without_ciphertext(live)) == inputs(&without_ciphertext(lost)) => continue,
            _ => {}
        }
        let copy = lost.with_flag(Field::Delete, successor.is_some());
        document.insert(document.position(user).unwrap_or_default(), &copy);
        let role = if successor.is_some() { ", as an old copy beside the live one" } else { "" };
        let action = format!("bring back the provider {} from {source}{role}", lost.name());
        let reason = format!("{} needs {gone}", document[user].name());
        let caution = successor.map(|_| replacement_caution(lost));
        changes.push(Change { caution, ..Change::new(Code::MissingProvider, Some(gone.urn()), action, reason) });
    }
    changes
}

fn inputs(provider: &Resource) -> Option<Value> {
    provider.field(Field::Inputs).filter(|inputs| !inputs.is_empty()).map(|inputs| inputs.to_value())
}

fn ciphertexts(resource: &Resource) -> impl Iterator<Item = Node<'_>> {
    let sealed = resource.signed_values().filter(|(_, value)| matches!(value, Signed::Secret(Secret::Ciphertext(_))));
    sealed.map(|(node, _)| node)
}

fn without_ciphertext(resource: &Resource) -> Resource {
    resource.spliced(|_, splice| ciphertexts(resource).for_each(|secret| splice.replace_with_string(secret.span(), "")))
}

/// Pulumi replaces a resource whose provider's id changes. Only for default providers does it compare inputs first.
pub(super) fn replacement_caution(old: &Resource) -> String {
    format!(
        "the next update may replace every resource that uses the old copy of the provider {}; if the live copy reaches \
         the same objects, run `suture state replace-provider {} {}`",
        old.name(),
        shell_quote(&old.provider_ref().to_string()),
        old.urn().quoted()
    )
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
