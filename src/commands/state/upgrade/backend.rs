//! `state upgrade` on a whole backend.

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::{ProjectName, StackId, StackName};
use suture_engine::base::text::count;
use suture_engine::store::{Layout, Stack};
use suture_engine::tasks::upgrade::{Choices, Supervisor, Upgraded, upgrade_backend};
use suture_engine::transaction::{RecordId, Target, TransactionError};

use super::dropped_keys;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::ui::Progress;
use crate::write::{self, NOTHING_WRITTEN, WriteFlags};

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
    progress: Progress,
    outcome: UpgradeOutcome,
}

pub fn upgrade(context: &Context, flags: &WriteFlags, choices: &Choices) -> Result<Exit> {
    if flags.rehearsal.rehearse.is_some() {
        let failure = Failure::usage("--rehearse needs one stack's program, and this would upgrade the whole backend");
        return Err(failure.hint("pass --stack, or use --dry-run"));
    }
    if flags.if_unchanged.is_some() {
        return Err(Failure::usage("--if-unchanged cannot apply to a whole backend, which takes many transactions"));
    }
    let mut options = flags.lock.options(context)?;
    options.dry_run = flags.dry_run;
    let outcome = UpgradeOutcome { dry_run: flags.dry_run, ..UpgradeOutcome::default() };
    let backend = context.backend()?;
    if !backend.has_layouts() {
        context.ui.status("This backend has no layout to upgrade. For one stack's format, pass --stack.");
        return outcome.report(context);
    }
    let mut upgrade = Upgrade { context, flags, progress: Progress::new(context.ui), outcome };
    let ended = upgrade_backend(&backend, choices, &options, &mut upgrade);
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

impl Supervisor for Upgrade<'_> {
    type Error = Failure;

    fn stopped(error: TransactionError) -> Failure {
        write::engine_failure(error)
    }

    fn reading(&mut self, stack: &Stack, done: usize, total: usize) {
        self.progress.show(&format!("Reading {stack}"), done, total);
        if self.flags.dry_run {
            self.context.warn_of_unfinished(&Target::Stack(stack.clone()));
        }
    }

    fn project_of(&mut self, stack: &StackName) -> Result<Option<ProjectName>> {
        if self.flags.yes || !self.context.ui.is_interactive() {
            return Ok(None);
        }
        self.progress.clear();
        let project = self.context.ui.ask(&format!("{stack} has no resources. Which project is it in?"))?;
        Ok(Some(project.trim().parse()?))
    }

    fn left(&mut self, stack: &StackId, failure: Failure) {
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

    fn approve(&mut self, upgraded: &[Upgraded]) -> Result<()> {
        self.progress.clear();
        let ui = self.context.ui;
        if upgraded.is_empty() {
            ui.status("The backend has no stack to move, and gets the project layout.");
            return write::consent(self.context, self.flags, false);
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
        }
        Ok(())
    }

    fn upgraded(&mut self, upgraded: Vec<Upgraded>, record: Option<RecordId>) {
        self.outcome.written = !self.flags.dry_run;
        self.outcome.transactions.extend(record);
        self.outcome.upgraded.extend(upgraded.into_iter().map(|step| UpgradedStack {
            stack: step.stack.to_string(),
            moved_to: step.moved_to.map(|stack| stack.to_string()),
            moved_files: step.files,
            old_version: step.migration.map(|migration| migration.from),
        }));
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
