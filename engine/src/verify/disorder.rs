//! Edges that point forwards. Each is either part of a cycle or merely out of order.

use foldhash::HashMap;

use super::check::{Check, Extent, Place};
use super::{Anchor, Code, Fix};
use crate::base::text::bullets;
use crate::state::{EntryId, graph};

pub(super) struct Disorder {
    /// The members of each, and its first edge that points forwards.
    cycles: Vec<(Vec<EntryId>, Option<Place>)>,
    cycle_of: HashMap<EntryId, usize>,
    /// The other edges, each with its target.
    late: Vec<(EntryId, Place)>,
    has_one_target: bool,
}

impl Disorder {
    pub fn new(check: &Check<'_>) -> Self {
        let cycles: Vec<_> = graph::cycles(check.document).into_iter().map(|members| (members, None)).collect();
        let members = (0..).zip(&cycles).flat_map(|(cycle, (members, _))| members.iter().map(move |id| (*id, cycle)));
        let cycle_of = members.collect();
        Self { cycles, cycle_of, late: Vec::new(), has_one_target: check.extent == Extent::OneOutOfOrder }
    }

    pub fn add(&mut self, entry: EntryId, offset: usize, target: EntryId) {
        let place = Place::in_entry(entry, offset);
        match self.cycle_of.get(&target).filter(|cycle| self.cycle_of.get(&entry) == Some(cycle)) {
            Some(cycle) => _ = self.cycles[*cycle].1.get_or_insert(place),
            None if self.has_one_target && self.late.first().is_some_and(|(first, _)| *first != target) => {}
            None => self.late.push((target, place)),
        }
    }

    pub fn report(mut self, check: &mut Check<'_>) {
        let document = check.document;
        self.late.sort_by_key(|(target, _)| *target);
        for edges in self.late.chunk_by(|a, b| a.0 == b.0) {
            let places: Vec<Place> = edges.iter().map(|(_, place)| *place).collect();
            let (target, sufferers) = (document[edges[0].0].urn(), check.sufferers(&places));
            let message = format!("{target} comes after {sufferers}, which must follow it");
            check.report_all(Code::OutOfOrder, &places, message, Fix::Repair);
        }
        for (members, closing) in self.cycles {
            let Some(closing) = closing else { continue };
            let others = members.iter().filter(|id| Anchor::Entry(**id) != closing.anchor);
            let places: Vec<Place> = [closing].into_iter().chain(others.map(|id| Place::in_entry(*id, 0))).collect();
            let urns = members.iter().map(|id| document[*id].urn());
            let message = match members.as_slice() {
                [only] => format!("{} depends on itself", document[*only].name()),
                _ => format!("these resources need each other:{}", bullets(urns)),
            };
            check.report_all(Code::Cycle, &places, message, Fix::Repair);
        }
    }
}
