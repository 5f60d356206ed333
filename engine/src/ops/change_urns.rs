//! Gives entries new URNs and makes the rest of the state follow.

use foldhash::{HashMap, HashSet};

use super::snippets;
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Reference, Resource, Rewrite, Site, UrnMap, graph};
use crate::{Diagnostic, Remedy};

/// Two resources would get one URN.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{from} cannot become {to}, because another resource or a pending operation has or would get that URN")]
#[non_exhaustive]
pub struct Collision {
    pub from: Urn,
    pub to: Urn,
}

impl Diagnostic for Collision {
    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::RenameEither(self.from.to_string())]
    }
}

/// Gives each entry in `moves` its new URN, all at once, so URNs may be swapped. Where that changes an entry's types,
/// its descendants' URNs are derived again. References, pending operations and snippets follow; aliases do not.
///
/// If only some copies of a URN move, references go with the live copy. Returns the URNs that references followed.
pub fn change_urns(document: &mut Document, moves: &[(EntryId, Urn)]) -> Result<UrnMap, Collision> {
    let mut plan = Plan::default();
    moves.iter().for_each(|(id, urn)| plan.add(document, *id, urn.clone()));
    plan.add_descendants(document);
    plan.add_pending_children(document);
    plan.check(document)?;

    // A reference to a provider names one copy, and follows that copy alone.
    let mut providers: HashMap<ProviderRef, &Urn> = HashMap::default();
    // So does the pending delete of an old copy.
    let mut old_copies: HashMap<(Urn, String), &Urn> = HashMap::default();
    let (mut touched, mut declared) = (Vec::new(), Vec::new());
    for (id, urn) in &plan.moves {
        let old = &document[*id];
        if old.is_provider() {
            providers.entry(old.provider_ref()).or_insert(urn);
            if old.id().is_none() {
                // Pulumi has spelt a missing id in two ways.
                providers.entry(ProviderRef::new(old.urn().clone(), "")).or_insert(urn);
            }
        }
        if snippets::uuid_in(old).is_some() {
            declared.push((old.clone(), urn.clone()));
        }
        old_copies.extend(old.id().filter(|_| !old.is_live()).map(|id| ((old.urn().clone(), id.to_owned()), urn)));
        touched.push(*id);
    }
    touched.extend(plan.remaining.keys().flat_map(|urn| document.referrers(urn)));
    let new_provider = |reference: &ProviderRef| providers.get(reference).map(|urn| (*urn).clone());
    let follow = |resource: &Resource| {
        resource.with_references(|reference| match resource.provider().filter(|_| reference.site == Site::Provider) {
            Some(provider) => new_provider(provider).into(),
            None => rewrite(reference, &plan.followed),
        })
    };

    touched.sort_unstable();
    touched.dedup();
    for id in touched {
        let followed = follow(&document[id]);
        document.replace(id, plan.new_urn(id).map_or_else(|| followed.clone(), |urn| followed.with_urn(urn)));
    }
    document.edit_pending(|_, record| {
        let own = record.id().and_then(|id| old_copies.get(&(record.urn().clone(), id.to_owned())).copied());
        follow(record).with_urn(own.or(plan.followed.get(record.urn())).unwrap_or(record.urn()))
    });
    snippets::respell(document, &declared);
    snippets::follow_references(document, |urn| plan.followed.get(urn).cloned());
    Ok(plan.followed)
}

fn rewrite(reference: &Reference, urns: &UrnMap) -> Rewrite {
    match reference.site {
        Site::Alias => Rewrite::Keep,
        Site::Parent
        | Site::Provider
        | Site::Dependency
        | Site::PropertyDependency
        | Site::DeletedWith
        | Site::ReplaceWith
        | Site::ViewOf
        | Site::Property => urns.get(&reference.urn).cloned().into(),
    }
}

#[derive(Default)]
struct Plan {
    moves: Vec<(EntryId, Urn)>,
    indexes: HashMap<EntryId, usize>,
    followed: UrnMap,
    /// For each URN that an entry leaves.
    remaining: HashMap<Urn, Remaining>,
}

/// The copies of a URN that do not move, counted so that each move need not look at them all.
struct Remaining {
    copies: usize,
    live: usize,
    had_live: bool,
}

impl Plan {
    fn new_urn(&self, id: EntryId) -> Option<&Urn> {
        self.indexes.get(&id).map(|index| &self.moves[*index].1)
    }

    fn add(&mut self, document: &Document, id: EntryId, urn: Urn) {
        let old = document[id].urn();
        if urn == *old || self.indexes.contains_key(&id) {
            return;
        }
        self.indexes.insert(id, self.moves.len());
        let remaining = self.remaining.entry(old.clone()).or_insert_with(|| {
            let copies = document.copies(old);
            let live = copies.iter().filter(|copy| document[**copy].is_live()).count();
            Remaining { copies: copies.len(), live, had_live: live > 0 }
        });
        remaining.copies = remaining.copies.saturating_sub(1);
        remaining.live = remaining.live.saturating_sub(usize::from(document[id].is_live()));
        let has_heir = remaining.live > 0 || (remaining.had_live && self.followed.contains_key(old));
        if !has_heir && (document[id].is_live() || remaining.copies == 0) {
            self.followed.insert(old.clone(), urn.clone());
        }
        self.moves.push((id, urn));
    }

    /// The URN that a child of `parent` gets, if the parent's move changes what it passes on.
    fn derived(&self, child: &Urn, parent: &Urn) -> Option<Urn> {
        let new_parent = self.followed.get(parent).filter(|new| changes_types(parent, new))?;
        child.parts().map(|parts| parts.derived(Some(new_parent), parts.own_type()))
    }

    fn add_descendants(&mut self, document: &Document) {
        let mut next = 0;
        while let Some((id, urn)) = self.moves.get(next).cloned() {
            next += 1;
            if changes_types(document[id].urn(), &urn) {
                for child in graph::children(document, id) {
                    let derived = self.derived(document[child].urn(), document[id].urn());
                    derived.into_iter().for_each(|urn| self.add(document, child, urn));
                }
            }
        }
    }

    /// A resource that was being created has no entry, but its URN depends on its parent's all the same.
    fn add_pending_children(&mut self, document: &Document) {
        for record in document.pending_records() {
            let derived = record.parent().and_then(|parent| self.derived(record.urn(), parent));
            if let Some(urn) = derived.filter(|_| document.copies(record.urn()).is_empty()) {
                self.followed.insert(record.urn().clone(), urn);
            }
        }
    }

    fn check(&self, document: &Document) -> Result<(), Collision> {
        let pending = document.pending_records().map(Resource::urn);
        let pending: HashSet<&Urn> = pending.filter(|urn| !self.followed.contains_key(*urn)).collect();
        let mut sources: HashMap<&Urn, &Urn> = HashMap::default();
        let moves = self.moves.iter().map(|(id, to)| (document[*id].urn(), to));
        for (from, to) in moves.chain(&self.followed) {
            let is_taken = pending.contains(to) || document.copies(to).iter().any(|id| !self.indexes.contains_key(id));
            if is_taken || *sources.entry(to).or_insert(from) != from {
                return Err(Collision { from: from.clone(), to: to.clone() });
            }
        }
        Ok(())
    }
}

fn changes_types(old: &Urn, new: &Urn) -> bool {
    old.parts().map(|parts| parts.qualified_type) != new.parts().map(|parts| parts.qualified_type)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{entry, state, urn};

    #[test]
    fn descendants_and_pending_children_follow_new_types() {
        let mut document = state("C D(parent=C) a(parent=D) b(dep=a) n(parent=D,pending=creating)");
        let expected = document.to_text().replace("shop::demo:index:Component", "shop::new:index:Kind");
        let moves = [(entry(&document, "C"), "urn:pulumi:dev::shop::new:index:Kind::C".parse().unwrap())];
        assert_eq!(change_urns(&mut document, &moves).unwrap().len(), 4);
        assert_eq!(document.to_text(), expected);
    }

    #[test]
    fn urns_can_be_swapped_but_not_merged() {
        let mut document = state("a(id=1) b(id=2,dep=a) c(pending=creating)");
        let (a, b) = (entry(&document, "a"), entry(&document, "b"));
        for moves in [vec![(a, urn("b"))], vec![(a, urn("c"))], vec![(a, urn("x")), (b, urn("x"))]] {
            assert!(change_urns(&mut document, &moves).is_err());
        }
        change_urns(&mut document, &[(a, urn("b")), (b, urn("a"))]).unwrap();
        assert_eq!(document.to_text(), state("b(id=1) a(id=2,dep=b) c(pending=creating)").to_text());
    }

    #[test]
    fn a_pending_delete_goes_with_its_own_copy() {
        let entries =
            |old: &str| format!("a(id=1) {old}(id=2,delete) {old}(id=2,pending=deleting) a(id=1,pending=updating)");
        let mut document = state(&entries("a"));
        let old = document.ids()[1];
        change_urns(&mut document, &[(old, urn("b"))]).unwrap();
        assert_eq!(document.to_text(), state(&entries("b")).to_text());
    }

    #[test]
    fn references_stay_with_the_live_copy_and_with_a_provider_id() {
        let mut document = state("P(id=1) P(id=2,delete) a(provider=P#1,dep=P) b(provider=P#2)");
        let old = document.ids()[1];
        change_urns(&mut document, &[(old, urn("P2"))]).unwrap();
        assert_eq!(
            document.to_text(),
            state("P(id=1) P2(id=2,delete) a(provider=P#1,dep=P) b(provider=P2#2)").to_text()
        );
    }
}
