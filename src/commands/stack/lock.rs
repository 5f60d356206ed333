use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::store::LockId;
use suture_engine::transaction;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::write::LockFlags;

/// Hold a stack across several commands, keeping Pulumi and everyone else out
///
/// Prints the lock's id. suture commands that have it in SUTURE_LOCK work under the lock, one at a time. It never
/// expires: release it with `suture stack unlock`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  export SUTURE_LOCK=$(suture stack lock --reason 'splitting the network stack')
  suture stack unlock \"$SUTURE_LOCK\"")]
pub struct Args {
    /// What to tell those who find the stack locked
    #[arg(short, long, default_value = "suture stack lock", hide_default_value = true)]
    reason: String,

    #[command(flatten)]
    lock: LockFlags,
}

#[derive(Serialize, JsonSchema)]
pub struct HeldLock {
    stack: String,
    /// The value for `SUTURE_LOCK`.
    id: LockId,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (stack, target) = (context.stack()?, context.target()?);
        // A stack whose checkpoint is lost is worth holding while it is brought back.
        target.check_exists().or_else(|error| if error.is_damage() { Ok(()) } else { Err(error) })?;
        let mut options = self.lock.options(context)?;
        options.reason = self.reason;
        let held = HeldLock { stack: stack.to_string(), id: transaction::hold(&stack, &options)? };
        let unlock = context.scope(&target).command(format!("stack unlock {}", held.id));
        let printed = if context.ui.json { context.ui.print_json(&held) } else { context.ui.print_line(&held.id) };
        printed.map_err(|failure| failure.aftermath("The stack is locked.").hint(format!("run `{unlock}`")))?;
        context.ui.status(format_args!("Locked {stack} until you run `{unlock}`"));
        Ok(Exit::Done)
    }
}
