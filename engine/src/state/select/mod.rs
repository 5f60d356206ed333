//! From what a user typed to entries.

mod glob;
mod nearest;
mod operations;
mod providers;
mod search;
mod target;
mod template;

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use foldhash::HashSet;
pub use glob::Glob;
pub(crate) use operations::Operations;
pub(crate) use providers::select_providers;
pub use search::{Hit, Search};
pub(crate) use target::select_as_pulumi;
pub(crate) use template::NoSuchCapture;
pub use template::Template;

use crate::base::text::shell_quote;
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, Resource, graph};
use crate::{Diagnostic, EntryName, ErrorKind, Remedy};

/// A full URN, a name that only one resource has, or a glob over names (over URNs, if it holds `::`).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector(String);

impl Selector {
    /// Any text is a selector.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The text as it was given.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is exactly `urn` or its name.
    pub fn names(&self, urn: &Urn) -> bool {
        [self.as_str(), &self.tidied()].iter().any(|text| *text == urn.as_str() || *text == urn.name())
    }

    /// What each `*` stands for in `urn`, or in its name if the selector is not about URNs.
    pub fn captures<'u>(&self, urn: &'u Urn) -> Option<Vec<&'u str>> {
        let glob = Glob::new(self.tidied());
        glob.captures(if glob.as_str().contains("::") { urn.as_str() } else { urn.name() })
    }

    /// Without the quotes, commas and spaces that come along when a URN is copied, and with the prefix that does not.
    fn tidied(&self) -> String {
        let text = self.0.trim_matches(|c: char| c.is_whitespace() || "\"'`‘’“”,".contains(c));
        if text.starts_with("pulumi:") && text.matches("::").count() >= 3 { format!("urn:{text}") } else { text.into() }
    }
}

impl FromStr for Selector {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::new(text))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shell_quote(&self.0))
    }
}

/// Narrows a selection.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    pub resource_type: Option<Glob>,
    /// Keeps the descendants of what this selects.
    pub under: Option<Selector>,
    pub id: Option<String>,
    pub pending_delete: bool,
}

impl Filter {
    /// Whether it keeps everything.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the filter can tell copies of one URN apart.
    pub(crate) fn picks_copies(&self) -> bool {
        self.id.is_some() || self.pending_delete
    }

    fn keeps(&self, resource: &Resource) -> bool {
        self.resource_type.as_ref().is_none_or(|glob| glob.matches(resource.resource_type()))
            && self.id.as_deref().is_none_or(|id| resource.id() == Some(id))
            && !(self.pending_delete && resource.is_live())
    }
}

/// What a selector found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Matches {
    /// Never empty, and in the order of the file. Unless `is_pattern`, they are copies of one URN.
    pub entries: Vec<EntryId>,
    /// Whether they were found by a glob or by the filter alone, rather than named.
    pub is_pattern: bool,
}

/// Why a selector does not mean what is needed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SelectError {
    #[error("no resource matches {selector}")]
    NoMatch { selector: Selector, nearest: Vec<Urn>, blames_shell: bool },
    #[error("no resource{} passes the filters", .selector.as_ref().map(|s| format!(" that matches {s}")).unwrap_or_default())]
    FilteredOut { selector: Option<Selector> },
    #[error("{selector} matches {} resources", .candidates.len())]
    Ambiguous { selector: Selector, candidates: Vec<(EntryId, Resource)> },
}

impl SelectError {
    pub(crate) fn ambiguous(document: &Document, selector: &Selector, entries: &[EntryId]) -> Self {
        let candidates = entries.iter().map(|id| (*id, document[*id].clone())).collect();
        Self::Ambiguous { selector: selector.clone(), candidates }
    }
}

impl From<&Resource> for EntryName {
    fn from(entry: &Resource) -> Self {
        Self { urn: entry.urn().to_string(), is_live: entry.is_live(), id: entry.id().map(str::to_owned) }
    }
}

impl Diagnostic for SelectError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoMatch { .. } | Self::FilteredOut { .. } => ErrorKind::NoSuchResource,
            Self::Ambiguous { .. } => ErrorKind::Ambiguous,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NoMatch { nearest, .. } if nearest.is_empty() => vec![Remedy::ListResources],
            Self::NoMatch { nearest, blames_shell, .. } => {
                let shell = Remedy::advice("the shell seems to have cut the URN at `$`: put it in single quotes");
                let nearest = nearest.iter().map(|urn| Remedy::Advice(format!("did you mean {}?", urn.quoted())));
                blames_shell.then_some(shell).into_iter().chain(nearest).collect()
            }
            Self::FilteredOut { .. } => vec![Remedy::ListTypesAndIds],
            Self::Ambiguous { candidates, .. } => {
                vec![Remedy::NarrowSelection(candidates.iter().map(|(_, entry)| entry.into()).collect())]
            }
        }
    }
}

/// The entries that `selector` means, or without one, all that pass `filter`. An exact match wins over a glob.
pub fn select(document: &Document, selector: Option<&Selector>, filter: &Filter) -> Result<Matches, SelectError> {
    let mut matches = match selector {
        Some(selector) => find(document, selector)?,
        None => Matches { entries: document.ids().to_vec(), is_pattern: true },
    };
    matches.entries.retain(|id| filter.keeps(&document[*id]));
    if let Some(under) = &filter.under {
        let roots = select(document, Some(under), &Filter::default())?.entries;
        let below: HashSet<EntryId> = graph::descendants(document, &roots).into_iter().collect();
        matches.entries.retain(|id| below.contains(id));
    }
    let Some(first) = matches.entries.first() else {
        return Err(SelectError::FilteredOut { selector: selector.cloned() });
    };
    match selector.filter(|_| !matches.is_pattern) {
        Some(selector) if matches.entries.iter().any(|id| document[*id].urn() != document[*first].urn()) => {
            Err(SelectError::ambiguous(document, selector, &matches.entries))
        }
        _ => Ok(matches),
    }
}

/// As [`select`], for showing rather than editing: a name that several resources have means them all.
pub fn select_all(
    document: &Document,
    selector: Option<&Selector>,
    filter: &Filter,
) -> Result<Vec<EntryId>, SelectError> {
    match select(document, selector, filter) {
        Err(SelectError::Ambiguous { selector: shared, candidates }) if Some(&shared) == selector => {
            Ok(candidates.into_iter().map(|(id, _)| id).collect())
        }
        matches => Ok(matches?.entries),
    }
}

fn find(document: &Document, selector: &Selector) -> Result<Matches, SelectError> {
    let tidied = selector.tidied();
    let exactly = |text: &str| {
        let named = if text.starts_with("urn:") { Vec::new() } else { document.named(text) };
        let copies = if named.is_empty() { document.copies(&Urn::as_written(text)) } else { named };
        Some(if copies.is_empty() { document.named(text) } else { copies }).filter(|entries| !entries.is_empty())
    };
    let exact = exactly(selector.as_str()).or_else(|| (tidied != selector.as_str()).then(|| exactly(&tidied))?);
    if let Some(entries) = exact.filter(|_| !tidied.is_empty()) {
        return Ok(Matches { entries, is_pattern: false });
    }
    let (glob, over_urns) = (Glob::new(tidied.as_str()), tidied.contains("::"));
    let is_match = |urn: &Urn| tidied.contains('*') && glob.matches(if over_urns { urn.as_str() } else { urn.name() });
    let entries: Vec<EntryId> = document.ids().iter().copied().filter(|id| is_match(document[*id].urn())).collect();
    if entries.is_empty() {
        let nearest = nearest::nearest(document, &tidied);
        let blames_shell = nearest.first().is_some_and(|urn| nearest::looks_cut_by_shell(&tidied, urn));
        return Err(SelectError::NoMatch { selector: selector.clone(), nearest, blames_shell });
    }
    Ok(Matches { entries, is_pattern: true })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, names, state, urn};

    fn selected(document: &Document, selector: &str, filter: &Filter) -> Result<String, SelectError> {
        select(document, Some(&Selector::new(selector)), filter).map(|matches| names(document, &matches.entries))
    }

    #[test]
    fn an_exact_match_wins_over_a_glob() {
        let document = state("web-* web-1 web-2 other");
        assert_eq!(selected(&document, "web-*", &Filter::default()).unwrap(), "web-*");
        assert_eq!(selected(&document, "w*-1", &Filter::default()).unwrap(), "web-1");
        assert_eq!(selected(&document, "*:Thing::o*", &Filter::default()).unwrap(), "other");
    }

    #[test]
    fn a_shared_name_needs_a_filter() {
        let document = state("C a(parent=C) a(id=1) a(id=2,delete)");
        assert!(matches!(selected(&document, "a", &Filter::default()), Err(SelectError::Ambiguous { .. })));
        assert_eq!(selected(&document, urn("a").as_str(), &Filter::default()).unwrap(), "a a†");
        assert_eq!(selected(&document, "a", &Filter { pending_delete: true, ..Filter::default() }).unwrap(), "a†");
        let under = Filter { under: Some(Selector::new("C")), ..Filter::default() };
        assert_eq!(select(&document, None, &under).unwrap().entries, [entry(&document, "a")]);
    }

    #[test]
    fn a_copied_urn_is_understood() {
        let (document, urn) = (state("a"), urn("a").to_string());
        for text in [format!(" \"{urn}\",\r"), format!("'{urn}'"), urn[4..].to_owned()] {
            assert_eq!(selected(&document, &text, &Filter::default()).unwrap(), "a");
        }
    }

    #[test]
    fn a_miss_names_the_nearest_and_the_shell() {
        let document = state("C database(parent=C) queue");
        let real = document[entry(&document, "database")].urn();
        for (typed, is_shell) in [("databse".to_owned(), false), (real.as_str().replace("$demo", ""), true)] {
            let Err(SelectError::NoMatch { nearest, blames_shell, .. }) =
                selected(&document, &typed, &Filter::default())
            else {
                panic!("{typed} matched");
            };
            assert_eq!((&nearest[0], blames_shell), (real, is_shell));
        }
    }
}
