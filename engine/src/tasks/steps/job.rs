//! What a step works with.

use super::{Applied, Done, Step, adopt, entries, urns, values};
use crate::pulumi::Pulumi;
use crate::state::select::Selector;
use crate::state::{Document, EntryId};
use crate::tasks::{Chooser, Copies, Selected, Selection, TaskError, User, drift, move_resources, repair, settle};
use crate::transaction::{Target, Transaction};

/// An open transaction, seen from a step on one of its targets.
pub(in crate::tasks) struct Job<'a> {
    pub transaction: &'a mut Transaction,
    pub target: &'a Target,
    pub pulumi: &'a Pulumi<'a>,
    pub user: &'a dyn User,
    pub applied: &'a mut Applied,
}

impl Job<'_> {
    pub(super) fn run(&mut self, step: &Step) -> Result<(), TaskError> {
        let done = match step {
            Step::Rename { which, name } => urns::rename(self, which, name.as_deref()),
            Step::Retype { which, new_type } => urns::retype(self, which, new_type),
            Step::Reparent { which, parent } => urns::reparent(self, which, parent),
            Step::Delete { which, options } => entries::delete(self, which, *options),
            Step::Flag { which, flag, on } => entries::flag(self, which, *flag, *on),
            Step::ReplaceProvider { old, new, create, only } => {
                entries::replace_provider(self, old, new, *create, only)
            }
            Step::Patch { which, patch, kind, .. } => values::patch(self, which, patch, kind),
            Step::Seal { what, history } => values::seal(self, what, *history),
            Step::Move { to, request } => move_resources::run(self, to, request),
            Step::Settle(claim) => settle::run(self, claim),
            Step::Adopt(stray) => adopt::run(self, stray),
            Step::AcceptDrift { which, ignore, force } => drift::accept(self, which, ignore, *force),
            Step::Repair(request) => repair::run(self, request),
        }?;
        self.note(done);
        Ok(())
    }

    pub(super) fn note(&mut self, done: Done) {
        self.applied.done.push((self.target.clone(), done));
    }

    pub fn document(&self) -> Result<&Document, TaskError> {
        Ok(self.transaction.document(self.target)?)
    }

    pub fn document_mut(&mut self) -> Result<&mut Document, TaskError> {
        Ok(self.transaction.document_mut(self.target)?)
    }

    /// See [`Chooser::many`].
    pub fn select(&mut self, which: &Selection, copies: Copies) -> Result<Vec<EntryId>, TaskError> {
        let selected = self.chooser()?.many(which, copies)?;
        Ok(self.take(selected))
    }

    /// See [`Chooser::one`].
    pub fn select_one(&mut self, which: &Selection, copies: Copies) -> Result<Vec<EntryId>, TaskError> {
        let selected = self.chooser()?.one(which, copies)?;
        Ok(self.take(selected))
    }

    /// The live copy of one resource.
    pub fn find(&mut self, selector: &Selector) -> Result<EntryId, TaskError> {
        Ok(self.select_one(&selector.clone().into(), Copies::Live)?[0])
    }

    pub fn chooser(&self) -> Result<Chooser<'_>, TaskError> {
        Ok(Chooser { target: self.target, document: self.document()?, user: self.user })
    }

    fn take(&mut self, selected: Selected) -> Vec<EntryId> {
        self.applied.is_indirect |= selected.is_indirect;
        selected.entries
    }
}
