//! Carries out a planned move.

use foldhash::HashSet;

use super::{CutEdge, Move, MoveError, Outputs, Taken, Withheld, extensions};
use crate::json::{Node, Splice};
use crate::ops::{Edge, snippets};
use crate::state::secrets::{self, Crypter};
use crate::state::urn::{Urn, UrnParts};
use crate::state::{Document, EntryId, Feature, Reference, Resource, Rewrite, Site};

/// The two keys, if the move [needs](Move::needs_keys) them.
#[derive(Clone, Copy, Default)]
pub(crate) struct MoveKeys<'a> {
    pub source: Option<&'a dyn Crypter>,
    pub destination: Option<&'a dyn Crypter>,
}

/// What a move did, and what it had to cut.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Moved {
    /// The old and new URN of each entry that left the source, providers aside.
    pub resources: Vec<(Urn, Urn)>,
    /// The providers that the destination gained.
    pub providers: Vec<Urn>,
    pub pending_operations: usize,
    /// The new URNs of excluded entries that went under the source's root, since an ancestor left.
    pub detached: Vec<Urn>,
    /// The edges that were removed.
    pub cut: Vec<CutEdge>,
    /// The names of the stack outputs that the destination gained. The source keeps its own.
    pub outputs: Vec<String>,
    /// The source's stack outputs that come, or may come, from the moved resources and were not copied.
    pub withheld_outputs: Vec<(String, Withheld)>,
    /// The resource references that now name a resource of the other stack.
    pub crossing: Vec<Edge>,
    /// Providers that moved with their parent but were still in use, by the URN of the copy that stayed.
    pub kept_providers: Vec<Urn>,
    /// The destination's providers that are used although these inputs differ.
    pub forced_providers: Vec<(Urn, Vec<String>)>,
    /// What each entry that moved, or provider that was copied or reused, is in the destination. With these, a
    /// transaction makes the references inside secrets follow.
    pub entries: Vec<(EntryId, EntryId)>,
}

impl Move {
    /// Changes both documents or, on an error, neither.
    pub(crate) fn apply(
        &self,
        source: &mut Document,
        destination: &mut Document,
        keys: MoveKeys<'_>,
    ) -> Result<Moved, MoveError> {
        self.providers.compare_secrets(source, destination, keys)?;
        let mut moved = Moved { pending_operations: self.travellers.pending.len(), ..Moved::default() };
        moved.forced_providers.clone_from(&self.providers.forced);
        let (taken, new_urns) = (Taken::of(destination), self.urns.values().collect::<HashSet<_>>());
        let claimed = |urn: &Urn| new_urns.contains(urn) || taken.has(destination, urn);
        let mut records: Vec<Resource> =
            self.arriving_records(source).map(|record| self.arrived(source, record, &claimed, &mut moved)).collect();
        let followed = |carrier: &Resource| carrier.with_references(|it| self.urns.get(&it.urn).cloned().into());
        records.extend(self.outputs.carrier.as_ref().map(followed));
        if self.secrets.encrypted > 0 && !self.shares_key {
            let (old, new) = keys.source.zip(keys.destination).ok_or(MoveError::NeedsKeys)?;
            secrets::rekey(&mut records, old, new, &|_| None)?;
        }
        let outputs = records.pop_if(|_| self.outputs.carrier.is_some());

        for record in self.arriving.iter().map(|id| &source[*id]) {
            let (from, to) = (record.urn().clone(), self.urns[record.urn()].clone());
            if record.is_provider() { moved.providers.push(to) } else { moved.resources.push((from, to)) }
        }
        // The destination may mention these resources already, as it does after a move the other way.
        let mut returned = self.urns.clone();
        returned.retain(|urn, _| self.travellers.has(urn) && !taken.has(destination, urn));
        let returning = |urn: &Urn| returned.get(urn).cloned();
        rewrite_mentions(destination, returned.keys(), |record| {
            record.with_references(|reference| match reference.site {
                Site::Property => returning(&reference.urn).into(),
                _ => Rewrite::Keep,
            })
        });

        let arrived = self.arrive(source, destination, &records)?;
        moved.outputs = outputs.map(|carrier| Outputs::deliver(&carrier, destination)).unwrap_or_default();
        moved.withheld_outputs.clone_from(&self.outputs.withheld);
        moved.entries =
            self.arriving.iter().copied().zip(arrived).chain(self.providers.reused_entries(destination)).collect();
        self.leave(source, &mut moved);
        extensions::follow(source, destination, &extensions::used_by(records.iter()));
        moved.cut = CutEdge::merged(moved.cut);
        let mut seen = HashSet::default();
        moved.crossing.retain(|crossing| seen.insert(crossing.clone()));
        Ok(moved)
    }

    /// A record as it reads in the destination, but for its secrets.
    fn arrived(
        &self,
        source: &Document,
        record: &Resource,
        claimed: &dyn Fn(&Urn) -> bool,
        moved: &mut Moved,
    ) -> Resource {
        let urn = &self.urns[record.urn()];
        let followed = record.with_references(|reference| match (reference.site, self.urns.get(&reference.urn)) {
            (Site::Alias, _) => alias(&reference.urn, record.urn(), urn, claimed),
            (_, Some(new)) => Rewrite::To(new.clone()),
            (Site::Parent | Site::Provider | Site::ViewOf, None) => Rewrite::Keep,
            (Site::Property, None) => {
                let stays = !source.copies(&reference.urn).is_empty();
                moved.crossing.extend(stays.then(|| crossing(record, reference)));
                Rewrite::Keep
            }
            (Site::Dependency | Site::PropertyDependency | Site::DeletedWith | Site::ReplaceWith, None) => {
                moved.cut.extend((!reference.urn.is_empty()).then(|| CutEdge::at(record, reference)));
                Rewrite::Remove
            }
        });
        let parent = match self.travellers.parent_of(record) {
            Some(parent) => self.urns.get(parent),
            // A default provider has no parent in any stack.
            None if record.is_provider() => record.parent().and(Some(&self.root)),
            None => Some(&self.landing),
        };
        let placed = followed.with_urn(urn).with_parent(parent);
        self.providers
            .replacement(source, record)
            .map_or_else(|| placed.clone(), |provider| placed.with_provider(provider))
    }

    fn arrive(
        &self,
        source: &Document,
        destination: &mut Document,
        records: &[Resource],
    ) -> Result<Vec<EntryId>, MoveError> {
        if destination.root().is_none() {
            destination.insert(0, &Resource::component(&self.root, None));
        }
        let (entries, pending) = records.split_at(self.arriving.len());
        let arrived = entries.iter().map(|record| destination.push(record)).collect();
        snippets::append(destination, &self.snippets.arriving);

        let operations: Vec<Node<'_>> = source.pending_nodes().collect();
        let with_record = |(index, record): (&usize, &Resource)| {
            let text = operations[*index].raw();
            let operation = Node::whole(text);
            let mut splice = Splice::new(operation);
            splice.set_field(operation, "resource", Some(record.node()), &[]);
            splice.finish()
        };
        let texts: Vec<String> = self.travellers.pending.iter().zip(pending).map(with_record).collect();
        destination.push_pending(&texts.iter().map(|text| Node::whole(text)).collect::<Vec<_>>());

        // Without opening them all, nobody can tell which secret holds the byte string.
        if self.secrets.total() > 0 && source.declared_features().iter().any(|name| name == Feature::ByteString.name())
        {
            let mut features = destination.needed_features();
            features.insert(Feature::ByteString);
            destination.declare_features(&features)?;
        }
        Ok(arrived)
    }

    fn leave(&self, source: &mut Document, moved: &mut Moved) {
        let kept = &self.providers.kept;
        let (staying, leaving): (Vec<_>, Vec<_>) =
            self.travellers.entries.iter().partition(|id| kept.contains_key(source[**id].urn()));
        source.remove(&leaving);
        source.retain_pending(|index, _| self.travellers.pending.binary_search(&index).is_err());
        for id in staying {
            let root = source.root().filter(|root| source.position(*root) < source.position(id));
            let urn = &kept[source[id].urn()];
            source.replace(id, source[id].with_urn(urn).with_parent(root.map(|root| source[root].urn())));
            moved.kept_providers.push(urn.clone());
        }

        let new_urn =
            |urn: &Urn| kept.get(urn).or_else(|| self.urns.get(urn).filter(|_| self.travellers.has(urn))).cloned();
        rewrite_mentions(source, self.urns.keys().filter(|urn| self.travellers.has(urn)), |record| {
            record.with_references(|reference| match (reference.site, new_urn(&reference.urn)) {
                (Site::Alias, _) | (_, None) => Rewrite::Keep,
                (_, Some(new)) if kept.contains_key(&reference.urn) => Rewrite::To(new),
                (Site::Property, Some(new)) => {
                    moved.crossing.push(crossing(record, reference));
                    Rewrite::To(new)
                }
                // Only a pending operation can be left with these, and nothing checks its references.
                (Site::Parent | Site::Provider | Site::ViewOf, Some(_)) => Rewrite::Keep,
                (Site::Dependency | Site::PropertyDependency | Site::DeletedWith | Site::ReplaceWith, Some(_)) => {
                    moved.cut.push(CutEdge::at(record, reference));
                    Rewrite::Remove
                }
            })
        });
        snippets::remove(source, &self.snippets.leaving);
        snippets::follow_references(source, new_urn);
    }
}

fn crossing(record: &Resource, reference: &Reference) -> Edge {
    Edge { from: record.urn().clone(), to: reference.urn.clone(), site: reference.site }
}

/// An alias changes stack with its resource. One that is another's URN there would capture that one's references.
fn alias(alias: &Urn, old: &Urn, new: &Urn, claimed: &dyn Fn(&Urn) -> bool) -> Rewrite {
    let rehomed = match (alias.parts(), old.parts(), new.parts()) {
        (Some(parts), Some(old), Some(new)) if (parts.stack, parts.project) == (old.stack, old.project) => {
            UrnParts { stack: new.stack, project: new.project, ..parts }.to_urn()
        }
        _ => alias.clone(),
    };
    if claimed(&rehomed) { Rewrite::Remove } else { Rewrite::To(rehomed) }
}

/// Edits the pending operations, and of the entries only those that mention one of `urns`.
fn rewrite_mentions<'a>(
    document: &mut Document,
    urns: impl Iterator<Item = &'a Urn>,
    mut edit: impl FnMut(&Resource) -> Resource,
) {
    let mut holders: Vec<EntryId> = urns.flat_map(|urn| document.referrers(urn)).collect();
    holders.sort_unstable_by_key(|id| document.position(*id));
    holders.dedup();
    for id in holders {
        document.replace(id, edit(&document[id]));
    }
    document.edit_pending(|_, record| edit(record));
}
