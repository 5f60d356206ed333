//! Selectors on the command line, and the picker that stands in for them.

use clap::Args;
use suture_engine::state::select::{Filter, Glob, SelectError, Selector, select};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId, Resource};
use suture_engine::transaction::{Journal, Status, Target};

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Narrowing a selection")]
pub struct FilterArgs {
    /// Only resources whose type matches
    #[arg(long = "type", value_name = "GLOB")]
    resource_type: Option<Glob>,

    /// Only the descendants of this resource
    #[arg(long, value_name = "SELECTOR")]
    under: Option<Selector>,

    /// Only the resource with this id
    #[arg(long)]
    id: Option<String>,

    /// Only old copies that await deletion
    #[arg(long)]
    pending_delete: bool,
}

impl FilterArgs {
    pub fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        let Self { resource_type, under, id, pending_delete } = self.clone();
        (filter.resource_type, filter.under, filter.id, filter.pending_delete) =
            (resource_type, under, id, pending_delete);
        filter
    }
}

/// What a command means by a URN that has several copies, unless `--id` or `--pending-delete` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copies {
    All,
    /// The live one, or if there is none, the old ones.
    Live,
    /// The user must choose. A pattern still takes them all.
    One,
}

pub struct Selected {
    /// Never empty, without repeats, and in the order of the file.
    pub entries: Vec<EntryId>,
    /// Whether a glob or a filter was involved, so that the user may not know what was found.
    pub is_indirect: bool,
}

/// Resolves selectors in one document.
pub struct Chooser<'a> {
    pub context: &'a Context,
    pub target: &'a Target,
    pub document: &'a Document,
}

impl Chooser<'_> {
    /// With no selector, the filter alone selects; with neither, the picker.
    pub fn many(&self, selectors: &[Selector], filter: &FilterArgs, copies: Copies) -> Result<Selected> {
        let filter = filter.filter();
        let mut selected = Selected { entries: Vec::new(), is_indirect: !filter.is_empty() };
        if selectors.is_empty() && filter.is_empty() {
            let missing = Failure::usage("name a resource").hint("`suture state list` shows them all");
            selected.entries = self.pick(self.document.ids(), copies, missing)?;
        }
        let filter_alone = (selectors.is_empty() && !filter.is_empty()).then_some(None);
        for selector in selectors.iter().map(Some).chain(filter_alone) {
            let (entries, is_pattern) = self.resolve(selector, &filter, copies)?;
            selected.entries.extend(entries);
            selected.is_indirect |= is_pattern;
        }
        selected.entries.sort_unstable_by_key(|id| self.document.position(*id));
        selected.entries.dedup();
        Ok(selected)
    }

    /// As [`Chooser::many`], for a command that takes a single resource: the entries are copies of one URN.
    pub fn one(&self, selector: Option<&Selector>, filter: &FilterArgs, copies: Copies) -> Result<Selected> {
        let mut selected = self.many(selector.map_or(&[], std::slice::from_ref), filter, copies)?;
        let first = self.document[selected.entries[0]].urn();
        let is_one_urn = selected.entries.iter().all(|id| self.document[*id].urn() == first);
        if !is_one_urn || (copies != Copies::All && selected.entries.len() > 1) {
            let selector = selector.cloned().unwrap_or_else(|| Selector::new("*"));
            let ambiguous = SelectError::ambiguous(self.document, &selector, &selected.entries);
            selected.entries = self.pick(&selected.entries, copies, ambiguous.into())?;
        }
        Ok(selected)
    }

    fn resolve(&self, selector: Option<&Selector>, filter: &Filter, copies: Copies) -> Result<(Vec<EntryId>, bool)> {
        let document = self.document;
        let matches = match select(document, selector, filter) {
            Ok(matches) => matches,
            Err(error) => return self.recover_from(error, copies).map(|entries| (entries, false)),
        };
        let mut entries = matches.entries;
        match (copies, selector) {
            (Copies::Live, _) if !filter.picks_copies() => {
                let mut lacks_live_copy = std::collections::HashMap::new();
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

    fn recover_from(&self, error: SelectError, copies: Copies) -> Result<Vec<EntryId>> {
        match &error {
            SelectError::Ambiguous { candidates, .. } => {
                self.pick(&candidates.iter().map(|(id, _)| *id).collect::<Vec<_>>(), copies, error.into())
            }
            _ => Err(self.explain(error)),
        }
    }

    /// The error, with the new URN if the selector is an old one.
    pub fn explain(&self, error: SelectError) -> Failure {
        let renamed = if let SelectError::NoMatch { selector, .. } = &error { self.renamed_to(selector) } else { None };
        match renamed {
            Some(urn) => {
                Failure { hints: vec![format!("it was renamed, and is now {}", urn.quoted())], ..error.into() }
            }
            None => error.into(),
        }
    }

    /// Asks the user, or without a terminal, fails with `otherwise`.
    fn pick(&self, candidates: &[EntryId], copies: Copies, otherwise: Failure) -> Result<Vec<EntryId>> {
        if !self.context.ui.is_interactive() || candidates.is_empty() {
            return Err(otherwise);
        }
        let labels: Vec<String> = candidates.iter().map(|id| label(&self.document[*id])).collect();
        let chosen = candidates[self.context.ui.pick("Which resource?", &labels)?];
        Ok(if copies == Copies::All { self.document.copies(self.document[chosen].urn()) } else { vec![chosen] })
    }

    /// The state keeps no aliases, so the journal is asked what became of an old name.
    fn renamed_to(&self, selector: &Selector) -> Option<Urn> {
        let stack = self.target.stack()?;
        let mut later = Vec::new();
        for mut record in Journal::of(stack.backend()).records(Status::Done).ok()?.flatten() {
            let Some(index) = record.stack_index(stack.id()) else { continue };
            let renames = std::mem::take(&mut record.stacks[index].renames);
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

fn label(resource: &Resource) -> String {
    let types = resource.urn().parts().map_or("", |parts| parts.qualified_type);
    let old = if resource.is_live() { "" } else { "  (awaits deletion)" };
    format!("{}  {types}  {}{old}", resource.name(), resource.id().unwrap_or_default())
}
