//! Fields that must agree with a resource's URN. The URN is what the program knows it by, so the field gives way.

use foldhash::HashMap;

use super::{Case, Mend, all_sufferers, without_new_cycles};
use crate::state::urn::{ROOT_TYPE, Urn};
use crate::state::{Document, EntryId, Field, Resource};
use crate::verify::{Code, Finding};

/// Whether Pulumi would derive the record's URN under `parent`. A malformed URN is not this rule's business.
pub(super) fn fits(record: &Resource, parent: Option<&Urn>) -> bool {
    let passed_on = parent.and_then(Urn::parts).and_then(|parent| parent.types_passed_on());
    record.urn().parts().is_none_or(|parts| parts.ancestor_types() == passed_on)
}

/// The parent for resources that need none but the stack. A root that needs other resources could close a cycle.
pub(super) fn root_parent(document: &Document) -> Option<Urn> {
    let root = &document[document.root()?];
    root.edges().next().is_none().then(|| root.urn().clone())
}

/// The resources that could be each child's parent, by the types in its URN.
pub(super) struct Parents {
    by_types: HashMap<String, Vec<Urn>>,
    root: Option<Urn>,
}

impl Parents {
    pub fn of(document: &Document) -> Self {
        let mut by_types = HashMap::<_, Vec<_>>::default();
        for resource in document.resources().filter(|resource| resource.is_live()) {
            if let Some(parts) = resource.urn().parts() {
                by_types.entry(parts.qualified_type.to_owned()).or_default().push(resource.urn().clone());
            }
        }
        Self { by_types, root: root_parent(document) }
    }

    /// The only parent that fits `child`. The inner `None` is no parent at all, in a state without a root.
    pub fn only_fit(&self, child: &Urn) -> Option<Option<Urn>> {
        let parts = child.parts()?;
        match parts.ancestor_types().map(|types| self.by_types.get(types).map_or(&[][..], Vec::as_slice)) {
            None if parts.own_type() == ROOT_TYPE => Some(None),
            None => Some(self.root.clone()),
            Some([only]) => Some(Some(only.clone())),
            Some(_) => None,
        }
    }
}

/// Gives each child its parent, with the reason, unless that closes a cycle.
pub(super) fn set_parents(
    document: &mut Document,
    code: Code,
    children: &[(EntryId, Option<Urn>, String)],
) -> Vec<Mend> {
    without_new_cycles(document, children, |document, (child, parent, reason)| {
        document.replace(*child, document[*child].with_parent(parent.as_ref()));
        let (urn, name) = (document[*child].urn(), document[*child].name());
        let action = match parent {
            Some(parent) => format!("make {} the parent of {name}", parent.name()),
            None => format!("leave {name} without a parent"),
        };
        vec![Mend::new(code, Some(urn), action, reason)]
    })
}

pub(super) fn follow_urns(document: &mut Document, case: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let (past, parents) = (&case.options.past, Parents::of(document));
    let mut children = Vec::new();
    for child in all_sufferers(document, findings) {
        let record = &document[child];
        let former = past.records.main_copy(record.urn()).and_then(|entry| past.records[entry].parent());
        if let Some(former) = former.filter(|it| fits(record, Some(it)) && !document.copies(it).is_empty()) {
            let reason = format!("it was so in version {}, and its URN still says so", past.version_of(record.urn()));
            children.push((child, Some(former.clone()), reason));
        } else if let Some(only) = parents.only_fit(record.urn()).filter(|only| only.as_ref() != record.parent()) {
            children.push((child, only, "nothing else fits the types in its URN".to_owned()));
        }
    }
    set_parents(document, Code::UrnParentMismatch, &children)
}

pub(super) fn types_from_urns(document: &mut Document, _: &Case<'_>, findings: &[&Finding]) -> Vec<Mend> {
    let mut changes = Vec::new();
    for finding in findings {
        for entry in super::sufferers(finding) {
            let record = document[entry].clone();
            let Some(parts) = record.urn().parts().filter(|parts| !parts.own_type().is_empty()) else { continue };
            let typed = record.with_string(Field::Type, Some(parts.own_type()));
            // Making a provider of something else, or the other way round, would break what uses it.
            let keeps_role = !record.has(Field::Type) || typed.is_provider() == record.is_provider();
            if keeps_role && !typed.is_identical(&record) {
                document.replace(entry, typed);
                let action = format!("give {} the type in its URN, {}", parts.name, parts.own_type());
                changes.push(Mend::mending(finding, action));
            }
        }
    }
    changes
}
