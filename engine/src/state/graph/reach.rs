//! What can be reached from some entries.

use foldhash::HashSet;

use crate::state::{Document, EntryId, Site};

/// The copy of an entry's parent that stands for it: the live one, if there is one.
pub(crate) fn parent(document: &Document, id: EntryId) -> Option<EntryId> {
    document.main_copy(document[id].parent()?)
}

/// From the parent upwards. A cycle of parents is walked once.
pub(crate) fn ancestors(document: &Document, id: EntryId) -> Vec<EntryId> {
    let mut seen = HashSet::from_iter([id]);
    std::iter::successors(parent(document, id), |id| parent(document, *id)).take_while(|id| seen.insert(*id)).collect()
}

pub(crate) fn children(document: &Document, id: EntryId) -> Vec<EntryId> {
    let urn = document[id].urn();
    let mut children = document.referrers(urn);
    children.retain(|child| document[*child].parent() == Some(urn));
    children
}

/// Everything below `roots`, without the roots themselves, each after its parent.
pub fn descendants(document: &Document, roots: &[EntryId]) -> Vec<EntryId> {
    let mut seen: HashSet<EntryId> = roots.iter().copied().collect();
    let mut found = roots.to_vec();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        found.extend(children(document, id).into_iter().filter(|child| seen.insert(*child)));
        next += 1;
    }
    found.split_off(roots.len())
}

/// An entry that cannot stay without another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dependent {
    pub entry: EntryId,
    pub needs: EntryId,
    pub site: Site,
}

/// The entries that would break, directly or in turn, if `removed` went. They are in the order of the file.
pub(crate) fn dependents(document: &Document, removed: &[EntryId]) -> Vec<Dependent> {
    let mut gone: HashSet<EntryId> = removed.iter().copied().collect();
    let (mut waiting, mut found) = (removed.to_vec(), Vec::new());
    while let Some(needs) = waiting.pop() {
        let copies = document.copies(document[needs].urn());
        for entry in document.referrers(document[needs].urn()) {
            let resource = &document[entry];
            let is_earlier = |other: EntryId| document.position(other) < document.position(entry);
            // Another copy will do, unless the edge would then be out of order for the first time.
            let stands_in = |copy: EntryId| !gone.contains(&copy) && (is_earlier(copy) || !is_earlier(needs));
            let broken = resource.references().iter().find(|reference| {
                (reference.site.is_edge() || reference.site == Site::ViewOf)
                    && resource.is_served_by(reference, &document[needs])
                    && !copies.iter().any(|copy| stands_in(*copy) && resource.is_served_by(reference, &document[*copy]))
            });
            if let Some(site) = broken.map(|reference| reference.site)
                && gone.insert(entry)
            {
                waiting.push(entry);
                found.push(Dependent { entry, needs, site });
            }
        }
    }
    found.sort_by_key(|dependent| document.position(dependent.entry));
    found
}
