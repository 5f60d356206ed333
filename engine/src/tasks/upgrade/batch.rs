//! Upgrades stacks together, so that a backend of ordinary size changes its layout in one transaction.

use super::{Difference, FormatChange, UpgradeError, migrate};
use crate::base::names::{ProjectName, StackId};
use crate::state::Document;
use crate::store::{Backend, Layout, Liveness, Stack};
use crate::transaction::{self, Loaded, Options, OtherFile, Target, Transaction, TransactionError, Unfinished};

/// Each stack keeps two lock files open, and some systems allow only 256 open files.
const MOST_STACKS: usize = 100;
/// A transaction holds its checkpoints in memory.
const MOST_BYTES: usize = 256 << 20;

/// Settles what a killed run left in the backend. Its stacks may already be gone from the legacy layout while their
/// history is not, so a listing would not lead to them.
pub(crate) fn resume(backend: &Backend, options: &Options) -> Result<(), TransactionError> {
    let mut stacks: Vec<_> = Unfinished::in_backend(backend)?.into_iter().flat_map(|left| left.stacks).collect();
    for stack in backend.locked_stacks()? {
        let holders = stack.locks()?.iter().map(|lock| stack.liveness(lock)).collect::<Result<Vec<_>, _>>()?;
        stacks.extend(holders.iter().all(|holder| *holder == Liveness::Dead).then_some(stack));
    }
    transaction::recover(&stacks, options)
}

/// The project in the first URN, which is where Pulumi looks for it.
pub(crate) fn project_of(document: &Document) -> Option<ProjectName> {
    document.records().next()?.urn().parts()?.project.parse().ok()
}

/// What is done to one stack.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Upgraded {
    pub stack: StackId,
    /// Its name in the project layout, if it leaves the legacy one.
    pub moved_to: Option<StackId>,
    /// How many files of history, backups and earlier checkpoints go with it.
    pub files: usize,
    /// Whose state is kept, if it was in both layouts.
    pub kept: Option<Layout>,
    pub migration: Option<FormatChange>,
}

/// A batch under its locks, with its edits made in memory.
pub(crate) struct Staged {
    pub transaction: Transaction,
    pub upgraded: Vec<Upgraded>,
    pub left: Vec<(StackId, UpgradeError)>,
}

#[derive(Default)]
pub(crate) struct Batch {
    steps: Vec<Step>,
    loaded: Vec<Loaded>,
    bytes: usize,
}

struct Step {
    source: Stack,
    destination: Option<Stack>,
    keep: Option<Layout>,
}

/// The state that a stack ends with, in the current format.
struct Decision {
    document: Document,
    migration: Option<FormatChange>,
    kept: Option<Layout>,
}

impl Batch {
    /// Adds a stack that was read without a lock, unless it needs nothing. It is read again only if it changes.
    ///
    /// A legacy stack goes to `project`, or else to [its own](project_of). If a different state is there already,
    /// `keep` says which one stays. Returns the stack that it goes to.
    pub fn add(
        &mut self,
        loaded: Loaded,
        project: Option<ProjectName>,
        keep: Option<Layout>,
    ) -> Result<Option<StackId>, UpgradeError> {
        let (document, source) = (loaded.document()?, loaded.target().stack().ok_or(TransactionError::Mixed)?.clone());
        let StackId { name, project: present, .. } = source.id();
        let destination = match present {
            Some(_) if document.check_current().is_ok() => return Ok(None),
            Some(_) => None,
            None => {
                let project = project.or_else(|| project_of(document));
                Some(StackId::new(project.ok_or_else(|| UpgradeError::NoProject(name.clone()))?, name.clone()))
            }
        };
        self.bytes += document.resources().map(|resource| resource.text().len()).sum::<usize>();
        self.steps.push(Step { destination: destination.clone().map(|id| source.backend().stack(id)), source, keep });
        self.loaded.push(loaded);
        Ok(destination)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether it should be staged and committed before more is added.
    pub fn is_full(&self) -> bool {
        self.steps.len() >= MOST_STACKS || self.bytes >= MOST_BYTES
    }

    /// Locks both names of each stack and edits. A stack that is locked or cannot be upgraded is left out.
    pub fn stage(mut self, options: &Options) -> Result<Staged, TransactionError> {
        let mut left = Vec::new();
        let transaction = loop {
            let targets: Vec<Target> = self.steps.iter().flat_map(Step::stacks).cloned().map(Target::Stack).collect();
            let error = match Transaction::begin_with(&targets, &self.loaded, options.clone()) {
                Ok(transaction) => break transaction,
                Err(error) => error,
            };
            let TransactionError::Locked { stack: locked, .. } = &error else { return Err(error) };
            match self.steps.iter().position(|step| step.stacks().any(|stack| stack.id() == locked)) {
                Some(index) => left.push((self.steps.remove(index).source.id().clone(), error.into())),
                None => return Err(error),
            }
        };
        let mut staged = Staged { transaction, upgraded: Vec::new(), left };
        // Pulumi reads the result as it read the original, so any error that shows only now was there before.
        staged.transaction.tolerate_new_errors();
        for step in &self.steps {
            match step.decide(&staged.transaction) {
                Ok(decision) => staged.upgraded.extend(step.carry_out(decision, &mut staged.transaction)?),
                Err(error) => staged.left.push((step.source.id().clone(), error)),
            }
        }
        Ok(staged)
    }
}

impl Step {
    fn stacks(&self) -> impl Iterator<Item = &Stack> {
        [&self.source].into_iter().chain(&self.destination)
    }

    /// Edits nothing, so that a refusal leaves the rest of the batch sound.
    fn decide(&self, transaction: &Transaction) -> Result<Decision, UpgradeError> {
        let current = |stack: &Stack| -> Result<Decision, UpgradeError> {
            let mut document = transaction.document(&Target::Stack(stack.clone()))?.clone();
            document.check_editable().map_err(TransactionError::from)?;
            Ok(Decision { migration: migrate(&mut document)?, document, kept: None })
        };
        let legacy = current(&self.source)?;
        let Some(destination) = &self.destination else { return Ok(legacy) };
        if let (Some(found), Some(wanted)) = (project_of(&legacy.document), destination.id().project.clone())
            && found != wanted
        {
            return Err(UpgradeError::OtherProject { found, wanted });
        }
        if !transaction.exists(&Target::Stack(destination.clone()))? {
            return Ok(legacy);
        } else if self.keep == Some(Layout::Legacy) {
            return Ok(Decision { kept: self.keep, ..legacy });
        }
        let project = Decision { kept: Some(Layout::Project), ..current(destination)? };
        let has_a_choice = self.keep.is_none() && legacy.document.records().next().is_some();
        match has_a_choice.then(|| Difference::between(&legacy.document, &project.document)).flatten() {
            Some(difference) => {
                Err(UpgradeError::InBothLayouts { stack: destination.id().clone(), difference: difference.into() })
            }
            None => Ok(project),
        }
    }

    fn carry_out(
        &self,
        decision: Decision,
        transaction: &mut Transaction,
    ) -> Result<Option<Upgraded>, TransactionError> {
        let (Decision { document, migration, kept }, source) = (decision, &self.source);
        let keeps_project = kept == Some(Layout::Project);
        let holder = self.destination.as_ref().filter(|_| keeps_project).unwrap_or(source);
        if let Some(FormatChange { from, .. }) = &migration {
            transaction.replace(&Target::Stack(holder.clone()), document)?;
            transaction.describe(format!("upgrade {holder} from format version {from}"));
        }
        let mut upgraded = Upgraded { stack: source.id().clone(), moved_to: None, files: 0, kept, migration };
        let Some(destination) = &self.destination else { return Ok(upgraded.migration.is_some().then_some(upgraded)) };
        upgraded.moved_to = Some(destination.id().clone());
        upgraded.files = match keeps_project {
            true => transaction.vacate(source, destination, false),
            false => transaction.move_stack(source, destination),
        }?;
        // It is published before any legacy checkpoint goes. From then on Pulumi warns of each one that remains.
        if source.backend().layout() == Layout::Legacy {
            let marker = OtherFile::Stored(source.backend().clone(), Backend::marker_key());
            transaction.write_file(&marker, Some(Backend::PROJECT_LAYOUT_MARKER.into()))?;
        }
        transaction.describe(format!("upgrade {source} to {destination}"));
        Ok(Some(upgraded))
    }
}
