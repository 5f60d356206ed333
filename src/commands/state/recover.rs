use std::sync::{Arc, Mutex, PoisonError};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::bullets;
use suture_engine::store::{Backend, LockId, Stack};
use suture_engine::transaction::{self, Notice, Options, Outcome, RecordId, TransactionError, Unfinished};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::commands::Verb;
use crate::write::{self, LockFlags, WriteFlags};

/// Finish or take back a transaction that a killed suture left, and release its locks
///
/// If any of it was written, the rest is; otherwise it is dropped. Every writing command does this first. Without
/// --stack it covers the whole backend.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state recover
  suture state recover --roll-back
  suture state recover --take-over 5968ea7c-2a01-47f3-bb57-157d538a3571")]
pub struct Args {
    /// Take back what it wrote, instead of writing the rest
    #[arg(long, conflicts_with = "abandon")]
    roll_back: bool,

    /// If it cannot be finished, close it as it stands, keeping its copies
    #[arg(long)]
    abandon: bool,

    /// Take over this lock, whose holder you know to be dead; may be repeated
    #[arg(long, value_name = "ID")]
    take_over: Vec<LockId>,

    /// Do not ask before rolling back or abandoning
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
    rolled_back: Vec<RecordId>,
    abandoned: Vec<RecordId>,
    released_locks: Vec<LockId>,
    /// Found by a dry run, and left as they are.
    unfinished: Vec<RecordId>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let scope = Scope::of(context)?;
        let recovery = match self.dry_run {
            true => Recovery { unfinished: scope.unfinished, ..Recovery::default() },
            false => self.recover(context, &scope)?,
        };
        let Recovery { finished, dropped, rolled_back, abandoned, released_locks, unfinished } = &recovery;
        match finished.len() + dropped.len() + rolled_back.len() + abandoned.len() + released_locks.len() {
            _ if context.ui.json => context.ui.print_json(&recovery),
            _ if !unfinished.is_empty() => context.ui.print_line(format!("Unfinished:{}", bullets(unfinished.iter()))),
            0 => context.ui.print_line("There is nothing to recover."),
            _ => context.ui.print_line("Recovered"),
        }?;
        Ok(Exit::Done)
    }
}

impl Args {
    fn recover(&self, context: &Context, scope: &Scope) -> Result<Recovery> {
        let recovery = Arc::new(Mutex::new(Recovery::default()));
        let mut options = self.lock.options(context)?;
        let (tell, log) = (options.observer.clone(), recovery.clone());
        options.take_over.clone_from(&self.take_over);
        options.observer = Arc::new(move |notice| {
            log.lock().unwrap_or_else(PoisonError::into_inner).note(&notice);
            tell(notice);
        });
        let consent = || write::consent(context, &WriteFlags { yes: self.yes, ..WriteFlags::default() }, false);
        if self.roll_back && !scope.unfinished.is_empty() {
            context.ui.status(format_args!("Rolling back:{}", bullets(scope.unfinished.iter())));
            consent()?;
            options.roll_back = true;
        }
        match scope.recover(&options) {
            Err(error) if self.abandon && !scope.unfinished.is_empty() && error.can_be_abandoned() => {
                context.ui.warn(Failure::from(error).message);
                consent()?;
                options.abandon = true;
                scope.recover(&options)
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
            Notice::Recovered { id, outcome, .. } => match outcome {
                Outcome::Finished => &mut self.finished,
                Outcome::Dropped => &mut self.dropped,
                Outcome::RolledBack => &mut self.rolled_back,
                _ => &mut self.abandoned,
            }
            .push((*id).clone()),
            Notice::ReleasedDeadLock { lock, .. } => self.released_locks.push(lock.id.clone()),
            _ => {}
        }
    }
}

struct Scope {
    /// One with nothing to recover is left out, so that a running update on it is no obstacle.
    stacks: Vec<Stack>,
    unfinished: Vec<RecordId>,
    /// The backend, if no stack was named.
    whole: Option<Backend>,
}

impl Scope {
    fn of(context: &Context) -> Result<Self> {
        let (found, locked, whole) = if context.place.stack.is_some() || context.place.state_file.is_some() {
            let named = vec![context.stack()?];
            (Unfinished::on(&named)?, named, None)
        } else {
            let backend = context.backend()?;
            (Unfinished::in_backend(&backend)?, backend.locked_stacks()?, Some(backend))
        };
        let mut unfinished: Vec<RecordId> = found.iter().map(|left| left.id.clone()).collect();
        unfinished.sort();
        unfinished.dedup();
        let mut stacks: Vec<Stack> = found.into_iter().flat_map(|left| left.stacks).collect();
        for stack in locked {
            if stack.locks()?.iter().any(|lock| lock.transaction().is_some()) {
                stacks.push(stack);
            }
        }
        Ok(Self { stacks, unfinished, whole })
    }

    fn recover(&self, options: &Options) -> Result<(), TransactionError> {
        transaction::recover(&self.stacks, options)?;
        self.whole.as_ref().map_or(Ok(()), |backend| transaction::recover_strays(backend, options))
    }
}
