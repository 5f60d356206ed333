//! Plans: typed steps on any number of stacks, in one transaction. One edit is a plan of one step.

mod adopt;
mod batch;
mod entries;
mod error;
mod job;
mod step;
mod urns;
mod values;

pub(super) use adopt::AdoptError;
pub use adopt::Stray;
pub use error::StepError;
pub(super) use job::Job;
pub use step::{Done, Exposed, Extent, Input, Parent, PatchKind, Step};

use super::{TaskError, User};
use crate::edit::new_warnings;
use crate::plan::Line;
use crate::pulumi::Pulumi;
use crate::state::Document;
use crate::transaction::{RecordId, Target, Transaction};
use crate::verify::{self, Finding};
use crate::{Digest, repair};

/// Steps in order, of which only the end result must verify.
#[derive(Default)]
pub struct Plan {
    steps: Vec<(Target, Step)>,
    /// The hash of its text, if it has one.
    text: Option<Digest>,
}

/// What a plan did.
#[derive(Default)]
#[non_exhaustive]
pub struct Applied {
    /// In order. A run of steps that was made in one pass is one entry.
    pub done: Vec<(Target, Done)>,
    /// The transaction that applied the same text to the same states, in which case nothing was done now.
    pub repeat_of: Option<RecordId>,
    /// A glob or a filter was involved, so the user may not know what is affected.
    pub is_indirect: bool,
    /// A URN changed, so the program must say the same, or the next update replaces the resource.
    pub changes_urns: bool,
    /// The warnings that patches have brought about.
    pub new_warnings: Vec<Finding>,
    /// A repair left something that stops or endangers the next update, and no later step mended it.
    pub is_left_broken: bool,
    /// A step has made a value secret, which what earlier steps report may still hold in the clear.
    pub has_sealed_secret: bool,
    pub(super) skips_readers: bool,
    /// Each target as it was before a patch first changed its structure, so that a plan of many is reviewed once.
    patched: Vec<(Target, Document)>,
}

/// The step at which a plan stopped. Its transaction may hold half of the edits, and must be dropped.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct PlanFailure {
    /// Counting from 0. There is none if the plan failed as a whole.
    pub step: Option<usize>,
    /// What went wrong.
    pub error: Box<TaskError>,
}

impl<E: Into<TaskError>> From<E> for PlanFailure {
    fn from(error: E) -> Self {
        Self { step: None, error: Box::new(error.into()) }
    }
}

impl Plan {
    /// A plan of one step.
    pub fn of(target: Target, step: Step) -> Self {
        Self { steps: vec![(target, step)], text: None }
    }

    /// A plan that is being read from these lines. It does nothing if it meets the states that it left before.
    pub fn written_as(lines: &[Line]) -> Self {
        Self { steps: Vec::new(), text: Some(Self::hash_of(lines)) }
    }

    /// Comments and layout do not make another plan. Stacks record this hash, so it must never change.
    pub(super) fn hash_of(lines: &[Line]) -> Digest {
        Digest::of_pieces(lines.iter().flat_map(|line| line.words.iter().flat_map(|word| [word, "\0"]).chain(["\n"])))
    }

    /// Whether it does no more than change the resources that `target` has.
    pub(super) fn only_edits(&self, target: &Target) -> bool {
        self.steps.iter().all(|(its, step)| its == target && !matches!(step, Step::Adopt(_)))
    }

    /// Whether its words hold a value that it writes.
    pub(super) fn spells_out_values(&self) -> bool {
        let has_value = |kind: &PatchKind| !matches!(kind, PatchKind::Unset(_));
        self.steps
            .iter()
            .any(|(_, step)| matches!(step, Step::Patch { input: Input::None, kind, .. } if has_value(kind)))
    }

    /// Adds a step. A move's target is its source.
    pub fn push(&mut self, target: Target, step: Step) {
        match step {
            Step::Patch { input: Input::Known(input), .. } => {
                self.text = self.text.map(|text| Digest::of_pieces([text, input].map(String::from)));
            }
            Step::Patch { input: Input::Private, .. } => self.text = None,
            _ => {}
        }
        self.steps.push((target, step));
    }

    /// The target of the step with this index.
    pub fn target_of(&self, step: usize) -> Option<&Target> {
        self.steps.get(step).map(|(target, _)| target)
    }

    /// What its transaction must lock.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for (target, step) in &self.steps {
            let destination = if let Step::Move { to, .. } = step { Some(Target::Stack(to.clone())) } else { None };
            for target in [Some(target), destination.as_ref()].into_iter().flatten() {
                if !targets.contains(target) {
                    targets.push(target.clone());
                }
            }
        }
        targets
    }

    /// Makes the edits with nobody to ask. The caller then verifies and commits.
    pub fn apply(&self, transaction: &mut Transaction) -> Result<Applied, PlanFailure> {
        let (environment, keyring) = (transaction.environment().clone(), transaction.keyring().clone());
        self.apply_with(transaction, &Pulumi::new(&environment, &keyring, ()), &())
    }

    /// As [`Plan::apply`], with a front end's own Pulumi and questions.
    pub fn apply_with(
        &self,
        transaction: &mut Transaction,
        pulumi: &Pulumi<'_>,
        user: &dyn User,
    ) -> Result<Applied, PlanFailure> {
        let mut applied = Applied::default();
        if let Some(text) = self.text
            && let Some(record) = transaction.applied_before(text)?
        {
            applied.repeat_of = Some(record.id);
            return Ok(applied);
        }
        // The plan's words hold a value that became secret, and a hash would let anyone test guesses of it.
        let has_sealed_secret = self.run(transaction, pulumi, user, &mut applied)?;
        if let Some(text) = self.text.filter(|_| !has_sealed_secret) {
            transaction.set_plan(text);
        }
        applied.review(transaction);
        Ok(applied)
    }

    /// Adds what the steps do to `applied`, and returns whether they made a value secret.
    pub(super) fn run(
        &self,
        transaction: &mut Transaction,
        pulumi: &Pulumi<'_>,
        user: &dyn User,
        applied: &mut Applied,
    ) -> Result<bool, PlanFailure> {
        let had_sealed_secret = std::mem::take(&mut applied.has_sealed_secret);
        let (mut next, mut batcher) = (0, batch::Batcher::default());
        while let Some((target, _)) = self.steps.get(next) {
            let mut job = Job { transaction, target, pulumi, user, applied };
            let (run, is_done) =
                if self.steps.len() > 1 { batcher.run(&mut job, &self.steps[next..])? } else { (1, false) };
            // Step by step, an error is told with its place.
            for index in (next..next + run).filter(|_| !is_done) {
                job.run(&self.steps[index].1)
                    .map_err(|error| PlanFailure { step: Some(index), error: error.into() })?;
            }
            next += run;
        }
        let has_sealed_secret = applied.has_sealed_secret;
        applied.has_sealed_secret |= had_sealed_secret;
        Ok(has_sealed_secret)
    }
}

impl Applied {
    pub(super) fn review(&mut self, transaction: &Transaction) {
        for (target, before) in std::mem::take(&mut self.patched) {
            if let Ok(after) = transaction.document(&target) {
                self.new_warnings.extend(new_warnings(&before, after));
            }
        }
        for (index, (target, done)) in self.done.iter().enumerate() {
            if matches!(done, Done::Repaired { repaired, .. } if !repaired.is_ready()) {
                let is_mended = |document| !verify::verify(document, &target.scope()).iter().any(repair::blocks_update);
                let is_last = index + 1 == self.done.len();
                self.is_left_broken |= is_last || !transaction.document(target).is_ok_and(is_mended);
            }
        }
    }
}
