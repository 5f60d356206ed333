use std::cell::OnceCell;

use suture_engine::history::{self, HistoryError, Overwritten, Timeline, Undo};
use suture_engine::store::{Backend, Stack};
use suture_engine::transaction::{FileRef, Record, RecordId, Target};

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::commands::Verb;
use crate::ui::ago;
use crate::ui::diff::{self, Detail, Sides};
use crate::ui::values::Secrets;
use crate::write::{self, Edit, Session, WriteFlags};

/// Take back the last change that suture made, on every stack that it touched
///
/// Each file gets exactly the bytes that it had. Run it again to go further back. It is refused if anything else has
/// written since; `state restore` goes back regardless.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state undo --dry-run
  suture state undo --yes")]
pub struct Args {
    /// Refuse unless this is the one to take back: the `transaction` in a write's --json output
    #[arg(value_name = "TRANSACTION")]
    expected: Option<RecordId>,

    #[command(flatten)]
    write: WriteFlags,
}

/// Not `Args` itself, since an undo cannot be one step of a plan.
struct Undoing {
    args: Args,
    /// The old name of the selected stack, if the undo takes its renaming back.
    selection: OnceCell<Stack>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        write::run(context, &mut Undoing { args: *self, selection: OnceCell::new() })
    }
}

impl Edit for Undoing {
    fn flags(&self) -> &WriteFlags {
        &self.args.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        Ok(Undo::targets(&context.stack()?, context.environment())?)
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (context, target) = (session.context, session.target()?);
        let undo =
            Undo::next(&context.stack()?, context.environment()).map_err(|error| match target.check_exists() {
                Err(missing) if matches!(error, HistoryError::NothingToUndo(_)) => Failure::from(missing),
                _ => error.into(),
            })?;
        let (record, summary) = (undo.record(), history::summary(undo.record()));
        if let Some(expected) = self.args.expected.as_ref().filter(|expected| **expected != record.id) {
            let message = format!("the next to undo is not {expected} but {}: {summary}", record.id);
            return Err(Failure::new(message).hint(context.scope(&target).command("state log")));
        }
        context.ui.status(format_args!(
            "Undoing `{summary}`, by {}@{} {}.",
            record.user,
            record.host,
            ago(record.time)
        ));
        match undo.apply(session.transaction) {
            Err(HistoryError::Overwritten(overwritten)) => return Err(refusal(session, overwritten)),
            outcome => outcome?,
        }
        if let Some(stack) = selection_before(context, record) {
            self.selection.get_or_init(|| stack);
        } else if !session.transaction.exists(&target)? {
            session.report.hint(format!("{target} is no more; `suture stack select` chooses another stack"));
        }
        if leaves_layout_marker(record) {
            session.report.warn(
                "the backend keeps the project layout, so Pulumi will not list these stacks until the rest of the \
                 upgrade is undone, or it is run again",
            );
        }
        session.report.results.push(format!("Undone: {summary}"));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let Some(stack) = self.selection.get() else { return Ok(()) };
        context
            .select(stack)
            .map_err(|failure| failure.aftermath("The rename was undone, but the stack is not selected."))
    }
}

fn selection_before(context: &Context, record: &Record) -> Option<Stack> {
    let selected = context.stored_selection().ok()??;
    if selected.backend() != context.stack().ok()?.backend() {
        return None;
    }
    let before = &record.stacks[record.stacks[record.stack_index(selected.id())?].moved_from?];
    // An upgrade changes how a stack is stored, but not which is meant.
    let is_renamed = before.backend == record.home && before.id.project.is_some() == selected.id().project.is_some();
    is_renamed.then(|| selected.backend().stack(before.id.clone()))
}

/// Whether the record is one of the later transactions of an upgrade, of which only the first writes the marker.
fn leaves_layout_marker(record: &Record) -> bool {
    let has_layout = |is_legacy: bool| record.stacks.iter().any(|stack| stack.id.project.is_none() == is_legacy);
    let marker = FileRef::Key(Backend::marker_key());
    has_layout(true)
        && has_layout(false)
        && record.backends.len() <= 1
        && record.files.iter().all(|file| file.file != marker)
}

fn refusal(session: &Session<'_>, overwritten: Box<Overwritten>) -> Failure {
    let target = Target::Stack(overwritten.stack.clone());
    // The refusal matters more than the difference, which may be impossible to show.
    let _ = show_difference(session, &target, &overwritten);
    let scope = session.context.scope(&target);
    let hint = match &overwritten.later {
        Some(later) => format!("undo `{later}` first: {}", scope.command("state undo")),
        None => format!(
            "to go back on that stack regardless: {}",
            scope.command(format_args!("state restore {}", overwritten.transaction))
        ),
    };
    Failure::from(HistoryError::Overwritten(overwritten)).hint(hint)
}

/// What was written since or, if no copy remains of what our transaction left, all that an undo would change.
fn show_difference(session: &Session<'_>, target: &Target, overwritten: &Overwritten) -> Result<()> {
    let (timeline, limits) = (Timeline::of(&overwritten.stack)?, session.context.limits());
    let now = session.transaction.loaded(target)?.readable();
    let left = overwritten.expected.and_then(|digest| timeline.holding(digest));
    let copy = match left {
        Some(version) => Some(version),
        None => timeline.find(overwritten.transaction.as_str()).ok(),
    };
    let copy = copy.map(|version| version.document(&limits)).transpose()?;
    let sides = match left {
        Some(_) => Sides { title: format!("Written to {target} since"), before: copy.as_ref(), after: now },
        None => Sides { title: format!("Going back would change {target}"), before: now, after: copy.as_ref() },
    };
    let states = diff::compare(&[sides], Secrets::Masked, Detail::Brief);
    session.context.ui.eprint(|err, palette| states.iter().try_for_each(|state| state.write(err, palette)));
    Ok(())
}
