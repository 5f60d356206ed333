//! Edges that lead nowhere, or the wrong way.

use foldhash::{HashMap, HashSet};

use super::{Change, sufferers};
use crate::checkpoint::{Document, EntryId, Reference, Rewrite, Site};
use crate::graph;
use crate::ops::{Collision, relocate};
use crate::text::count;
use crate::urn::{ROOT_TYPE, Urn};
use crate::verify::{Code, Finding, Scope};

const NEW_URNS: &str = "orphans got new URNs, so if the program still has their parent, the next update replaces them; \
    check with `pulumi preview`, and put them back with `suture state reparent`";

/// Whether Pulumi reads the edge in this file, and it can go without changing what the resource is.
fn is_removable(document: &Document, reference: &Reference) -> bool {
    let is_read = reference.site.field().is_some_and(|field| document.reads(field));
    is_read && reference.site.is_edge() && !matches!(reference.site, Site::Parent | Site::Provider)
}

fn all_sufferers(document: &Document, findings: &[&Finding]) -> Vec<EntryId> {
    let mut entries: Vec<EntryId> = findings.iter().flat_map(|finding| sufferers(finding)).collect();
    entries.sort_unstable_by_key(|id| document.position(*id));
    entries.dedup();
    entries
}

/// Removes the removable edges of one entry for which `fault` gives a code and a reason.
pub(super) fn drop_edges(
    document: &mut Document,
    id: EntryId,
    fault: impl Fn(&Document, &Urn) -> Option<(Code, String)>,
) -> Vec<Change> {
    let resource = &document[id];
    let (mut changes, mut listed) = (Vec::new(), HashSet::default());
    let pruned = resource.with_references(|reference| {
        let found = is_removable(document, reference).then(|| fault(document, &reference.urn)).flatten();
        let Some((code, reason)) = found else { return Rewrite::Keep };
        if listed.insert((reference.site, reference.urn.clone())) {
            let target = if reference.urn.is_empty() { "\"\"" } else { reference.urn.name() };
            let action = format!("drop {target} from the `{}` of {}", reference.site, resource.name());
            changes.push(Change::new(code, Some(resource.urn()), action, reason));
        }
        Rewrite::Remove
    });
    document.replace(id, pruned);
    changes
}

pub(super) fn drop_dangling(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let fault = |document: &Document, urn: &Urn| match urn.is_empty() {
        true => Some((Code::EmptyDependency, "older Pulumi versions refuse an empty string there".to_owned())),
        false => {
            document.copies(urn).is_empty().then(|| (Code::MissingDependency, format!("{urn} is not in the state")))
        }
    };
    all_sufferers(document, findings).into_iter().flat_map(|id| drop_edges(document, id, fault)).collect()
}

/// Unlike a longer cycle, a resource that depends on itself leaves nothing to choose.
pub(super) fn drop_self_edges(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let mut changes = Vec::new();
    for id in all_sufferers(document, findings) {
        changes.extend(drop_edges(document, id, |document, urn| {
            let is_own = urn == document[id].urn() && document.copies(urn) == [id];
            is_own.then(|| (Code::Cycle, "nothing can depend on itself".to_owned()))
        }));
    }
    changes
}

/// The parent for resources that have lost theirs. A root that needs other resources could close a cycle.
pub(super) fn foster_parent(document: &Document) -> Option<Urn> {
    let root = &document[document.root()?];
    root.edges().next().is_none().then(|| root.urn().clone())
}

/// Puts entries under `root`, all or none, and makes URNs follow. Returns what was done to each.
pub(super) fn rehome(
    document: &mut Document,
    entries: &[EntryId],
    root: Option<&Urn>,
) -> Result<Vec<String>, Collision> {
    let new_urn = |id: &EntryId| document[*id].urn().parts().map(|parts| (*id, parts.derived(None, parts.own_type())));
    let moves: Vec<(EntryId, Urn)> = entries.iter().filter_map(new_urn).collect();
    let old_urns: Vec<Urn> = entries.iter().map(|id| document[*id].urn().clone()).collect();
    relocate(document, &moves)?;
    let adopt = |(&id, old): (&EntryId, Urn)| {
        let parent = root.filter(|_| document[id].resource_type() != ROOT_TYPE);
        document.replace(id, document[id].with_parent(parent));
        let (name, urn) = (document[id].name(), document[id].urn());
        let action = match parent {
            Some(_) => format!("put {name} under the stack's root"),
            None => format!("leave {name} without a parent"),
        };
        if *urn == old { action } else { format!("{action}, as {urn}") }
    };
    Ok(entries.iter().zip(old_urns).map(adopt).collect())
}

/// The entries among a finding's sufferers whose parent is missing.
pub(super) fn orphans(document: &Document, findings: &[&Finding]) -> Vec<EntryId> {
    let mut orphans = all_sufferers(document, findings);
    orphans.retain(|id| document[*id].parent().is_some_and(|parent| document.copies(parent).is_empty()));
    orphans
}

/// An orphan stays as it is if it or a descendant would take another resource's URN.
pub(super) fn rehome_orphans(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let (mut families, mut indexes) = (Vec::<Vec<EntryId>>::new(), HashMap::default());
    let mut lost_parents = HashMap::default();
    for id in orphans(document, findings) {
        let index = *indexes.entry(document[id].urn().clone()).or_insert(families.len());
        families.resize_with(families.len().max(index + 1), Vec::new);
        families[index].push(id);
        lost_parents.insert(id, document[id].parent().cloned().unwrap_or_default());
    }
    let in_cycles: HashSet<EntryId> = graph::cycles(document).into_iter().flatten().collect();
    let before = document.clone();
    let (root, mut changes) = (foster_parent(document), Vec::new());
    // Halving a batch that fails finds each collision without trying the whole list again for it.
    let mut batches = vec![families.as_slice()];
    while let Some(batch) = batches.pop() {
        let entries = batch.concat();
        match rehome(document, &entries, root.as_ref()) {
            Ok(actions) => changes.extend(entries.iter().zip(actions).map(|(id, action)| {
                let reason = format!("its parent, {}, is not in the state", lost_parents[id]);
                let caution = (*document[*id].urn() != *before[*id].urn()).then(|| NEW_URNS.to_owned());
                Change { caution, ..Change::new(Code::MissingParent, Some(document[*id].urn()), action, reason) }
            })),
            Err(_) if batch.len() > 1 => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
            }
            Err(_) => {}
        }
    }
    // Where only some copies of a URN move, a cycle can arise among the rest. The orphans then wait for a choice.
    if graph::cycles(document).iter().flatten().any(|member| !in_cycles.contains(member)) {
        *document = before;
        changes.clear();
    }
    changes
}

pub(super) fn sort(document: &mut Document, _: &Scope, findings: &[&Finding]) -> Vec<Change> {
    let moved = graph::sort(document);
    let Some(first) = findings.first().filter(|_| !moved.is_empty()) else { return Vec::new() };
    let what = match moved.as_slice() {
        few if few.len() <= 5 => few.iter().map(|id| document[*id].name()).collect::<Vec<_>>().join(", "),
        many => count(many.len(), "resource"),
    };
    vec![Change::mending(first, format!("move {what} in the list"))]
}
