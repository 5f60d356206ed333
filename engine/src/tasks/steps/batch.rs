//! Makes runs of like steps in one pass, so that a long plan costs little more than a short one.

use super::{Done, Job, Step, adopt};
use crate::ops::RenameBatch;
use crate::tasks::{SettleRequest, TaskError, settle};
use crate::transaction::Target;

#[derive(Default)]
pub(super) struct Batcher {
    /// The targets about which the cloud has been asked.
    asked: Vec<Target>,
    asked_about_strays: Vec<Target>,
    has_adoption_failed: bool,
}

impl Batcher {
    /// Tries the first `steps` together. Returns how many that concerns, at least one, and whether they are done.
    pub fn run(&mut self, job: &mut Job<'_>, steps: &[(Target, Step)]) -> Result<(usize, bool), TaskError> {
        let target = job.target;
        let asks_cloud = steps[0].1.asks_cloud();
        if asks_cloud && !self.asked.contains(target) {
            settle::ask_ahead(job, steps.iter().filter(|(its, _)| its == target).map(|(_, step)| step))?;
            self.asked.push(target.clone());
        }
        let following = steps.iter().take_while(|(its, _)| its == target).map(|(_, step)| step);
        if matches!(steps[0].1, Step::Adopt(_)) && !self.asked_about_strays.contains(target) {
            adopt::ask_ahead(job, following.clone())?;
            self.asked_about_strays.push(target.clone());
        }
        if !self.has_adoption_failed
            && let Ok(document) = job.document()
        {
            let adoptions = settle::leading_adoptions(document, following.clone());
            let run = adoptions.len();
            if run > 0 {
                match settle::settle(job, asks_cloud, adoptions) {
                    Ok(done) => {
                        job.note(done);
                        return Ok((run, true));
                    }
                    Err(_) => self.has_adoption_failed = true,
                }
            }
        }
        rename_together(job, following)
    }
}

impl Step {
    pub(in crate::tasks) fn asks_cloud(&self) -> bool {
        match self {
            Self::Settle(SettleRequest { asks_cloud, .. }) => *asks_cloud,
            Self::Repair(request) => request.runs_pulumi,
            _ => false,
        }
    }
}

fn rename_together<'a>(job: &mut Job<'_>, steps: impl Iterator<Item = &'a Step>) -> Result<(usize, bool), TaskError> {
    let (mut batch, mut operations) = (RenameBatch::default(), Vec::new());
    for step in steps {
        let Step::Rename { which, name: Some(new) } = step else { break };
        let [selector] = which.selectors.as_slice() else { break };
        if !which.filter.is_empty() || selector.as_str().contains('*') {
            break;
        }
        let Some(old) = job.document().ok().and_then(|document| batch.add(document, selector, new)) else { break };
        operations.push(format!("rename {old} to {new}"));
    }
    let run = operations.len();
    if run == 0 {
        return Ok((1, false));
    }
    let Ok(followed) = batch.apply(job.document_mut()?) else { return Ok((run, false)) };
    job.applied.changes_urns |= !followed.is_empty();
    operations.into_iter().for_each(|operation| job.transaction.describe(operation));
    job.note(Done::Renamed(run));
    Ok((run, true))
}
