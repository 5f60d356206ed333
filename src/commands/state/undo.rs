use std::cell::OnceCell;

use suture_engine::history::{self, HistoryError, Overwritten, Timeline};
use suture_engine::store::Stack;
use suture_engine::tasks::{self, TaskError};
use suture_engine::transaction::{Record, RecordId, Target};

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
        Ok(vec![Target::Stack(context.stack()?)])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (context, target) = (session.context, session.context.target()?);
        let announce = |record: &Record| {
            let (summary, Record { user, host, time, .. }) = (history::summary(record), record);
            context.ui.status(format_args!("Undoing `{summary}`, by {user}@{host} {}.", ago(*time)));
        };
        let stack = context.stack()?;
        let undone = match tasks::undo(session.transaction, &stack, self.args.expected.as_ref(), announce) {
            Err(TaskError::History(error)) => match *error {
                HistoryError::Overwritten(overwritten) => return Err(refusal(session, overwritten)),
                error => return Err(error.into()),
            },
            Err(error @ TaskError::NotNext { .. }) => {
                return Err(Failure::from(error).hint(context.scope(&target).command("state log")));
            }
            undone => undone?,
        };
        let selected = context.stored_selection().ok().flatten().filter(|it| it.backend() == stack.backend());
        if let Some(former) = selected.and_then(|selected| undone.former_name(&selected)) {
            self.selection.get_or_init(|| former);
        } else if !session.transaction.exists(&target)? {
            session.report.hint(format!("{target} is no more; `suture stack select` chooses another stack"));
        }
        if undone.leaves_project_layout() {
            session.report.warn(
                "the backend keeps the project layout, so Pulumi will not list these stacks until the rest of the \
                 upgrade is undone, or it is run again",
            );
        }
        session.report.undoes = Some(undone.record.id.clone());
        session.report.results.push(format!("Undone: {}", history::summary(&undone.record)));
        Ok(())
    }

    fn after_commit(&self, context: &Context) -> Result<()> {
        let Some(stack) = self.selection.get() else { return Ok(()) };
        context
            .select(stack)
            .map_err(|failure| failure.aftermath("The rename was undone, but the stack is not selected."))
    }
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
