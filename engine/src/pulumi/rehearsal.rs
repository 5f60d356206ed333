//! What the next update would do after a change, or to a state as it is.

use schemars::JsonSchema;
use serde::Serialize;

use super::program::Program;
use super::stage::Stage;
use super::subject::Subject;
use super::{ProgramFolder, Pulumi, PulumiError, Run};
use crate::repair::Intentions;
use crate::state::{Document, Field, Resource, Signed};
use crate::suggest::{PlannedChange, Preview};
use crate::transaction::{FileRef, Target, Verified};

/// How a change is rehearsed.
#[derive(Clone, Debug, Default)]
pub struct RehearsalOptions {
    /// Look each id up in the cloud first.
    pub refresh: bool,
    /// The kinds of step that do not fail a rehearsal.
    pub allow: Vec<StepKind>,
    pub programs: Vec<ProgramFolder>,
}

/// What an update can do to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Create,
    Update,
    Replace,
    Delete,
    Import,
}

impl StepKind {
    /// The kind of one of Pulumi's steps, such as `create-replacement`.
    ///
    /// Pulumi spells out the halves of a replacement, and allowing `create` or `delete` must not let those through.
    pub fn of(op: &str) -> Option<Self> {
        match op {
            "create" => Some(Self::Create),
            "update" => Some(Self::Update),
            "delete" => Some(Self::Delete),
            "import" => Some(Self::Import),
            "replace"
            | "create-replacement"
            | "delete-replaced"
            | "import-replacement"
            | "discard-replaced"
            | "remove-pending-replace" => Some(Self::Replace),
            _ => None,
        }
    }
}

/// What Pulumi would do to one stack after the change.
#[derive(Serialize, JsonSchema)]
pub struct Rehearsal {
    pub stack: String,
    /// Empty if the rehearsal passed.
    pub steps: Vec<PlannedChange>,
    /// The steps that `--allow` let pass.
    pub allowed: Vec<PlannedChange>,
}

impl Rehearsal {
    /// Whether Pulumi has found the program and the state to agree.
    pub fn is_clean(&self) -> bool {
        self.steps.is_empty() && self.allowed.is_empty()
    }
}

impl Pulumi<'_> {
    /// Previews each state that `verified` changes. `each` is told of a result as soon as there is one.
    pub fn rehearse(
        &self,
        verified: &Verified<'_>,
        options: &RehearsalOptions,
        mut each: impl FnMut(&Rehearsal),
    ) -> Result<Vec<Rehearsal>, PulumiError> {
        let (transaction, mut cast) = (verified.transaction(), Vec::new());
        for change in verified.changes() {
            if transaction.exists(change.target).map_err(Box::new)? {
                let subject = Subject::new(change.target, transaction.document(change.target).map_err(Box::new)?)?;
                cast.push((Program::of(self, &subject, &options.programs)?, subject));
            }
        }
        let mut rehearsals = Vec::new();
        for (program, subject) in &cast {
            self.supervisor.starting(Run::Rehearsal, &subject.stack);
            let remote = subject.target.stack().map(|stack| FileRef::Key(stack.remote_settings_key()));
            let files = [Some(FileRef::Settings(program.settings.clone())), remote];
            let changed = verified.other_changes().find(|(changed, _)| files.contains(&Some(changed.clone())));
            let settings = changed.and_then(|(_, content)| content);
            let stage = Stage::new(self, subject, program)?.after(transaction, settings.map(|it| &it[..]))?;
            let steps = stage.preview(if options.refresh { &["--refresh"] } else { &[] })?.changes();
            let is_allowed =
                |step: &PlannedChange| StepKind::of(&step.op).is_some_and(|kind| options.allow.contains(&kind));
            let (allowed, steps) = steps.into_iter().partition(is_allowed);
            let rehearsal = Rehearsal { stack: subject.stack.to_string(), steps, allowed };
            each(&rehearsal);
            rehearsals.push(rehearsal);
        }
        Ok(rehearsals)
    }

    /// A preview that lists unchanged resources too, since children that keep their URNs show which component was
    /// renamed to which.
    pub fn preview(&self, target: &Target, document: &Document) -> Result<Preview, PulumiError> {
        self.in_project(target, document, |stage| {
            // Pulumi crashes if it has to print a secret trigger, which the state or only the program may have.
            let has_secret_trigger = |it: &Resource| {
                it.field(Field::ReplacementTrigger).is_some_and(|trigger| trigger.raw().contains(Signed::KEY))
            };
            if document.resources().any(has_secret_trigger) {
                return stage.preview(&[]);
            }
            match stage.preview(&["--show-sames"]) {
                Err(error) if error.says("attempt to encrypt value") => stage.preview(&[]),
                outcome => outcome,
            }
        })
    }

    /// What the program would add to `document`.
    pub(crate) fn intentions(&self, target: &Target, document: &Document) -> Result<Intentions, PulumiError> {
        self.require_for_program(target, "asking the program")?;
        Ok(Intentions::parse(&self.in_project(target, document, |stage| stage.plan())?)?)
    }

    fn in_project<T>(
        &self,
        target: &Target,
        document: &Document,
        work: impl FnOnce(&Stage<'_>) -> Result<T, PulumiError>,
    ) -> Result<T, PulumiError> {
        let subject = Subject::new(target, document)?;
        let program = Program::of(self, &subject, &[])?;
        self.supervisor.starting(Run::Preview, &subject.stack);
        work(&Stage::new(self, &subject, &program)?)
    }
}
