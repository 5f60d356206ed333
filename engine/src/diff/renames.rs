//! The URNs that changed between two states, and the references that only follow them.

use foldhash::HashMap;

use crate::state::urn::Urn;
use crate::state::{Reference, Resource};

const PREFIX: &str = "urn:pulumi:";

/// `TYPES::NAME`, which stays when a stack or project is renamed. A malformed URN is all local.
pub(super) fn local_part(urn: &Urn) -> &str {
    let length = urn.parts().map_or(urn.as_str().len(), |parts| parts.qualified_type.len() + 2 + parts.name.len());
    &urn.as_str()[urn.as_str().len() - length..]
}

/// `STACK::PROJECT`.
fn home_part(urn: &Urn) -> Option<&str> {
    urn.as_str().strip_suffix(local_part(urn))?.strip_prefix(PREFIX)?.strip_suffix("::")
}

#[derive(Default)]
pub(super) struct Renames<'a> {
    urns: HashMap<&'a str, &'a str>,
    pub home: Option<(&'a str, &'a str)>,
}

impl<'a> Renames<'a> {
    pub fn of(pairs: impl Iterator<Item = (&'a Resource, &'a Resource)>) -> Self {
        let mut renames = Self::default();
        for (old, new) in pairs.filter(|(old, new)| !old.is_identical(new) && old.urn() != new.urn()) {
            if old.is_live() || !renames.urns.contains_key(old.urn().as_str()) {
                renames.urns.insert(old.urn().as_str(), new.urn().as_str());
            }
            let homes = || home_part(old.urn()).zip(home_part(new.urn())).filter(|(old, new)| old != new);
            renames.home = renames.home.or_else(homes);
        }
        renames
    }

    /// What a URN, or a provider reference, is called afterwards, if that is something else.
    pub fn followed(&self, old: &str) -> Option<String> {
        if let Some(new) = self.urns.get(old) {
            return Some((*new).to_owned());
        }
        if let Some((new, id)) = old.rsplit_once("::").and_then(|(urn, id)| Some((self.urns.get(urn)?, id))) {
            return Some(format!("{new}::{id}"));
        }
        let (from, to) = self.home?;
        Some(format!("{PREFIX}{to}::{}", old.strip_prefix(PREFIX)?.strip_prefix(from)?.strip_prefix("::")?))
    }

    /// Whether two records are the same text but for references that follow. It parses nothing, and may say no wrongly.
    pub fn explain(&self, old: &Resource, new: &Resource) -> bool {
        let provider_ids = [old, new].map(|side| side.provider().map(|provider| provider.id()));
        if self.urns.is_empty()
            || old.references().len() != new.references().len()
            || provider_ids[0] != provider_ids[1]
        {
            return false;
        }
        let mut changed: Vec<(&Reference, &Reference)> =
            old.references().iter().zip(new.references()).filter(|(from, to)| from.urn != to.urn).collect();
        changed.sort_by_key(|(from, _)| from.span().start);
        let (mut old_at, mut new_at) = (0, 0);
        for (from, to) in &changed {
            if self.urns.get(from.urn.as_str()) != Some(&to.urn.as_str())
                || old.text().get(old_at..from.span().start) != new.text().get(new_at..to.span().start)
            {
                return false;
            }
            (old_at, new_at) = (from.span().end, to.span().end);
        }
        !changed.is_empty() && old.text()[old_at..] == new.text()[new_at..]
    }
}
