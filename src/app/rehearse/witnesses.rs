//! Asks the cloud and the program about a state that is being recovered.

use std::cell::{Ref, RefCell};

use suture_engine::lookup::{Answers, Probe, Question};
use suture_engine::repair::Intentions;
use suture_engine::state::Document;
use suture_engine::state::secrets::{Census, provider_of};
use suture_engine::transaction::Target;

use super::{Program, Stage, Subject};
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::pulumi::Pulumi;
use crate::write::Session;

#[derive(clap::Args)]
pub struct RefreshFlag {
    /// Have Pulumi read the real objects, on a scratch copy, before anything is written
    ///
    /// This is the default, except with --state-file: a state names the code that its providers run, and a loose file
    /// may be anyone's. --refresh=false works offline.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    refresh: Option<bool>,
}

impl RefreshFlag {
    pub fn is_on(&self, context: &Context) -> bool {
        self.refresh.unwrap_or(context.place.state_file.is_none())
    }

    pub fn is_given(&self) -> bool {
        self.refresh == Some(true)
    }
}

/// The cloud's answers so far, which all lines of a plan share.
#[derive(Default)]
pub struct Cloud {
    answers: RefCell<Answers>,
    /// Why some questions may have no answer.
    failure: RefCell<Option<Failure>>,
}

impl Cloud {
    /// Puts the questions that are new to one run of Pulumi. What goes wrong is kept for [`Cloud::failure`], since a
    /// made-up id may well fail while the others are answered.
    pub fn ask(&self, session: &mut Session<'_>, questions: &[Question]) -> Result<()> {
        let target = session.target()?;
        let Some(probe) = Probe::new(session.document()?, questions, &self.answers()) else { return Ok(()) };
        let (refreshed, failure) = match refresh(session.context, &target, probe.document()) {
            Ok((refreshed, failure)) => (Some(refreshed), failure),
            Err(failure) => (None, Some(failure)),
        };
        if let Some(refreshed) = &refreshed {
            session.transaction.vouch_for_secrets(&target, refreshed)?;
        }
        self.answers.borrow_mut().learn(probe, refreshed.as_ref());
        if failure.is_some() {
            self.failure.replace(failure);
        }
        Ok(())
    }

    pub fn answers(&self) -> Ref<'_, Answers> {
        self.answers.borrow()
    }

    /// Why a question was not answered.
    pub fn failure(&self) -> Option<Failure> {
        let failure = self.failure.borrow();
        failure.as_ref().map(|failure| Failure { hints: failure.hints.clone(), ..Failure::new(&failure.message) })
    }
}

fn refresh(context: &Context, target: &Target, probe: &Document) -> Result<(Document, Option<Failure>)> {
    let pulumi = Pulumi::find(context, "asking the cloud")?;
    let subject = Subject::new(target, probe)?;
    let folder = tempfile::tempdir().map_err(|error| Failure::io("make a scratch project", error))?;
    let program = Program::here(context, &subject.stack).or_else(|outside| {
        let project = probe.resources().find_map(|resource| resource.urn().parts()?.project.parse().ok());
        Program::bare(folder.path(), &subject.stack, subject.stack.project.clone().or(project).ok_or(outside)?)
    })?;
    context.ui.status(format_args!("Asking the cloud about {} with Pulumi…", subject.stack));
    let (refreshed, failure) =
        Stage::new(context, &pulumi, &subject, &program)?.under_the_states_key()?.refresh_what_it_can()?;
    if Census::of(&refreshed).encrypted > 0 && provider_of(&refreshed).ok() != provider_of(probe).ok() {
        return Err(Failure::new(format!("Pulumi encrypted what it read with another key than that of {target}")));
    }
    Ok((refreshed, failure))
}

/// What the program would add to `document`.
pub fn ask_program(context: &Context, target: &Target, document: &Document) -> Result<Intentions> {
    let pulumi = Pulumi::find(context, "asking the program")?;
    let subject = Subject::new(target, document)?;
    let program = Program::here(context, &subject.stack)?;
    context.ui.status(format_args!("Previewing a copy of {} with Pulumi…", subject.stack));
    let plan = Stage::new(context, &pulumi, &subject, &program)?.plan()?;
    Intentions::parse(&plan).map_err(|error| Failure::new(format!("cannot read the plan of `pulumi preview`: {error}")))
}
