//! Changes the name part of URNs.

use foldhash::HashSet;

use super::{Collision, SnippetError, change_urns, snippets};
use crate::base::text::shell_quote;
use crate::state::select::{Filter, Selector, select};
use crate::state::urn::{Urn, UrnParts};
use crate::state::{Document, EntryId, Resource, UrnMap};
use crate::{Diagnostic, Remedy};

/// Why nothing was renamed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RenameError {
    #[error("a resource's name cannot be empty")]
    EmptyName,
    #[error("the new name {0:?} holds a carriage return or a NUL, which a file or a paste has probably added")]
    ControlCharacter(String),
    /// With the one resource under which the types in `new` would be right, if there is one.
    #[error("{new} is a URN, and `rename` changes only the name at the end of one")]
    UrnAsName { old: Urn, new: Urn, parent: Option<Urn> },
    #[error("{0:?} is not a well-formed URN, so it has no name to change")]
    Malformed(Urn),
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error(transparent)]
    Snippet(#[from] SnippetError),
}

impl Diagnostic for RenameError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::EmptyName | Self::ControlCharacter(_) => Vec::new(),
            Self::UrnAsName { old, new, parent } => ways_to(old, new, parent.as_ref()),
            Self::Malformed(urn) => vec![Remedy::EditUrn(urn.to_string())],
            Self::Snippet(error) => error.remedies(),
            Self::Collision(_) => vec![Remedy::advice("choose another name, or rename the other resource first")],
        }
    }
}

fn ways_to(old: &Urn, new: &Urn, parent: Option<&Urn>) -> Vec<Remedy> {
    let (Some(from), Some(to)) = (old.parts(), new.parts()) else { return Vec::new() };
    let mut remedies = Vec::new();
    if (from.stack, from.project) != (to.stack, to.project) {
        remedies.push(Remedy::MoveInstead);
    }
    if from.ancestor_types() != to.ancestor_types() {
        remedies.push(Remedy::ReparentInstead { urn: old.to_string(), parent: parent.map(Urn::to_string) });
    }
    if from.own_type() != to.own_type() {
        remedies.push(Remedy::RetypeInstead { urn: old.to_string(), new_type: to.own_type().to_owned() });
    }
    if from.name != to.name || remedies.is_empty() {
        remedies.push(Remedy::Advice(format!("give only the name, {}", shell_quote(to.name))));
    }
    remedies
}

/// The only resource that passes on the ancestors' types in `urn`.
fn fitting_parent(document: &Document, urn: &Urn) -> Option<Urn> {
    let wanted = urn.parts()?.ancestor_types();
    let fits = |it: &&Resource| it.is_live() && it.urn().parts().is_some_and(|parts| parts.types_passed_on() == wanted);
    match document.resources().filter(fits).take(2).collect::<Vec<_>>()[..] {
        [only] => Some(only.urn().clone()),
        _ => None,
    }
}

fn renamed(document: &Document, old: &Urn, name: &str) -> Result<Urn, RenameError> {
    let parts = old.parts().ok_or_else(|| RenameError::Malformed(old.clone()))?;
    if name.is_empty() {
        return Err(RenameError::EmptyName);
    }
    if name.contains(['\r', '\0']) {
        return Err(RenameError::ControlCharacter(name.to_owned()));
    }
    if let Ok(new) = name.trim().parse::<Urn>() {
        return Err(RenameError::UrnAsName { old: old.clone(), parent: fitting_parent(document, &new), new });
    }
    Ok(UrnParts { name, ..parts }.to_urn())
}

/// Gives each entry its new name, with every reference following. No alias is added: one in the state does not help
/// an unchanged program, and Pulumi may write a duplicate URN when the old name is used again.
pub fn rename(document: &mut Document, names: &[(EntryId, String)]) -> Result<UrnMap, RenameError> {
    let mut moves = Vec::new();
    for (id, name) in names {
        let urn = renamed(document, document[*id].urn(), name)?;
        snippets::check_respelling(document, &document[*id], &urn)?;
        moves.push((*id, urn));
    }
    Ok(change_urns(document, &moves)?)
}

/// Renames that do not depend on one another, and so can be made in one pass. One at a time, each would rewrite a
/// resource that depends on them all.
#[derive(Default)]
pub(crate) struct RenameBatch {
    names: Vec<(EntryId, String)>,
    /// The old names and the new.
    touched: HashSet<String>,
}

impl RenameBatch {
    /// Adds a rename and returns the old name, if `selector` names one resource whatever becomes of the others.
    pub(crate) fn add(&mut self, document: &Document, selector: &Selector, name: &str) -> Option<String> {
        let found = select(document, Some(selector), &Filter::default()).ok()?;
        let old = document[found.entries[0]].name();
        if found.is_pattern || [old, name, selector.as_str()].iter().any(|word| self.touched.contains(*word)) {
            return None;
        }
        self.touched.extend([old.to_owned(), name.to_owned()]);
        self.names.extend(found.entries.iter().map(|id| (*id, name.to_owned())));
        Some(old.to_owned())
    }

    pub fn apply(self, document: &mut Document) -> Result<UrnMap, RenameError> {
        rename(document, &self.names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, state};

    #[test]
    fn every_kind_of_reference_follows() {
        for site in ["parent", "dep", "prop", "deletedWith", "replaceWith", "viewOf", "ref"] {
            let entries = |name: &str| {
                format!("{name}(id=1) b({site}={name}) c({site}={name},pending=creating) {name}(id=1,pending=updating)")
            };
            let mut document = state(&entries("a"));
            let names = [(entry(&document, "a"), "z".to_owned())];
            rename(&mut document, &names).unwrap();
            assert_eq!(document.to_text(), state(&entries("z")).to_text(), "{site}");
        }
    }

    #[test]
    fn providers_and_snippets_follow_but_aliases_stay() {
        let with_snippet = |entries: &str, name: &str| {
            let mut document = state(entries);
            let snippets = format!(r#"[{{"uuid":"1","references":{{"p":"{}"}}}}]"#, crate::testing::urn(name));
            document.set_deployment_field("snippets", Some(crate::json::Node::parse(&snippets).unwrap()));
            document
        };
        let mut document = with_snippet("P(id=1) a(provider=P#1,aliases=P)", "P");
        let names = [(entry(&document, "P"), "P2".to_owned())];
        rename(&mut document, &names).unwrap();
        assert_eq!(document.to_text(), with_snippet("P2(id=1) a(provider=P2#1,aliases=P)", "P2").to_text());
    }
}
