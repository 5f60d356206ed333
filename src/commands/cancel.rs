use suture_engine::base::names::StackRef;
use suture_engine::base::text::{bullets, count};
use suture_engine::store::{Liveness, Lock, Stack};
use suture_engine::transaction::{LockError, Target};

use super::stack::locks::locks_of;
use super::stack::unlock::release;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::commands::Verb;

/// Remove a stack's locks, except those whose holders are provably alive
///
/// It stops no process. It refuses to free a stack that a killed suture left half-written: use `suture state recover`.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture cancel\n  suture cancel prod --yes")]
pub struct Args {
    /// The stack [default: the selected one]
    #[arg(value_name = "STACK")]
    name: Option<StackRef>,

    /// Remove every lock, even if its holder is alive or a transaction is unfinished
    #[arg(short, long)]
    force: bool,

    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let stack = match (&self.name, &context.place.stack) {
            (Some(_), Some(_)) => return Err(Failure::usage("name the stack once: as an argument or with --stack")),
            (Some(name), None) => context.resolve(name)?,
            (None, _) => context.stack()?,
        };
        let (mut stale, mut alive) = (Vec::new(), Vec::new());
        for lock in locks_of(&stack)? {
            if !self.force && stack.liveness(&lock)? == Liveness::Alive { &mut alive } else { &mut stale }.push(lock);
        }
        self.confirm(context, &stack, &stale)?;
        let unlocked = release(context, &stack, &stale, self.force)?;
        match stale.len() {
            _ if context.ui.json => context.ui.print_json(&unlocked)?,
            0 if alive.is_empty() => context.ui.print_line("There are no locks.")?,
            0 => {}
            removed => {
                context.ui.print_line(format!("Removed {}:{}", count(removed, "lock"), bullets(stale.iter())))?
            }
        }
        if !alive.is_empty() {
            return Err(LockError::Alive { stack: stack.id().clone(), locks: alive }.into());
        }
        if stale.iter().any(|lock| lock.mark().is_none()) {
            let command = context.scope(&Target::Stack(stack)).command("state repair");
            context.ui.hint(format_args!("if an update was cut short, run `{command}`"));
        }
        Ok(Exit::Done)
    }
}

impl Args {
    /// Without a terminal it goes ahead, as Pulumi does.
    fn confirm(&self, context: &Context, stack: &Stack, locks: &[Lock]) -> Result<()> {
        if self.yes || locks.is_empty() || !context.ui.is_interactive() {
            return Ok(());
        }
        let described = locks.iter().map(|lock| Ok(format!("{lock} ({})", stack.liveness(lock)?)));
        let described = described.collect::<Result<Vec<_>>>()?;
        context.ui.status(format_args!("{stack} is locked by:{}", bullets(described.iter())));
        match context.ui.confirm(&format!("Remove {}?", count(locks.len(), "lock")))? {
            true => Ok(()),
            false => Err(Failure::new("declined").aftermath("No lock was removed.")),
        }
    }
}
