//! The edges that a move removes.

use foldhash::HashMap;

use crate::state::urn::Urn;
use crate::state::{Reference, Resource, Site};

/// All that tied one resource to another, which is now in a different stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CutEdge {
    /// The resource that had the edge, as it was in the source.
    pub from: Resource,
    /// What it led to, by its URN in the source.
    pub to: Urn,
    /// The fields that held it.
    pub sites: Vec<Site>,
    /// The inputs of `from` whose values came from `to`.
    pub inputs: Vec<String>,
}

impl CutEdge {
    pub(super) fn at(record: &Resource, reference: &Reference) -> Self {
        let input = || {
            let place = record.node().pointer_to(reference.span().start);
            place.tokens().nth(1).map(|name| name.decoded().into_owned())
        };
        Self {
            from: record.clone(),
            to: reference.urn.clone(),
            sites: vec![reference.site],
            inputs: Vec::from_iter((reference.site == Site::PropertyDependency).then(input).flatten()),
        }
    }

    /// One edge for each pair of resources, in the order of their first mention.
    pub(super) fn merged(mentions: Vec<Self>) -> Vec<Self> {
        let (mut edges, mut places) = (Vec::<Self>::new(), HashMap::default());
        for mention in mentions {
            let place = *places.entry((mention.from.urn().clone(), mention.to.clone())).or_insert(edges.len());
            let Some(edge) = edges.get_mut(place) else {
                edges.push(mention);
                continue;
            };
            add_new(&mut edge.sites, mention.sites);
            add_new(&mut edge.inputs, mention.inputs);
            // A copy that awaits deletion has the values of an earlier program.
            if mention.from.is_live() && !edge.from.is_live() {
                edge.from = mention.from;
            }
        }
        edges
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: Vec<T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
