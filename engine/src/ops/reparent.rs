//! Puts resources under another parent.

use foldhash::HashSet;

use super::precede::order_with_first;
use super::snippets::Snippet;
use super::{Collision, Cycle, SnippetError, change_urns};
use crate::base::text::bullets;
use crate::state::urn::{ROOT_TYPE, Urn};
use crate::state::{Document, EntryId, Resource, UrnMap, graph};
use crate::{Diagnostic, Remedy};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum ReparentError {
    #[error("{0} is the stack's root, which has no parent")]
    Root(Urn),
    #[error("{0:?} is not a well-formed URN, so no new one can be derived")]
    Malformed(Urn),
    #[error("{0} cannot be added, as it is not the URN of a component of this stack")]
    NotAComponent(Urn),
    #[error("{0} cannot be added, because the types in its URN do not follow from any parent that it could have")]
    NoGrandparent(Urn),
    #[error("{component} could be added under any of these:{}", bullets(.candidates.iter()))]
    SeveralGrandparents { component: Urn, candidates: Vec<Urn> },
    #[error(transparent)]
    Cycle(#[from] Cycle),
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error(transparent)]
    Snippet(#[from] SnippetError),
}

impl Diagnostic for ReparentError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Malformed(urn) => vec![Remedy::EditUrn(urn.to_string())],
            Self::NoGrandparent(_) => vec![Remedy::advice("of nested new components, add the outermost first")],
            Self::SeveralGrandparents { .. } => vec![Remedy::NameGrandparent],
            Self::Snippet(error) => error.remedies(),
            Self::Collision(collision) => collision.remedies(),
            Self::Root(_) | Self::NotAComponent(_) | Self::Cycle(_) => Vec::new(),
        }
    }
}

/// Makes `parent` the parent of each of `entries`, or with `None` leaves them without one. Their URNs and their
/// descendants' are derived again, even if the parent stays the same, and every reference follows.
///
/// A parent that comes later in the file is brought forward. Returns the URNs that references followed.
pub(crate) fn reparent(
    document: &mut Document,
    entries: &[EntryId],
    parent: Option<EntryId>,
) -> Result<UrnMap, ReparentError> {
    let parent_urn = parent.map(|id| document[id].urn().clone());
    let derive = |id: &EntryId| match document[*id].urn().parts() {
        _ if document[*id].is_root() => Err(ReparentError::Root(document[*id].urn().clone())),
        Some(parts) => Ok((*id, parts.derived(parent_urn.as_ref(), parts.own_type()))),
        None => Err(ReparentError::Malformed(document[*id].urn().clone())),
    };
    let moves = entries.iter().map(derive).collect::<Result<Vec<_>, _>>()?;
    for (id, urn) in &moves {
        let old = &document[*id];
        if old.urn() != urn && old.parent() != parent_urn.as_ref() && Snippet::of(document, old).is_some() {
            return Err(SnippetError::Parent(old.urn().clone()).into());
        }
    }
    let order = match parent {
        Some(parent) => {
            check_ancestry(document, entries, parent)?;
            // Any copy of a parent satisfies Pulumi.
            order_with_first(document, document.copies(document[parent].urn())[0], entries)?
        }
        None => None,
    };

    // The parents change first, so that a moved entry no longer counts as a descendant of its old one.
    let originals: Vec<(EntryId, Resource)> = entries.iter().map(|id| (*id, document[*id].clone())).collect();
    originals.iter().for_each(|(id, old)| document.replace(*id, old.with_parent(parent_urn.as_ref())));
    let followed = change_urns(document, &moves).inspect_err(|_| {
        originals.iter().for_each(|(id, old)| document.replace(*id, old.clone()));
    })?;
    let moved: HashSet<&Urn> = moves.iter().filter(|(id, _)| document[*id].is_live()).map(|(_, urn)| urn).collect();
    document.edit_pending(|_, record| {
        if moved.contains(record.urn()) { record.with_parent(parent_urn.as_ref()) } else { record.clone() }
    });
    order.into_iter().for_each(|order| document.reorder(order));
    Ok(followed)
}

/// The order alone would not show this cycle in a state that is out of order already.
fn check_ancestry(document: &Document, entries: &[EntryId], parent: EntryId) -> Result<(), Cycle> {
    let line = [parent].into_iter().chain(graph::ancestors(document, parent));
    let line: Vec<&Urn> = line.map(|id| document[id].urn()).collect();
    match line.iter().position(|urn| entries.iter().any(|id| document[*id].urn() == *urn)) {
        Some(last) => Err(Cycle { members: line[..=last].iter().copied().cloned().collect() }),
        None => Ok(()),
    }
}

/// Adds the entry of a component that the program has gained, just ahead of `child`, which is to go under it.
///
/// Unless `grandparent` is given, the component's own parent is the one that the types in `urn` call for: an ancestor
/// of `child` if one fits, and otherwise the only resource that does.
pub(crate) fn add_parent(
    document: &mut Document,
    urn: &Urn,
    child: EntryId,
    grandparent: Option<EntryId>,
) -> Result<EntryId, ReparentError> {
    let model = document[child].urn().parts().ok_or_else(|| ReparentError::Malformed(document[child].urn().clone()))?;
    let parts = urn.parts().filter(|parts| {
        (parts.stack, parts.project) == (model.stack, model.project)
            && !["", ROOT_TYPE].contains(&parts.own_type())
            && parts.provider_package().is_none()
    });
    if parts.is_none() {
        return Err(ReparentError::NotAComponent(urn.clone()));
    }
    if !document.copies(urn).is_empty() {
        return Err(Collision { from: urn.clone(), to: urn.clone() }.into());
    }
    let grandparent = parent_for(document, urn, child, grandparent)?;
    let earliest = grandparent.and_then(|id| document.position(id)).map_or(0, |position| position + 1);
    let component = Resource::component(urn, grandparent.map(|id| document[id].urn()));
    Ok(document.insert(earliest.max(document.position(child).unwrap_or(0)), &component))
}

/// The parent that the types in `urn` call for: `given`, an ancestor of `near`, or the only resource that fits.
pub(super) fn parent_for(
    document: &Document,
    urn: &Urn,
    near: EntryId,
    given: Option<EntryId>,
) -> Result<Option<EntryId>, ReparentError> {
    let types = urn.parts().and_then(|parts| parts.ancestor_types());
    let fits = |id: &EntryId| document[*id].urn().parts().is_some_and(|parent| parent.types_passed_on() == types);
    let candidates: Vec<EntryId> = match (given, graph::ancestors(document, near).into_iter().find(fits)) {
        (Some(given), _) => Some(given).into_iter().filter(fits).collect(),
        (None, Some(ancestor)) => vec![ancestor],
        (None, None) => document.ids().iter().copied().filter(|id| document[*id].is_live() && fits(id)).collect(),
    };
    match candidates[..] {
        [] if given.is_none() && types.is_none() => Ok(None),
        [] => Err(ReparentError::NoGrandparent(urn.clone())),
        [only] => Ok(Some(only)),
        _ => {
            let candidates = candidates.iter().map(|id| document[*id].urn().clone()).collect();
            Err(ReparentError::SeveralGrandparents { component: urn.clone(), candidates })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, names, state, urn};

    fn under(document: &mut Document, children: &str, parent: &str) -> Result<UrnMap, ReparentError> {
        let entries: Vec<EntryId> = children.split(' ').flat_map(|name| document.named(name)).collect();
        reparent(document, &entries, Some(entry(document, parent)))
    }

    fn values(document: &Document) -> Vec<serde_json::Value> {
        document.records().map(Resource::to_value).collect()
    }

    #[test]
    fn the_subtree_and_its_references_follow() {
        let rest = "b(parent=a) c(dep=b,ref=a) n(parent=a,pending=creating)";
        let mut document = state(&format!("C a(protect) a(id=0,delete) {rest} a(pending=updating)"));
        under(&mut document, "a", "C").unwrap();
        let expected = format!("C a(parent=C,protect) a(parent=C,id=0,delete) {rest} a(parent=C,pending=updating)");
        assert_eq!(values(&document), values(&state(&expected)));
    }

    #[test]
    fn a_late_parent_comes_forward_with_what_it_needs_and_nothing_else_moves() {
        let mut document = state("w a x y C(dep=y,dep=w) late(dep=z) z");
        under(&mut document, "a", "C").unwrap();
        assert_eq!(names(&document, document.ids()), "w y C a x late z");
    }

    #[test]
    fn a_parent_and_its_child_can_become_siblings() {
        let mut document = state("C D a(parent=D)");
        under(&mut document, "D a", "C").unwrap();
        assert_eq!(values(&document), values(&state("C D(parent=C) a(parent=C)")));
    }

    #[test]
    fn the_same_parent_derives_a_wrong_urn_again() {
        let mut document = state("C a(parent=C) b(dep=a)");
        let (expected, a) = (document.to_text(), entry(&document, "a"));
        change_urns(&mut document, &[(a, urn("a"))]).unwrap();
        under(&mut document, "a", "C").unwrap();
        assert_eq!(document.to_text(), expected);
    }

    #[test]
    fn a_cycle_a_collision_and_the_root_are_refused_with_nothing_changed() {
        for (entries, child, expected) in [
            ("C", "C", "cycle"),
            ("D C(parent=D)", "D", "cycle"),
            ("C(parent=D) D", "D", "cycle"),
            ("a b(dep=a) C(dep=b)", "a", "cycle"),
            ("C a a(parent=C)", "a", "cannot become"),
            ("C stack", "stack", "root"),
        ] {
            let mut document = state(entries);
            let (child, parent) = (entry(&document, child), entry(&document, "C"));
            let error = reparent(&mut document, &[child], Some(parent)).unwrap_err();
            assert!(error.to_string().contains(expected), "{entries}: {error}");
            assert!(document.is_identical(&state(entries)), "{entries}");
        }
    }

    #[test]
    fn a_new_parent_goes_where_its_types_say() {
        let nested: Urn = "urn:pulumi:dev::shop::demo:index:Component$demo:index:Component::D".parse().unwrap();
        let added = |entries: &str, urn: &Urn| {
            let mut document = state(entries);
            let child = entry(&document, "a");
            let added = add_parent(&mut document, urn, child, None)?;
            Ok(format!("{} in {}", document[added].parent().unwrap().name(), names(&document, document.ids())))
        };
        assert_eq!(added("stack a(parent=stack)", &urn("D")).unwrap(), "stack in stack D a");
        assert_eq!(added("C1 C2 a(parent=C2)", &nested).unwrap(), "C2 in C1 C2 D a");
        assert_eq!(added("a C", &nested).unwrap(), "C in a C D");
        assert!(matches!(added("C1 C2 a", &nested), Err(ReparentError::SeveralGrandparents { .. })));
        assert!(matches!(added("a", &nested), Err(ReparentError::NoGrandparent(_))));
        assert!(matches!(added("a", &urn("P")), Err(ReparentError::NotAComponent(_))));
    }
}
