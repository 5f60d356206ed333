//! Upgrades every stack of a backend, a batch at a time, and goes on past those that cannot be.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::{Batch, Staged, resume};
use super::{UpgradeError, Upgraded};
use crate::base::names::{ProjectName, StackId, StackName};
use crate::store::{Backend, Layout, Stack};
use crate::transaction::{Options, OtherFile, RecordId, Target, Transaction, TransactionError};

/// What the states cannot tell, by the name of the stack.
#[derive(Debug, Default)]
pub struct Choices {
    /// The project of a stack that has no resources.
    pub projects: BTreeMap<StackName, ProjectName>,
    /// Which copy stays, of a stack that differs between the layouts.
    pub keep: BTreeMap<StackName, Layout>,
}

/// Follows an upgrade, which may take several transactions, and has a say before each.
pub trait Supervisor {
    /// What stops the upgrade, or leaves one stack out of it.
    type Error: From<UpgradeError> + From<TransactionError>;

    /// The error that ends the upgrade when one of its transactions fails, perhaps half-written.
    fn stopped(error: TransactionError) -> Self::Error {
        error.into()
    }

    /// The stack is about to be read, after `done` others.
    fn reading(&mut self, stack: &Stack, done: usize, total: usize);

    /// The project of a stack whose state names none, if it can be found out.
    fn project_of(&mut self, stack: &StackName) -> Result<Option<ProjectName>, Self::Error>;

    /// The stack stays as it is.
    fn left(&mut self, stack: &StackId, reason: Self::Error);

    /// These stacks are locked and verified, and an error keeps them from being written. With none, only the backend's
    /// layout is to change.
    fn approve(&mut self, stacks: &[Upgraded]) -> Result<(), Self::Error>;

    /// What was approved has been written under this record or, in a dry run, would have been.
    fn upgraded(&mut self, stacks: Vec<Upgraded>, record: Option<RecordId>);
}

/// Moves a backend's stacks to the project layout and the current format. It first finishes what a killed run left.
pub fn upgrade_backend<S: Supervisor>(
    backend: &Backend,
    choices: &Choices,
    options: &Options,
    supervisor: &mut S,
) -> Result<(), S::Error> {
    if !options.dry_run {
        resume(backend, options).map_err(S::stopped)?;
    }
    let mut stacks = backend.stacks_in(Layout::Legacy).map_err(TransactionError::from)?;
    let has_legacy_stacks = !stacks.is_empty();
    stacks.extend(backend.stacks_in(Layout::Project).map_err(TransactionError::from)?);
    // A stack that an earlier run moved is no mistake.
    for name in choices.projects.keys().chain(choices.keep.keys()) {
        if stacks.iter().all(|stack| stack.id().name != *name) {
            return Err(UpgradeError::NoSuchStack(name.clone()).into());
        }
    }
    if backend.layout() == Layout::Legacy && !has_legacy_stacks && !options.dry_run {
        change_layout(backend, options, supervisor)?;
    }

    let (mut batch, mut destinations) = (Batch::default(), BTreeSet::new());
    for (index, stack) in stacks.iter().enumerate() {
        if destinations.contains(stack.id()) {
            continue;
        }
        supervisor.reading(stack, index, stacks.len());
        match add(&mut batch, stack, choices, options, supervisor) {
            Ok(destination) => destinations.extend(destination),
            Err(reason) => supervisor.left(stack.id(), reason),
        }
        if batch.is_full() {
            commit(std::mem::take(&mut batch), options, supervisor)?;
        }
    }
    if batch.is_empty() { Ok(()) } else { commit(batch, options, supervisor) }
}

/// Writes only the marker of the project layout.
fn change_layout<S: Supervisor>(backend: &Backend, options: &Options, supervisor: &mut S) -> Result<(), S::Error> {
    let (key, content) = (Backend::marker_key(), Backend::PROJECT_LAYOUT_MARKER);
    // A transaction locks stacks, and there is none to move, so it locks the marker's name as if that were one.
    let name = key.name().parse().expect("the marker's name is fit for a stack");
    let mut transaction = Transaction::begin(&[Target::Stack(backend.stack(StackId::legacy(name)))], options.clone())?;
    transaction.write_file(&OtherFile::Stored(backend.clone(), key), Some(content.into()))?;
    transaction.describe("upgrade the backend to the project layout");
    let verified = transaction.verify()?;
    if !verified.is_empty() {
        supervisor.approve(&[])?;
        supervisor.upgraded(Vec::new(), verified.commit().map_err(S::stopped)?.id);
    }
    Ok(())
}

/// Returns the stack that it moves to.
fn add<S: Supervisor>(
    batch: &mut Batch,
    stack: &Stack,
    choices: &Choices,
    options: &Options,
    supervisor: &mut S,
) -> Result<Option<StackId>, S::Error> {
    let name = &stack.id().name;
    let (loaded, keep) = (Target::Stack(stack.clone()).load(&options.limits)?, choices.keep.get(name).copied());
    match batch.add(loaded.clone(), choices.projects.get(name).cloned(), keep) {
        Err(UpgradeError::NoProject(_)) => Ok(batch.add(loaded, supervisor.project_of(name)?, keep)?),
        added => Ok(added?),
    }
}

fn commit<S: Supervisor>(batch: Batch, options: &Options, supervisor: &mut S) -> Result<(), S::Error> {
    let Staged { mut transaction, upgraded, left } = batch.stage(options).map_err(S::stopped)?;
    for (stack, reason) in left {
        supervisor.left(&stack, reason.into());
    }
    let verified = transaction.verify()?;
    if !upgraded.is_empty() {
        supervisor.approve(&upgraded)?;
        let record = if options.dry_run { None } else { verified.commit().map_err(S::stopped)?.id };
        supervisor.upgraded(upgraded, record);
    }
    Ok(())
}
