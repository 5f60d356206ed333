use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::StackId;
use suture_engine::base::text::bullets;
use suture_engine::store::{Lock, LockId, Stack};
use suture_engine::transaction::{self, Target};

use super::locks::ListedLock;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::commands::Verb;

/// Remove one lock, whoever took it
///
/// It refuses if the holder is provably alive, or if a killed suture left the stack half-written.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack unlock 5968ea7c-2a01-47f3-bb57-157d538a3571
  suture stack unlock \"$SUTURE_LOCK\"")]
pub struct Args {
    /// The lock's id from `suture stack locks`, or its URL from Pulumi's error
    id: LockId,

    /// Remove it even if its holder is alive or a transaction is unfinished
    #[arg(short, long)]
    force: bool,
}

/// The `--json` output of `stack unlock` and `cancel`.
#[derive(Serialize, JsonSchema)]
pub struct Unlocked {
    pub removed: Vec<ListedLock>,
    pub remaining: Vec<ListedLock>,
}

/// Removes `locks`, and warns if that leaves a half-written stack open.
pub fn release(context: &Context, stack: &Stack, locks: &[Lock], force: bool) -> Result<Unlocked> {
    let listed = |locks: &[Lock]| locks.iter().map(|lock| ListedLock::of(stack, lock)).collect::<Result<Vec<_>>>();
    let removed = listed(locks)?;
    transaction::release(stack, locks, force)?;
    context.warn_of_unfinished(&Target::Stack(stack.clone()));
    Ok(Unlocked { removed, remaining: listed(&stack.locks()?)? })
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (stack, lock) = self.find(context)?;
        let unlocked = release(context, &stack, std::slice::from_ref(&lock), self.force)?;
        match context.ui.json {
            true => context.ui.print_json(&unlocked),
            false => context.ui.print_line(format_args!("Removed the lock {lock}")),
        }?;
        if !unlocked.remaining.is_empty() {
            let command = context.scope(&Target::Stack(stack.clone())).command("stack locks");
            context.ui.warn(format_args!("{stack} is still locked; see `{command}`"));
        }
        Ok(Exit::Done)
    }
}

impl Args {
    fn find(&self, context: &Context) -> Result<(Stack, Lock)> {
        if let Some(found) = self.find_in_legacy_layout(context)? {
            return Ok(found);
        }
        let stack = context.stack()?;
        let mut locks = stack.locks()?;
        if let Some(index) = locks.iter().position(|lock| lock.id == self.id) {
            return Ok((stack, locks.swap_remove(index)));
        }
        let mut failure = Failure::new(format!("{stack} has no lock {}", self.id));
        for other in stack.backend().locked_stacks()? {
            if other.locks()?.iter().any(|lock| lock.id == self.id) {
                failure = failure.hint(format!("that lock is on another stack: pass -s {other}"));
            }
        }
        Err(if locks.is_empty() { failure } else { failure.hint(format!("its locks are:{}", bullets(locks.iter()))) })
    }

    /// An upgrade leaves a locked stack in the legacy layout, where its name no longer leads.
    fn find_in_legacy_layout(&self, context: &Context) -> Result<Option<(Stack, Lock)>> {
        let Some(named) = context.place.stack.as_ref().filter(|named| named.organization.is_none()) else {
            return Ok(None);
        };
        let stack = context.backend()?.stack(StackId::legacy(named.name.clone()));
        Ok(stack.locks()?.into_iter().find(|lock| lock.id == self.id).map(|lock| (stack, lock)))
    }
}
