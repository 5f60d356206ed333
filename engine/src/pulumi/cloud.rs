//! Reads objects from the cloud, by having Pulumi refresh a probe.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

use super::program::Program;
use super::scratch::Folder;
use super::stage::Stage;
use super::subject::Subject;
use super::{Pulumi, PulumiError, Run};
use crate::lookup::{Answers, Probe, Question};
use crate::state::Document;
use crate::state::secrets::{Census, provider_of};
use crate::transaction::{Target, Transaction, TransactionError};

/// The cloud's answers so far. The steps of one transaction share them, so that nothing is asked twice.
#[derive(Default)]
pub struct Cloud {
    answers: RefCell<Answers>,
    failure: RefCell<Option<Arc<PulumiError>>>,
}

impl Pulumi<'_> {
    /// `document` as `pulumi refresh` would leave it.
    pub(crate) fn refreshed(&self, target: &Target, document: &Document) -> Result<Document, PulumiError> {
        match refresh(self, Run::Refresh, target, document)? {
            (_, Some(error)) => Err(error),
            (refreshed, None) => Ok(refreshed),
        }
    }

    /// Puts the questions that are new to one run of Pulumi. What goes wrong there is only kept, since a made-up id may
    /// well fail while the others are answered.
    pub(crate) fn ask(
        &self,
        transaction: &mut Transaction,
        target: &Target,
        questions: &[Question],
    ) -> Result<(), TransactionError> {
        let Some(probe) = Probe::new(transaction.document(target)?, questions, &self.cloud.answers()) else {
            return Ok(());
        };
        let (refreshed, failure) = match refresh(self, Run::Lookup, target, probe.document()) {
            Ok((refreshed, failure)) => (Some(refreshed), failure),
            Err(failure) => (None, Some(failure)),
        };
        if let Some(refreshed) = &refreshed {
            transaction.vouch_for_secrets(target, refreshed)?;
        }
        self.cloud.answers.borrow_mut().learn(probe, refreshed.as_ref());
        if let Some(failure) = failure {
            self.cloud.failure.replace(Some(Arc::new(failure)));
        }
        Ok(())
    }
}

impl Cloud {
    pub(crate) fn answers(&self) -> Ref<'_, Answers> {
        self.answers.borrow()
    }

    /// Why some question may have no answer.
    pub(crate) fn failure(&self) -> Option<Arc<PulumiError>> {
        self.failure.borrow().clone()
    }
}

/// Outside its project a state is refreshed with no program, which only dynamic providers and environments miss.
fn refresh(
    pulumi: &Pulumi<'_>,
    run: Run,
    target: &Target,
    probe: &Document,
) -> Result<(Document, Option<PulumiError>), PulumiError> {
    pulumi.require(target, "asking the cloud")?;
    let (subject, folder) = (Subject::new(target, probe)?, Folder::new(pulumi)?);
    let program = Program::of(pulumi, &subject).or_else(|outside| {
        let project = probe.resources().find_map(|resource| resource.urn().parts()?.project.parse().ok());
        Program::bare(folder.path(), &subject.stack, subject.stack.project.clone().or(project).ok_or(outside)?)
    })?;
    pulumi.supervisor.starting(run, &subject.stack);
    let (refreshed, failure) = Stage::new(pulumi, &subject, &program)?.under_the_states_key()?.refresh()?;
    if Census::of(&refreshed).encrypted > 0 && provider_of(&refreshed).ok() != provider_of(probe).ok() {
        return Err(PulumiError::OtherKey(target.to_string()));
    }
    Ok((refreshed, failure))
}
