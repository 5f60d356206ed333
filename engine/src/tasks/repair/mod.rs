//! From a broken stack to one that the next update agrees with: the file, then the findings, then the settings.

mod choices;
mod file;
mod salt;

use std::sync::Arc;

pub use choices::RepairRequest;
pub use file::GoodCopy;

use super::steps::Job;
use super::{Done, TaskError, settle};
use crate::history::{Timeline, is_worth_consulting};
use crate::keys::key_in_settings;
use crate::ops::pending::Settlement;
use crate::pulumi::PulumiError;
use crate::repair::{self, Decision, Intentions, RepairOptions, Repaired};
use crate::state::Document;
use crate::transaction::Target;
use crate::verify::Code;

/// A witness that the repair had to do without.
#[derive(Debug)]
pub enum Absent {
    /// One of the journal's records could not be read.
    Record(String),
    /// The program could not be previewed.
    Program(PulumiError),
    /// The cloud could not be asked.
    Cloud(Arc<PulumiError>),
}

/// A repair under way, as a [guide](super::User::guide) sees it.
pub struct Repair<'a> {
    job: Job<'a>,
    options: RepairOptions,
    runs_pulumi: bool,
    is_guided: bool,
    has_previewed: bool,
    repaired: Repaired,
    restored: Option<(String, Box<GoodCopy>)>,
}

/// How a repair stood at one time.
pub struct Moment(Document, Repaired);

pub(super) fn run(job: &mut Job<'_>, request: &RepairRequest) -> Result<Done, TaskError> {
    let options = RepairOptions {
        repoint_providers: request.repoint_providers,
        recreate_providers: request.recreate_providers,
        is_offline: !request.runs_pulumi || job.pulumi.require(job.target, "repair").is_err(),
        ..RepairOptions::default()
    };
    let mut repair = Repair {
        job: Job { transaction: job.transaction, applied: job.applied, ..*job },
        options,
        runs_pulumi: request.runs_pulumi,
        is_guided: request.is_guided,
        has_previewed: false,
        repaired: Repaired::default(),
        restored: None,
    };
    if repair.mend_files()? {
        repair.mend_state(request)?;
    }
    Ok(Done::Repaired { repaired: repair.repaired, restored: repair.restored })
}

impl Repair<'_> {
    /// The state that is being repaired.
    pub fn target(&self) -> &Target {
        self.job.target
    }

    /// All changes so far, and what is left now.
    pub fn progress(&self) -> &Repaired {
        &self.repaired
    }

    /// Makes one choice, or if it fails, changes nothing. Call [`Repair::go_on`] afterwards.
    pub fn decide(&mut self, decision: &Decision) -> Result<(), TaskError> {
        self.repaired.changes.extend(repair::decide(self.job.document_mut()?, decision, &self.options)?);
        Ok(())
    }

    /// Mends all that needs no guess. Pulumi runs only if it can tell something that is not known yet.
    pub fn go_on(&mut self) -> Result<(), TaskError> {
        let document = self.job.document()?;
        if !self.has_previewed {
            if self.options.recreate_providers && repair::lacks_providers(document) {
                self.preview()?;
            } else if !self.options.is_offline && repair::is_worth_previewing(document, &self.options) {
                self.try_preview()?;
            }
        }
        self.mend()?;
        self.consult_cloud()
    }

    /// The decision to settle an operation so, and a warning, if the cloud agrees or cannot be asked.
    pub fn confirm(&mut self, index: usize, settlement: Settlement) -> Result<(Decision, Option<String>), TaskError> {
        let mut claims = [(index, settlement)];
        let warnings = if self.options.is_offline { Vec::new() } else { settle::confirm(&mut self.job, &mut claims)? };
        let [(index, settlement)] = claims;
        Ok((Decision::Settle(index, settlement), warnings.into_iter().flatten().next()))
    }

    /// For [`Repair::go_back`].
    pub fn moment(&self) -> Result<Moment, TaskError> {
        Ok(Moment(self.job.document()?.clone(), self.repaired.clone()))
    }

    /// Takes back all that was decided since.
    pub fn go_back(&mut self, Moment(document, repaired): Moment) -> Result<(), TaskError> {
        (*self.job.document_mut()?, self.repaired) = (document, repaired);
        Ok(())
    }

    fn mend_state(&mut self, request: &RepairRequest) -> Result<(), TaskError> {
        self.job.document()?.check_editable()?;
        self.consult_past()?;
        self.decide_losses(request)?;
        self.go_on()?;
        self.decide_conflicts(request)?;
        if self.is_guided {
            // The choices for a lost provider then show the inputs that the program gives it.
            if !self.options.is_offline && !self.has_previewed && repair::lacks_providers(self.job.document()?) {
                self.try_preview()?;
                self.go_on()?;
            }
            self.job.user.guide(self)?;
        }
        self.mend_salt(request.restore_salt)?;

        let mut codes: Vec<&str> = self.repaired.changes.iter().map(|change| change.code.as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        if !codes.is_empty() {
            self.job.transaction.describe(format!("repair {}", codes.join(", ")));
        }
        Ok(())
    }

    fn timeline(&self) -> Result<Option<Timeline>, TaskError> {
        let Some(stack) = self.job.target.stack() else { return Ok(None) };
        let timeline = Timeline::of(stack)?;
        for problem in timeline.unreadable() {
            self.job.user.miss(&Absent::Record(problem.to_string()));
        }
        Ok(Some(timeline))
    }

    /// A history that cannot be listed stops the repair: what it holds would otherwise be given up for lost.
    fn consult_past(&mut self) -> Result<(), TaskError> {
        let document = self.job.document()?;
        if !is_worth_consulting(document) {
            return Ok(());
        }
        let Some(timeline) = self.timeline()? else { return Ok(()) };
        let key = key_in_settings(timeline.stack().id(), self.job.transaction.environment());
        let past = timeline.consult(document, key, self.job.transaction.limits())?;
        let vouched = past.under_key_of(document);
        self.options.past = past;
        Ok(self.job.transaction.vouch_for_secrets(self.job.target, &vouched)?)
    }

    fn mend(&mut self) -> Result<(), TaskError> {
        let scope = self.job.target.scope();
        let repaired = repair::repair(self.job.document_mut()?, &scope, &self.options);
        self.repaired.left = repaired.left;
        self.repaired.changes.extend(repaired.changes);
        Ok(())
    }

    fn preview(&mut self) -> Result<(), TaskError> {
        self.has_previewed = true;
        if self.runs_pulumi {
            let sound = Intentions::sound_part(self.job.document()?, &self.options.past);
            self.options.program = Some(self.job.pulumi.intentions(self.job.target, &sound)?);
        }
        Ok(())
    }

    fn try_preview(&mut self) -> Result<(), TaskError> {
        match self.preview() {
            Err(TaskError::Pulumi(error)) => self.job.user.miss(&Absent::Program(*error)),
            outcome => outcome?,
        }
        Ok(())
    }

    fn consult_cloud(&mut self) -> Result<(), TaskError> {
        if !self.runs_pulumi {
            return Ok(());
        }
        let (pulumi, questions) = (self.job.pulumi, repair::questions(self.job.document()?, &self.repaired.left));
        if questions.is_empty() || self.options.cloud.as_ref().is_some_and(|answers| answers.cover(&questions)) {
            return Ok(());
        }
        pulumi.ask(self.job.transaction, self.job.target, &questions)?;
        self.options.cloud = Some(pulumi.cloud.answers().clone());
        self.mend()?;
        let is_about_object = |code: Code| matches!(code, Code::PendingOperation | Code::MissingOutputs);
        if self.repaired.left.iter().any(|left| is_about_object(left.finding.code))
            && let Some(failure) = pulumi.cloud.failure()
        {
            self.job.user.miss(&Absent::Cloud(failure));
        }
        Ok(())
    }
}
