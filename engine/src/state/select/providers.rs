//! Selects among the providers that a state has or refers to.

use foldhash::HashSet;

use super::{Filter, SelectError, Selector, select};
use crate::json::Style;
use crate::state::urn::ProviderRef;
use crate::state::{Document, Resource};

/// The providers that `selector` means, whether they are in the state or only referred to, and whether a pattern
/// found them. `URN::ID` means one copy, and a URN or a name means all.
pub(crate) fn select_providers(
    document: &Document,
    selector: &Selector,
) -> Result<(Vec<ProviderRef>, bool), SelectError> {
    let present = document.resources().filter(|resource| resource.is_provider()).map(Resource::provider_ref);
    let mut seen = HashSet::default();
    let mut known: Vec<ProviderRef> =
        document.records().filter_map(Resource::provider).cloned().chain(present).collect();
    known.retain(|provider| seen.insert(provider.clone()));
    if let Some(copy) = selector.tidied().parse().ok().filter(|copy| seen.contains(copy)) {
        return Ok((vec![copy], false));
    }

    let mut stand_ins = Document::empty_export(&Style::minified());
    let ids: Vec<_> = known.iter().map(|provider| stand_ins.push(&Resource::component(provider.urn(), None))).collect();
    let matches = select(&stand_ins, Some(selector), &Filter::default())?;
    let chosen = ids.iter().zip(known).filter(|(id, _)| matches.entries.binary_search(id).is_ok());
    Ok((chosen.map(|(_, provider)| provider).collect(), matches.is_pattern))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{state, urn};

    #[test]
    fn a_provider_that_is_gone_can_be_named() {
        let document = state("P(id=2) a(provider=P#1) b(provider=P#2) c(provider=P9#9)");
        let ids = |text: &str| {
            let (providers, _) = select_providers(&document, &Selector::new(text))?;
            Ok::<_, SelectError>(providers.iter().map(ProviderRef::id).collect::<String>())
        };
        assert_eq!(
            ["P", "P9", "P*", &format!("{}::1", urn("P"))].map(|text| ids(text).unwrap()),
            ["12", "9", "129", "1"]
        );
        assert!(ids("a").is_err());
    }
}
