//! Turns pairs into commands, and tries each on a copy of the state, so that the next can name what it left.

use foldhash::HashMap;

use super::pairing::{Pairing, own_type};
use super::preview::{Preview, State};
use super::{Command, Doubt, DoubtKind, Evidence, Match};
use crate::checkpoint::{Document, EntryId};
use crate::ops;
use crate::urn::Urn;

pub(super) fn script(original: &Document, preview: &Preview, pairing: &Pairing<'_>) -> (Vec<Match>, Vec<Doubt>) {
    let registered = || preview.steps.iter().filter_map(|step| step.new_state.as_ref());
    let mut script = Script {
        document: original.clone(),
        program: registered().map(|state| (&state.urn, state)).collect(),
        commands: Vec::new(),
    };
    let (mut matches, mut doubts) = (Vec::new(), Vec::new());
    // A program registers a parent before its children, so each resource finds its new parent in place.
    for new in registered() {
        let pair = pairing.pairs.get(new.urn.as_str()).map(|(old, evidence)| (&old.urn, *evidence));
        let (from, evidence) = pair.unwrap_or((&new.urn, Evidence::Urn));
        let Some(id) = original.live_copy(from) else { continue };
        if pair.is_none() && script.document[id].urn() == from {
            continue;
        }
        if let Err(reason) = script.bring(id, new) {
            let (deleted, created) = (vec![from.clone()], vec![new.urn.clone()]);
            doubts.push(Doubt { kind: DoubtKind::Blocked, deleted, created, reason });
        }
        let commands = std::mem::take(&mut script.commands);
        if !commands.is_empty() || *script.document[id].urn() == new.urn {
            matches.push(Match { from: from.clone(), to: script.document[id].urn().clone(), evidence, commands });
        }
    }
    (matches, doubts)
}

struct Script<'a> {
    document: Document,
    program: HashMap<&'a Urn, &'a State>,
    commands: Vec<Command>,
}

type Outcome = Result<(), String>;

impl<'a> Script<'a> {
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
