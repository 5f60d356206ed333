//! Upgrades every stack of a backend, a batch at a time, and goes on past those that cannot be.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::{ProjectName, StackId, StackName};
use suture_engine::base::text::count;
use suture_engine::storage::Precondition;
use suture_engine::store::{Backend, Layout, Stack};
use suture_engine::tasks::upgrade::{self, Batch, Staged, UpgradeError, Upgraded};
use suture_engine::transaction::{Options, RecordId, Target};

use super::dropped_keys;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::ui::Progress;
use crate::write::{self, NOTHING_WRITTEN, WriteFlags};

pub struct Choices {
    pub projects: BTreeMap<StackName, ProjectName>,
    pub keep: BTreeMap<StackName, Layout>,
}

/// The `--json` output of `state upgrade` on a whole backend.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeOutcome {
    written: bool,
    dry_run: bool,
    transactions: Vec<RecordId>,
    upgraded: Vec<UpgradedStack>,
    left: Vec<LeftStack>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpgradedStack {
    stack: String,
    /// Its name in the project layout, if it was in the legacy one.
    moved_to: Option<String>,
    /// The files of history, backups and earlier checkpoints that moved with it.
    moved_files: usize,
    /// Its format version, if that was an old one.
    old_version: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftStack {
    stack: String,
    reason: String,
    hints: Vec<String>,
    /// Whether running again may be enough, as when it was locked.
    #[serde(rename = "tryAgain")]
    try_again: bool,
}

struct Upgrade<'a> {
    context: &'a Context,
    flags: &'a WriteFlags,
    choices: &'a Choices,
    options: Options,
    progress: Progress,
    outcome: UpgradeOutcome,
}

pub fn upgrade(context: &Context, flags: &WriteFlags, choices: &Choices) -> Result<Exit> {
    if flags.rehearsal.rehearse.is_some() {
        let failure = Failure::usage("--rehearse needs one stack's program, and this would upgrade the whole backend");
        return Err(failure.hint("pass --stack, or use --dry-run"));
    }
    let mut options = flags.lock.options(context)?;
    options.dry_run = flags.dry_run;
    let outcome = UpgradeOutcome { dry_run: flags.dry_run, ..UpgradeOutcome::default() };
    let mut upgrade = Upgrade { context, flags, choices, options, progress: Progress::new(context.ui), outcome };
    let ended = upgrade.run(&context.backend()?);
    upgrade.progress.clear();
    match ended {
        Ok(()) => upgrade.outcome.report(context),
        Err(failure) if upgrade.outcome.written => {
            let failure = Failure { aftermath: Some("Some stacks were upgraded before this."), ..failure };
            Err(failure.hint("run the command again to go on"))
        }
        Err(failure) => Err(failure.aftermath(NOTHING_WRITTEN)),
    }
}

impl Upgrade<'_> {
    fn run(&mut self, backend: &Backend) -> Result<()> {
        if backend.host().is_some() {
            self.context.ui.status("Pulumi Cloud has no layout. For one stack's format, pass --stack.");
            return Ok(());
        }
        if !self.flags.dry_run {
            upgrade::resume(backend, &self.options).map_err(write::engine_failure)?;
        }
        let (legacy, current) = (backend.stacks_in(Layout::Legacy)?, backend.stacks_in(Layout::Project)?);
        let stacks: Vec<&Stack> = legacy.iter().chain(&current).collect();
        // A stack that an earlier run moved is no mistake.
        let mut named = self.choices.projects.keys().chain(self.choices.keep.keys());
        if let Some(name) = named.find(|name| stacks.iter().all(|stack| stack.id().name != **name)) {
            return Err(Failure::new(format!("there is no stack {name} in either layout")).exit(Exit::NoSuchStack));
        }
        if legacy.is_empty() && backend.layout() == Layout::Legacy {
            self.mark(backend)?;
        }

        let (mut batch, mut destinations) = (Batch::default(), BTreeSet::new());
        for (index, stack) in stacks.iter().enumerate() {
            if destinations.contains(stack.id()) {
                continue;
            }
            self.progress.show(&format!("Reading {stack}"), index, stacks.len());
            match self.add(&mut batch, stack) {
                Ok(destination) => destinations.extend(destination),
                Err(failure) => self.leave(stack.id(), failure),
            }
            if batch.is_full() {
                self.commit(std::mem::take(&mut batch))?;
            }
        }
        if batch.is_empty() { Ok(()) } else { self.commit(batch) }
    }

    /// With no stack to move there is none to lock, and so no transaction.
    fn mark(&mut self, backend: &Backend) -> Result<()> {
        let (key, marker) = (Backend::marker_key(), Backend::PROJECT_LAYOUT_MARKER);
        if self.flags.dry_run || backend.storage().get(&key)?.is_some_and(|present| present.bytes == marker) {
            return Ok(());
        }
        self.context.ui.status("The backend has no stack to move, and gets the project layout.");
        write::consent(self.context, self.flags, false)?;
        backend.storage().put(&key, &[marker.into()], &Precondition::Always)?;
        self.outcome.written = true;
        Ok(())
    }

    fn add(&self, batch: &mut Batch, stack: &Stack) -> Result<Option<StackId>> {
        let (target, name) = (Target::Stack(stack.clone()), &stack.id().name);
        if self.flags.dry_run {
            self.context.warn_of_unfinished(&target);
        }
        let (loaded, keep) = (target.load(&self.options.limits)?, self.choices.keep.get(name).copied());
        match batch.add(loaded.clone(), self.choices.projects.get(name).cloned(), keep) {
            Err(UpgradeError::NoProject(_)) if self.context.ui.is_interactive() && !self.flags.yes => {
                self.progress.clear();
                let project = self.context.ui.ask(&format!("{name} has no resources. Which project is it in?"))?;
                Ok(batch.add(loaded, Some(project.trim().parse()?), keep)?)
            }
            added => Ok(added?),
        }
    }

    fn leave(&mut self, stack: &StackId, failure: Failure) {
        self.progress.clear();
        let failure = failure.within(format_args!("cannot upgrade {stack}"));
        let try_again = failure.report(self.context.ui) == Exit::TryAgain;
        self.outcome.left.push(LeftStack {
            stack: stack.to_string(),
            reason: failure.message,
            hints: failure.hints,
            try_again,
        });
    }

    fn commit(&mut self, batch: Batch) -> Result<()> {
        self.progress.clear();
        let Staged { mut transaction, upgraded, left, .. } =
            batch.stage(&self.options).map_err(write::engine_failure)?;
        left.into_iter().for_each(|(stack, error)| self.leave(&stack, error.into()));
        let (ui, verified) = (self.context.ui, transaction.verify()?);
        if upgraded.is_empty() {
            return Ok(());
        }
        for line in upgraded.iter().map(describe) {
            if self.flags.dry_run && !ui.json {
                ui.print_line(line)?;
            } else {
                ui.status(line);
            }
        }
        let migrations = upgraded.iter().filter_map(|step| dropped_keys(&step.stack, step.migration.as_ref()?));
        migrations.for_each(|warning| ui.warn(warning));
        if !self.flags.dry_run {
            write::consent(self.context, self.flags, false)?;
            ui.status(format_args!("Writing {}", count(upgraded.len(), "stack")));
            self.outcome.transactions.extend(verified.commit().map_err(write::engine_failure)?.id);
            self.outcome.written = true;
        }
        self.outcome.upgraded.extend(upgraded.into_iter().map(|step| UpgradedStack {
            stack: step.stack.to_string(),
            moved_to: step.moved_to.map(|stack| stack.to_string()),
            moved_files: step.files,
            old_version: step.migration.map(|migration| migration.from),
        }));
        Ok(())
    }
}

fn describe(step: &Upgraded) -> String {
    let parts = [
        step.moved_to.as_ref().map(|stack| match step.kept {
            None => format!("moves to {stack}"),
            Some(Layout::Legacy) => format!("replaces {stack}"),
            Some(_) => format!("gives way to {stack}"),
        }),
        (step.files > 0).then(|| format!("{} of history and backups", count(step.files, "file"))),
        step.migration.as_ref().map(|migration| format!("format version {} -> 3", migration.from)),
    ];
    format!("{}: {}", step.stack, parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

impl UpgradeOutcome {
    fn report(&self, context: &Context) -> Result<Exit> {
        let ui = context.ui;
        match self {
            _ if ui.json => ui.print_json(self),
            Self { dry_run: true, .. } => ui.print_line("This was a dry run. Nothing was written."),
            Self { written: true, .. } => {
                ui.print_line(format_args!("Upgraded {}", count(self.upgraded.len(), "stack")))
            }
            Self { left, .. } if left.is_empty() => ui.print_line("There is nothing to upgrade."),
            _ => ui.print_line(NOTHING_WRITTEN),
        }?;
        if self.left.is_empty() {
            return Ok(Exit::Done);
        }
        let names: Vec<&str> = self.left.iter().map(|left| left.stack.as_str()).collect();
        let mut failure = Failure::new(format!("{} left: {}", count(names.len(), "stack"), names.join(", ")));
        if self.upgraded.iter().any(|stack| stack.moved_to.is_some()) && self.written {
            failure =
                failure.hint("Pulumi cannot use a stack that is left in the legacy layout until you run this again");
        }
        Err(failure.exit(if self.left.iter().all(|left| left.try_again) { Exit::TryAgain } else { Exit::Failed }))
    }
}
