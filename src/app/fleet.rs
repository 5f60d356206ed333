//! What the commands that read all of a backend's stacks share.

use suture_engine::store::Stack;
use suture_engine::tasks::fleet::Fleet;
use suture_engine::transaction::{Loaded, Target, TransactionError, Unfinished};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result, ShownFailure};
use crate::ui::{Counter, Ui};

/// The stacks for `--all-stacks`.
pub fn listed(context: &Context) -> Result<Fleet> {
    if context.place.state_file.is_some() {
        return Err(Failure::usage("--all-stacks reads a backend, not --state-file"));
    }
    Ok(Fleet::of(&context.backend()?, &context.limits())?)
}

/// As [`listed`], with a warning for each that has an unfinished transaction.
pub fn all(context: &Context) -> Result<Fleet> {
    let (fleet, backend) = (listed(context)?, context.backend()?);
    let unfinished = Unfinished::in_backend(&backend).unwrap_or_default();
    for (stack, _) in fleet.stacks() {
        if unfinished.iter().any(|left| left.stacks.contains(stack)) {
            context.warn_of_unfinished(&Target::Stack(stack.clone()));
        }
    }
    Ok(fleet)
}

/// The stacks on which a command failed. Each was reported when it did, and none hides the others.
#[derive(Default)]
pub struct Failures {
    pub stacks: Vec<StackFailure>,
    /// Absent if there are none.
    pub exit: Option<Exit>,
}

impl Failures {
    /// Hands back a failure after which there is no going on.
    pub fn add(&mut self, ui: Ui, stack: &Stack, failure: Failure) -> Result<()> {
        if failure.is_fatal {
            return Err(failure);
        }
        let name = stack.to_string();
        let failure = if failure.message.contains(&name) { failure } else { failure.within(&name) };
        self.exit = Some(failure.report(ui));
        self.stacks.push(StackFailure { stack: name, error: failure.shown() });
        Ok(())
    }
}

/// A stack that was left out of a result.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct StackFailure {
    pub stack: String,
    #[serde(flatten)]
    pub error: ShownFailure,
}

/// As [`Fleet::read`], with progress on the terminal.
pub fn read<T: Send>(
    context: &Context,
    fleet: &Fleet,
    examine: impl Fn(Loaded) -> Result<T, TransactionError> + Sync,
    mut take: impl FnMut(&Stack, T) -> Result<()>,
) -> Result<Failures> {
    let (mut counter, mut failures) = (Counter::new(context.ui, "Reading stacks"), Failures::default());
    let (total, mut done) = (fleet.stacks().len(), 0);
    fleet.read(examine, |stack, result| {
        done += 1;
        counter.show(done, total);
        counter.suspend(|| match result.map_err(Failure::from).and_then(|found| take(stack, found)) {
            Err(failure) => failures.add(context.ui, stack, failure),
            Ok(()) => Ok(()),
        })
    })?;
    Ok(failures)
}
