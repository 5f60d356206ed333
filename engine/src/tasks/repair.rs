//! A repair that consults the past, the program and the cloud.

use std::sync::Arc;

use crate::Environment;
use crate::history::{Timeline, is_worth_consulting};
use crate::keys::key_in_settings;
use crate::pulumi::{Pulumi, PulumiError};
use crate::repair::{self, Decision, DecisionError, Intentions, RepairOptions, Repaired};
use crate::transaction::{Target, Transaction, TransactionError};
use crate::verify::Code;

/// Why a repair could not go on.
#[derive(Debug, thiserror::Error)]
pub enum RepairError {
    #[error(transparent)]
    Decision(#[from] DecisionError),
    #[error(transparent)]
    Pulumi(#[from] PulumiError),
    #[error(transparent)]
    Transaction(#[from] Box<TransactionError>),
}

/// A witness that the repair had to do without.
#[derive(Debug)]
pub enum Absent {
    /// One of the journal's records could not be read.
    Record(String),
    Program(PulumiError),
    Cloud(Arc<PulumiError>),
}

/// A repair of one state of a transaction, which every method takes.
///
/// Call [`Repair::consult_past`], make any [decisions](Repair::decide) about what is missing, and [`Repair::run`].
pub struct Repair<'a> {
    target: Target,

    options: RepairOptions,
    /// It is not run if this is `None`.
    pulumi: Option<&'a Pulumi<'a>>,
    has_previewed: bool,
    /// All changes so far, and what is left now.
    pub repaired: Repaired,
    /// For the caller to take and report.
    pub absent: Vec<Absent>,
}

impl<'a> Repair<'a> {
    /// Give it no `pulumi` for a file that may be anyone's, since a state names the code that its providers run.
    pub fn new(target: Target, mut options: RepairOptions, pulumi: Option<&'a Pulumi<'a>>) -> Self {
        options.is_offline = pulumi.is_none_or(|pulumi| pulumi.require("repair").is_err());
        Self { target, options, pulumi, has_previewed: false, repaired: Repaired::default(), absent: Vec::new() }
    }

    /// The Pulumi with which ids can be checked, if there is one.
    pub fn pulumi(&self) -> Option<&'a Pulumi<'a>> {
        if self.options.is_offline { None } else { self.pulumi }
    }

    /// A history that cannot be listed stops the repair: what it holds would otherwise be given up for lost.
    pub fn consult_past(
        &mut self,
        transaction: &mut Transaction,
        environment: &Environment,
    ) -> Result<(), TransactionError> {
        let document = transaction.document(&self.target)?;
        let Some(stack) = self.target.stack().filter(|_| is_worth_consulting(document)) else { return Ok(()) };
        let timeline = Timeline::of(stack)?;
        self.absent.extend(timeline.unreadable().iter().map(|problem| Absent::Record(problem.to_string())));
        let key = key_in_settings(stack.id(), environment);
        self.options.past = timeline.consult(document, key, transaction.limits());
        transaction.vouch_for_secrets(&self.target, &self.options.past.under_key_of(document))
    }

    /// Call [`Repair::run`] afterwards.
    pub fn decide(&mut self, transaction: &mut Transaction, decision: &Decision) -> Result<(), RepairError> {
        let document = transaction.document_mut(&self.target).map_err(Box::new)?;
        self.repaired.changes.extend(repair::decide(document, decision, &self.options)?);
        Ok(())
    }

    /// Mends all that needs no guess. Pulumi runs only if it can tell something that is not known yet.
    pub fn run(&mut self, transaction: &mut Transaction) -> Result<(), RepairError> {
        let document = transaction.document(&self.target).map_err(Box::new)?;
        if !self.has_previewed {
            if self.options.recreate_providers && repair::lacks_providers(document) {
                self.preview(transaction)?;
            } else if !self.options.is_offline && repair::is_worth_previewing(document, &self.options) {
                self.try_preview(transaction)?;
            }
        }
        self.mend(transaction)?;
        self.consult_cloud(transaction)
    }

    /// Lets the choices for a lost provider show the inputs that the program gives it.
    pub fn show_lost_providers(&mut self, transaction: &mut Transaction) -> Result<(), RepairError> {
        let document = transaction.document(&self.target).map_err(Box::new)?;
        if self.options.is_offline || self.has_previewed || !repair::lacks_providers(document) {
            return Ok(());
        }
        self.try_preview(transaction)?;
        self.run(transaction)
    }

    /// Tells the journal what was done.
    pub fn finish(self, transaction: &mut Transaction) -> Repaired {
        let mut codes: Vec<&str> = self.repaired.changes.iter().map(|change| change.code.as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        if !codes.is_empty() {
            transaction.describe(format!("repair {}", codes.join(", ")));
        }
        self.repaired
    }

    fn mend(&mut self, transaction: &mut Transaction) -> Result<(), Box<TransactionError>> {
        let repaired = repair::repair(transaction.document_mut(&self.target)?, &self.target.scope(), &self.options);
        self.repaired.left = repaired.left;
        self.repaired.changes.extend(repaired.changes);
        Ok(())
    }

    fn preview(&mut self, transaction: &Transaction) -> Result<(), RepairError> {
        self.has_previewed = true;
        let sound = Intentions::sound_part(transaction.document(&self.target).map_err(Box::new)?, &self.options.past);
        self.options.program = self.pulumi.map(|pulumi| pulumi.intentions(&self.target, &sound)).transpose()?;
        Ok(())
    }

    fn try_preview(&mut self, transaction: &Transaction) -> Result<(), RepairError> {
        match self.preview(transaction) {
            Err(RepairError::Pulumi(error)) => self.absent.push(Absent::Program(error)),
            outcome => outcome?,
        }
        Ok(())
    }

    fn consult_cloud(&mut self, transaction: &mut Transaction) -> Result<(), RepairError> {
        let Some(pulumi) = self.pulumi else { return Ok(()) };
        let questions = repair::questions(transaction.document(&self.target).map_err(Box::new)?, &self.repaired.left);
        if questions.is_empty() || self.options.cloud.as_ref().is_some_and(|answers| answers.cover(&questions)) {
            return Ok(());
        }
        pulumi.ask(transaction, &self.target, &questions).map_err(Box::new)?;
        self.options.cloud = Some(pulumi.cloud.answers().clone());
        self.mend(transaction)?;
        let is_about_object = |code: Code| matches!(code, Code::PendingOperation | Code::MissingOutputs);
        if self.repaired.left.iter().any(|left| is_about_object(left.finding.code)) {
            self.absent.extend(pulumi.cloud.failure().map(Absent::Cloud));
        }
        Ok(())
    }
}
