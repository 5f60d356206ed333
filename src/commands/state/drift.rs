use jsonptr::PointerBuf;
use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::bullets;
use suture_engine::state::select::{SelectError, Selector, select_all};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId};
use suture_engine::tasks::{Drift, Step, StepError};
use suture_engine::transaction::Target;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::fleet::{self, Failures, StackFailure};
use crate::app::selection::FilterArgs;
use crate::commands::Verb;
use crate::ui::diff::{self, Detail, Sides, StateChange};
use crate::ui::values::Secrets;
use crate::write::{self, StepArgs, WriteFlags};

/// Show how the cloud differs from the state, and accept some of that
///
/// It runs `pulumi refresh` on a scratch copy of the stack and compares ids, inputs and outputs, secrets included.
/// It exits with 10 if anything differs, and takes no lock, so it can run on a timer.
///
/// With --accept it writes the drift of the selected resources and no other, which `state undo` takes back.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state drift
  suture state drift --all-stacks --ignore /outputs/tags/lastScanned --json
  suture state drift orders-db --accept")]
pub struct Args {
    /// Only these resources: URNs, names or globs
    #[arg(value_name = "SELECTOR")]
    selectors: Vec<Selector>,

    /// Write what the cloud shows of the selected resources, and forget those that are gone
    #[arg(long, conflicts_with_all = ["all_stacks", "show_secrets"])]
    accept: bool,

    /// Have --accept forget what is gone even if it is protected, or if its provider finds no object at all
    #[arg(long)]
    force: bool,

    /// Leave this value out, in both inputs and outputs, such as /outputs/tags; may be repeated
    #[arg(long, value_name = "POINTER", value_parser = parse_pointer)]
    ignore: Vec<PointerBuf>,

    /// Look at every stack in the backend, one after the other
    #[arg(long)]
    all_stacks: bool,

    /// Show the values of secrets that differ
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

/// The `--json` output. `before` is the state, and `after` the cloud; a `forgotten` resource is gone from the cloud.
#[derive(Serialize, JsonSchema)]
pub struct DriftOutput {
    pub drifted: bool,
    /// The resources that could not be compared, because only a running SST can ask their provider.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    unread: Vec<Urn>,
    #[serde(flatten)]
    pub change: StateChange,
}

/// The `--json` output with `--all-stacks`.
#[derive(Serialize, JsonSchema)]
pub struct FleetDrift {
    drifted: bool,
    stacks: Vec<DriftOutput>,
    /// The stacks that could not be compared with the cloud.
    unchecked: Vec<StackFailure>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        if self.accept {
            return write::steps::run(context, &Accept(&self));
        }
        context.name_programs(&self.write.programs)?;
        let (drifted, failed) =
            if self.all_stacks { self.run_on_all(context)? } else { (self.run_on_one(context)?, None) };
        context.ui.heading(match (drifted, failed) {
            (true, _) => "The cloud has drifted",
            (false, Some(_)) => "Some stacks could not be checked for drift",
            (false, None) => "No drift",
        });
        Ok(failed.unwrap_or(if drifted { Exit::CheckFailed } else { Exit::Done }))
    }
}

impl Args {
    fn run_on_one(&self, context: &Context) -> Result<bool> {
        let target = context.target()?;
        let output = self.check(context, &target)?;
        if context.ui.json {
            context.ui.print_json(&output)?;
        } else if output.drifted {
            let scope = context.scope(&target);
            context.ui.hint(format_args!(
                "`{}` accepts one resource's changes",
                scope.command("state drift SELECTOR --accept")
            ));
            context.ui.hint(scope.runner.settle_drift());
        }
        Ok(output.drifted)
    }

    /// Each state is read just before its refresh, since an update in between would look like drift.
    fn run_on_all(&self, context: &Context) -> Result<(bool, Option<Exit>)> {
        let (mut stacks, mut failures) = (Vec::new(), Failures::default());
        for (stack, _) in fleet::listed(context)?.stacks() {
            match self.check(context, &Target::Stack(stack.clone())) {
                Ok(output) => stacks.push(output),
                Err(failure) => failures.add(context.ui, stack, failure)?,
            }
        }
        let drifted = stacks.iter().any(|stack| stack.drifted);
        if context.ui.json {
            context.ui.print_json(&FleetDrift { drifted, stacks, unchecked: failures.stacks })?;
        }
        Ok((drifted, failures.exit))
    }

    fn check(&self, context: &Context, target: &Target) -> Result<DriftOutput> {
        let pulumi = context.pulumi();
        pulumi.require(target, "`state drift`")?;
        let loaded = context.read(target)?;
        let document = loaded.document()?;
        let entries = self.entries(context, target, document)?;
        if target.stack().is_some_and(|stack| stack.locks().is_ok_and(|locks| !locks.is_empty())) {
            context.ui.warn(format!("{target} is locked, and an update that is under way looks like drift"));
        }
        let drift = Drift::find(&pulumi, context.keyring(), target, document, &entries, &self.ignore)?;
        if !drift.blind_providers.is_empty() {
            context.ui.warn(StepError::NothingFound(drift.blind_providers));
        }
        if !drift.unread.is_empty() {
            let names = bullets(drift.unread.iter().map(Urn::name));
            context.ui.warn(format_args!("these are not compared, since only a running SST can read them:{names}"));
        }
        let sides = Sides { title: target.to_string(), before: Some(&drift.recorded), after: Some(&drift.actual) };
        context.audit(target, self.show_secrets);
        let secrets = if self.show_secrets { Secrets::Shown } else { Secrets::Masked };
        let change = diff::compare(&[sides], secrets, Detail::Full).swap_remove(0).into_drift();
        let drifted = !change.is_empty();
        if !context.ui.json && drifted {
            context.ui.print(|out, palette| change.write(out, palette))?;
        } else if !context.ui.json {
            context.ui.print_line(format_args!("{target}: no drift"))?;
        }
        Ok(DriftOutput { drifted, unread: drift.unread, change })
    }

    /// Of many stacks, most lack what a selector names.
    fn entries(&self, context: &Context, target: &Target, document: &Document) -> Result<Vec<EntryId>> {
        let which = self.filter.of(&self.selectors);
        if which.is_empty() {
            return Ok(document.ids().to_vec());
        }
        if !self.all_stacks {
            return Ok(context.chooser(target, document).objects(&which)?.entries);
        }
        let mut entries = Vec::new();
        for selector in self.selectors.iter().map(Some).chain(self.selectors.is_empty().then_some(None)) {
            match select_all(document, selector, &which.filter) {
                Err(SelectError::NoMatch { .. } | SelectError::FilteredOut { .. }) => {}
                found => entries.extend(found?),
            }
        }
        entries.sort_unstable();
        entries.dedup();
        Ok(entries)
    }
}

struct Accept<'a>(&'a Args);

impl StepArgs for Accept<'_> {
    fn flags(&self) -> &WriteFlags {
        &self.0.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let which = self.0.filter.of(&self.0.selectors);
        if which.is_empty() {
            return Err(Failure::usage("name the resources whose drift is to be accepted").hint("'*' means them all"));
        }
        Ok((context.target()?, Step::AcceptDrift { which, ignore: self.0.ignore.clone(), force: self.0.force }))
    }
}
