use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::store::{Liveness, Lock, LockId, Stack};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::{ago, table};

/// List a stack's locks: who holds each, since when, and whether that process is alive
///
/// Only a holder on this host can be checked. `dead` is proven, and the next write takes over. `not running here` means
/// that no process here matches the lock, which another container with the same host name could still hold. Age alone
/// proves nothing.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture stack locks\n  suture stack locks --all --json")]
pub struct Args {
    /// List the locks of every stack in the backend
    #[arg(short, long)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedLock {
    stack: String,
    id: LockId,
    /// Null, like `hostname` and `pid`, if the lock file cannot be understood.
    username: Option<String>,
    hostname: Option<String>,
    pid: Option<u32>,
    /// RFC 3339.
    #[schemars(with = "String")]
    since: Timestamp,
    holder: Liveness,
    /// Only suture's locks and SST's give one.
    reason: Option<String>,
}

impl ListedLock {
    pub fn of(stack: &Stack, lock: &Lock) -> Result<Self> {
        let holder = lock.holder.as_ref();
        Ok(Self {
            stack: stack.to_string(),
            id: lock.id.clone(),
            username: holder.map(|holder| holder.username.clone()),
            hostname: holder.map(|holder| holder.hostname.clone()),
            pid: holder.map(|holder| holder.pid),
            since: lock.since,
            holder: stack.liveness(lock)?,
            reason: lock.mark().map(|mark| mark.reason.clone()).or_else(|| lock.command.clone()),
        })
    }

    fn row(&self) -> [String; 7] {
        let who = self.username.as_ref().zip(self.hostname.as_ref()).map(|(user, host)| format!("{user}@{host}"));
        [
            self.stack.clone(),
            self.id.to_string(),
            who.unwrap_or_else(|| "n/a".to_owned()),
            self.pid.map_or_else(|| "n/a".to_owned(), |pid| pid.to_string()),
            ago(self.since),
            self.holder.to_string(),
            self.reason.clone().unwrap_or_default(),
        ]
    }
}

/// A stack without a checkpoint can still be locked, but one with neither is a mistyped name.
pub fn locks_of(stack: &Stack) -> Result<Vec<Lock>> {
    let locks = stack.locks()?;
    if locks.is_empty() {
        Target::Stack(stack.clone()).check_exists()?;
    }
    Ok(locks)
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let mut listed = Vec::new();
        for stack in if self.all { context.backend()?.locked_stacks()? } else { vec![context.stack()?] } {
            for lock in if self.all { stack.locks()? } else { locks_of(&stack)? } {
                listed.push(ListedLock::of(&stack, &lock)?);
            }
            context.warn_of_unfinished(&Target::Stack(stack));
        }
        let header = ["STACK", "ID", "HOLDER", "PID", "TAKEN", "STATUS", "REASON"];
        let rows: Vec<_> = listed.iter().map(ListedLock::row).collect();
        match listed.as_slice() {
            _ if context.ui.json => context.ui.print_json(&listed),
            [] => context.ui.print_line("There are no locks."),
            _ => context.ui.print(|out, _| table(out, "", header, &rows)),
        }?;
        Ok(Exit::Done)
    }
}
