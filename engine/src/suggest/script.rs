//! Turns pairs into commands, and tries each on a copy of the state, so that the next can name what it left.

use foldhash::{HashMap, HashSet};

use super::pairing::{Pairing, is_default_provider, own_type};
use super::preview::{Preview, State, Step};
use super::{Candidate, Command, Doubt, DoubtKind, Evidence, Match, replacements};
use crate::ops;
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId};

/// Each candidate is tried on a copy of the state, and nobody reads more than these.
const MOST_CANDIDATES: usize = 500;
const MOST_CANDIDATES_OF_A_DOUBT: usize = 25;

pub(super) struct Script<'a> {
    original: &'a Document,
    document: Document,
    program: HashMap<&'a Urn, &'a State>,
    commands: Vec<Command>,
}

type Outcome = Result<(), String>;

fn registered(preview: &Preview) -> impl Iterator<Item = &State> {
    let mut seen = HashSet::default();
    preview.steps.iter().filter_map(|step| step.new_state.as_ref()).filter(move |state| seen.insert(&state.urn))
}

fn provider_of(state: &State) -> Option<ProviderRef> {
    state.provider.as_deref()?.parse().ok()
}

impl<'a> Script<'a> {
    pub fn new(original: &'a Document, preview: &'a Preview) -> Self {
        let program = registered(preview).map(|state| (&state.urn, state)).collect();
        Self { original, document: original.clone(), program, commands: Vec::new() }
    }

    pub fn plan(&mut self, preview: &'a Preview, pairing: &Pairing<'_>) -> (Vec<Match>, Vec<Doubt>) {
        let replaced: HashSet<&Urn> = preview.steps.iter().filter(|it| it.is_replacement()).map(|it| &it.urn).collect();
        let (mut matches, mut doubts) = (Vec::new(), Vec::new());
        // A program registers a parent before its children, so each resource finds its new parent in place.
        for new in registered(preview) {
            let pair = pairing.pairs.get(new.urn.as_str()).map(|(old, evidence)| (&old.urn, *evidence));
            let (from, mut evidence) = pair.unwrap_or((&new.urn, Evidence::Urn));
            let Some(id) = self.original.live_copy(from) else { continue };
            let has_moved = pair.is_some() || self.document[id].urn() != from;
            if !has_moved && !replaced.contains(from) {
                continue;
            }
            if !has_moved {
                evidence = Evidence::Provider;
            } else if let Err(reason) = self.bring(id, new) {
                doubts.push(Doubt::new(DoubtKind::Blocked, vec![from.clone()], vec![new.urn.clone()], reason));
            }
            let has_arrived = *self.document[id].urn() == new.urn;
            if has_arrived && let Err(reason) = self.check_provider(id, new).and_then(|()| self.repoint(id, new)) {
                doubts.push(Doubt::new(DoubtKind::Replaced, vec![new.urn.clone()], Vec::new(), reason));
            }
            let commands = std::mem::take(&mut self.commands);
            if !commands.is_empty() || (has_moved && has_arrived) {
                matches.push(Match { from: from.clone(), to: self.document[id].urn().clone(), evidence, commands });
            }
        }
        (matches, doubts)
    }

    /// Whether the plan has given a resource the other provider for which `step` would replace it.
    pub fn has_given_provider(&self, step: &Step) -> bool {
        let provider = |document: &Document| Some(document[document.live_copy(&step.urn)?].provider()?.urn().clone());
        let wanted = step.new_state.as_ref().and_then(provider_of).map(|provider| provider.urn().clone());
        provider(&self.document) == wanted && provider(self.original) != wanted
    }

    /// Adds to each doubt the commands that would settle it in one way or another, after the plan.
    pub fn add_candidates(&mut self, doubts: &mut [Doubt], pairing: &Pairing<'_>) {
        let deleted: HashMap<&Urn, &State> = pairing.deleted.iter().map(|state| (&state.urn, *state)).collect();
        let mut left = MOST_CANDIDATES;
        for doubt in doubts {
            let partners = if doubt.kind == DoubtKind::Replaced { &doubt.deleted } else { &doubt.created };
            let pairs = doubt.deleted.iter().flat_map(|from| partners.iter().map(move |to| (from, to)));
            for (from, to) in pairs.take(MOST_CANDIDATES_OF_A_DOUBT.min(left)) {
                let Some(new) = self.program.get(to).copied() else { continue };
                let id = match (doubt.kind, deleted.get(from)) {
                    (DoubtKind::Ambiguous, Some(old)) if pairing.obstacle(old, new).is_none() => {
                        self.original.live_copy(from)
                    }
                    (DoubtKind::NearMiss, Some(old)) if old.custom == new.custom => self.original.live_copy(from),
                    (DoubtKind::Replaced, _) => {
                        self.document.live_copy(from).filter(|id| self.check_provider(*id, new).is_err())
                    }
                    _ => None,
                };
                let Some(id) = id else { continue };
                left -= 1;
                let before = self.document.clone();
                let outcome = self.bring(id, new).and_then(|()| self.repoint(id, new));
                self.document = before;
                let commands = std::mem::take(&mut self.commands);
                if outcome.is_ok() && !commands.is_empty() {
                    doubt.candidates.push(Candidate { from: from.clone(), to: to.clone(), commands });
                }
            }
        }
    }

    /// The entry's provider and the one that the program gives it, if Pulumi takes that for a change.
    fn change_of_provider(&self, id: EntryId, new: &State) -> Option<(ProviderRef, Urn)> {
        let (old, new) = (self.document[id].provider()?, provider_of(new)?);
        let is_same = old.urn() == new.urn() || (is_default_provider(old.urn()) && is_default_provider(new.urn()));
        if is_same { None } else { Some((old.clone(), new.urn().clone())) }
    }

    /// Under a provider for another account or region, Pulumi would lose track of the object.
    fn check_provider(&self, id: EntryId, new: &State) -> Outcome {
        let Some((old, new)) = self.change_of_provider(id, new) else { return Ok(()) };
        let stored = |id: Option<EntryId>| id.map(|id| self.document[id].to_value()["inputs"].clone());
        let old_inputs = stored(self.document.provider(&old));
        let new_inputs =
            self.program.get(&new).map(|it| it.inputs.clone()).or_else(|| stored(self.document.live_copy(&new)));
        let conflicts = replacements::conflicts(&old_inputs.unwrap_or_default(), &new_inputs.unwrap_or_default());
        if conflicts.is_empty() {
            return Ok(());
        }
        Err(format!(
            "its provider changes from {} to {}, and they differ in {}",
            old.urn().name(),
            new.name(),
            conflicts.join(", ")
        ))
    }

    fn repoint(&mut self, id: EntryId, new: &State) -> Outcome {
        let Some((old, new)) = self.change_of_provider(id, new) else { return Ok(()) };
        let (urn, copies) = self.copies(id);
        let present = self.document.live_copy(&new);
        let provider = match (present, self.document.provider(&old)) {
            (Some(present), _) => Ok(present),
            (None, Some(model)) => ops::copy_provider(&mut self.document, model, &new).map_err(|it| it.to_string()),
            (None, None) => Err(format!("its new provider, {}, has to be created first", new.name())),
        }?;
        if let Err(error) = ops::replace_provider(&mut self.document, &old, provider, Some(&copies)) {
            if present.is_none() {
                self.document.remove(&[provider]);
            }
            return Err(error.to_string());
        }
        self.commands.push(Command::ReplaceProvider {
            urn,
            old: old.to_string(),
            new,
            create_provider: present.is_none(),
        });
        Ok(())
    }

    fn bring(&mut self, id: EntryId, new: &'a State) -> Outcome {
        let new_parents = self.missing_ancestors(new)?;
        // The URN on the way may be taken in one order of the changes and free in another.
        let mut outcome = Ok(());
        for _ in 0..3 {
            outcome = self.rename(id, new).and(self.retype(id, new)).and(self.reparent(id, new, &new_parents));
        }
        outcome
    }

    /// The components above `new` that the state does not have, outermost first.
    fn missing_ancestors(&self, new: &'a State) -> Result<Vec<&'a State>, String> {
        let mut missing = Vec::new();
        let mut parent = new.parent.as_ref();
        while let Some(urn) = parent.filter(|urn| self.document.copies(urn).is_empty()) {
            let state = self.program.get(urn).filter(|state| !state.custom && missing.len() < self.program.len());
            let state = state.ok_or_else(|| format!("it goes under {}, which has to be created first", urn.name()))?;
            missing.push(*state);
            parent = state.parent.as_ref();
        }
        missing.reverse();
        Ok(missing)
    }

    fn copies(&self, id: EntryId) -> (Urn, Vec<EntryId>) {
        let urn = self.document[id].urn();
        (urn.clone(), self.document.copies(urn))
    }

    fn rename(&mut self, id: EntryId, new: &State) -> Outcome {
        let ((urn, copies), name) = (self.copies(id), new.urn.name().to_owned());
        if urn.name() != name {
            let names: Vec<_> = copies.into_iter().map(|copy| (copy, name.clone())).collect();
            ops::rename(&mut self.document, &names).map_err(|error| error.to_string())?;
            self.commands.push(Command::Rename { urn, name });
        }
        Ok(())
    }

    fn retype(&mut self, id: EntryId, new: &State) -> Outcome {
        let ((urn, copies), new_type) = (self.copies(id), own_type(new).to_owned());
        if urn.parts().is_some_and(|parts| parts.own_type() != new_type) {
            let types: Vec<_> = copies.into_iter().map(|copy| (copy, new_type.clone())).collect();
            ops::retype(&mut self.document, &types).map_err(|error| error.to_string())?;
            self.commands.push(Command::Retype { urn, new_type });
        }
        Ok(())
    }

    fn reparent(&mut self, id: EntryId, new: &State, new_parents: &[&State]) -> Outcome {
        for component in new_parents {
            if self.document.copies(&component.urn).is_empty() {
                self.put_under_new(id, component)?;
            }
        }
        let Some(parent) = new.parent.as_ref().and_then(|urn| self.document.main_copy(urn)) else { return Ok(()) };
        let ((urn, copies), parent_urn) = (self.copies(id), self.document[parent].urn().clone());
        let ancestor_types = |urn: &Urn| urn.parts().map(|parts| parts.ancestor_types().map(str::to_owned));
        if self.document[id].parent() != Some(&parent_urn) || ancestor_types(&urn) != ancestor_types(&new.urn) {
            ops::reparent(&mut self.document, &copies, Some(parent)).map_err(|error| error.to_string())?;
            self.commands.push(Command::Reparent { urn, parent: parent_urn, create_parent: false, grandparent: None });
        }
        Ok(())
    }

    fn put_under_new(&mut self, id: EntryId, component: &State) -> Outcome {
        let (urn, copies) = self.copies(id);
        let grandparent = component.parent.as_ref().and_then(|urn| self.document.main_copy(urn));
        let grandparent = grandparent.filter(|id| !self.document[*id].is_root());
        let added = ops::add_parent(&mut self.document, &component.urn, copies[0], grandparent);
        let added = added.map_err(|error| error.to_string())?;
        ops::reparent(&mut self.document, &copies, Some(added)).map_err(|error| {
            self.document.remove(&[added]);
            error.to_string()
        })?;
        let grandparent = grandparent.map(|id| self.document[id].urn().clone());
        self.commands.push(Command::Reparent { urn, parent: component.urn.clone(), create_parent: true, grandparent });
        Ok(())
    }
}
