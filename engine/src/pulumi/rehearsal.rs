//! What the next update would do after a change, or to a state as it is.

use schemars::JsonSchema;
use serde::Serialize;

use super::program::Program;
use super::stage::Stage;
use super::subject::Subject;
use super::{Pulumi, PulumiError, Run};
use crate::repair::Intentions;
use crate::state::{Document, Field, Resource, Signed};
use crate::store::Stack;
use crate::suggest::{PlannedChange, Preview};
use crate::transaction::{FileRef, Target, Verified};

/// How a change is rehearsed.
#[derive(Clone, Debug, Default)]
pub struct RehearsalOptions {
    /// Look each id up in the cloud first.
    pub refresh: bool,
    /// The kinds of step that do not fail a rehearsal.
    pub allow: Vec<StepKind>,
    /// Stacks that read those which change. Each is previewed too, if a folder was named for its program.
    pub readers: Vec<Stack>,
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
    /// Previews each state that `verified` changes, and its readers. `each` is told of a result as soon as there is one.
    pub fn rehearse(
        &self,
        verified: &Verified<'_>,
        options: &RehearsalOptions,
        mut each: impl FnMut(&Rehearsal),
    ) -> Result<Vec<Rehearsal>, PulumiError> {
        let transaction = verified.transaction();
        let others: Vec<_> = transaction.targets().map(|target| (target, transaction.document(target).ok())).collect();
        let mut targets: Vec<Target> = verified.changes().map(|change| change.target.clone()).collect();
        for reader in options.readers.iter().filter(|reader| self.environment.program_of(reader.id()).is_some()) {
            let reader = Target::Stack(reader.clone());
            targets.extend((!targets.contains(&reader)).then_some(reader));
        }
        let mut states = Vec::new();
        for target in targets {
            let document = match transaction.exists(&target) {
                Ok(true) => transaction.document(&target).cloned(),
                Ok(false) => continue,
                Err(_) => target.load(&self.limits).and_then(|loaded| loaded.document().cloned()),
            };
            states.push((target, document.map_err(Box::new)?));
        }
        let mut cast = Vec::new();
        for (target, document) in &states {
            let subject = Subject::new(target, document)?;
            cast.push((Program::of(self, &subject)?, subject));
        }
        let mut rehearsals = Vec::new();
        for (program, subject) in &cast {
            self.supervisor.starting(Run::Rehearsal, &subject.stack);
            let remote = subject.target.stack().map(|stack| FileRef::Key(stack.remote_settings_key()));
            let files = [Some(FileRef::Settings(program.settings.clone())), remote];
            let changed = verified.other_changes().find(|(changed, _)| files.contains(&Some(changed.clone())));
            let settings = changed.and_then(|(_, content)| content);
            let mut stage = Stage::new(self, subject, program)?;
            settings.map(|settings| stage.use_settings(settings)).transpose()?;
            stage.show(&others)?;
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
        self.preview_among(target, document, &[])
    }

    /// As [`Pulumi::preview`], while stack references find these states in place of the backend's.
    pub(crate) fn preview_among(
        &self,
        target: &Target,
        document: &Document,
        others: &[(&Target, Option<&Document>)],
    ) -> Result<Preview, PulumiError> {
        self.in_project(target, document, |stage| {
            stage.show(others)?;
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
        work: impl FnOnce(&mut Stage<'_>) -> Result<T, PulumiError>,
    ) -> Result<T, PulumiError> {
        let subject = Subject::new(target, document)?;
        let program = Program::of(self, &subject)?;
        self.supervisor.starting(Run::Preview, &subject.stack);
        work(&mut Stage::new(self, &subject, &program)?)
    }
}
