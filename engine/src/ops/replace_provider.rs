//! Points resources at another provider.

use foldhash::HashSet;

use super::Cycle;
use super::precede::order_with_first;
use super::reparent::parent_for;
use crate::state::urn::{ProviderRef, Urn, provider_package};
use crate::state::{Document, EntryId, Field, Resource};
use crate::{Diagnostic, Remedy};

/// Why resources cannot get that provider.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplaceProviderError {
    #[error("{0} is not a provider")]
    NotAProvider(Urn),
    #[error("{provider} is a provider of another package than {resource} and its present provider")]
    OtherPackage { provider: Urn, resource: Urn },
    #[error("{0} cannot be added, as it is not a free URN for a provider of the same stack and package")]
    NotACopy(Urn),
    #[error("{0} cannot be added, because the types in its URN do not tell which resource is its parent")]
    NoParent(Urn),
    #[error(transparent)]
    Cycle(#[from] Cycle),
}

impl Diagnostic for ReplaceProviderError {
    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::NotAProvider(_) => Remedy::ListProviders,
            Self::OtherPackage { .. } => Remedy::RetypeFirst,
            Self::NotACopy(_) => Remedy::advice("a preview with URNs shows the one that the program gives it"),
            Self::NoParent(_) => Remedy::ReparentAfterwards,
            Self::Cycle(_) => {
                Remedy::advice("name the resources to repoint, and leave out those that the new provider needs")
            }
        }]
    }
}

/// Points what uses `old`, which need not be in the state, at the provider `new`: every entry and pending operation,
/// or only the entries in `only` and their operations. `new` is brought forward if it comes after one of them.
///
/// Returns the entries that changed.
pub(crate) fn replace_provider(
    document: &mut Document,
    old: &ProviderRef,
    new: EntryId,
    only: Option<&[EntryId]>,
) -> Result<Vec<EntryId>, ReplaceProviderError> {
    let provider = document[new].clone();
    let Some(package) = provider_package(provider.resource_type()) else {
        return Err(ReplaceProviderError::NotAProvider(provider.urn().clone()));
    };
    if provider.answers_to(old) {
        return Ok(Vec::new());
    }
    let mut users = only.map_or_else(|| document.referrers(old.urn()), <[EntryId]>::to_vec);
    users.retain(|id| document[*id].provider() == Some(old));

    let suits = |user: &Resource| {
        old.package().is_none_or(|old| old == package) || user.resource_type().split(':').next() == Some(package)
    };
    if let Some(user) = users.iter().map(|id| &document[*id]).find(|user| !suits(user)) {
        return Err(ReplaceProviderError::OtherPackage {
            provider: provider.urn().clone(),
            resource: user.urn().clone(),
        });
    }
    let order = order_with_first(document, new, &users)?;

    let reference = provider.provider_ref();
    users.iter().for_each(|id| document.replace(*id, document[*id].with_provider(&reference)));
    let urns: HashSet<Urn> = users.iter().map(|id| document[*id].urn().clone()).collect();
    document.edit_pending(|_, record| {
        let is_meant = record.provider() == Some(old) && (only.is_none() || urns.contains(record.urn()));
        if is_meant && suits(record) { record.with_provider(&reference) } else { record.clone() }
    });
    order.into_iter().for_each(|order| document.reorder(order));
    Ok(users)
}

/// Adds a provider that the program has gained, as a copy of `model` under the URN `urn`.
///
/// It has the inputs with which the resources were made, so the next update compares those with the program's, and the
/// provider itself says whether that calls for replacements.
pub(crate) fn copy_provider(
    document: &mut Document,
    model: EntryId,
    urn: &Urn,
) -> Result<EntryId, ReplaceProviderError> {
    let is_alike = urn
        .parts()
        .zip(document[model].urn().parts())
        .is_some_and(|(new, old)| (new.stack, new.project, new.own_type()) == (old.stack, old.project, old.own_type()));
    if !is_alike || !document[model].is_provider() || !document.copies(urn).is_empty() {
        return Err(ReplaceProviderError::NotACopy(urn.clone()));
    }
    let parent = parent_for(document, urn, model, None).map_err(|_| ReplaceProviderError::NoParent(urn.clone()))?;
    let mut copy = document[model].with_urn(urn).with_parent(parent.map(|id| document[id].urn()));
    for own in [Field::Aliases, Field::Delete, Field::SnippetId] {
        copy = copy.with_field(own, None);
    }
    let last = document.position(model).max(parent.and_then(|id| document.position(id)));
    Ok(document.insert(last.map_or(0, |position| position + 1), &copy))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, state, urn};

    fn replaced(entries: &str, only: Option<&str>) -> Result<String, ReplaceProviderError> {
        let mut document = state(entries);
        let (new, only) = (entry(&document, "P2"), only.map(|name| document.named(name)));
        replace_provider(&mut document, &ProviderRef::new(urn("P"), "1"), new, only.as_deref())?;
        Ok(document.to_text())
    }

    #[test]
    fn a_provider_that_is_gone_is_replaced_and_the_order_follows() {
        let broken = "a(provider=P#1) b(provider=P#9) P2(id=2) c(provider=P#1,pending=creating)";
        let mended = "P2(id=2) a(provider=P2#2) b(provider=P#9) c(provider=P2#2,pending=creating)";
        assert_eq!(replaced(broken, None).unwrap(), state(mended).to_text());
    }

    #[test]
    fn a_selection_leaves_the_others() {
        let entries = |a: &str| {
            format!("P(id=1) P2(id=2) a({a}) b(provider=P#1) a({a},pending=updating) c(provider=P#1,pending=creating)")
        };
        assert_eq!(replaced(&entries("provider=P#1"), Some("a")).unwrap(), state(&entries("provider=P2#2")).to_text());
    }

    #[test]
    fn a_cycle_and_the_wrong_kind_of_provider_are_refused() {
        let refusal = |new: &str| replaced(&format!("P(id=1) a(provider=P#1) P2({new})"), None).unwrap_err();
        assert!(
            matches!(refusal("dep=a"), ReplaceProviderError::Cycle(cycle) if cycle.members == [urn("P2"), urn("a")])
        );
        assert!(matches!(refusal(r#"type:"pulumi:providers:aws""#), ReplaceProviderError::OtherPackage { .. }));
        assert!(matches!(refusal(r#"type:"demo:index:Thing""#), ReplaceProviderError::NotAProvider(_)));
    }
}
