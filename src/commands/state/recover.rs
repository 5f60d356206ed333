use std::sync::{Arc, Mutex, PoisonError};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::bullets;
use suture_engine::store::{LockId, Stack};
use suture_engine::transaction::{self, Journal, Notice, Outcome, RecordId, Status};

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::write::{self, LockFlags, WriteFlags};

/// Finish or drop a transaction that a killed suture left, and release its locks
///
/// If any of it was written, the rest is; otherwise it is dropped. Every writing command does this first. Without
/// --stack it covers the whole backend.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state recover
  suture state recover --take-over 5968ea7c-2a01-47f3-bb57-157d538a3571")]
pub struct Args {
    /// Close a transaction that cannot be finished because something else has written since, keeping its copies
    #[arg(long)]
    abandon: bool,

    /// Take over this lock, whose holder you know to be dead; may be repeated
    #[arg(long, value_name = "ID")]
    take_over: Vec<LockId>,

    /// Do not ask before abandoning
    #[arg(short, long)]
    yes: bool,

    /// Only list the unfinished transactions
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    lock: LockFlags,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    finished: Vec<RecordId>,
    dropped: Vec<RecordId>,
    abandoned: Vec<RecordId>,
    released_locks: Vec<LockId>,
    /// Found by a dry run, and left as they are.
    unfinished: Vec<RecordId>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (stacks, unfinished) = scope(context)?;
        let recovery =
            if self.dry_run { Recovery { unfinished, ..Recovery::default() } } else { self.recover(context, &stacks)? };
        let Recovery { finished, dropped, abandoned, released_locks, unfinished } = &recovery;
        match finished.len() + dropped.len() + abandoned.len() + released_locks.len() {
            _ if context.ui.json => context.ui.print_json(&recovery),
            _ if !unfinished.is_empty() => context.ui.print_line(format!("Unfinished:{}", bullets(unfinished.iter()))),
            0 => context.ui.print_line("There is nothing to recover."),
            _ => context.ui.print_line("Recovered"),
        }?;
        Ok(Exit::Done)
    }
}

impl Args {
    fn recover(&self, context: &Context, stacks: &[Stack]) -> Result<Recovery> {
        let recovery = Arc::new(Mutex::new(Recovery::default()));
        let mut options = self.lock.options(context)?;
        let (tell, log) = (options.observer.clone(), recovery.clone());
        options.take_over.clone_from(&self.take_over);
        options.observer = Arc::new(move |notice| {
            log.lock().unwrap_or_else(PoisonError::into_inner).note(&notice);
            tell(notice);
        });
        match transaction::recover(stacks, &options) {
            Err(error) if self.abandon && error.can_be_abandoned() => {
                context.ui.warn(error);
                write::consent(context, &WriteFlags { yes: self.yes, ..WriteFlags::default() }, false)?;
                options.abandon = true;
                transaction::recover(stacks, &options)
            }
            outcome => outcome,
        }
        .map_err(write::engine_failure)?;
        Ok(std::mem::take(&mut *recovery.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Recovery {
    fn note(&mut self, notice: &Notice<'_>) {
        match notice {
            Notice::Recovered { record, outcome: Outcome::Finished } => self.finished.push(record.id.clone()),
            Notice::Recovered { record, outcome: Outcome::Dropped } => self.dropped.push(record.id.clone()),
            Notice::Recovered { record, .. } => self.abandoned.push(record.id.clone()),
            Notice::ReleasedDeadLock { lock, .. } => self.released_locks.push(lock.id.clone()),
            _ => {}
        }
    }
}

/// The stacks to recover, and the unfinished transactions on them. A stack with nothing to recover is left out, so that
/// a running update on it is no obstacle.
fn scope(context: &Context) -> Result<(Vec<Stack>, Vec<RecordId>)> {
    let named =
        if context.place.stack.is_some() || context.place.state_file.is_some() { Some(context.stack()?) } else { None };
    let backend = named.as_ref().map_or_else(|| context.backend(), |stack| Ok(stack.backend().clone()))?;
    let (mut stacks, mut unfinished) = (Vec::new(), Vec::new());
    for record in Journal::of(&backend).records(Status::Active)? {
        let record = record?;
        if named.as_ref().is_none_or(|stack| record.stack_index(stack.id()).is_some()) {
            let own = record.stacks.iter().filter(|stack| stack.backend == record.home);
            stacks.extend(own.map(|stack| backend.stack(stack.id.clone())));
            unfinished.push(record.id);
        }
    }
    for stack in named.map_or_else(|| backend.locked_stacks(), |stack| Ok(vec![stack]))? {
        if stack.locks()?.iter().any(|lock| lock.mark().is_some_and(|mark| mark.transaction.is_some())) {
            stacks.push(stack);
        }
    }
    Ok((stacks, unfinished))
}
