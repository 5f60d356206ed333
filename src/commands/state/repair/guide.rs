//! The questions of a repair on a terminal. The first answer of each menu changes nothing.

use std::collections::HashSet;

use suture_engine::base::text::count;
use suture_engine::ops::pending::{Settlement, Surplus};
use suture_engine::repair::{Choice, Decision, Repaired, Unresolved};
use suture_engine::state::Document;
use suture_engine::store::{Liveness, LockId, Stack};
use suture_engine::tasks::settle;
use suture_engine::verify::Code;

use super::work::Work;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::placeholder::filled_in;
use crate::commands::state::pending::claims;
use crate::ui::hints::findings;
use crate::ui::{ago, safe};
use crate::write::repairs;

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

/// How things stood when a question was asked, so that the user can go back to it.
struct Moment {
    document: Document,
    repaired: Repaired,
    skipped: HashSet<Topic>,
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
pub fn ask(work: &mut Work<'_, '_>) -> Result<()> {
    let (ui, mut skipped, mut earlier) = (work.session.context.ui, HashSet::new(), Vec::<Moment>::new());
    overview(work, &open_questions(&work.task.repaired, &skipped));
    loop {
        let open = open_questions(&work.task.repaired, &skipped);
        let (number, total) = (earlier.len() + 1, earlier.len() + open.len());
        let Some(left) = open.first().map(|left| (*left).clone()) else { return Ok(()) };
        let document = work.session.document()?.clone();
        let now = Moment { document, repaired: work.task.repaired.clone(), skipped: skipped.clone() };
        match ask_about(work, &left, number, total)? {
            Answer::Decided(decision) => match work.decide(&decision) {
                Ok(()) => {
                    work.repair()?;
                    earlier.push(now);
                }
                Err(failure) => drop(failure.report(ui)),
            },
            Answer::Skipped => {
                skipped.insert(topic(&left));
                earlier.push(now);
            }
            Answer::Back => {
                if let Some(moment) = earlier.pop() {
                    (*work.session.document_mut()?, work.task.repaired) = (moment.document, moment.repaired);
                    skipped = moment.skipped;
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

fn overview(work: &Work<'_, '_>, open: &[&Unresolved]) {
    if open.is_empty() {
        return;
    }
    work.session.context.ui.eprint(|err, _| {
        let (made, questions) = (count(work.task.repaired.changes.len(), "repair"), count(open.len(), "question"));
        writeln!(err, "{}: {made} without asking, and {questions}:", safe(&work.target.to_string()))?;
        for (index, left) in open.iter().enumerate() {
            writeln!(err, "  {}. {}", index + 1, safe(&findings::message(&left.finding)))?;
        }
        writeln!(err, "Nothing is written before you have seen the whole change. Esc ends the questions early.")
    });
}

fn ask_about(work: &mut Work<'_, '_>, left: &Unresolved, number: usize, total: usize) -> Result<Answer> {
    let ui = work.session.context.ui;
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
            Some(Choice { adoption: Some((index, surplus)), .. }) => ask_for_id(work, name, *index, *surplus)?,
            Some(Choice { decision: Some(decision), .. }) => Answer::Decided(Box::new(decision.clone())),
            _ => Answer::Back,
        },
    })
}

/// Asks until the cloud has the id. Where the cloud cannot be asked, the user's word goes.
fn ask_for_id(work: &mut Work<'_, '_>, name: &str, index: usize, surplus: Option<Surplus>) -> Result<Answer> {
    let ui = work.session.context.ui;
    loop {
        let Some(typed) = ui.line(&format!("The id of {name} in the cloud, or nothing to go back"))? else {
            return Ok(Answer::Cancelled);
        };
        let Some(id) = filled_in::<String>(typed.trim()).ok().filter(|id| !id.is_empty()) else {
            return Ok(Answer::Again);
        };
        let mut claim = [(index, Settlement::Adopt { id, surplus, object: None })];
        if let Some(pulumi) = work.task.pulumi() {
            match settle::confirm(work.session.transaction, &work.target, pulumi, &mut claim) {
                Ok(warnings) => warnings.into_iter().flatten().for_each(|warning| ui.warn(warning)),
                Err(error) => {
                    claims::failure(error).report(ui);
                    continue;
                }
            }
        }
        let [(index, settlement)] = claim;
        return Ok(Answer::Decided(Box::new(Decision::Settle(index, settlement))));
    }
}
