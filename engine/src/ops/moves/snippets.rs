//! Snippets go where their resources go. That of a provider is copied, as the provider is.

use foldhash::HashSet;

use super::Move;
use crate::ops::snippets::{self, Snippet, SnippetError};
use crate::state::urn::Urn;
use crate::state::{Document, Resource};

#[derive(Default)]
pub(super) struct MovedSnippets {
    /// The uuids of those that the source loses.
    pub leaving: HashSet<String>,
    /// The JSON of those that the destination gains.
    pub arriving: Vec<String>,
}

impl MovedSnippets {
    pub fn plan(plan: &Move, source: &Document, destination: &Document) -> Result<Self, SnippetError> {
        if Snippet::all(source).next().is_none() {
            return Ok(Self::default());
        }
        let kept = &plan.providers.kept;
        let leaves = |urn: &Urn| plan.travellers.has(urn) && !kept.contains_key(urn);
        let mut leaving: Vec<&Resource> = Vec::new();
        for record in plan.travellers.records(source) {
            if leaves(record.urn()) {
                leaving.push(record);
            } else if Snippet::of(source, record).is_some() {
                return Err(SnippetError::Parent(record.urn().clone()));
            }
        }
        let leaving = snippets::leaving_with(source, &leaving)?;
        snippets::check_unused(source, &leaving, leaves)?;

        let (mut arriving, mut seen) = (Vec::new(), HashSet::default());
        for record in plan.arriving_records(source) {
            let Some(snippet) = Snippet::of(source, record).filter(|it| seen.insert(it.uuid())) else { continue };
            let (old, new) = (record.urn(), &plan.urns[record.urn()]);
            if let Some(left_behind) = snippet.references().find(|urn| !plan.urns.contains_key(urn)) {
                return Err(snippet.cannot_lose(left_behind));
            }
            let types = |urn: &'_ Urn| urn.parts().map(|parts| parts.qualified_type.to_owned());
            if plan.travellers.parent_of(record).is_none() && types(old) != types(new) {
                return Err(SnippetError::Parent(old.clone()));
            }
            if Snippet::all(destination).any(|other| other.uuid() == snippet.uuid()) {
                return Err(SnippetError::Taken(snippet.uuid().into_owned()));
            }
            arriving.push(snippet.relocated(old, new, |urn| plan.urns.get(urn).cloned()));
        }
        Ok(Self { leaving, arriving })
    }
}
