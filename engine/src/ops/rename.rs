//! Changes the name part of URNs.

use super::{Collision, relocate};
use crate::Diagnostic;
use crate::checkpoint::{Document, EntryId, UrnMap};
use crate::urn::{Urn, UrnParts};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RenameError {
    #[error("a resource's name cannot be empty")]
    EmptyName,
    #[error("the new name {0:?} holds a carriage return or a NUL, which a file or a paste has probably added")]
    ControlCharacter(String),
    #[error("{0:?} is not a well-formed URN, so it has no name to change")]
    Malformed(Urn),
    #[error(transparent)]
    Collision(#[from] Collision),
}

impl Diagnostic for RenameError {
    fn hints(&self) -> Vec<String> {
        match self {
            Self::EmptyName | Self::ControlCharacter(_) => Vec::new(),
            Self::Malformed(urn) => vec![format!("correct it with `suture state edit {}`", urn.quoted())],
            Self::Collision(_) => vec!["choose another name, or rename the other resource first".to_owned()],
        }
    }
}

/// Gives each entry its new name, with every reference following. No alias is added: one in the state does not help
/// an unchanged program, and Pulumi may write a duplicate URN when the old name is used again.
pub fn rename(document: &mut Document, names: &[(EntryId, String)]) -> Result<UrnMap, RenameError> {
    let new_urn = |(id, name): &(EntryId, String)| match document[*id].urn().parts() {
        _ if name.is_empty() => Err(RenameError::EmptyName),
        _ if name.contains(['\r', '\0']) => Err(RenameError::ControlCharacter(name.clone())),
        Some(parts) => Ok((*id, UrnParts { name, ..parts }.to_urn())),
        None => Err(RenameError::Malformed(document[*id].urn().clone())),
    };
    let moves = names.iter().map(new_urn).collect::<Result<Vec<_>, _>>()?;
    Ok(relocate(document, &moves)?)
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
