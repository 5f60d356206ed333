//! The order that Pulumi insists on: every entry after what it needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::checkpoint::{Document, EntryId, Resource};

/// Positions in the document's list.
type Nodes = SmallVec<[usize; 2]>;

/// For each entry, its needs. Any one of a need's copies satisfies it. Edges to nothing are left out.
fn needs(document: &Document, live_copy_first: bool) -> Vec<Vec<Nodes>> {
    let resources: Vec<&Resource> = document.resources().collect();
    let mut copies: HashMap<&str, Nodes> = HashMap::default();
    copies.reserve(resources.len());
    for (node, resource) in resources.iter().enumerate() {
        copies.entry(resource.urn().as_str()).or_default().push(node);
    }
    let copies = |urn: &str| copies.get(urn).into_iter().flatten().copied();
    let needs_of = |resource: &&Resource| {
        let edges = resource.edges().map(|edge| {
            copies(edge.urn.as_str()).filter(|copy| resource.is_served_by(edge, resources[*copy])).collect::<Nodes>()
        });
        let live_copy = (live_copy_first && !resource.is_live())
            .then(|| copies(resource.urn().as_str()).filter(|copy| resources[*copy].is_live()).collect());
        edges.chain(live_copy).filter(|need| !need.is_empty()).collect()
    };
    resources.iter().map(needs_of).collect()
}

/// Holds each entry back until its needs are met. Entries in or behind a cycle are left out.
fn delay_dependents(needs: &[Vec<Nodes>]) -> Vec<usize> {
    let mut waiters: Vec<Vec<(usize, usize)>> = vec![Vec::new(); needs.len()];
    let mut is_met = Vec::new();
    for (node, need) in needs.iter().enumerate().flat_map(|(node, needs)| needs.iter().map(move |need| (node, need))) {
        need.iter().for_each(|copy| waiters[*copy].push((node, is_met.len())));
        is_met.push(false);
    }
    let mut unmet: Vec<usize> = needs.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..needs.len()).filter(|node| unmet[*node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(needs.len());
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &(waiter, need) in &waiters[node] {
            if !std::mem::replace(&mut is_met[need], true) {
                unmet[waiter] -= 1;
                ready.extend((unmet[waiter] == 0).then_some(Reverse(waiter)));
            }
        }
    }
    order
}

/// Settles each need on the copy that comes first in `placed`, which cannot close a cycle that another would avoid.
fn bind(needs: &[Vec<Nodes>], placed: &[usize]) -> Vec<Nodes> {
    let mut rank = vec![usize::MAX; needs.len()];
    placed.iter().enumerate().for_each(|(place, node)| rank[*node] = place);
    let targets = |needs: &Vec<Nodes>| {
        let mut targets: Nodes =
            needs.iter().filter_map(|need| need.iter().copied().min_by_key(|n| rank[*n])).collect();
        targets.sort_unstable();
        targets
    };
    needs.iter().map(targets).collect()
}

/// Depth first from each of `starts` in turn, appending a node to `order` after all that it leads to.
fn finish_order(edges: &[Nodes], starts: impl IntoIterator<Item = usize>, seen: &mut [bool]) -> Vec<usize> {
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for start in starts {
        path.extend((!std::mem::replace(&mut seen[start], true)).then(|| (start, edges[start].iter())));
        while let Some((node, targets)) = path.last_mut() {
            match targets.find(|target| !std::mem::replace(&mut seen[**target], true)) {
                Some(&target) => path.push((target, edges[target].iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}

/// The fewest nodes that must move to give `order`: those outside its longest rising subsequence.
fn moved(order: &[usize]) -> Vec<usize> {
    let (mut tails, mut previous) = (Vec::new(), vec![None; order.len()]);
    for &node in order {
        let length = tails.partition_point(|tail| *tail < node);
        previous[node] = length.checked_sub(1).map(|shorter| tails[shorter]);
        if length == tails.len() { tails.push(node) } else { tails[length] = node }
    }
    let mut stays = vec![false; order.len()];
    std::iter::successors(tails.last().copied(), |node| previous[*node]).for_each(|node| stays[node] = true);
    order.iter().copied().filter(|node| !stays[*node]).collect()
}

/// Puts every entry after what it needs, and a live copy ahead of its old ones where the edges allow.
///
/// It moves either the entries that are early or those that are late, whichever are fewer, and returns them.
/// The members of a [cycle](cycles), and what depends on them, keep their order and go last.
pub fn sort(document: &mut Document) -> Vec<EntryId> {
    let mut needs = self::needs(document, true);
    let mut delayed = delay_dependents(&needs);
    if delayed.len() < needs.len() {
        let relaxed = self::needs(document, false);
        let placed = delay_dependents(&relaxed);
        if placed.len() > delayed.len() {
            (needs, delayed) = (relaxed, placed);
        }
    }
    let mut is_stuck = vec![true; needs.len()];
    delayed.iter().for_each(|node| is_stuck[*node] = false);
    let is_in_order = delayed.is_sorted() && {
        let is_late = |node: usize, need: &Nodes| need.iter().all(|copy| *copy > node && !is_stuck[*copy]);
        !(0..needs.len()).any(|node| needs[node].iter().any(|need| is_late(node, need)))
    };
    if is_in_order {
        return Vec::new();
    }

    let advanced = finish_order(&bind(&needs, &delayed), 0..needs.len(), &mut is_stuck.clone());
    let candidates = [advanced, delayed].map(|mut order| {
        order.extend((0..needs.len()).filter(|node| is_stuck[*node]));
        (moved(&order), order)
    });
    let Some((moved, order)) = candidates.into_iter().min_by_key(|(moved, _)| moved.len()) else { return Vec::new() };
    let [moved, order] = [moved, order].map(|nodes| nodes.iter().map(|node| document.ids()[*node]).collect());
    document.reorder(order);
    moved
}

/// The groups of entries that need each other, so that no order can satisfy them.
pub fn cycles(document: &Document) -> Vec<Vec<EntryId>> {
    let needs = needs(document, false);
    let edges = bind(&needs, &delay_dependents(&needs));
    let mut reversed = vec![Nodes::new(); edges.len()];
    for (node, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|target| reversed[*target].push(node));
    }
    // Kosaraju: in reverse order of finishing, what a node reaches backwards is its component.
    let finished = finish_order(&edges, 0..edges.len(), &mut vec![false; edges.len()]);
    let mut seen = vec![false; edges.len()];
    let mut cycles = Vec::new();
    for node in finished.into_iter().rev() {
        let mut members = finish_order(&reversed, [node], &mut seen);
        if members.len() > 1 || (members == [node] && edges[node].contains(&node)) {
            members.sort_unstable();
            cycles.push(members);
        }
    }
    cycles.sort();
    cycles.iter().map(|members| members.iter().map(|node| document.ids()[*node]).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{names, state};

    fn sorted(entries: &str) -> (String, usize) {
        let mut document = state(entries);
        let moved = sort(&mut document).len();
        assert_eq!(sort(&mut document), [], "{entries} is not at a fixed point");
        (names(&document, document.ids()), moved)
    }

    #[test]
    fn the_smaller_side_moves() {
        assert_eq!(sorted("a b(dep=a) c"), ("a b c".into(), 0));
        assert_eq!(sorted("a(dep=z) b(dep=z) c(dep=z) x z"), ("z a b c x".into(), 1));
        assert_eq!(sorted("a(dep=x,dep=y,dep=z) b x y z"), ("b x y z a".into(), 1));
    }

    #[test]
    fn the_live_copy_goes_first_unless_it_needs_the_old_one() {
        assert_eq!(sorted("a(delete) a").0, "a a†");
        assert_eq!(sorted("a(dep=b) b(dep=a) a(delete)").0, "a† b a");
        assert_eq!(cycles(&state("a(dep=b) b(dep=a) a(delete)")), Vec::<Vec<EntryId>>::new());
    }

    #[test]
    fn a_cycle_is_named_and_the_rest_is_sorted() {
        let document = state("a(dep=b) b(dep=a) c(dep=a) s(dep=s) x(dep=y) y");
        assert_eq!(cycles(&document).iter().map(|cycle| names(&document, cycle)).collect::<Vec<_>>(), ["a b", "s"]);
        assert_eq!(sorted("a(dep=b) b(dep=a) x(dep=y) y").0, "y x a b");
        assert_eq!(sorted("a(dep=b) b(dep=a) y").1, 0);
    }

    #[test]
    fn a_long_reversed_chain_needs_no_stack() {
        let chain: Vec<String> = (0..20_000).map(|n| format!("r{n}(dep=r{})", n + 1)).collect();
        let mut document = state(&chain.join(" "));
        assert!(cycles(&document).is_empty());
        assert_eq!(sort(&mut document).len(), 19_999);
        assert_eq!(document.resources().next().unwrap().name(), "r19999");
    }
}
