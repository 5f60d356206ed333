//! Snippets are code that the state holds, and that Pulumi runs in every update as it runs the program.
//!
//! A snippet's resource gets its name and type from the snippet's members, which we can change. Its parent comes from
//! the code, which we cannot. An update fails if nothing declares a URN in a snippet's `references`.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::json::{NewChild, Node, Splice};
use crate::state::urn::Urn;
use crate::state::{Document, Field, Resource};
use crate::{Diagnostic, Remedy};

const SNIPPETS: &str = "snippets";

/// An edit that a snippet cannot follow, so that the next update would undo it, or fail.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SnippetError {
    #[error("{0} gets its parent from a snippet's code, so the next update would delete it and create it again")]
    Parent(Urn),
    #[error("the snippet that declares {0} is bound to its package, so it cannot take a type of another")]
    Package(Urn),
    #[error("the snippet that declares {0} derives its name or type, or declares others too, so it cannot follow")]
    NotAlone(Urn),
    #[error("the snippet {snippet:?} uses {urn}, and every update would fail without that in its stack")]
    Uses { snippet: String, urn: Urn },
    #[error("the destination has another snippet with the uuid {0:?}")]
    Taken(String),
}

impl Diagnostic for SnippetError {
    fn remedies(&self) -> Vec<Remedy> {
        let by_hand = Remedy::EditSnippet;
        match self {
            Self::Uses { .. } => vec![Remedy::advice("name both resources, so that they go together"), by_hand],
            _ => vec![by_hand],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Snippet<'a>(Node<'a>);

impl<'a> Snippet<'a> {
    pub fn all(document: &'a Document) -> impl Iterator<Item = Self> {
        document.deployment_field(SNIPPETS).into_iter().flat_map(|list| list.elements()).map(Self)
    }

    /// The snippet that declares `record`. An old copy is only waiting to be deleted, so it has none.
    pub fn of(document: &'a Document, record: &Resource) -> Option<Self> {
        let uuid = uuid_in(record)?;
        Self::all(document).find(|snippet| snippet.uuid() == uuid)
    }

    pub fn uuid(self) -> Cow<'a, str> {
        self.0.string_field("uuid").unwrap_or_default()
    }

    fn name(self) -> Cow<'a, str> {
        self.0.string_field("name").unwrap_or_default()
    }

    pub fn references(self) -> impl Iterator<Item = Urn> {
        let members = self.0.field("references").into_iter().flat_map(|map| map.members());
        members.filter_map(|member| Some(Urn::as_written(&*member.value.as_str()?)))
    }

    pub fn cannot_lose(self, urn: Urn) -> SnippetError {
        SnippetError::Uses { snippet: self.name().into_owned(), urn }
    }

    /// Whether its resource has the snippet's own name and type, and so would follow a change of those.
    fn spells(self, urn: &Urn) -> bool {
        let own_type = urn.parts().map(|parts| parts.own_type());
        self.name() == urn.name() && self.0.string_field("type").as_deref() == own_type
    }

    /// The snippet's text once its resource has gone from `old` to `new`, and what it uses to `new_urn`.
    pub fn relocated(self, old: &Urn, new: &Urn, new_urn: impl Fn(&Urn) -> Option<Urn>) -> String {
        let copy = Snippet(Node::whole(self.0.raw()));
        let mut splice = Splice::new(copy.0);
        copy.respell(old, new, &mut splice);
        for member in copy.0.field("references").into_iter().flat_map(|map| map.members()) {
            if let Some(new) = member.value.as_str().and_then(|urn| new_urn(&Urn::as_written(&*urn))) {
                splice.replace_with_string(member.value.span(), new.as_str());
            }
        }
        splice.finish()
    }

    fn respell(self, old: &Urn, new: &Urn, splice: &mut Splice<'a>) {
        let (Some(old), Some(new)) = (old.parts(), new.parts()) else { return };
        for (member, old, new) in [("name", old.name, new.name), ("type", old.own_type(), new.own_type())] {
            if let Some(string) = self.0.field(member)
                && old != new
                && string.as_str().as_deref() == Some(old)
            {
                splice.replace_with_string(string.span(), new);
            }
        }
    }
}

pub(super) fn uuid_in(record: &Resource) -> Option<Cow<'_, str>> {
    if record.has(Field::SnippetId) && record.is_live() { record.field(Field::SnippetId)?.as_str() } else { None }
}

/// Refuses a new name or type for `record` that its snippet, if it has one, cannot take.
pub(super) fn check_respelling(document: &Document, record: &Resource, new: &Urn) -> Result<(), SnippetError> {
    fn package(urn: &Urn) -> Option<&str> {
        let parts = urn.parts()?;
        parts.provider_package().or(parts.own_type().split(':').next())
    }
    let old = record.urn();
    match Snippet::of(document, record) {
        None => Ok(()),
        Some(_) if old == new => Ok(()),
        Some(snippet) if !snippet.spells(old) => Err(SnippetError::NotAlone(old.clone())),
        Some(_) if package(old) != package(new) => Err(SnippetError::Package(old.clone())),
        Some(_) => Ok(()),
    }
}

/// Gives the snippet of each record the name and type in that record's new URN.
pub(super) fn respell(document: &mut Document, moves: &[(Resource, Urn)]) {
    let by_uuid: HashMap<_, _> =
        moves.iter().filter_map(|(record, new)| Some((uuid_in(record)?, (record.urn(), new)))).collect();
    if by_uuid.is_empty() {
        return;
    }
    document.edit_frame(|document, splice| {
        for snippet in Snippet::all(document) {
            if let Some((old, new)) = by_uuid.get(&snippet.uuid()) {
                snippet.respell(old, new, splice);
            }
        }
    });
}

pub(super) fn follow_references(document: &mut Document, new_urn: impl Fn(&Urn) -> Option<Urn>) {
    document.edit_frame(|document, splice| {
        for (string, urn) in document.snippet_references() {
            if let Some(new) = new_urn(&urn) {
                splice.replace_with_string(string.span(), new.as_str());
            }
        }
    });
}

/// The uuids of the snippets that must go with `leaving`, or they would create those resources again.
/// It is an error if one also declares a resource that stays.
pub(super) fn leaving_with(document: &Document, leaving: &[&Resource]) -> Result<HashSet<String>, SnippetError> {
    let declared: HashMap<_, _> = leaving.iter().filter_map(|it| Some((uuid_in(it)?, it.urn()))).collect();
    let mut uuids = HashSet::default();
    if declared.is_empty() {
        return Ok(uuids);
    }
    for snippet in Snippet::all(document) {
        if declared.contains_key(&snippet.uuid()) {
            uuids.insert(snippet.uuid().into_owned());
        }
    }
    let urns: HashSet<&Urn> = leaving.iter().map(|record| record.urn()).collect();
    for staying in document.resources().filter(|record| !urns.contains(record.urn())) {
        if let Some(uuid) = uuid_in(staying).filter(|uuid| uuids.contains(&**uuid)) {
            return Err(SnippetError::NotAlone(declared[&uuid].clone()));
        }
    }
    Ok(uuids)
}

/// Refuses if a snippet other than those that are `leaving` uses a URN that nothing will declare any more.
pub(super) fn check_unused(
    document: &Document,
    leaving: &HashSet<String>,
    is_lost: impl Fn(&Urn) -> bool,
) -> Result<(), SnippetError> {
    for snippet in Snippet::all(document).filter(|snippet| !leaving.contains(&*snippet.uuid())) {
        if let Some(urn) = snippet.references().find(&is_lost) {
            return Err(snippet.cannot_lose(urn));
        }
    }
    Ok(())
}

/// Removes snippets, and the list with the last one.
pub(super) fn remove(document: &mut Document, uuids: &HashSet<String>) {
    if uuids.is_empty() {
        return;
    }
    let is_removed = |snippet: Snippet<'_>| uuids.contains(&*snippet.uuid());
    if Snippet::all(document).all(is_removed) {
        return document.set_deployment_field(SNIPPETS, None);
    }
    document.edit_frame(|document, splice| {
        if let Some(list) = document.deployment_field(SNIPPETS) {
            splice.edit_children(list, |_, _, snippet| is_removed(Snippet(snippet)), &[]);
        }
    });
}

/// Adds snippets, each given as its JSON.
pub(super) fn append(document: &mut Document, snippets: &[String]) {
    if snippets.is_empty() {
        return;
    }
    let before = Snippet::all(document).count();
    if before == 0 {
        document.set_deployment_field(SNIPPETS, Some(Node::whole("[]")));
    }
    let new: Vec<_> = snippets.iter().map(|text| NewChild { before, key: None, value: Node::whole(text) }).collect();
    document.edit_frame(|document, splice| {
        if let Some(list) = document.deployment_field(SNIPPETS) {
            splice.edit_children(list, |_, _, _| false, &new);
        }
    });
}

#[cfg(test)]
mod tests;
