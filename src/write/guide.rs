//! The questions of a repair on a terminal. The first answer of each menu changes nothing.

use std::collections::HashSet;

use suture_engine::base::text::count;
use suture_engine::ops::pending::{Settlement, Surplus};
use suture_engine::repair::{Choice, Decision, Repaired, Unresolved};
use suture_engine::store::{Liveness, LockId, Stack};
use suture_engine::tasks::TaskError;
use suture_engine::tasks::repair::{Moment, Repair};
use suture_engine::verify::Code;

use super::repairs;
use super::user::unanswered;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::ui::hints::findings;
use crate::ui::{Ui, ago, safe};

const SKIP: &str = "leave it for now";
const BACK: &str = "go back to the question before";

/// The locks whose holders the user knows to be gone. A lock that is provably dead or alive needs no question.
pub fn stale_locks(context: &Context, stack: &Stack, shared: &[LockId]) -> Result<Vec<LockId>> {
    let mut doubtful = Vec::new();
    for lock in stack.locks()?.into_iter().filter(|lock| !shared.contains(&lock.id)) {
        match stack.liveness(&lock)? {
            Liveness::Dead => {}
            Liveness::Alive | Liveness::Manual => return Ok(Vec::new()),
            Liveness::NotRunningHere => doubtful.push((lock, "That process is not running on this host.")),
            _ => doubtful.push((lock, "This host cannot tell whether that process is running.")),
        }
    }
    let mut stale = Vec::new();
    for (lock, evidence) in doubtful {
        context.ui.status(format_args!("{stack} was locked {}:\n  {lock}", ago(lock.since)));
        context.ui.status(format_args!("{evidence} If it is still at work, it will overwrite the repair."));
        if !context.ui.confirm("Is it gone, so that its lock can be removed?")? {
            break;
        }
        stale.push(lock.id);
    }
    Ok(stale)
}

/// Tells a question from the others, while answers change the findings around it.
type Topic = (String, Vec<String>);

enum Answer {
    Decided(Box<Decision>),
    Skipped,
    Back,
    Again,
    Cancelled,
}

/// Asks about each finding that a decision can mend. An answer may mend other findings, or uncover some.
pub(super) fn ask(ui: Ui, repair: &mut Repair<'_>) -> Result<(), TaskError> {
    // How things stood at each question is kept, so that the user can go back to it.
    let (mut skipped, mut earlier) = (HashSet::new(), Vec::<(Moment, HashSet<Topic>)>::new());
    overview(ui, repair, &open_questions(repair.progress(), &skipped));
    loop {
        let open = open_questions(repair.progress(), &skipped);
        let (number, total) = (earlier.len() + 1, earlier.len() + open.len());
        let Some(left) = open.first().map(|left| (*left).clone()) else { return Ok(()) };
        let now = (repair.moment()?, skipped.clone());
        match ask_about(ui, repair, &left, number, total).map_err(unanswered)? {
            Answer::Decided(decision) => match repair.decide(&decision) {
                Ok(()) => {
                    repair.go_on()?;
                    earlier.push(now);
                }
                Err(error) => drop(Failure::from(error).report(ui)),
            },
            Answer::Skipped => {
                skipped.insert(topic(&left));
                earlier.push(now);
            }
            Answer::Back => {
                if let Some((moment, skipped_then)) = earlier.pop() {
                    repair.go_back(moment)?;
                    skipped = skipped_then;
                }
            }
            Answer::Again => {}
            Answer::Cancelled => {
                ui.status("The other questions are left for later. Your answers so far stand.");
                return Ok(());
            }
        }
    }
}

fn topic(left: &Unresolved) -> Topic {
    (left.finding.message.clone(), left.evidence.clone())
}

fn is_answerable(choice: &Choice) -> bool {
    choice.decision.is_some() || choice.adoption.is_some()
}

/// Providers come first, since the cloud is asked through them. Operations are next: an adopted resource may be the one
/// that others miss.
fn open_questions<'a>(repaired: &'a Repaired, skipped: &HashSet<Topic>) -> Vec<&'a Unresolved> {
    let is_open = |left: &&Unresolved| left.choices.iter().any(is_answerable) && !skipped.contains(&topic(left));
    let mut open: Vec<_> = repaired.left.iter().filter(is_open).collect();
    open.sort_by_key(|left| (left.finding.code != Code::MissingProvider, left.finding.code != Code::PendingOperation));
    open
}

fn overview(ui: Ui, repair: &Repair<'_>, open: &[&Unresolved]) {
    if open.is_empty() {
        return;
    }
    ui.eprint(|err, _| {
        let (made, questions) = (count(repair.progress().changes.len(), "repair"), count(open.len(), "question"));
        writeln!(err, "{}: {made} without asking, and {questions}:", safe(&repair.target().to_string()))?;
        for (index, left) in open.iter().enumerate() {
            writeln!(err, "  {}. {}", index + 1, safe(&findings::message(&left.finding)))?;
        }
        writeln!(err, "Nothing is written before you have seen the whole change. Esc ends the questions early.")
    });
}

fn ask_about(ui: Ui, repair: &mut Repair<'_>, left: &Unresolved, number: usize, total: usize) -> Result<Answer> {
    let choices: Vec<&Choice> = left.choices.iter().filter(|choice| is_answerable(choice)).collect();
    ui.eprint(|err, palette| {
        writeln!(err, "\nQuestion {number} of {total}")?;
        repairs::explain(err, palette, left)?;
        let mut detailed = choices.iter().filter(|choice| !choice.details.is_empty());
        detailed.try_for_each(|choice| repairs::describe(err, palette, choice))
    });
    let name = left.finding.urn.as_ref().map_or("it", |urn| urn.name());
    let question = match left.finding.code {
        Code::PendingOperation => format!("What became of {name}?"),
        _ => "What should be done?".to_owned(),
    };
    let mut labels = vec![SKIP];
    labels.extend(choices.iter().map(|choice| choice.label.as_str()));
    if number > 1 {
        labels.push(BACK);
    }
    Ok(match ui.menu(&question, &labels)? {
        None => Answer::Cancelled,
        Some(0) => Answer::Skipped,
        Some(chosen) => match choices.get(chosen - 1) {
            Some(Choice { adoption: Some((index, surplus)), .. }) => ask_for_id(ui, repair, name, *index, *surplus)?,
            Some(Choice { decision: Some(decision), .. }) => Answer::Decided(Box::new(decision.clone())),
            _ => Answer::Back,
        },
    })
}

/// Asks until the cloud has the id. Where the cloud cannot be asked, the user's word goes.
fn ask_for_id(ui: Ui, repair: &mut Repair<'_>, name: &str, index: usize, surplus: Option<Surplus>) -> Result<Answer> {
    loop {
        let Some(typed) = ui.line(&format!("The id of {name} in the cloud, or nothing to go back"))? else {
            return Ok(Answer::Cancelled);
        };
        let Some(id) = filled_in::<String>(typed.trim()).ok().filter(|id| !id.is_empty()) else {
            return Ok(Answer::Again);
        };
        match repair.confirm(index, Settlement::Adopt { id, surplus, object: None }) {
            Ok((decision, warning)) => {
                warning.into_iter().for_each(|warning| ui.warn(warning));
                return Ok(Answer::Decided(Box::new(decision)));
            }
            Err(error) => drop(Failure::from(error).report(ui)),
        }
    }
}
