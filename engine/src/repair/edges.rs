//! Edges that lead nowhere, or the wrong way.

use foldhash::HashSet;

use super::{Case, Mend, all_sufferers};
use crate::base::text::count;
use crate::ops::{Collision, change_urns};
use crate::state::urn::{ROOT_TYPE, Urn};
use crate::state::{Document, EntryId, Reference, Rewrite, Site, graph};
use crate::verify::{Code, Finding};

/// Whether Pulumi reads the edge in this file, and it can go without changing what the resource is.
fn is_removable(document: &Document, reference: &Reference) -> bool {
    let is_read = reference.site.field().is_some_and(|field| document.reads(field));
    is_read && reference.site.is_edge() && !matches!(reference.site, Site::Parent | Site::Provider)
}

/// Removes the removable edges of one entry for which `fault` gives a code and a reason.
pub(super) fn drop_edges(
    document: &mut Document,
    id: EntryId,
    fault: impl Fn(&Document, &Urn) -> Option<(Code, String)>,
) -> Vec<Mend> {
    let resource = &document[id];
    let (mut changes, mut listed) = (Vec::new(), HashSet::default());
    let pruned = resource.with_references(|reference| {
        let found = is_removable(document, reference).then(|| fault(document, &reference.urn)).flatten();
        let Some((code, reason)) = found else { return Rewrite::Keep };
        if listed.insert((reference.site, reference.urn.clone())) {
            let target = if reference.urn.is_empty() { "\"\"" } else { reference.urn.name() };
            let action = format!("drop {target} from the `{}` of {}", reference.site, resource.name());
            changes.push(Mend::new(code, Some(resource.urn()), action, reason));
        }
        Rewrite::Remove
    });
    document.replace(id, pruned);
    changes
}

pub(super) fn drop_empty(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    const REASON: &str = "older Pulumi versions refuse an empty string there";
    let fault = |_: &Document, urn: &Urn| urn.is_empty().then(|| (Code::EmptyDependency, REASON.to_owned()));
    all_sufferers(document, findings).into_iter().flat_map(|id| drop_edges(document, id, fault)).collect()
}

/// Unlike a longer cycle, a resource that depends on itself leaves nothing to choose.
pub(super) fn drop_self_edges(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let mut changes = Vec::new();
    for id in all_sufferers(document, findings) {
        changes.extend(drop_edges(document, id, |document, urn| {
            let is_own = urn == document[id].urn() && document.copies(urn) == [id];
            is_own.then(|| (Code::Cycle, "nothing can depend on itself".to_owned()))
        }));
    }
    changes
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
    change_urns(document, &moves)?;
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

pub(super) fn sort(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let moved = graph::sort(document);
    let Some(first) = findings.first().filter(|_| !moved.is_empty()) else { return Vec::new() };
    let what = match moved.as_slice() {
        few if few.len() <= 5 => few.iter().map(|id| document[*id].name()).collect::<Vec<_>>().join(", "),
        many => count(many.len(), "resource"),
    };
    vec![Mend::mending(first, format!("move {what} in the list"))]
}
