//! How the two copies of a stack that is in both layouts differ.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use crate::base::text::count;
use crate::json::Node;
use crate::state::urn::Urn;
use crate::state::{Document, Resource};

/// The most resources that one line names.
const NAMED: usize = 5;

/// Each pair has the legacy layout's side first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Difference {
    pub resources: [usize; 2],
    pub last_update: [Option<Timestamp>; 2],
    /// The resources that only that side has.
    pub only: [Vec<Urn>; 2],
    pub changed: Vec<Urn>,
    /// The fields of the deployment that differ, besides its resources and manifest.
    pub fields: Vec<&'static str>,
}

fn by_urn(document: &Document) -> BTreeMap<&Urn, Vec<&Resource>> {
    let mut copies: BTreeMap<_, Vec<_>> = BTreeMap::new();
    document.resources().for_each(|resource| copies.entry(resource.urn()).or_default().push(resource));
    copies
}

impl Difference {
    /// `None` if they mean the same, however they are spelt. Both are in the current format.
    pub(super) fn between(legacy: &Document, project: &Document) -> Option<Self> {
        let sides = [legacy, project];
        let [old, new] = sides.map(by_urn);
        let only = [(&old, &new), (&new, &old)].map(|(these, those)| {
            these.keys().filter(|urn| !those.contains_key(*urn)).map(|&urn| urn.clone()).collect()
        });
        let values = |copies: &[&Resource]| copies.iter().map(|copy| copy.to_value()).collect::<Vec<_>>();
        let changed =
            old.iter().filter(|(urn, copies)| new.get(*urn).is_some_and(|other| values(copies) != values(other)));
        let differs = |name: &&str| {
            let [old, new]: [Option<Value>; 2] = sides
                .map(|side| side.deployment_field(name).filter(|value| !value.is_empty()).as_ref().map(Node::to_value));
            old != new
        };
        let difference = Self {
            resources: sides.map(Document::len),
            last_update: sides.map(Document::last_update),
            only,
            changed: changed.map(|(&urn, _)| urn.clone()).collect(),
            fields: ["secrets_providers", "pending_operations", "snippets", "extensions"]
                .into_iter()
                .filter(differs)
                .collect(),
        };
        let is_same =
            difference.only.iter().chain([&difference.changed]).all(Vec::is_empty) && difference.fields.is_empty();
        (!is_same).then_some(difference)
    }
}

/// Indented lines, to follow a colon.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (side, layout) in ["legacy", "project"].into_iter().enumerate() {
            write!(f, "\n  the {layout} copy has {}", count(self.resources[side], "resource"))?;
            self.last_update[side].map_or(Ok(()), |time| write!(f, ", and was last updated {time:.0}"))?;
        }
        let lists = [
            ("only in the legacy copy", &self.only[0]),
            ("only in the project copy", &self.only[1]),
            ("changed", &self.changed),
        ];
        for (label, urns) in lists.into_iter().filter(|(_, urns)| !urns.is_empty()) {
            let names = urns.iter().take(NAMED).map(|urn| urn.parts().map_or(urn.as_str(), |parts| parts.name));
            write!(f, "\n  {label}: {}", names.collect::<Vec<_>>().join(", ").replace('\n', "\\n"))?;
            if urns.len() > NAMED {
                write!(f, " and {} more", urns.len() - NAMED)?;
            }
        }
        self.fields.iter().try_for_each(|field| write!(f, "\n  their `{field}` differ"))
    }
}
