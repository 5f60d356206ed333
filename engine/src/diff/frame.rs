//! The differences outside the list of resources.

use foldhash::HashMap;

use super::values::{Comparison, compare_records};
use super::{Diff, PropertyChange};
use crate::json::Node;
use crate::state::{DEPLOYMENT_FIELDS, Document, PendingOperation};

/// A pending operation that is on one side only, or whose record differs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PendingChange<'a> {
    pub before: Option<&'a PendingOperation>,
    pub after: Option<&'a PendingOperation>,
}

impl<'a> Diff<'a> {
    /// The pending operations that only one side has.
    pub fn pending(&self) -> Vec<PendingChange<'a>> {
        let [before, after] = [self.before, self.after].map(|side| side.map_or(&[][..], Document::pending));
        let urn = |operation: &'a PendingOperation| operation.resource.as_ref().map_or("", |it| it.urn().as_str());
        let mut waiting: HashMap<(&str, String), Vec<usize>> = HashMap::default();
        for (index, new) in after.iter().enumerate().rev() {
            waiting.entry((new.kind.as_str(), urn(new).to_owned())).or_default().push(index);
        }
        let mut changes = Vec::new();
        for old in before {
            let mut urns = self.renames.followed(urn(old)).into_iter().chain([urn(old).to_owned()]);
            let new = urns.find_map(|urn| waiting.get_mut(&(old.kind.as_str(), urn))?.pop()).map(|index| &after[index]);
            let is_same = new.is_some_and(|new| match old.resource.as_ref().zip(new.resource.as_ref()) {
                Some((old, new)) => {
                    old.is_identical(new) || compare_records(old, new, &self.renames).changes.is_empty()
                }
                None => true,
            });
            if !is_same {
                changes.push(PendingChange { before: Some(old), after: new });
            }
        }
        let mut added: Vec<usize> = waiting.into_values().flatten().collect();
        added.sort_unstable();
        changes.extend(added.into_iter().map(|index| PendingChange { before: None, after: Some(&after[index]) }));
        changes
    }

    /// How `version`, `features`, `secrets_providers` and the deployment's other settings differ.
    pub fn settings(&self) -> Vec<PropertyChange<'a>> {
        let Some((before, after)) = self.before.zip(self.after) else { return Vec::new() };
        let mut comparison = Comparison::new(&self.renames);
        let mut compare = |name: &str, find: &dyn Fn(&'a Document) -> Option<Node<'a>>| {
            let sides = [before, after].map(|side| find(side).filter(|value| !value.is_empty()));
            comparison.within(name, |comparison| comparison.values(sides));
        };
        for name in ["version", "features"] {
            compare(name, &|side| side.frame().field(name));
        }
        for name in
            DEPLOYMENT_FIELDS.iter().filter(|name| !["manifest", "resources", "pending_operations"].contains(name))
        {
            compare(name, &|side| side.deployment_field(name));
        }
        comparison.changes
    }
}
