//! The ways out of a URN or an object that is tracked twice, and of a cycle.

use foldhash::HashMap;

use super::{Action, Choice, MOST_CHOICES};
use crate::repair::{Decision, Others, copies, sufferers};
use crate::state::{Document, EntryId, Site, brief};
use crate::verify::Finding;

pub(super) fn duplicates(document: &Document, finding: &Finding) -> Vec<Choice> {
    let all = copies::live_copies(document, finding);
    let shown: Vec<_> = all.iter().take(MOST_CHOICES).map(|id| &document[*id]).collect();
    let mut choices = Vec::new();
    for (index, (copy, mut details)) in shown.iter().zip(brief::differences(&shown)).enumerate() {
        let same_id = all.iter().filter(|other| document[**other].id() == copy.id()).count();
        let which = copy.id().filter(|_| same_id == 1).map_or_else(|| format!("#{}", index + 1), str::to_owned);
        let leaves_objects = !copy.is_provider()
            && all.iter().any(|other| document[*other].id().is_some_and(|other| Some(other) != copy.id()));
        let fates: &[_] = match leaves_objects {
            true => &[
                (Others::Delete, ", and have the next update delete the other in the cloud"),
                (Others::Forget, ", and forget the other, which stays in the cloud untracked"),
            ],
            false => &[(Others::Forget, "")],
        };
        for (others, fate) in fates {
            let stated = if leaves_objects { Some(*others) } else { None };
            let action = Action::Keep { urn: copy.urn().clone(), which: which.clone(), others: stated };
            let decision = Decision::Keep { entry: all[index], others: *others };
            let choice = Choice::deciding(format!("keep {which}{fate}"), action, decision);
            choices.push(Choice { details: std::mem::take(&mut details), ..choice });
        }
    }
    choices
}

pub(super) fn twins(document: &Document, finding: &Finding) -> Vec<Choice> {
    let forget = |entry: EntryId| {
        let twin = &document[entry];
        Choice::new(format!("forget {}, once the program no longer has it", twin.name()), Action::Forget(twin.clone()))
    };
    sufferers(finding).map(forget).collect()
}

/// One way round a group of entries that need each other.
fn one_loop(document: &Document, finding: &Finding) -> Vec<(EntryId, EntryId)> {
    let mut visited: HashMap<EntryId, Option<usize>> = sufferers(finding).map(|id| (id, None)).collect();
    let (mut path, mut next) = (Vec::new(), sufferers(finding).next());
    while let Some(id) = next {
        if let Some(Some(start)) = visited.insert(id, Some(path.len())) {
            return path.split_off(start);
        }
        next = document[id].edges().find_map(|edge| {
            let is_target =
                |copy: &EntryId| visited.contains_key(copy) && document[id].is_served_by(edge, &document[*copy]);
            document.copies(&edge.urn).into_iter().find(is_target)
        });
        path.extend(next.map(|target| (id, target)));
    }
    Vec::new()
}

pub(super) fn cuts(document: &Document, finding: &Finding) -> Vec<Choice> {
    let cut = |(entry, target): (EntryId, EntryId)| {
        let (from, to) = (&document[entry], &document[target]);
        let has = |site: Site| from.edges().any(|edge| edge.site == site && edge.urn == *to.urn());
        let label = match (has(Site::Provider), has(Site::Parent)) {
            (true, _) => return None,
            (_, true) => {
                format!("move {} from under {} to the stack's root, which changes its URN", from.name(), to.name())
            }
            _ => format!("make {} no longer depend on {}", from.name(), to.name()),
        };
        let action = Action::Cut { from: from.urn().clone(), to: to.urn().clone() };
        Some(Choice::deciding(label, action, Decision::Cut { entry, target: to.urn().clone() }))
    };
    one_loop(document, finding).into_iter().filter_map(cut).take(MOST_CHOICES).collect()
}
