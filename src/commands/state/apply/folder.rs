//! `state apply DIR`: the plans of a folder that the stack has not had.

use std::fs;
use std::path::Path;

use suture_engine::tasks::migrations::{Fate, Migration, Migrations};
use suture_engine::transaction::Target;

use super::source::{self, Source};
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::write::{self, DuePlan, NOTHING_WRITTEN, WriteFlags};

pub fn apply(context: &Context, folder: &Path, marked: &[String], flags: &WriteFlags) -> Result<Exit> {
    let unwritten = |failure: Failure| failure.aftermath(NOTHING_WRITTEN);
    let migrations = read(context, folder, marked).map_err(unwritten)?;
    let due = migrations.due().map_err(|error| unwritten(error.into()))?;
    match apply_due(context, folder, &migrations, &due, flags.clone()) {
        // In Pulumi Cloud two machines can both start, and the one that loses finds the work done.
        Err(failure) if failure.exit == Exit::TryAgain => match migrations.due() {
            Ok(left) if left.len() < due.len() => apply_due(context, folder, &migrations, &left, flags.clone()),
            _ => Err(failure),
        },
        outcome => outcome,
    }
}

fn apply_due(
    context: &Context,
    folder: &Path,
    migrations: &Migrations,
    due: &[&Migration],
    mut flags: WriteFlags,
) -> Result<Exit> {
    let sources = due.iter().map(|plan| Source::parse(context, &folder.join(&plan.name), &plan.lines, &mut flags));
    let sources = sources.collect::<Result<Vec<_>>>().map_err(|failure| failure.aftermath(NOTHING_WRITTEN))?;
    let prepared: Vec<_> = due.iter().copied().zip(sources.iter().map(|source| &source.plan)).collect();
    let mut targets: Vec<Target> = vec![context.target()?];
    targets.extend(prepared.iter().filter(|(it, _)| !it.is_marked).flat_map(|(_, plan)| plan.targets()));

    let mut transaction = write::begin(context, &flags, &targets)?;
    let outcome = migrations.apply(&prepared, &mut transaction, &context.pulumi(), &context.ui);
    let caught_up = outcome.map_err(|(index, stopped)| match index {
        Some(index) => sources[index].failure(context, stopped),
        None => Failure::of(&*stopped.error).aftermath(NOTHING_WRITTEN),
    })?;
    let mut report = source::report(context, &flags, &caught_up.applied, &transaction);
    let plans = report.plans.insert(Vec::new());
    for (name, fate) in caught_up.plans {
        let (verb, remark) = match fate {
            Fate::Run => ("Applied", ""),
            Fate::Marked => ("Recorded", " (not run: marked as applied)"),
            Fate::Needless => ("Recorded", " (not run, since the stack has no resources)"),
        };
        let line = format!("Due: {name}{remark}");
        if flags.dry_run && !context.ui.json {
            context.ui.print_line(&line)?
        } else {
            context.ui.status(line)
        }
        report.results.push(format!("{verb} {name}{remark}"));
        plans.push(DuePlan { name, fate });
    }
    write::conclude(context, &flags, &mut transaction, report, false)
}

/// The files whose names end in `.plan`. Hidden ones are what editors and archivers leave.
fn read(context: &Context, folder: &Path, marked: &[String]) -> Result<Migrations> {
    let stack = context.stack()?;
    let unreadable = |error| Failure::io(format_args!("read {}", folder.display()), error);
    let mut plans = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !name.starts_with('.') && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("plan")) {
            plans.push(Migration::new(name, source::lines(context, &path)?));
        }
    }
    if plans.is_empty() {
        context.ui.warn(format_args!("{} has no file whose name ends in .plan", folder.display()));
    }
    for name in marked {
        let plan = plans.iter_mut().find(|plan| Path::new(name).file_name().is_some_and(|file| *file == *plan.name));
        let missing = || Failure::usage(format!("--mark-applied: {} has no plan {name}", folder.display()));
        plan.ok_or_else(missing)?.is_marked = true;
    }
    Ok(Migrations::new(stack, plans))
}
