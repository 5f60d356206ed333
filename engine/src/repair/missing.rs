//! Parents and dependencies that resources name, but the state lacks.

use foldhash::{HashMap, HashSet};

use super::parents::{Parents, root_parent, set_parents};
use super::{Case, Mend, RepairOptions, edges, without_new_cycles};
use crate::base::names::StackId;
use crate::ops::bring_back::{Along, Earlier, Returning, insert_before_dependents};
use crate::state::urn::{ROOT_TYPE, Urn};
use crate::state::{Document, EntryId, Field, OperationKind, Resource, Rewrite, Signed, Site};
use crate::verify::{Code, Finding};

/// What is known of a missing resource.
pub(super) enum Fate {
    /// A pending create may yet bring it.
    Awaited,
    /// Its object is live under this URN.
    Renamed(Urn),
    Moved(StackId),
    /// The past has its record, and this is what would come back.
    Remembered(Returning),
    /// The past has its record, which cannot come back as it is.
    Unusable,
    /// The program has it as a custom resource, so without its entry the next update creates it again.
    Wanted,
    Component,
    Custom,
    Unknown,
}

/// A missing URN, and the entries that have an edge to it.
pub(super) struct Missing {
    pub urn: Urn,
    pub children: Vec<EntryId>,
    pub dependents: Vec<EntryId>,
}

impl Missing {
    /// In the order in which the file first names them.
    pub fn all(document: &Document) -> Vec<Self> {
        let present: HashSet<&Urn> = document.resources().map(Resource::urn).collect();
        let (mut all, mut places) = (Vec::<Self>::new(), HashMap::default());
        for (entry, resource) in document.entries() {
            for edge in resource.edges().filter(|edge| edge.site != Site::Provider && !present.contains(&edge.urn)) {
                if !edge.site.field().is_some_and(|field| document.reads(field)) {
                    continue;
                }
                let place = *places.entry(&edge.urn).or_insert(all.len());
                if place == all.len() {
                    all.push(Self { urn: edge.urn.clone(), children: Vec::new(), dependents: Vec::new() });
                }
                let list =
                    if edge.site == Site::Parent { &mut all[place].children } else { &mut all[place].dependents };
                if list.last() != Some(&entry) {
                    list.push(entry);
                }
            }
        }
        all
    }

    pub fn code(&self) -> Code {
        if self.children.is_empty() { Code::MissingDependency } else { Code::MissingParent }
    }

    fn change(&self, action: String, reason: String) -> Mend {
        Mend::new(self.code(), Some(&self.urn), action, reason)
    }

    /// Removes every edge but those from children.
    pub fn drop_edges(&self, document: &mut Document, reason: &str) -> Vec<Mend> {
        let fault = |_: &Document, urn: &Urn| (*urn == self.urn).then(|| (Code::MissingDependency, reason.to_owned()));
        self.dependents.iter().flat_map(|entry| edges::drop_edges(document, *entry, fault)).collect()
    }

    /// Adds a component with the missing URN, which has nothing in the cloud and which the next update fills in.
    pub fn stand_in(&self, document: &mut Document, parents: &Parents) -> Mend {
        let parent = parents.only_fit(&self.urn).unwrap_or_else(|| root_parent(document));
        insert_before_dependents(document, &Resource::component(&self.urn, parent.as_ref()));
        let reason = "its children must keep their URNs, and a component has nothing in the cloud".to_owned();
        self.change(format!("add an empty component in place of {}", self.urn.name()), reason)
    }
}

/// Weighs the state, the past and the program.
pub(super) struct Witnesses<'a> {
    options: &'a RepairOptions,
    earlier: Earlier<'a>,
    awaited: HashSet<Urn>,
    /// Whether the resources of each type in the state are custom.
    is_custom: HashMap<String, bool>,
    packages: HashSet<String>,
}

impl<'a> Witnesses<'a> {
    pub fn new(document: &Document, options: &'a RepairOptions) -> Self {
        let creates = document.pending().iter();
        let creates = creates.filter(|it| matches!(it.kind, OperationKind::Creating | OperationKind::Importing));
        let providers = document.resources().filter_map(|resource| resource.urn().parts()?.provider_package());
        Self {
            options,
            earlier: Earlier::new(document, &options.past.records),
            awaited: creates.filter_map(|create| Some(create.resource.as_ref()?.urn().clone())).collect(),
            is_custom: document.records().map(|it| (it.resource_type().to_owned(), it.has(Field::Custom))).collect(),
            packages: providers.map(str::to_owned).collect(),
        }
    }

    pub fn fate(&self, document: &Document, urn: &Urn) -> Fate {
        let past = &self.options.past;
        if self.awaited.contains(urn) {
            return Fate::Awaited;
        }
        if let Some(stack) = past.elsewhere.get(urn) {
            return Fate::Moved(stack.clone());
        }
        if let Some(entry) = past.records.main_copy(urn) {
            let record = &past.records[entry];
            if let Some(successor) = self.earlier.successor(document, record) {
                return Fate::Renamed(document[successor].urn().clone());
            }
            return match self.returning(document, entry) {
                Some(returning) => Fate::Remembered(returning),
                None if record.has(Field::Custom) => Fate::Unusable,
                None => Fate::Component,
            };
        }
        match self.options.program.as_ref().and_then(|program| program.record(urn)) {
            Some(record) if record.has(Field::Custom) => Fate::Wanted,
            Some(_) => Fate::Component,
            None => self.kind(document, urn),
        }
    }

    /// What comes back with an entry of the past, unless one of those records cannot.
    pub fn returning(&self, document: &Document, entry: EntryId) -> Option<Returning> {
        let past = &self.options.past;
        let is_usable =
            |record: &Resource| past.is_usable(document, record) && !past.elsewhere.contains_key(record.urn());
        let plan =
            |along| self.earlier.plan(document, &[entry], along).ok().filter(|it| it.records.iter().all(is_usable));
        plan(Along::Dependencies).or_else(|| plan(Along::Needs))
    }

    /// What the state itself shows about a resource that nobody remembers.
    fn kind(&self, document: &Document, urn: &Urn) -> Fate {
        let Some(own_type) = urn.parts().map(|parts| parts.own_type()) else { return Fate::Unknown };
        // A resource reference has an id exactly if its target is custom.
        let by_reference = || {
            document.referrers(urn).into_iter().find_map(|referrer| {
                let mut values = document[referrer].signed_values();
                let is_to_it = |value: &Signed<'_>| {
                    matches!(value, Signed::Reference { urn: to, .. } if to.as_str().is_some_and(|to| to == urn.as_str()))
                };
                values.find(|(_, value)| is_to_it(value)).map(|(node, _)| node.get("id").is_some())
            })
        };
        let package = own_type.split(':').next().unwrap_or_default();
        match self.is_custom.get(own_type).copied().or_else(by_reference) {
            _ if own_type == ROOT_TYPE => Fate::Component,
            Some(true) => Fate::Custom,
            Some(false) => Fate::Component,
            // A custom resource would have left its provider behind, and most have a module such as `s3/bucket`.
            None if self.packages.contains(package) || package.starts_with("pulumi") || own_type.contains('/') => {
                Fate::Unknown
            }
            None => Fate::Component,
        }
    }
}

/// The URNs of the resources and providers that the state names and lacks.
pub(crate) fn lost(document: &Document) -> Vec<Urn> {
    let providers = super::providers::missing(document).into_iter().map(|provider| provider.urn().clone());
    let mut urns: Vec<Urn> = Missing::all(document).into_iter().map(|missing| missing.urn).chain(providers).collect();
    urns.sort_unstable();
    urns.dedup();
    urns
}

/// Whether a preview could tell something about a missing resource that the state and the past do not.
pub(crate) fn is_worth_previewing(document: &Document, options: &RepairOptions) -> bool {
    let all = Missing::all(document);
    if all.is_empty() {
        return false;
    }
    let witnesses = Witnesses::new(document, options);
    all.iter().any(|missing| matches!(witnesses.fate(document, &missing.urn), Fate::Custom | Fate::Unknown))
}

pub(super) fn mend(document: &mut Document, case: &Case<'_>, _: &[&Finding]) -> Vec<Mend> {
    let mut all = Missing::all(document);
    all.retain(|missing| case.is_wanted(missing.code()));
    let (witnesses, parents) = (Witnesses::new(document, case.options), Parents::of(document));
    let mut orphans = Vec::new();
    let mut changes = without_new_cycles(document, &all, |document, missing| {
        if !document.copies(&missing.urn).is_empty() {
            return Vec::new();
        }
        let (urn, is_parent) = (&missing.urn, !missing.children.is_empty());
        let fate = witnesses.fate(document, urn);
        match fate {
            Fate::Renamed(successor) => vec![repoint(document, missing, &successor)],
            Fate::Moved(stack) => missing.drop_edges(document, &format!("{} is in {stack} now", urn.name())),
            Fate::Remembered(returning) if needs_no_choice(document, &returning) => {
                super::restore(document, &returning, missing.code(), &case.options.past)
            }
            Fate::Awaited | Fate::Remembered(_) | Fate::Unusable | Fate::Wanted => Vec::new(),
            Fate::Component | Fate::Custom | Fate::Unknown if is_parent => {
                let is_in_program = case.options.program.as_ref().is_some_and(|it| it.record(urn).is_some());
                let is_lost_root =
                    document.root().is_none() && urn.parts().is_some_and(|it| it.qualified_type == ROOT_TYPE);
                let fit = |child: &EntryId| Some((*child, parents.only_fit(document[*child].urn())?));
                match missing.children.iter().map(fit).collect::<Option<Vec<_>>>() {
                    Some(fits) if !is_in_program && !is_lost_root => {
                        let reason = format!("{urn} is not in the state, and nothing else fits the child's URN");
                        orphans.extend(fits.into_iter().map(|(child, parent)| (child, parent, reason.clone())));
                        Vec::new()
                    }
                    _ if matches!(fate, Fate::Component) => vec![missing.stand_in(document, &parents)],
                    _ => Vec::new(),
                }
            }
            Fate::Component | Fate::Custom | Fate::Unknown => {
                let mut changes = missing.drop_edges(document, &format!("{urn} is not in the state"));
                let is_unchecked = case.options.program.is_none() && !matches!(fate, Fate::Component);
                if let Some(first) = changes.first_mut().filter(|_| is_unchecked) {
                    first.caution = Some(UNCHECKED.to_owned());
                }
                changes
            }
        }
    });
    orphans.sort_by_key(|(child, ..)| *child);
    orphans.dedup_by_key(|(child, ..)| *child);
    changes.extend(set_parents(document, Code::MissingParent, &orphans));
    changes
}

const UNCHECKED: &str = "no copy of the state has what these edges led to, and the program was not asked; if \
    a preview plans to create it and it exists, import it first";

/// An object comes back unasked only as a parent: the program that has the child must have it too.
fn needs_no_choice(document: &Document, returning: &Returning) -> bool {
    let mut parents: HashSet<&Urn> = HashSet::default();
    returning.records.iter().all(|record| {
        let has_children =
            || document.referrers(record.urn()).iter().any(|it| document[*it].parent() == Some(record.urn()));
        let is_parent = parents.contains(record.urn()) || has_children();
        if is_parent {
            parents.extend(record.parent());
        }
        let is_harmless = !record.has_object() || record.has(Field::External);
        record.is_live() && (is_harmless || is_parent)
    }) && returning.dropped.is_empty()
}

fn repoint(document: &mut Document, missing: &Missing, successor: &Urn) -> Mend {
    for &entry in missing.children.iter().chain(&missing.dependents) {
        let is_successor = document[entry].urn() == successor;
        let repointed = document[entry].with_references(|reference| match reference.site {
            Site::Alias | Site::Provider => Rewrite::Keep,
            _ if reference.urn != missing.urn => Rewrite::Keep,
            _ if is_successor => Rewrite::Remove,
            _ => Rewrite::To(successor.clone()),
        });
        document.replace(entry, repointed);
    }
    let (old, new) = (missing.urn.name(), successor.name());
    missing
        .change(format!("point the edges to {old} at {new}"), format!("the object of {old} is tracked as {successor}"))
}
