//! Makes room in the order for a new edge, and moves nothing else.

use foldhash::{HashMap, HashSet};

use crate::base::text::bullets;
use crate::state::urn::Urn;
use crate::state::{Document, EntryId};

/// A new edge would close a circle.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("that would make a cycle, in which each needs the next and the last needs the first:{}", bullets(.members.iter()))]
#[non_exhaustive]
pub struct Cycle {
    pub members: Vec<Urn>,
}

/// The order in which `needed`, with all that it needs in turn, comes before every one of `users`.
/// There is none if the present order will do, and finding that out does not depend on the size of the state.
pub(super) fn order_with_first(
    document: &Document,
    needed: EntryId,
    users: &[EntryId],
) -> Result<Option<Vec<EntryId>>, Cycle> {
    let Some(first) = users.iter().filter_map(|user| document.position(*user)).min() else { return Ok(None) };
    let is_late = |id: &EntryId| document.position(*id) >= Some(first);
    if !is_late(&needed) {
        return Ok(None);
    }
    let users: HashSet<EntryId> = users.iter().copied().collect();
    let mut needed_by: HashMap<EntryId, Option<EntryId>> = HashMap::from_iter([(needed, None)]);
    let mut waiting = vec![needed];
    while let Some(id) = waiting.pop() {
        if users.contains(&id) {
            let path = std::iter::successors(Some(id), |id| needed_by[id]);
            let mut members: Vec<Urn> = path.map(|id| document[id].urn().clone()).collect();
            members.reverse();
            return Err(Cycle { members });
        }
        let resource = &document[id];
        let targets = resource.edges().filter_map(|edge| {
            document.copies(&edge.urn).into_iter().find(|copy| resource.is_served_by(edge, &document[*copy]))
        });
        // Older versions of Pulumi want the live copy ahead of the others.
        for target in targets.chain(document.live_copy(resource.urn())).filter(is_late) {
            needed_by.entry(target).or_insert_with(|| {
                waiting.push(target);
                Some(id)
            });
        }
    }
    let (before, rest) = document.ids().split_at(first);
    let (brought, after): (Vec<_>, Vec<_>) = rest.iter().partition(|id| needed_by.contains_key(id));
    Ok(Some([before, &brought, &after].concat()))
}
