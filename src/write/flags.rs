//! The flags of writing commands.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use suture_engine::Digest;
use suture_engine::base::text::bullets;
use suture_engine::transaction::{KeyUse, Notice, Options, Outcome};

use super::rehearsal::RehearsalFlags;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::programs::ProgramFlag;
use crate::app::signals;
use crate::ui::{FormatFlag, Progress, Ui};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Writing")]
pub struct WriteFlags {
    /// Do not ask for confirmation
    #[arg(short, long)]
    pub yes: bool,

    /// Show the change, but take no lock and write nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Refuse if a state has changed since the `--dry-run --json` or `stack export` that gave this hash
    #[arg(long, value_name = "HASH")]
    pub if_unchanged: Option<Digest>,

    /// Get the key whenever a secret could hold a changed URN, and from a key service that only a file names
    #[arg(long)]
    pub open_secrets: bool,

    /// Go ahead without the key, though a secret may keep an old URN or new ciphertext goes unchecked
    #[arg(long, conflicts_with = "open_secrets")]
    pub leave_secrets: bool,

    #[command(flatten)]
    pub format: FormatFlag,

    #[command(flatten)]
    pub rehearsal: RehearsalFlags,

    #[command(flatten)]
    pub programs: ProgramFlag,

    #[command(flatten)]
    pub lock: LockFlags,

    /// A program puts the question to its user, who needs the whole preview as on a terminal.
    #[arg(skip)]
    pub asks_caller: bool,
}

#[derive(Args, Clone, Default)]
pub struct LockFlags {
    /// How long to wait for another holder's lock, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse_duration)]
    pub lock_timeout: Duration,

    /// In Pulumi Cloud, import instead of taking the update lease; an update that races with it can be overwritten
    #[arg(long, hide_short_help = true)]
    pub no_lease: bool,
}

impl WriteFlags {
    pub fn options(&self, context: &Context) -> Result<Options> {
        context.name_programs(&self.programs)?;
        let mut options = self.lock.options(context)?;
        options.dry_run = self.dry_run;
        if self.open_secrets {
            options.key_use = KeyUse::Insist;
        } else if self.leave_secrets {
            options.key_use = KeyUse::DoWithout;
        }
        Ok(options)
    }
}

impl LockFlags {
    pub fn options(&self, context: &Context) -> Result<Options> {
        let (ui, environment) = (context.ui, context.environment());
        let shared = environment.get("SUTURE_LOCK").unwrap_or_default().split([',', ' ']).filter(|id| !id.is_empty());
        let mut options = Options::new(environment.clone());
        options.lock_timeout = self.lock_timeout;
        options.without_update_lease = self.no_lease;
        options.reason = context.command_name().to_owned();
        options.shared_locks = shared
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|error| Failure::from(error).within("SUTURE_LOCK"))?;
        options.keyring = context.keyring().clone();
        options.limits = context.limits();
        options.interrupt = signals::interrupt(ui);
        let progress = Progress::new(ui);
        options.observer = Arc::new(move |notice| tell(ui, &progress, notice));
        Ok(options)
    }
}

fn tell(ui: Ui, progress: &Progress, notice: Notice<'_>) {
    match notice {
        Notice::Waiting { stack, locks } => {
            ui.status(format_args!("Waiting for the lock on {stack}:{}", bullets(locks.iter())))
        }
        Notice::Recovered { id, operations, outcome } => {
            let what = match outcome {
                Outcome::Finished => "Finished",
                Outcome::Dropped => "Nothing had been written, so dropped",
                Outcome::RolledBack => "Rolled back",
                _ => "Abandoned, keeping its copies,",
            };
            let colon = if operations.is_empty() { "" } else { ":" };
            ui.status(format_args!("{what} the interrupted transaction {id}{colon}{}", bullets(operations.iter())));
        }
        Notice::ReleasedDeadLock { stack, lock } => {
            ui.status(format_args!("Released a dead process's lock on {stack}, {lock}"))
        }
        Notice::MovedFiles { done, total } => progress.show("Moving history and backups", done, total),
        Notice::SharedLockMissing(id) => {
            ui.warn(format_args!("SUTURE_LOCK names {id}, but no such lock is held here, so others may have written"));
        }
        Notice::UnlockFailed { stack, error } => {
            ui.warn(format_args!("{stack} is still locked: {error}"));
            ui.hint(format_args!("run `suture state recover -s {stack}`"));
        }
        _ => {}
    }
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().map(Duration::from_secs);
    let spelt = || text.parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    seconds.or_else(spelt).ok_or("write a duration such as 500ms, 30s or 1m30s")
}
