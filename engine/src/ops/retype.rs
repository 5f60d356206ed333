//! Changes resources' types.

use foldhash::HashMap;

use super::{Collision, SnippetError, change_urns, snippets};
use crate::state::urn::{ROOT_TYPE, Urn, UrnParts, provider_package};
use crate::state::{Document, EntryId, Field, UrnMap, graph};
use crate::{Diagnostic, Remedy};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum RetypeError {
    #[error("{0:?} cannot be a type in a URN: a type is not empty, holds no `$` or `::`, and does not end in `:`")]
    BadType(String),
    #[error("{0} is the stack's root, whose type must stay {ROOT_TYPE}")]
    Root(Urn),
    #[error("{urn} cannot become a {new}: a provider stays a provider, and nothing else becomes one")]
    Provider { urn: Urn, new: String },
    #[error("{0:?} is not a well-formed URN, so it has no type to change")]
    Malformed(Urn),
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error(transparent)]
    Snippet(#[from] SnippetError),
}

impl Diagnostic for RetypeError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::BadType(_) => vec![Remedy::advice("give only the resource's own type, such as aws:s3/bucket:Bucket")],
            Self::Root(_) | Self::Provider { .. } => Vec::new(),
            Self::Malformed(urn) => vec![Remedy::EditUrn(urn.to_string())],
            Self::Snippet(error) => error.remedies(),
            Self::Collision(collision) => collision.remedies(),
        }
    }
}

/// Gives each entry its new type, in its `type` and in its URN. Its descendants' URNs and every reference follow.
/// Properties keep their shape. Returns the URNs that references followed.
pub(crate) fn retype(document: &mut Document, types: &[(EntryId, String)]) -> Result<UrnMap, RetypeError> {
    let new_types: HashMap<EntryId, &str> = types.iter().map(|(id, new)| (*id, new.as_str())).collect();
    let new_urn = |(id, new): &(EntryId, String)| match document[*id].urn().parts() {
        _ if new.is_empty() || new.contains('$') || new.contains("::") || new.ends_with(':') => {
            Err(RetypeError::BadType(new.clone()))
        }
        _ if document[*id].is_root() && new != ROOT_TYPE => Err(RetypeError::Root(document[*id].urn().clone())),
        // Where the URN and `type` disagree, either may be the one to correct.
        Some(parts)
            if !(provider_package(new).is_some() == document[*id].is_provider()
                || provider_package(new).is_some() == parts.provider_package().is_some()) =>
        {
            Err(RetypeError::Provider { urn: document[*id].urn().clone(), new: new.clone() })
        }
        Some(parts) => Ok((*id, retyped(document, *id, parts, &new_types))),
        None => Err(RetypeError::Malformed(document[*id].urn().clone())),
    };
    let moves = types.iter().map(new_urn).collect::<Result<Vec<_>, _>>()?;
    for (id, urn) in &moves {
        snippets::check_respelling(document, &document[*id], urn)?;
    }
    let followed = change_urns(document, &moves)?;

    for (id, new) in types {
        if document[*id].resource_type() != new {
            document.replace(*id, document[*id].with_string(Field::Type, Some(new)));
        }
    }
    let by_urn: HashMap<&Urn, &str> = moves.iter().map(|(id, urn)| (urn, new_types[id])).collect();
    document.edit_pending(|_, record| match by_urn.get(record.urn()) {
        Some(new) if record.resource_type() != *new => record.with_string(Field::Type, Some(new)),
        _ => record.clone(),
    });
    Ok(followed)
}

/// An entry's URN once it, and those of its ancestors that are in `new_types`, have their new types.
fn retyped(document: &Document, id: EntryId, parts: UrnParts<'_>, new_types: &HashMap<EntryId, &str>) -> Urn {
    let parts_of = |id: EntryId| document[id].urn().parts();
    let mut line = if new_types.len() > 1 { graph::ancestors(document, id) } else { Vec::new() };
    line.insert(0, id);
    let highest = line.iter().rposition(|id| new_types.contains_key(id)).unwrap_or(0);
    let kept = parts_of(line[highest]).and_then(|highest| highest.ancestor_types());
    let own_type = |id: &EntryId| new_types.get(id).copied().or_else(|| Some(parts_of(*id)?.own_type()));
    let mut types: Vec<&str> = kept.into_iter().chain(line[..=highest].iter().rev().filter_map(own_type)).collect();
    if let [ROOT_TYPE, _, ..] = types[..] {
        types.remove(0);
    }
    UrnParts { qualified_type: &types.join("$"), ..parts }.to_urn()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, state};

    fn all_to(document: &mut Document, names: &str, new: &str) -> Result<UrnMap, RetypeError> {
        let types: Vec<_> = names.split(' ').map(|name| (entry(document, name), new.to_owned())).collect();
        retype(document, &types)
    }

    #[test]
    fn providers_and_other_resources_stay_what_they_are() {
        let mut document = state("P a");
        for (name, new) in [("P", "demo:index:Thing"), ("a", "pulumi:providers:demo")] {
            assert!(matches!(all_to(&mut document, name, new), Err(RetypeError::Provider { .. })));
        }
        assert!(all_to(&mut document, "P", "pulumi:providers:other").is_ok());
    }

    #[test]
    fn nested_resources_are_retyped_together() {
        let mut document = state("C a(parent=C) D(parent=a) b(parent=D) C2(dep=b,ref=a) b(parent=D,pending=updating)");
        let expected = document.to_text().replace("demo:index:Thing", "new:index:Kind");
        all_to(&mut document, "b a", "new:index:Kind").unwrap();
        assert_eq!(document.to_text(), expected);
    }

    #[test]
    fn a_type_that_disagrees_with_the_urn_is_mended() {
        let mut document = state(r#"a(type:"other")"#);
        all_to(&mut document, "a", "demo:index:Thing").unwrap();
        assert_eq!(document.to_text(), state("a").to_text());
    }

    #[test]
    fn what_would_break_a_urn_is_refused() {
        let entries = r#"stack a b(urn:"urn:pulumi:dev::shop::x:y:Z::a")"#;
        let mut document = state(entries);
        for bad in ["", "a$b", "a::b", "a:"] {
            assert_eq!(all_to(&mut document, "a", bad), Err(RetypeError::BadType(bad.into())));
        }
        assert!(matches!(all_to(&mut document, "stack", "x:y:Z"), Err(RetypeError::Root(_))));
        assert!(matches!(all_to(&mut document, "a", "x:y:Z"), Err(RetypeError::Collision(_))));
        assert!(document.is_identical(&state(entries)));
    }
}
