//! From the selectors of a request to entries, with the user's help where they leave it open.

use foldhash::HashMap;

use super::{Among, StepError, TaskError, User};
use crate::state::select::{Filter, SelectError, Selector, select};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId};
use crate::transaction::{Journal, Target};

/// The resources that a request is about. With no selector the filter alone selects, and with neither the user picks.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// URNs, names or globs.
    pub selectors: Vec<Selector>,
    /// Narrows what each selector finds.
    pub filter: Filter,
}

impl Selection {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.selectors.is_empty() && self.filter.is_empty()
    }
}

impl From<Selector> for Selection {
    fn from(selector: Selector) -> Self {
        Self { selectors: vec![selector], filter: Filter::default() }
    }
}

impl From<&str> for Selection {
    fn from(selector: &str) -> Self {
        Selector::new(selector).into()
    }
}

/// What is meant by a URN that has several copies, unless the filter says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    /// Every one.
    All,
    /// The live one, or if there is none, the old ones.
    Live,
    /// The user must choose. A pattern still takes them all.
    One,
}

/// What a selection found.
pub struct Selected {
    /// Never empty, without repeats, and in the order of the file.
    pub entries: Vec<EntryId>,
    /// Whether a glob or a filter was involved, so that the user may not know what was found.
    pub is_indirect: bool,
}

/// Resolves selections in one document.
#[derive(Clone, Copy)]
pub struct Chooser<'a> {
    /// Whose journal knows the old names of resources.
    pub target: &'a Target,
    /// The state to look in.
    pub document: &'a Document,
    /// Who settles what is ambiguous.
    pub user: &'a dyn User,
}

impl Chooser<'_> {
    /// All that the selection means.
    pub fn many(&self, which: &Selection, copies: Copies) -> Result<Selected, TaskError> {
        let Selection { selectors, filter } = which;
        let mut selected = Selected { entries: Vec::new(), is_indirect: !filter.is_empty() };
        if which.is_empty() {
            selected.entries = self.pick(self.document.ids(), copies, StepError::NoResourceNamed.into())?;
        }
        let filter_alone = (selectors.is_empty() && !filter.is_empty()).then_some(None);
        for selector in selectors.iter().map(Some).chain(filter_alone) {
            let (entries, is_pattern) = self.resolve(selector, filter, copies)?;
            selected.entries.extend(entries);
            selected.is_indirect |= is_pattern;
        }
        selected.entries.sort_unstable_by_key(|id| self.document.position(*id));
        selected.entries.dedup();
        Ok(selected)
    }

    /// As [`Chooser::many`], where a single resource is wanted: the entries are copies of one URN.
    pub fn one(&self, which: &Selection, copies: Copies) -> Result<Selected, TaskError> {
        let mut selected = self.many(which, copies)?;
        let first = self.document[selected.entries[0]].urn();
        let is_one_urn = selected.entries.iter().all(|id| self.document[*id].urn() == first);
        if !is_one_urn || (copies != Copies::All && selected.entries.len() > 1) {
            let selector = which.selectors.first().cloned().unwrap_or_else(|| Selector::new("*"));
            let ambiguous = SelectError::ambiguous(self.document, &selector, &selected.entries);
            selected.entries = self.pick(&selected.entries, copies, ambiguous.into())?;
        }
        Ok(selected)
    }

    /// As [`Chooser::many`] of all copies, where at least one must stand for something in the cloud.
    pub fn objects(&self, which: &Selection) -> Result<Selected, TaskError> {
        let selected = self.many(which, Copies::All)?;
        if !selected.entries.iter().any(|id| self.document[*id].has_object()) {
            return Err(StepError::NoObjects.into());
        }
        Ok(selected)
    }

    /// The error, with the new URN if the selector is an old one.
    pub fn explain(&self, error: SelectError) -> TaskError {
        if let SelectError::NoMatch { selector, .. } = &error
            && let Some(now) = self.renamed_to(selector)
        {
            return StepError::Renamed { selector: selector.clone(), now }.into();
        }
        error.into()
    }

    fn resolve(
        &self,
        selector: Option<&Selector>,
        filter: &Filter,
        copies: Copies,
    ) -> Result<(Vec<EntryId>, bool), TaskError> {
        let document = self.document;
        let matches = match select(document, selector, filter) {
            Ok(matches) => matches,
            Err(SelectError::Ambiguous { selector, candidates }) => {
                let entries: Vec<EntryId> = candidates.iter().map(|(id, _)| *id).collect();
                return Ok((
                    self.pick(&entries, copies, SelectError::Ambiguous { selector, candidates }.into())?,
                    false,
                ));
            }
            Err(error) => return Err(self.explain(error)),
        };
        let mut entries = matches.entries;
        match (copies, selector) {
            (Copies::Live, _) if !filter.picks_copies() => {
                let mut lacks_live_copy = HashMap::default();
                entries.retain(|id| {
                    let urn = document[*id].urn();
                    document[*id].is_live()
                        || *lacks_live_copy.entry(urn).or_insert_with(|| document.live_copy(urn).is_none())
                });
            }
            (Copies::One, Some(selector)) if entries.len() > 1 && !matches.is_pattern => {
                entries = self.pick(&entries, copies, SelectError::ambiguous(document, selector, &entries).into())?;
            }
            _ => {}
        }
        Ok((entries, matches.is_pattern))
    }

    /// Asks the user, or if there is none, fails with `otherwise`.
    fn pick(&self, candidates: &[EntryId], copies: Copies, otherwise: TaskError) -> Result<Vec<EntryId>, TaskError> {
        if candidates.is_empty() {
            return Err(otherwise);
        }
        let picked = self.user.pick(Among::Resources(candidates.iter().map(|id| &self.document[*id]).collect()))?;
        let chosen = *picked.and_then(|index| candidates.get(index)).ok_or(otherwise)?;
        Ok(if copies == Copies::All { self.document.copies(self.document[chosen].urn()) } else { vec![chosen] })
    }

    /// The state keeps no aliases, so the journal is asked what became of an old name.
    fn renamed_to(&self, selector: &Selector) -> Option<Urn> {
        let stack = self.target.stack()?;
        let (journal, mut later) = (Journal::of(stack).ok()?, Vec::new());
        for record in journal.done() {
            let Some(index) = record.stack_index(stack.id()) else { continue };
            let renames = &record.stacks[index].renames;
            let found = renames.iter().find(|rename| selector.names(&rename.from)).map(|rename| rename.to.clone());
            let Some(mut urn) = found else {
                later.push(renames);
                continue;
            };
            for renames in later.iter().rev() {
                urn = renames.iter().find(|rename| rename.from == urn).map_or(urn, |rename| rename.to.clone());
            }
            return Some(urn).filter(|urn| !self.document.copies(urn).is_empty());
        }
        None
    }
}
