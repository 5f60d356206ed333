//! The order that Pulumi insists on: every entry after what it needs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::Copies;
use super::lists::Lists;
use crate::state::{Document, EntryId};

/// What entries need before them. A node is a position in the document's list. Edges to nothing are left out.
struct Needs {
    nodes: usize,
    /// For each need, whose it is. These rise.
    owners: Vec<u32>,
    /// For each need, the copies of which any one satisfies it.
    copies: Lists,
}

impl Needs {
    fn of(document: &Document, live_copy_first: bool) -> Self {
        let (all, at) = (Copies::new(document), |node: usize| &document[document.ids()[node]]);
        let mut needs = Self { nodes: document.len(), owners: Vec::new(), copies: Lists::default() };
        for (node, resource) in document.resources().enumerate() {
            for edge in resource.edges() {
                needs.add(node, all.of(&edge.urn).filter(|copy| resource.is_served_by(edge, at(*copy))));
            }
            if live_copy_first && !resource.is_live() {
                needs.add(node, all.of(resource.urn()).filter(|copy| at(*copy).is_live()));
            }
        }
        needs
    }

    fn add(&mut self, node: usize, copies: impl Iterator<Item = usize>) {
        let mut copies = copies.peekable();
        if copies.peek().is_some() {
            self.owners.push(node as u32);
            self.copies.push(copies);
        }
    }

    fn each(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = usize>)> {
        self.owners.iter().enumerate().map(|(need, node)| (*node as usize, self.copies.get(need)))
    }

    /// Holds each entry back until its needs are met. Entries in or behind a cycle are left out.
    fn delay_dependents(&self) -> Vec<usize> {
        let (waiting, mut is_met) = (self.copies.inverted(self.nodes), vec![false; self.owners.len()]);
        let mut unmet = vec![0_u32; self.nodes];
        self.owners.iter().for_each(|node| unmet[*node as usize] += 1);
        let mut ready: BinaryHeap<_> = (0..self.nodes).filter(|node| unmet[*node] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(self.nodes);
        while let Some(Reverse(node)) = ready.pop() {
            order.push(node);
            for need in waiting.get(node).filter(|need| !std::mem::replace(&mut is_met[*need], true)) {
                let waiter = self.owners[need] as usize;
                unmet[waiter] -= 1;
                ready.extend((unmet[waiter] == 0).then_some(Reverse(waiter)));
            }
        }
        order
    }

    /// Settles each need on the copy that comes first in `placed`, which cannot close a cycle that another would avoid.
    fn bind(self, placed: &[usize]) -> Lists {
        let mut rank = vec![usize::MAX; self.nodes];
        placed.iter().enumerate().for_each(|(place, node)| rank[*node] = place);
        let (mut needs, mut edges) = (self.each().peekable(), Lists::default());
        for node in 0..self.nodes {
            let own = std::iter::from_fn(|| needs.next_if(|(owner, _)| *owner == node));
            let mut targets: SmallVec<[usize; 8]> =
                own.filter_map(|(_, copies)| copies.min_by_key(|copy| rank[*copy])).collect();
            targets.sort_unstable();
            edges.push(targets);
        }
        edges
    }
}

/// Depth first from each of `starts` in turn, appending a node to `order` after all that it leads to.
fn finish_order(edges: &Lists, starts: impl IntoIterator<Item = usize>, seen: &mut [bool]) -> Vec<usize> {
    let (mut order, mut path) = (Vec::new(), Vec::new());
    for start in starts {
        path.extend((!std::mem::replace(&mut seen[start], true)).then(|| (start, edges.get(start))));
        while let Some((node, targets)) = path.last_mut() {
            match targets.find(|target| !std::mem::replace(&mut seen[*target], true)) {
                Some(target) => path.push((target, edges.get(target))),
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
/// The members of a cycle, and what depends on them, keep their order and go last.
pub fn sort(document: &mut Document) -> Vec<EntryId> {
    let (nodes, mut needs) = (document.len(), Needs::of(document, true));
    let mut delayed = needs.delay_dependents();
    if delayed.len() < nodes {
        let relaxed = Needs::of(document, false);
        let placed = relaxed.delay_dependents();
        if placed.len() > delayed.len() {
            (needs, delayed) = (relaxed, placed);
        }
    }
    let mut is_stuck = vec![true; nodes];
    delayed.iter().for_each(|node| is_stuck[*node] = false);
    let has_late_need = || needs.each().any(|(node, mut copies)| copies.all(|copy| copy > node && !is_stuck[copy]));
    if delayed.is_sorted() && !has_late_need() {
        return Vec::new();
    }

    let advanced = finish_order(&needs.bind(&delayed), 0..nodes, &mut is_stuck.clone());
    let candidates = [advanced, delayed].map(|mut order| {
        order.extend((0..nodes).filter(|node| is_stuck[*node]));
        (moved(&order), order)
    });
    let Some((moved, order)) = candidates.into_iter().min_by_key(|(moved, _)| moved.len()) else { return Vec::new() };
    let [moved, order] = [moved, order].map(|nodes| nodes.iter().map(|node| document.ids()[*node]).collect());
    document.reorder(order);
    moved
}

/// The groups of entries that need each other, so that no order can satisfy them.
pub(crate) fn cycles(document: &Document) -> Vec<Vec<EntryId>> {
    let needs = Needs::of(document, false);
    let placed = needs.delay_dependents();
    if placed.len() == document.len() {
        return Vec::new();
    }
    let edges = needs.bind(&placed);
    let reversed = edges.inverted(edges.len());
    // Kosaraju: in reverse order of finishing, what a node reaches backwards is its component.
    let finished = finish_order(&edges, 0..edges.len(), &mut vec![false; edges.len()]);
    let mut seen = vec![false; edges.len()];
    let mut cycles = Vec::new();
    for node in finished.into_iter().rev() {
        let mut members = finish_order(&reversed, [node], &mut seen);
        if members.len() > 1 || (members == [node] && edges.get(node).any(|target| target == node)) {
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
