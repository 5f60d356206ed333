//! Moves resources from one stack's state to another's.
//!
//! [`Move::plan`] decides everything that needs no key, and [`Move::apply`] does it.

mod apply;
mod cut;
mod error;
mod extensions;
mod origin;
mod outputs;
mod providers;
mod snippets;
#[cfg(test)]
mod tests;
mod travellers;

pub(crate) use apply::MoveKeys;
pub use apply::Moved;
pub use cut::CutEdge;
pub(crate) use error::MoveError;
use foldhash::{HashMap, HashSet};
pub(crate) use outputs::NewOutput;
use outputs::Outputs;
pub use outputs::Withheld;
pub use providers::ProviderChoice;
use providers::Providers;
use snippets::MovedSnippets;
use travellers::Travellers;

use crate::base::names::StackId;
use crate::state::secrets::{Census, Crypter};
use crate::state::urn::{Urn, UrnParts};
use crate::state::{Document, EntryId, Resource, UrnMap};

#[derive(Clone)]
#[non_exhaustive]
pub(crate) struct MoveOptions {
    /// The destination, whose name and project the URNs get.
    pub stack: StackId,
    /// Also move the ancestors, and so their other descendants.
    pub include_parents: bool,
    /// Entries that stay, with all that would have moved only because of them. See `Move::detach_excluded`.
    pub excluded: Vec<EntryId>,
    /// The destination's entry under which the topmost resources land, instead of its root.
    pub parent: Option<EntryId>,
    /// What stands for a provider of the source, by its URN.
    pub providers: Vec<(Urn, ProviderChoice)>,
    /// Use the destination's provider of the same URN even if its inputs differ.
    pub force: bool,
    /// Whether both stacks have one key, so that ciphertext can move as it is.
    pub shares_key: bool,
    /// Stack outputs for the destination, besides those that come from what moves.
    pub(crate) outputs: Vec<NewOutput>,
    /// The source before earlier moves took resources out of it, whose ids those that move now may repeat.
    pub(crate) source_as_read: Option<Document>,
}

impl MoveOptions {
    pub fn new(stack: StackId) -> Self {
        Self {
            stack,
            include_parents: false,
            excluded: Vec::new(),
            parent: None,
            providers: Vec::new(),
            force: false,
            shares_key: false,
            outputs: Vec::new(),
            source_as_read: None,
        }
    }
}

/// A move that collides with nothing. It holds for as long as neither document gains, loses or renames an entry.
pub(crate) struct Move {
    travellers: Travellers,
    providers: Providers,
    /// The source's entries that the destination gains, in order: those that leave, and copies of providers.
    arriving: Vec<EntryId>,
    /// Each arriving or reused URN as it reads in the destination.
    urns: UrnMap,
    root: Urn,
    /// The parent of whatever leaves its own parent behind.
    landing: Urn,
    snippets: MovedSnippets,
    outputs: Outputs,
    secrets: Census,
    shares_key: bool,
}

impl Move {
    /// Puts the excluded entries whose parents would leave under the source's root, where a program without those
    /// parents has them. It must come before [`Move::plan`]. Returns the URNs that changed.
    pub(crate) fn detach_excluded(
        source: &mut Document,
        chosen: &[EntryId],
        options: &MoveOptions,
    ) -> Result<UrnMap, MoveError> {
        if options.excluded.is_empty() {
            return Ok(UrnMap::default());
        }
        let (orphans, root) = (Travellers::find(source, chosen, options)?.orphans, source.root());
        Ok(super::reparent(source, &orphans, root)?)
    }

    /// Plans to move `chosen` with all their copies, descendants, views and pending operations.
    /// Choosing the root moves what is under it.
    pub fn plan(
        source: &Document,
        destination: &Document,
        chosen: &[EntryId],
        options: &MoveOptions,
    ) -> Result<Self, MoveError> {
        source.check_current().and(destination.check_current())?;
        let travellers = Travellers::find(source, chosen, options)?;
        let root = destination
            .root()
            .map_or_else(|| new_root(source, destination, &options.stack), |root| destination[root].urn().clone());
        let landing = options.parent.map_or(&root, |parent| destination[parent].urn()).clone();

        let parents = &travellers.provider_parents;
        let used = providers::used_by(source, travellers.records(source).chain(parents.iter().map(|id| &source[*id])));
        let mut arriving = [&travellers.entries[..], parents, &used].concat();
        arriving.sort_unstable_by_key(|id| source.position(*id));
        arriving.dedup();

        let mut naming = Naming {
            source,
            destination,
            travellers: &travellers,
            options,
            root: &root,
            landing: &landing,
            urns: UrnMap::default(),
        };
        arriving
            .iter()
            .map(|id| &source[*id])
            .chain(travellers.pending_records(source))
            .try_for_each(|record| naming.add(record))?;
        let urns = naming.urns;
        let providers = Providers::decide(source, destination, &arriving, &travellers, options, &urns)?;
        arriving.retain(|id| !providers.is_reused(*id));

        let mut plan = Self {
            travellers,
            providers,
            arriving,
            urns,
            root,
            landing,
            snippets: MovedSnippets::default(),
            outputs: Outputs::default(),
            secrets: Census::default(),
            shares_key: options.shares_key,
        };
        plan.check_collisions(source, destination)?;
        plan.snippets = MovedSnippets::plan(&plan, source, destination)?;
        plan.choose_outputs(source, destination, options, None)?;
        Ok(plan)
    }

    /// Whether the source's key would let [`Move::choose_outputs`] judge more of its stack outputs.
    pub(crate) fn has_unopened_outputs(&self) -> bool {
        self.outputs.withheld.iter().any(|(_, why)| *why == Withheld::Unopened)
    }

    /// Decides which stack outputs the destination gets. With the source's `key`, secret ones may be among them.
    pub(crate) fn choose_outputs(
        &mut self,
        source: &Document,
        destination: &Document,
        options: &MoveOptions,
        key: Option<&dyn Crypter>,
    ) -> Result<(), MoveError> {
        self.outputs = Outputs::choose([source, destination], &self.travellers, options, key)?;
        let records = self.arriving_records(source).chain(&self.outputs.carrier);
        self.secrets = Census::of(&records.cloned().collect::<Vec<_>>());
        Ok(())
    }

    /// The secrets that the destination gains.
    pub(crate) fn secrets(&self) -> Census {
        self.secrets
    }

    /// Whether [`Move::apply`] must have both keys: to encrypt secrets anew, or to compare providers.
    pub(crate) fn needs_keys(&self) -> bool {
        (self.secrets.encrypted > 0 && !self.shares_key) || self.providers.need_keys()
    }

    /// The entries, then the records of pending operations.
    fn arriving_records<'a>(&'a self, source: &'a Document) -> impl Iterator<Item = &'a Resource> {
        self.arriving.iter().map(|id| &source[*id]).chain(self.travellers.pending_records(source))
    }

    fn check_collisions(&self, source: &Document, destination: &Document) -> Result<(), MoveError> {
        let taken = Taken::of(destination);
        let mut sources: HashMap<&Urn, &Urn> = HashMap::default();
        for record in self.arriving_records(source) {
            let (from, to) = (record.urn(), &self.urns[record.urn()]);
            // An old copy of a provider may join the destination's live one.
            let may_join = record.is_provider() && !record.is_live();
            if (taken.has(destination, to) && !may_join) || *to == self.root {
                return Err(MoveError::Exists { from: from.clone(), to: to.clone() });
            }
            let first = *sources.entry(to).or_insert(from);
            if first != from {
                return Err(MoveError::Merged { first: first.clone(), second: from.clone(), to: to.clone() });
            }
        }
        Ok(())
    }
}

/// The URNs that a document has, found without a look at every entry.
struct Taken {
    pending: HashSet<Urn>,
}

impl Taken {
    fn of(document: &Document) -> Self {
        Self { pending: document.pending_records().map(Resource::urn).cloned().collect() }
    }

    fn has(&self, document: &Document, urn: &Urn) -> bool {
        self.pending.contains(urn) || !document.copies(urn).is_empty()
    }
}

/// The legacy layout knows no project, so there it is taken from the resources.
fn new_root(source: &Document, destination: &Document, stack: &StackId) -> Urn {
    let of_resources = || destination.resources().chain(source.resources()).find_map(|resource| resource.urn().parts());
    let project = stack.project.as_ref().map(|name| name.as_str()).or_else(|| Some(of_resources()?.project));
    Urn::root(stack.name.as_str(), project.unwrap_or_default())
}

/// Derives each URN in the destination from its parent's there.
struct Naming<'a> {
    source: &'a Document,
    destination: &'a Document,
    travellers: &'a Travellers,
    options: &'a MoveOptions,
    root: &'a Urn,
    landing: &'a Urn,
    urns: UrnMap,
}

impl<'a> Naming<'a> {
    fn add(&mut self, record: &'a Resource) -> Result<(), MoveError> {
        // A damaged state may list a child first, or have a cycle of parents.
        let (mut line, mut seen) = (Vec::new(), HashSet::default());
        let mut next = Some(self.representative(record.urn()).unwrap_or(record));
        while let Some(record) =
            next.filter(|record| !self.urns.contains_key(record.urn()) && seen.insert(record.urn()))
        {
            line.push(record);
            next = self.travellers.parent_of(record).and_then(|parent| self.representative(parent));
        }
        for record in line.into_iter().rev() {
            let urn = self.derived(record).ok_or_else(|| MoveError::Malformed(record.urn().clone()))?;
            self.urns.insert(record.urn().clone(), urn);
        }
        Ok(())
    }

    /// The copy whose parent decides the URN of them all.
    fn representative(&self, urn: &Urn) -> Option<&'a Resource> {
        let source = self.source;
        let entry = source.main_copy(urn).map(|id| &source[id]);
        entry.or_else(|| self.travellers.pending_records(source).find(|record| record.urn() == urn))
    }

    fn derived(&self, record: &Resource) -> Option<Urn> {
        let (old, home) = (record.urn().parts()?, self.root.parts());
        let moved_parent = self.travellers.parent_of(record).and_then(|parent| self.urns.get(parent));
        let parent = moved_parent.unwrap_or(if record.is_provider() { self.root } else { self.landing });
        let name = match self.options.providers.iter().find(|(urn, _)| urn == record.urn()) {
            Some((_, ProviderChoice::Existing(chosen))) => return Some(self.destination[*chosen].urn().clone()),
            Some((_, ProviderChoice::CopyAs(name))) => name,
            _ => old.name,
        };
        let project = self.options.stack.project.as_ref().map(|name| name.as_str()).or(home.map(|home| home.project))?;
        Some(
            UrnParts { stack: self.options.stack.name.as_str(), project, name, ..old }
                .derived(Some(parent), old.own_type()),
        )
    }
}
