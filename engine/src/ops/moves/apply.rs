//! Carries out a planned move.

use foldhash::HashSet;

use super::super::relocate::follow_in_snippets;
use super::{Move, MoveError, extensions};
use crate::checkpoint::{Document, Feature, Field, Reference, Resource, Rewrite, Site};
use crate::json::{Node, Splice};
use crate::secrets::{self, Census, Crypter, NewUrn, Records};
use crate::urn::{Urn, UrnParts};

/// The keys that are open. Beyond [need](Move::needs_keys), a key lets references inside its stack's secrets follow.
#[derive(Clone, Copy, Default)]
pub struct MoveKeys<'a> {
    pub source: Option<&'a dyn Crypter>,
    pub destination: Option<&'a dyn Crypter>,
}

/// A mention of a resource that ends up in the other stack. Both URNs are as they were in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Crossing {
    pub from: Urn,
    pub to: Urn,
    pub site: Site,
}

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Moved {
    /// The old and new URN of each entry that left the source, providers aside.
    pub resources: Vec<(Urn, Urn)>,
    /// The providers that the destination gained.
    pub providers: Vec<Urn>,
    pub pending_operations: usize,
    /// The edges that were removed.
    pub cut: Vec<Crossing>,
    /// The resource references that now name a resource of the other stack.
    pub crossing: Vec<Crossing>,
    /// Providers that moved with their parent but were still in use, by the URN of the copy that stayed.
    pub kept_providers: Vec<Urn>,
    /// Moved resources that a snippet declares. Snippets stay.
    pub from_snippets: Vec<Urn>,
    /// How many secrets could hold a reference to a moved resource, and were not opened.
    pub unopened: usize,
}

impl Move {
    /// Changes both documents or, on an error, neither.
    pub fn apply(
        &self,
        source: &mut Document,
        destination: &mut Document,
        keys: MoveKeys<'_>,
    ) -> Result<Moved, MoveError> {
        self.providers.compare_secrets(source, destination, keys)?;
        let mut moved = Moved { pending_operations: self.travellers.pending.len(), ..Moved::default() };
        let taken: HashSet<Urn> = destination.records().map(Resource::urn).cloned().collect();
        let claimed: HashSet<&Urn> = taken.iter().chain(self.urns.values()).collect();
        let mut records: Vec<Resource> =
            self.arriving_records(source).map(|record| self.arrived(source, record, &claimed, &mut moved)).collect();
        let new_urn = |urn: &Urn| self.urns.get(urn).cloned();
        match keys {
            _ if self.shares_key || self.secrets.encrypted == 0 => {
                moved.unopened += follow_in_secrets(&mut records, keys.source, &new_urn);
            }
            MoveKeys { source: Some(old), destination: Some(new) } => secrets::rekey(&mut records, old, new, &new_urn)?,
            _ => return Err(MoveError::NeedsKeys),
        }

        for record in self.arriving.iter().map(|id| &source[*id]) {
            let (from, to) = (record.urn().clone(), self.urns[record.urn()].clone());
            moved.from_snippets.extend(record.has(Field::SnippetId).then(|| from.clone()));
            if record.is_provider() { moved.providers.push(to) } else { moved.resources.push((from, to)) }
        }
        // The destination may mention these resources already, as it does after a move the other way.
        let returning = |urn: &Urn| new_urn(urn).filter(|_| self.travellers.has(urn) && !taken.contains(urn));
        rewrite_mentions(
            destination,
            |urn| returning(urn).is_some(),
            |record| {
                record.with_references(|reference| {
                    returning(&reference.urn).filter(|_| reference.site == Site::Property).into()
                })
            },
        );
        follow_in_secrets(destination, keys.destination, &returning);

        self.arrive(source, destination, &records)?;
        self.leave(source, keys.source, &mut moved);
        extensions::follow(source, destination, &extensions::used_by(records.iter()));
        for list in [&mut moved.cut, &mut moved.crossing] {
            let mut seen = HashSet::default();
            list.retain(|crossing| seen.insert(crossing.clone()));
        }
        Ok(moved)
    }

    /// A record as it reads in the destination, but for its secrets.
    fn arrived(&self, source: &Document, record: &Resource, claimed: &HashSet<&Urn>, moved: &mut Moved) -> Resource {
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
                moved.cut.extend((!reference.urn.is_empty()).then(|| crossing(record, reference)));
                Rewrite::Remove
            }
        });
        let parent = match record.parent() {
            Some(parent) if self.travellers.has(parent) => self.urns.get(parent),
            // A default provider has no parent in any stack.
            parent if record.is_provider() => parent.and(Some(&self.root)),
            _ => Some(&self.landing),
        };
        let placed = followed.with_urn(urn).with_parent(parent);
        self.providers
            .replacement(source, record)
            .map_or_else(|| placed.clone(), |provider| placed.with_provider(provider))
    }

    fn arrive(&self, source: &Document, destination: &mut Document, records: &[Resource]) -> Result<(), MoveError> {
        if destination.root().is_none() {
            destination.insert(0, &Resource::component(&self.root, None));
        }
        let (entries, pending) = records.split_at(self.arriving.len());
        entries.iter().for_each(|record| _ = destination.push(record));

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
        Ok(())
    }

    fn leave(&self, source: &mut Document, key: Option<&dyn Crypter>, moved: &mut Moved) {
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
        rewrite_mentions(
            source,
            |urn| self.travellers.has(urn),
            |record| {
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
                        moved.cut.push(crossing(record, reference));
                        Rewrite::Remove
                    }
                })
            },
        );
        follow_in_snippets(source, new_urn);
        moved.unopened += follow_in_secrets(source, key, &new_urn);
    }
}

fn crossing(record: &Resource, reference: &Reference) -> Crossing {
    Crossing { from: record.urn().clone(), to: reference.urn.clone(), site: reference.site }
}

/// An alias changes stack with its resource. One that is another's URN there would capture that one's references.
fn alias(alias: &Urn, old: &Urn, new: &Urn, claimed: &HashSet<&Urn>) -> Rewrite {
    let rehomed = match (alias.parts(), old.parts(), new.parts()) {
        (Some(parts), Some(old), Some(new)) if (parts.stack, parts.project) == (old.stack, old.project) => {
            UrnParts { stack: new.stack, project: new.project, ..parts }.to_urn()
        }
        _ => alias.clone(),
    };
    if claimed.contains(&rehomed) { Rewrite::Remove } else { Rewrite::To(rehomed) }
}

/// Edits only the records that mention a wanted URN, which in a large stack are few.
fn rewrite_mentions(
    document: &mut Document,
    is_wanted: impl Fn(&Urn) -> bool,
    mut edit: impl FnMut(&Resource) -> Resource,
) {
    document.edit_records(|record| {
        if record.references().iter().any(|reference| is_wanted(&reference.urn)) {
            edit(record)
        } else {
            record.clone()
        }
    });
}

/// Returns how many secrets stayed closed. One that does not open is no reason to stop a move that does not need it.
fn follow_in_secrets(records: &mut impl Records, key: Option<&dyn Crypter>, new_urn: NewUrn<'_>) -> usize {
    if key.is_some() && secrets::follow(records, key, new_urn).is_ok() {
        return 0;
    }
    let census = Census::of(records);
    if census.plaintext > 0 && secrets::follow(records, None, new_urn).is_err() { census.total() } else { census.long }
}
