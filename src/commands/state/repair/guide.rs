//! The questions of a repair on a terminal. The first answer of each menu changes nothing.

use std::collections::HashSet;

use suture_engine::backend::{Liveness, LockId, Stack};
use suture_engine::ops::pending::{self, Explanation, Resolution, Settled};
use suture_engine::repair::Choice;

use super::{Work, report};
use crate::commands::state::pending::{Refresh, list, record};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::{Ui, ago};
use crate::write::Session;

/// The index of the label that is chosen, unless the user puts the question off.
fn menu<'a>(ui: Ui, question: &str, labels: impl Iterator<Item = &'a str>) -> Result<Option<usize>> {
    let labels: Vec<&str> = ["leave it for now"].into_iter().chain(labels).collect();
    Ok(ui.choose(question, &labels)?.checked_sub(1))
}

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

pub fn pending_operations(session: &mut Session<'_>, refresh: &Refresh) -> Result<Vec<Settled>> {
    let (ui, scope) = (session.context.ui, session.context.scope(&session.target()?));
    let (mut index, mut all) = (0, Vec::new());
    while index < session.document()?.pending().len() {
        let settled = match pending::explain(session.document()?, index, &scope) {
            Some(operation) => {
                ui.eprint(|err, palette| {
                    write!(err, "\nAn update was interrupted while ")?;
                    list::describe(err, palette, &operation)
                });
                settle(session, index, &operation, refresh)?
            }
            None => Vec::new(),
        };
        index += usize::from(settled.is_empty());
        all.extend(settled);
    }
    Ok(all)
}

/// Asks until the operation is settled or put off.
fn settle(session: &mut Session<'_>, index: usize, operation: &Explanation, refresh: &Refresh) -> Result<Vec<Settled>> {
    let (ui, name) = (session.context.ui, operation.urn.name());
    let question = format!("What became of {name}?");
    while let Some(chosen) = menu(ui, &question, operation.ways.iter().map(|way| way.label.as_str()))? {
        let document = session.document_mut()?;
        let (verb, settled) = match operation.ways[chosen].resolution {
            Resolution::Adopt(surplus) => {
                let id = ui.ask(&format!("The id of {name} in the cloud"))?;
                let settled = pending::adopt(document, index, id.trim(), surplus);
                ("adopt", settled.inspect(|settled| refresh.expect_object(settled, id.trim())).map(|it| vec![it]))
            }
            Resolution::Complete => ("complete", pending::complete(document, &[index])),
            _ => ("discard", Ok(pending::discard(document, &[index]))),
        };
        match settled {
            Ok(settled) => {
                record(session, verb, &settled);
                return Ok(settled);
            }
            Err(error) => Failure::from(error).report(ui),
        };
    }
    Ok(Vec::new())
}

/// Asks about each finding that a decision can mend. An answer may mend other findings, or uncover some.
pub fn choices(work: &mut Work<'_, '_>) -> Result<()> {
    let (ui, mut put_off) = (work.session.context.ui, HashSet::new());
    loop {
        let is_decidable = |choice: &Choice| choice.decision.is_some();
        let mut open = work.repaired.left.iter().filter(|left| !put_off.contains(&left.finding.message));
        let Some(left) = open.find(|left| left.choices.iter().any(is_decidable)).cloned() else { return Ok(()) };
        let choices: Vec<&Choice> = left.choices.iter().filter(|choice| is_decidable(choice)).collect();
        ui.eprint(|err, palette| {
            writeln!(err)?;
            report::headline(err, palette, &left.finding)?;
            let mut detailed = choices.iter().filter(|choice| !choice.details.is_empty());
            detailed.try_for_each(|choice| report::describe(err, palette, choice))
        });
        let chosen = menu(ui, "What should be done?", choices.iter().map(|choice| choice.label.as_str()))?;
        match chosen.and_then(|chosen| choices[chosen].decision.as_ref()) {
            Some(decision) => {
                if let Err(failure) = work.decide(decision) {
                    failure.report(ui);
                }
            }
            None => drop(put_off.insert(left.finding.message)),
        }
    }
}
