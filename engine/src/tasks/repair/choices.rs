//! The choices that are made before a repair starts.

use super::Repair;
use crate::repair::{self, Decision, Others};
use crate::state::select::Selector;
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId};
use crate::tasks::{Copies, StepError, TaskError};

/// How to repair. The default works offline, and does only what needs no guess.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RepairRequest {
    /// Ask the program and the cloud. Leave it off for a file that may be anyone's, since a state names code to run.
    pub runs_pulumi: bool,
    /// Turn to the [user](crate::tasks::User) for what is left.
    pub is_guided: bool,
    /// Missing resources to bring back from history.
    pub restore: Vec<Selector>,
    /// Missing resources whose edges are to go.
    pub drop: Vec<Selector>,
    /// Missing parents to replace with an empty component.
    pub stand_in: Vec<Selector>,
    /// Missing parents whose children go under the root, which changes their URNs.
    pub move_to_root: Vec<Selector>,
    /// Make lost providers again, with the inputs that a preview of the program shows.
    pub recreate_providers: bool,
    /// Where a provider is gone and exactly one of its package is left, use that one.
    pub repoint_providers: bool,
    /// Pairs of a lost provider and the one to use in its place.
    pub repoint: Vec<(ProviderRef, ProviderRef)>,
    /// URNs that are live more than once, each with the copy to keep: its id, or `#N` for the Nth.
    pub keep: Vec<(Selector, String)>,
    /// What becomes of the other copies. It must be said if they have other ids.
    pub others: Option<Others>,
    /// Pairs of resources, from the first of which no edge is to lead to the second.
    pub cut: Vec<(Selector, Selector)>,
    /// Put the state's salt into a settings file whose own does not open its secure values.
    pub restore_salt: bool,
}

impl Repair<'_> {
    /// These come before the repair, which might otherwise mend the same fault in another way.
    pub(super) fn decide_losses(&mut self, request: &RepairRequest) -> Result<(), TaskError> {
        type Deciding = fn(Urn) -> Decision;
        let choices: [(&[Selector], Deciding); 4] = [
            (&request.restore, Decision::Restore),
            (&request.drop, Decision::Drop),
            (&request.stand_in, Decision::StandIn),
            (&request.move_to_root, Decision::MoveToRoot),
        ];
        for (selectors, decision) in choices {
            for selector in selectors {
                self.decide(&decision(lost(self.job.document()?, selector)?))?;
            }
        }
        for (gone, live) in &request.repoint {
            let provider =
                self.job.document()?.provider(live).ok_or_else(|| StepError::NoSuchProvider(live.clone()))?;
            self.decide(&Decision::Repoint { gone: gone.clone(), provider })?;
        }
        Ok(())
    }

    /// These come after it, since copies are counted once those that are identical have gone.
    pub(super) fn decide_conflicts(&mut self, request: &RepairRequest) -> Result<(), TaskError> {
        for (selector, copy) in &request.keep {
            let decision = self.keep(selector, copy, request.others)?;
            self.decide(&decision)?;
            self.go_on()?;
        }
        for (from, to) in &request.cut {
            let (from, to) = (self.copies(from)?, self.copies(to)?);
            let document = self.job.document()?;
            let target = document[to[0]].urn().clone();
            let entry = from.iter().find(|id| document[**id].edges().any(|edge| edge.urn == target));
            self.decide(&Decision::Cut { entry: *entry.unwrap_or(&from[0]), target })?;
            self.go_on()?;
        }
        Ok(())
    }

    fn copies(&mut self, selector: &Selector) -> Result<Vec<EntryId>, TaskError> {
        self.job.select_one(&selector.clone().into(), Copies::All)
    }

    fn keep(&mut self, selector: &Selector, copy: &str, others: Option<Others>) -> Result<Decision, TaskError> {
        let mut live = self.copies(selector)?;
        let document = self.job.document()?;
        live.retain(|id| document[*id].is_live());
        let Some(entry) = find_copy(document, &live, copy) else {
            let label = |(id, n): (&EntryId, usize)| format!("#{n} {}", document[*id].id().unwrap_or_default());
            let copies = live.iter().zip(1..).map(label).collect();
            return Err(StepError::NoSuchCopy { selector: selector.clone(), copy: copy.to_owned(), copies }.into());
        };
        let is_other_object = |id: &EntryId| document[*id].id().is_some_and(|id| Some(id) != document[entry].id());
        if others.is_none() && !document[entry].is_provider() && live.iter().any(is_other_object) {
            return Err(StepError::OtherObject(selector.clone()).into());
        }
        Ok(Decision::Keep { entry, others: others.unwrap_or(Others::Forget) })
    }
}

fn find_copy(document: &Document, copies: &[EntryId], wanted: &str) -> Option<EntryId> {
    match copies.iter().filter(|id| document[**id].id() == Some(wanted)).collect::<Vec<_>>()[..] {
        [only] => Some(*only),
        [] => copies.get(wanted.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)?).copied(),
        _ => None,
    }
}

fn lost(document: &Document, selector: &Selector) -> Result<Urn, StepError> {
    let missing = Vec::from_iter(repair::lost(document));
    match missing.iter().filter(|urn| selector.names(urn)).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        _ if missing.is_empty() => Err(StepError::NothingMissing(selector.clone())),
        _ => Err(StepError::NotMissing { selector: selector.clone(), missing }),
    }
}
