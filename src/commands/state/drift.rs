use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::ops;
use suture_engine::state::Document;
use suture_engine::tasks::secrets;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::diff::{self, Detail, Sides, StateChange};
use crate::ui::values::Secrets;

/// Show how the cloud differs from the state, and write nothing
///
/// It runs `pulumi refresh` on a scratch copy of the stack and compares ids, inputs and outputs, secrets included.
/// It exits with 10 if anything differs, and takes no lock, so it can run on a timer.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state drift
  suture state drift --stack prod --json")]
pub struct Args {
    /// Show the values of secrets that differ
    #[arg(long)]
    show_secrets: bool,
}

/// The `--json` output. `before` is the state, and `after` the cloud; a `forgotten` resource is gone from the cloud.
#[derive(Serialize, JsonSchema)]
pub struct DriftOutput {
    pub drifted: bool,
    #[serde(flatten)]
    pub change: StateChange,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let pulumi = context.pulumi();
        let target = context.target()?;
        pulumi.require(&target, "`state drift`")?;
        let loaded = context.read(&target)?;
        if target.stack().is_some_and(|stack| stack.locks().is_ok_and(|locks| !locks.is_empty())) {
            context.ui.warn(format_args!("{target} is locked, and an update that is under way looks like drift"));
        }
        let refreshed = pulumi.refreshed(&target, loaded.document()?)?;

        // Pulumi encrypts every secret anew, so only their values can be compared.
        let revealed = |document: &Document| secrets::revealed(context.keyring(), &target, document, document.clone());
        let recorded = revealed(loaded.document()?)?;
        let mut actual = recorded.clone();
        ops::absorb(&mut actual, &revealed(&refreshed)?);

        context.audit(&target, self.show_secrets);
        let sides = Sides { title: target.to_string(), before: Some(&recorded), after: Some(&actual) };
        let secrets = if self.show_secrets { Secrets::Shown } else { Secrets::Masked };
        let change = diff::compare(&[sides], secrets, Detail::Full).swap_remove(0).into_drift();
        let drifted = !change.is_empty();
        if context.ui.json {
            context.ui.print_json(&DriftOutput { drifted, change })?;
        } else if drifted {
            context.ui.print(|out, palette| change.write(out, palette))?;
            context.ui.hint(context.scope(&target).runner.settle_drift());
        } else {
            context.ui.print_line(format_args!("{target}: no drift"))?;
        }
        Ok(if drifted { Exit::CheckFailed } else { Exit::Done })
    }
}
