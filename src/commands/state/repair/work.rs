//! A repair under way, and the witnesses that it consults.

use suture_engine::history::is_worth_consulting;
use suture_engine::repair::{self, Decision, Intentions, Mend, Repaired};
use suture_engine::transaction::Target;
use suture_engine::verify::Code;

use super::flags::ChoiceFlags;
use crate::app::failure::{Failure, Result};
use crate::app::pulumi::Pulumi;
use crate::app::rehearse::{RefreshFlag, ask_program};
use crate::app::{secrets, versions};
use crate::write::Session;

pub struct Work<'a, 's> {
    pub session: &'a mut Session<'s>,
    pub target: Target,
    /// All changes so far, and what is left now.
    pub repaired: Repaired,
    options: repair::RepairOptions,
    may_run_pulumi: bool,
}

impl<'a, 's> Work<'a, 's> {
    pub fn new(session: &'a mut Session<'s>, refresh: &RefreshFlag, choices: &ChoiceFlags) -> Result<Self> {
        let may_run_pulumi = refresh.is_on(session.context);
        if choices.recreate_providers && !may_run_pulumi {
            return Err(Failure::usage("--recreate-providers runs Pulumi on this state").hint("pass --refresh"));
        }
        let mut options = repair::RepairOptions::default();
        options.repoint_providers = choices.repoint_providers;
        options.recreate_providers = choices.recreate_providers;
        options.is_offline = !may_run_pulumi || Pulumi::find(session.context, "repair").is_err();
        Ok(Self { target: session.target()?, session, options, may_run_pulumi, repaired: Repaired::default() })
    }

    pub fn is_offline(&self) -> bool {
        self.options.is_offline
    }

    pub fn note(&mut self, changes: impl IntoIterator<Item = Mend>) {
        self.repaired.changes.extend(changes);
    }

    /// A history that cannot be listed stops the repair: what it holds would otherwise be given up for lost.
    pub fn consult_past(&mut self) -> Result<()> {
        let (context, document) = (self.session.context, self.session.document()?);
        let Some(stack) = self.target.stack().filter(|_| is_worth_consulting(document)) else { return Ok(()) };
        let settings_key = secrets::settings(context, stack.id()).ok().flatten().and_then(|it| it.secrets_provider());
        self.options.past = versions::timeline(context, stack)?.consult(document, settings_key, &context.limits());
        let remembered = self.options.past.under_key_of(document);
        Ok(self.session.transaction.vouch_for_secrets(&self.target, &remembered)?)
    }

    /// Previews the program if a flag needs that, or if only it can tell whether a missing resource still matters.
    pub fn consult_program(&mut self) -> Result<()> {
        let document = self.session.document()?;
        if self.options.recreate_providers && repair::lacks_providers(document) {
            self.options.program = Some(self.preview()?);
        } else if !self.is_offline() && repair::is_worth_previewing(document, &self.options) {
            self.try_preview();
        }
        Ok(())
    }

    /// Before the questions, so that they can show a lost provider's inputs.
    pub fn consult_program_for_providers(&mut self) -> Result<()> {
        if !self.is_offline() && self.options.program.is_none() && repair::lacks_providers(self.session.document()?) {
            self.try_preview();
            self.repair()?;
        }
        Ok(())
    }

    fn preview(&self) -> Result<Intentions> {
        let sound = Intentions::sound_part(self.session.document()?, &self.options.past);
        ask_program(self.session.context, &self.target, &sound)
    }

    fn try_preview(&mut self) {
        match self.preview() {
            Ok(intentions) => self.options.program = Some(intentions),
            Err(failure) => self.warn_of("the program", &failure),
        }
    }

    /// Mends what it can, and then again with the cloud's answers to what is left.
    pub fn repair(&mut self) -> Result<()> {
        self.mend()?;
        if !self.may_run_pulumi {
            return Ok(());
        }
        let cloud = self.session.context.cloud();
        let questions = repair::questions(self.session.document()?, &self.repaired.left);
        if questions.is_empty() || self.options.cloud.as_ref().is_some_and(|answers| answers.cover(&questions)) {
            return Ok(());
        }
        cloud.ask(self.session, &questions)?;
        self.options.cloud = Some(cloud.answers().clone());
        self.mend()?;
        let is_about_object = |code: Code| matches!(code, Code::PendingOperation | Code::MissingOutputs);
        if let Some(failure) = cloud.failure()
            && self.repaired.left.iter().any(|left| is_about_object(left.finding.code))
        {
            self.warn_of("the cloud", &failure);
        }
        Ok(())
    }

    fn mend(&mut self) -> Result<()> {
        let scope = self.session.context.scope(&self.target);
        let repaired = repair::repair(self.session.document_mut()?, &scope, &self.options);
        self.repaired.left = repaired.left;
        self.note(repaired.changes);
        Ok(())
    }

    fn warn_of(&self, witness: &str, failure: &Failure) {
        let ui = self.session.context.ui;
        ui.warn(format_args!("going on without {witness}: {}", failure.message));
        failure.hints.iter().for_each(|hint| ui.hint(hint));
    }

    /// Call [`Work::repair`] afterwards.
    pub fn decide(&mut self, decision: &Decision) -> Result<()> {
        let changes = repair::decide(self.session.document_mut()?, decision, &self.options)?;
        self.note(changes);
        Ok(())
    }

    pub fn finish(self) -> Repaired {
        for caution in self.repaired.changes.iter().filter_map(|change| change.caution.as_ref()) {
            self.session.report.warn(caution);
        }
        let mut codes: Vec<&str> = self.repaired.changes.iter().map(|change| change.code.as_str()).collect();
        codes.sort_unstable();
        codes.dedup();
        if !codes.is_empty() {
            self.session.transaction.describe(format!("repair {}", codes.join(", ")));
        }
        self.repaired
    }
}
